//! A request's way from the mailbox, through a worker and a handler, to its answer.

use super::Server;
use crate::engine::jobs::Handlers;
use crate::engine::message::Envelope;
use crate::engine::serving::pool::{Service, Work};
use crate::engine::{Behavior, Event, Failure};
use crate::value::Nanos;

impl<A: Behavior> Server<A> {
    #[inline(always)]
    fn begin_service(&mut self, at: Nanos) {
        if let Some(step) = self.steps.pop_front() {
            if !step.done.is_closed() {
                let takes = self.faults.stretch(step.takes);
                self.pool.begin(Work::Step(step), at, takes);
            }
        } else if let Some(envelope) = self.mailbox.take_next() {
            let began = at.max(envelope.arrived);
            if envelope.deadline <= began {
                self.skip_expired(&envelope, began);
            } else {
                let random = &mut self.service_times;
                let own = self.actor.service_time(&envelope.request, random);
                let drawn = own.unwrap_or_else(|| self.config.service.draw(random));
                (self.pool).begin(Work::Request(envelope), began, self.faults.stretch(drawn));
            }
        }
    }

    #[cold]
    pub(super) fn skip_expired(&mut self, envelope: &Envelope<A::Request>, at: Nanos) {
        self.work.expired(at);
        self.show_span(envelope, None, at, false);
        self.refuse(envelope, Failure::Expired);
    }

    #[cold]
    pub(super) fn reject_oldest(&mut self, at: Nanos) {
        // A paused actor rejects nothing until it resumes.
        let at = at.max(self.switched);
        if let Some(envelope) = self.mailbox.take_oldest(self.outbox.now) {
            self.work.rejected(envelope.arrived);
            self.show_span(&envelope, None, at, false);
            self.refuse(&envelope, Failure::WaitedTooLong);
        }
        self.employ_workers(at);
    }

    #[inline(never)]
    pub(super) fn end_service(&mut self, at: Nanos) {
        let Some(Service {
            work, began, takes, ..
        }) = self.pool.end()
        else {
            return;
        };
        self.freed = self.freed.max(at);
        match (work, &self.handlers) {
            (Work::Request(envelope), handlers) => {
                if self.thread.is_observed() {
                    self.show_service(&envelope, began, at);
                }
                self.work.served(envelope.arrived, began, at, 1);
                if handlers.is_some() {
                    self.act_as_of(at);
                    self.effects.offers_worker.set(true);
                    self.outbox.router.count_wait(envelope.arrived, began, at);
                }
                self.handle::<false>(&envelope, began, takes);
                self.effects.offers_worker.set(false);
                self.take_effects::<false>();
            }
            (Work::Step(step), Some(handlers)) => {
                self.show(at, Event::Worked(step.request, began));
                // Its handler may have no more use for it.
                handlers.scheduler().wake_at(at, || _ = step.done.send(()));
            }
            (Work::Step(_), None) => {}
        }
        match &self.handlers {
            Some(handlers) if handlers.scheduler().has_ready() => self.poll_handlers(at),
            _ => self.employ_workers(at),
        }
    }

    /// Wakes the handlers whose time has come, and polls all that are ready.
    #[inline(never)]
    pub(super) fn run_handlers(&mut self, at: Nanos) {
        if let Some(scheduler) = self.handlers.as_ref().map(Handlers::scheduler)
            && scheduler.next_timer() <= at
        {
            self.thread.timer_fired(at);
            scheduler.fire(at);
        }
        self.poll_handlers(at);
    }

    #[inline(never)]
    fn poll_handlers(&mut self, at: Nanos) {
        while let Some(frees_worker) = self
            .handlers
            .as_mut()
            .and_then(|it| it.poll_next(self.switched))
        {
            if frees_worker {
                self.freed = self.freed.max(at);
            }
            self.take_effects::<false>();
        }
        while let Some(step) = self.handlers.as_ref().and_then(Handlers::next_work) {
            if step.has_worker {
                let (began, takes) = (step.asked, self.faults.stretch(step.takes));
                self.pool.begin(Work::Step(step), began, takes);
            } else {
                self.steps.push_back(step);
            }
        }
        self.employ_workers(at);
    }

    /// After a change that was due at `at`: has free workers take up what waits for them, and brings
    /// the metrics up to date.
    #[inline(never)]
    pub(super) fn employ_workers(&mut self, at: Nanos) {
        let mut taken = self.count_workers();
        while let due = self.next_beginning()
            && due <= at
        {
            self.begin_service(due);
            taken = self.count_workers();
        }
        self.work.set_workers(at, taken);
        self.meter_mailbox(at);
    }

    /// Tells the mailbox how many workers are free. Gives how many are busy, and how many blocked.
    #[inline(always)]
    pub(super) fn count_workers(&mut self) -> (usize, usize) {
        let held = self.handlers.as_ref().map_or(0, |it| it.held);
        let taken = self.pool.busy_and_blocked(held);
        let (free, taken) = match self.faults.is_running() {
            true => (self.pool.size - taken.0, taken),
            false => (0, (0, 0)),
        };
        self.free_workers = free;

        self.mailbox
            .set_free_workers(free.saturating_sub(self.steps.len()), self.outbox.now);
        taken
    }
}
