//! What clients and actors alike can do.

use std::any::Any;
use std::fmt;
use std::future::poll_fn;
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

use crate::engine::{JobContext, TiePhase, Violation};

/// What the tasks of one group or crowd share.
#[derive(Clone)]
pub(super) struct Links {
    pub run: Rc<ModelRun>,
    /// The place of their first call site in the topology.
    pub first_site: usize,
    /// Where the messages of each group are kept.
    pub mails: Rc<[Rc<dyn Any>]>,
    /// Whether they make one call at a time, so that a violation is about the last.
    pub blames_last_call: bool,
}

/// Lets a client or an actor call actors, wait, draw random numbers, and record checks and metrics.
///
/// Each visit of a client is given a task. An actor's [`Context`](super::Context) dereferences to one,
/// so a function that takes `&Task` serves both.
///
/// Its futures do nothing until they are awaited, and dropping one cancels it. They may be joined and
/// selected over.
///
/// ```
/// # use std::time::Duration;
/// # use parlor::sim::{self, *};
/// # struct Echo;
/// # impl Actor for Echo {
/// #     type Request = u64;
/// #     type Reply = u64;
/// #     type Durable = ();
/// #     fn handle(&mut self, number: u64, responder: Responder<u64>, _: &Context<Self>) {
/// #         responder.reply(number);
/// #     }
/// # }
/// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// # struct Example {}
/// # impl Model for Example {
/// # const NAME: &str = "example";
/// # fn build(&self, builder: &mut Builder) {
/// # let echo = builder.group("echo", 1);
/// # builder.actors(echo, |_, _| Echo);
/// builder.clients("users", async move |task| {
///     // In virtual time, an hour passes at once.
///     task.sleep(Duration::from_secs(3600)).await;
///     assert_eq!(task.now(), Duration::from_secs(3600));
///
///     // The run's seed decides the roll. `echo` is a group that replies with its request.
///     let roll = task.random(1..7);
///     assert_eq!(task.call(echo, roll).await, Ok(roll));
///
///     let slow = task.sleep(Duration::from_secs(5));
///     let outcome = task.timeout(Duration::from_secs(1), slow).await;
///     assert_eq!(outcome, Err(Failure::TimedOut));
///     assert_eq!(task.now(), Duration::from_secs(3601));
///     Ok(())
/// });
/// # }}
/// # assert!(sim::run::<Example>("clients = [{}]")?.passed());
/// # Ok::<(), parlor::RunError>(())
/// ```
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

    /// The number of this actor in its group, or of this client in its crowd, from 0.
    pub fn number(&self) -> usize {
        self.job.id().index() as usize
    }

    /// The time since the run began, by this task's own clock. A clock fault can make an actor's wrong.
    #[inline]
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.job.engine().core().local_time(self.job.task))
    }

    /// Waits for this long.
    pub async fn sleep(&self, time: Duration) {
        if time.is_zero() {
            return self.links.run.waited_for_nothing().await;
        }
        let phase = self.job.engine().core().sleep_phase(self.job.task);
        self.job
            .local_timer(self.job.now().saturating_add(nanos(time)), phase)
            .await;
    }

    /// Occupies one of the actor's workers for `time`, as more service time for the current request.
    /// It first waits for a worker to be free.
    ///
    /// Outside a request, as in a client or a timer, this only waits for `time`.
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
    /// [`Failure::TimedOut`] if the limit passes first. The future is then dropped.
    pub async fn timeout<T>(
        &self,
        limit: Duration,
        future: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        let timeout = self.job.local_timer(
            self.job.now().saturating_add(nanos(limit)),
            TiePhase::Timeouts,
        );
        let mut future = pin!(future);
        let timeouts = &self.links.run.timeouts;
        let guarded = poll_fn(|context| {
            timeouts.update(|count| count + 1);
            let polled = future.as_mut().poll(context);
            timeouts.update(|count| count - 1);
            polled
        });
        match select(pin!(guarded), pin!(timeout)).await {
            Either::Left((output, _)) => Ok(output),
            Either::Right(_) => Err(Failure::TimedOut),
        }
    }

    /// Draws a number uniformly from `range`. Each task has its own random stream, derived from the
    /// run's seed.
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

    /// Draws a duration from `delay`.
    #[inline]
    pub fn draw(&self, delay: &Delay) -> Duration {
        Duration::from_nanos(self.job.draw(&delay.0))
    }

    /// Records whether a check `holds` here. If it does not, the run continues, but its report fails
    /// and shows `message`.
    pub fn check(&self, check: Check, holds: bool, message: impl FnOnce() -> String) {
        let broken = (!holds).then(|| Violation {
            request: self.last_call().filter(|_| self.links.blames_last_call),
            ..violation(&self.job, self.job.now(), message())
        });
        let score = &mut self.links.run.judge.scores.borrow_mut()[check.0];
        match broken {
            None => score.pass(),
            Some(violation) => score.fail(violation),
        }
    }

    /// The number of its last call, if it has made any.
    fn last_call(&self) -> Option<u64> {
        Some(self.job.engine().core().last_call(self.job.task)?.number)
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

    /// Awaits `work`, and records `operation` in a history with its start, its end and its outcome.
    /// [`Builder::history`](super::Builder::history) has an example.
    ///
    /// # Errors
    ///
    /// The error of `work`, if it fails. The history then treats the operation's outcome as unknown, as
    /// it does if this future is dropped.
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
