//! What a model's code can wait for besides a call: a time, further work on a worker, or an idle actor.

use std::task::Poll;

use super::Core;
use super::agenda::{DueEvent, TimerKey};
use super::event::{Event, TieBreak, TiePhase};
use super::keys::{ReplicaKey, StepKey, TaskKey, Wakeup};
use super::state::WorkStep;
use crate::engine::{Attempt, Observation};
use crate::value::Nanos;

/// Stands for work that a replica goes on with after a handler has returned. It must be
/// [handed back](Core::end_job) once.
#[derive(Debug)]
pub(crate) struct JobTicket {
    replica: ReplicaKey,
    /// The job's place among the jobs that a crash would abort.
    place: u32,
    holds_worker: bool,
}

impl Core {
    /// Resumes some of a task's code at this instant.
    #[inline(always)]
    pub fn wake(&mut self, task: TaskKey, wakeup: Wakeup) {
        if self.stopwatch.is_none() {
            self.agenda
                .push_certain(TiePhase::Endings, Event::Resume(task, wakeup));
        } else {
            self.wake_on_real_clock(task, wakeup);
        }
    }

    fn wake_on_real_clock(&mut self, task: TaskKey, wakeup: Wakeup) {
        if !self.try_wake_member(task, wakeup, self.now) {
            self.route(self.now, DueEvent::Certain(Event::Resume(task, wakeup)));
        }
    }

    /// Resumes it only after the requests that are on their way, so that a loop cannot hold those up.
    pub fn yield_to_others(&mut self, task: TaskKey, wakeup: Wakeup) {
        self.now = self.read_clock();
        self.happen_now(
            TiePhase::Deliveries,
            DueEvent::Certain(Event::Resume(task, wakeup)),
        );
    }

    /// The phase in which a task wakes from a sleep. An actor's sleep is part of its work, which ends
    /// before anything new begins.
    #[inline]
    pub fn sleep_phase(&self, task: TaskKey) -> TiePhase {
        match self.replica_of(task) {
            Some(_) => TiePhase::Endings,
            None => TiePhase::Beginnings,
        }
    }

    /// Resumes some of a task's code at the time `due`.
    #[inline]
    pub fn set_timer(
        &mut self,
        task: TaskKey,
        wakeup: Wakeup,
        due: Nanos,
        phase: TiePhase,
    ) -> TimerKey {
        let tie_break = TieBreak::new(phase, self.tasks[task].salt);
        self.agenda
            .schedule(due, tie_break, Event::Resume(task, wakeup))
    }

    #[inline]
    pub fn has_fired(&self, timer: TimerKey) -> bool {
        !self.agenda.is_pending(timer)
    }

    /// Has another wakeup come when the timer fires.
    pub fn redirect_timer(&mut self, timer: TimerKey, task: TaskKey, wakeup: Wakeup) {
        self.agenda.replace(timer, Event::Resume(task, wakeup));
    }

    #[inline]
    pub fn cancel_timer(&mut self, timer: TimerKey) {
        self.agenda.cancel(timer);
    }

    /// Whether any member in a visit waits for a time, be it in a sleep or for a call's timeout.
    pub fn do_visits_have_timers(&self) -> bool {
        let is_visiting = |task: TaskKey| {
            self.present(task)
                .is_some_and(|task| task.member.is_visiting)
        };
        self.agenda.pending().any(|event| match event {
            Event::Resume(task, _) => is_visiting(task),
            Event::CallDue(call) => is_visiting(self.calls[call].task()),
            _ => false,
        })
    }

    /// Notes a job that a crash must abort through `wakeup`'s process. If it `holds_worker`, it keeps the
    /// worker of the request that is being handled.
    #[inline]
    pub fn begin_job(&mut self, key: ReplicaKey, wakeup: Wakeup, holds_worker: bool) -> JobTicket {
        let replica = &mut self.replicas[key];
        replica.workers.held += usize::from(holds_worker);
        let place = (replica.outages.as_mut()).map_or(0, |outages| outages.jobs.insert(wakeup));
        JobTicket {
            replica: key,
            place: place as u32,
            holds_worker,
        }
    }

    #[inline]
    pub fn end_job(&mut self, ticket: JobTicket) {
        if self.is_over {
            return;
        }
        let replica = &mut self.replicas[ticket.replica];
        if let Some(outages) = &mut replica.outages {
            outages.jobs.remove(ticket.place as usize);
        }
        if ticket.holds_worker {
            replica.workers.held -= 1;
            replica.freed = replica.freed.max(self.now);
            self.employ_workers(ticket.replica);
        }
    }

    /// Asks for more service time for a request: on the worker that its handler holds, or else on the
    /// next free one.
    pub fn begin_work(
        &mut self,
        replica: ReplicaKey,
        request: Attempt,
        takes: Nanos,
        is_on_held_worker: bool,
        wakeup: Wakeup,
    ) -> StepKey {
        let step = StepKey::new(self.steps.insert(WorkStep {
            replica,
            request,
            since: self.now,
            takes,
            is_on_held_worker,
            wakeup: Some(wakeup),
            has_ended: false,
            place: 0,
        }));
        if is_on_held_worker {
            self.begin_step(step);
        } else {
            self.replicas[replica].steps.push_back(step);
        }
        self.employ_workers(replica);
        step
    }

    pub(super) fn begin_step(&mut self, key: StepKey) {
        let step = &mut self.steps[key];
        if step.wakeup.is_none() {
            self.steps.remove(key.index());
            return;
        }
        let replica = &mut self.replicas[step.replica];
        if step.is_on_held_worker {
            replica.workers.steps_on_held += 1;
        } else {
            replica.workers.serving += 1;
            step.since = step.since.max(self.now).max(replica.freed);
        }
        let takes = (replica.outages.as_mut())
            .map_or(step.takes, |outages| outages.faults.stretch(step.takes));
        let replica = step.replica;
        let began = step.since;
        self.steps[key].place = self.schedule_end(replica, began, takes, Event::StepEnds(key));
    }

    pub(super) fn end_step(&mut self, key: StepKey) {
        let step = self.steps[key];
        self.remove_ended(step.replica, step.place);
        let replica = &mut self.replicas[step.replica];
        if step.is_on_held_worker {
            replica.workers.steps_on_held -= 1;
        } else {
            replica.workers.serving -= 1;
            replica.freed = replica.freed.max(self.now);
        }
        // Work that outlives its request may be the last thing that a group does.
        self.groups[replica.group].meter.activity.covers(self.now);
        let task = step.replica.task();
        self.show(
            self.tasks[task].id,
            self.now,
            Observation::Worked(step.request, step.since),
        );
        self.close_step(key);
        if let Some(wakeup) = step.wakeup {
            self.wake(task, wakeup);
        }
        self.employ_workers(step.replica);
    }

    /// Marks a step as ended. It is removed once its handler has seen that, or has no more use for it.
    pub(super) fn close_step(&mut self, key: StepKey) {
        self.steps[key].has_ended = true;
        if self.steps[key].wakeup.is_none() {
            self.steps.remove(key.index());
        }
    }

    /// Ready once the step has ended. Its key then stands for nothing any more.
    pub fn poll_work(&mut self, key: StepKey, wakeup: Wakeup) -> Poll<()> {
        if self.steps[key].has_ended {
            self.steps.remove(key.index());
            return Poll::Ready(());
        }
        self.steps[key].wakeup = Some(wakeup);
        Poll::Pending
    }

    /// Gives up a step. If it has begun, it keeps its worker busy all the same.
    pub fn cancel_work(&mut self, key: StepKey) {
        self.steps[key].wakeup = None;
        if self.steps[key].has_ended {
            self.steps.remove(key.index());
        }
    }

    /// Ready if no request of the replica waits or has a worker. If not, `wakeup` comes once none does.
    pub fn poll_idle(&mut self, replica: ReplicaKey, wakeup: Wakeup) -> Poll<()> {
        let replica = &mut self.replicas[replica];
        if replica.is_idle() {
            return Poll::Ready(());
        }
        replica.idle_waiters.push(wakeup);
        Poll::Pending
    }

    pub(super) fn wake_idle_waiters(&mut self, key: ReplicaKey) {
        if self.replicas[key].is_idle() {
            for wakeup in std::mem::take(&mut self.replicas[key].idle_waiters) {
                self.set_timer(key.task(), wakeup, self.clock, TiePhase::Idle);
            }
        }
    }
}
