//! The futures by which a job waits for the core. Dropping one cancels what it waits for.

use std::future::poll_fn;
use std::task::{Poll, Waker};

use super::set::Jobs;
use crate::engine::core::{Answered, Core};
use crate::engine::{CallKey, Failure, StepKey, TaskKey, TimerKey, Wakeup};

/// What the core is doing for a job.
#[derive(Clone, Copy)]
pub(super) enum Pending {
    Nothing,
    Call(CallKey),
    Timer(TimerKey),
    Work(StepKey),
}

/// One wait of a job, and the way by which the core resumes it.
pub(crate) struct Wait<'a> {
    jobs: &'a Jobs,
    task: TaskKey,
    pub(super) pending: Pending,
    /// The wait's place among the foreign wakers, if it has been polled with one.
    foreign: Option<u32>,
}

impl<'a> Wait<'a> {
    #[inline]
    pub(super) fn new(jobs: &'a Jobs, task: TaskKey) -> Self {
        Self {
            jobs,
            task,
            pending: Pending::Nothing,
            foreign: None,
        }
    }

    /// What the core must resume for `waker` to be woken.
    #[inline]
    pub(super) fn wakeup(&mut self, waker: &Waker) -> Wakeup {
        if let Some(wakeup) = self.jobs.own_wakeup(self.task, waker) {
            return wakeup;
        }
        let wakers = &mut *self.jobs.foreign.wakers.borrow_mut();
        let token = *self
            .foreign
            .get_or_insert_with(|| wakers.insert(None) as u32);
        match &mut wakers[token as usize] {
            Some(known) => known.clone_from(waker),
            vacant => *vacant = Some(waker.clone()),
        }
        Wakeup {
            process: self.jobs.foreign.key,
            token,
        }
    }

    /// Makes the call that `begin` makes, and then waits for its outcome.
    #[inline]
    pub fn poll_call(
        &mut self,
        waker: &Waker,
        begin: impl FnOnce(Wakeup) -> CallKey,
    ) -> Poll<Result<Answered, Failure>> {
        let Pending::Call(call) = self.pending else {
            self.pending = Pending::Call(begin(self.wakeup(waker)));
            return Poll::Pending;
        };
        let outcome = self.jobs.engine.core().take_outcome(call);
        if outcome.is_ready() {
            self.pending = Pending::Nothing;
        } else {
            let wakeup = self.wakeup(waker);
            self.jobs.engine.core().redirect_call(call, wakeup);
        }
        outcome
    }

    /// Sets the timer that `set` sets, and then waits for it.
    #[inline]
    pub(super) fn poll_timer(
        &mut self,
        waker: &Waker,
        set: impl FnOnce(&mut Core, Wakeup) -> TimerKey,
    ) -> Poll<()> {
        if let Pending::Timer(timer) = self.pending
            && self.jobs.engine.core().has_fired(timer)
        {
            self.pending = Pending::Nothing;
            return Poll::Ready(());
        }
        let wakeup = self.wakeup(waker);
        let mut core = self.jobs.engine.core();
        match self.pending {
            Pending::Timer(timer) => core.redirect_timer(timer, self.task, wakeup),
            _ => self.pending = Pending::Timer(set(&mut core, wakeup)),
        }
        Poll::Pending
    }

    /// Asks for the step of work that `begin` asks for, and then waits for its end.
    pub(super) fn poll_work(
        &mut self,
        waker: &Waker,
        begin: impl FnOnce(&mut Core, Wakeup) -> StepKey,
    ) -> Poll<()> {
        let wakeup = self.wakeup(waker);
        let mut core = self.jobs.engine.core();
        let Pending::Work(step) = self.pending else {
            self.pending = Pending::Work(begin(&mut core, wakeup));
            return Poll::Pending;
        };
        let polled = core.poll_work(step, wakeup);
        if polled.is_ready() {
            self.pending = Pending::Nothing;
        }
        polled
    }
}

impl Drop for Wait<'_> {
    #[inline]
    fn drop(&mut self) {
        let engine = &self.jobs.engine;
        match self.pending {
            Pending::Nothing => {}
            Pending::Call(call) => engine.core().cancel_call(call),
            Pending::Timer(timer) => engine.core().cancel_timer(timer),
            Pending::Work(step) => engine.core().cancel_work(step),
        }
        if let Some(token) = self.foreign {
            let waker = self.jobs.foreign.wakers.borrow_mut().remove(token as usize);
            drop(waker);
        }
    }
}

/// Lets all else go first that is due at this instant, up to the requests that are on their way.
pub(crate) fn yield_now() -> impl Future<Output = ()> {
    let mut has_yielded = false;
    poll_fn(move |context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}
