//! What clients and actors alike can do.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{Either, select};
use rand::RngExt;

use super::handles::{Check, Counter, Distribution, Histogram, History};
use super::history::Recorder;
use super::linearizability::Specification;
use super::model_run::{ModelRun, violation};
use super::values::{Delay, Failure, nanos};

use crate::engine::{JobContext, Violation};

/// What the tasks of one group or crowd share.
#[derive(Clone)]
pub(super) struct Links {
    pub run: Rc<ModelRun>,
    /// The ways to groups, by [`Group::connection`](super::Group).
    pub connections: Rc<[Box<dyn Any>]>,
    /// Whether they make one call at a time, so that a violation is about the last.
    pub blames_last_call: bool,
}

/// A client's or an actor's way to the simulation: calls, time, chance, checks and metrics.
///
/// Its futures do nothing until they are awaited, and dropping one cancels it. They may be joined and
/// selected over.
pub struct Task {
    pub(super) job: JobContext,
    pub(super) links: Rc<Links>,
}

impl Task {
    #[inline]
    pub(super) fn new(job: JobContext, links: &Rc<Links>) -> Self {
        Self {
            job,
            links: Rc::clone(links),
        }
    }

    /// Its number in its group or crowd, from 0.
    pub fn number(&self) -> usize {
        self.job.id().index() as usize
    }

    /// The time since the run began.
    #[inline]
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.job.now())
    }

    /// Waits for this long.
    pub async fn sleep(&self, time: Duration) {
        if time.is_zero() {
            return self.links.run.waited_for_nothing().await;
        }
        self.job.sleep(nanos(time)).await;
    }

    /// Takes this much more service time on one of the actor's workers, once one is free. Work that
    /// belongs to no request, as a client's or a timer's, only waits.
    pub async fn work(&self, time: Duration) {
        self.job.work(nanos(time)).await;
        if time.is_zero() {
            self.links.run.waited_for_nothing().await;
        }
    }

    /// Waits for `future`, but no longer than `limit`.
    ///
    /// # Errors
    ///
    /// [`Failure::TimedOut`], and then the future is dropped.
    pub async fn timeout<T>(
        &self,
        limit: Duration,
        future: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        match select(pin!(future), pin!(self.sleep(limit))).await {
            Either::Left((output, _)) => Ok(output),
            Either::Right(_) => Err(Failure::TimedOut),
        }
    }

    /// A number in this range, from the task's own seeded stream.
    ///
    /// # Panics
    ///
    /// If the range is empty.
    #[track_caller]
    pub fn random(&self, range: Range<u64>) -> u64 {
        assert!(!range.is_empty(), "there is no number in {range:?}");
        self.job.random().random_range(range)
    }

    /// True with this probability, from 0 to 1.
    #[inline]
    pub fn chance(&self, probability: f64) -> bool {
        // What is certain draws nothing, and so leaves the other draws as they are.
        probability >= 1.0 || probability > 0.0 && self.job.random().random::<f64>() < probability
    }

    /// A time from this distribution.
    #[inline]
    pub fn draw(&self, delay: &Delay) -> Duration {
        Duration::from_nanos(self.job.draw(&delay.0))
    }

    /// Judges a check. Unless it `holds`, the run fails with the `message`, and goes on.
    pub fn check(&self, check: Check, holds: bool, message: impl FnOnce() -> String) {
        let broken = (!holds).then(|| Violation {
            request: self.job.last_call().filter(|_| self.links.blames_last_call),
            ..violation(&self.job, message())
        });
        let score = &mut self.links.run.judge.scores.borrow_mut()[check.0];
        match broken {
            None => score.pass(),
            Some(violation) => score.fail(violation),
        }
    }

    /// Adds to a counter.
    pub fn count(&self, counter: Counter, amount: u64) {
        (self.links.run.metrics).count(counter.0, amount, self.job.now());
    }

    /// Adds a time to a histogram.
    pub fn time(&self, histogram: Histogram, time: Duration) {
        (self.links.run.metrics).record(histogram.0, nanos(time), self.job.now());
    }

    /// Adds a number to a distribution.
    pub fn sample(&self, distribution: Distribution, number: u64) {
        (self.links.run.metrics).record(distribution.0, number, self.job.now());
    }

    /// Awaits `work`, and records it in a history as this operation.
    ///
    /// # Errors
    ///
    /// That of `work`. The operation's outcome is then unknown, as it is if this future is dropped.
    pub async fn record<S: Specification, E>(
        &self,
        history: History<S>,
        operation: S::Operation,
        work: impl Future<Output = Result<S::Outcome, E>>,
    ) -> Result<S::Outcome, E> {
        let recorder: &dyn Any = &*self.links.run.judge.histories[history.0].1;
        let recorder: &Recorder<S> = recorder
            .downcast_ref()
            .expect("a history belongs to its own run");
        let number = recorder.begin(&self.job, operation);
        let outcome = work.await?;
        recorder.end(number, outcome.clone(), self.job.now());
        Ok(outcome)
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.job.name())
    }
}
