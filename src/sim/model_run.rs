//! One thread's run of a model. All a user's code runs through here, so that its mistakes become findings.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::Poll;

use tokio::runtime::Handle;

use super::judge::{Judge, of_whole_model};
use super::metrics::ModelMetrics;
use super::panics;
use super::waits::Waits;
use super::watchdog::{Alarm, Watchdog};
use super::world::World;
use crate::engine::{self, Ending, Engine, JobContext, Stats, Violation};
use crate::value::Nanos;

const NO_PANIC: &str = "no-panic";
const NO_DEADLOCK: &str = "no-deadlock";
const TIME_ADVANCES: &str = engine::Check::TIME_ADVANCES;
const SPAWNED: &str = "spawned a task of tokio's, which is outside the simulation; use an actor's \
    `context.spawn`, or join futures";

/// The checks that every model has.
pub(super) const CHECKS: &[&str] = &[NO_PANIC, NO_DEADLOCK, TIME_ADVANCES];

pub(super) struct ModelRun {
    /// Whether mistakes in its code are looked for, and invariants checked. That costs each event
    /// a little, so the built-in models go without.
    pub is_guarded: bool,
    pub world: World,
    pub judge: Judge,
    pub metrics: ModelMetrics,
    pub waits: Waits,
    pub watchdog: Watchdog,
    /// Whether an actor may have changed since the invariants were checked.
    pub has_changed: Cell<bool>,
    /// The check that has ended the run, if one has. No event runs after that.
    mistake: RefCell<Option<(&'static str, Option<Violation>)>>,
    engine: Rc<Engine>,
}

impl ModelRun {
    pub fn new(
        engine: &Rc<Engine>,
        world: World,
        judge: Judge,
        metrics: ModelMetrics,
        is_guarded: bool,
    ) -> Rc<Self> {
        Rc::new(Self {
            is_guarded,
            world,
            judge,
            metrics,
            waits: Waits::default(),
            watchdog: Watchdog::default(),
            has_changed: Cell::new(false),
            mistake: RefCell::new(None),
            engine: Rc::clone(engine),
        })
    }

    /// Runs some of the model's code as one event of `job`. Gives `None` if the run is ending instead.
    #[inline]
    pub fn event<T>(
        &self,
        job: &JobContext,
        is_client: bool,
        code: impl FnOnce() -> T,
    ) -> Option<T> {
        if self.is_guarded {
            self.guarded_event(job, is_client, code)
        } else {
            Some(code())
        }
    }

    /// Runs a piece of the model's code that is no event. Gives `None` if it panics.
    #[inline]
    pub fn catch<T>(&self, job: &JobContext, now: Nanos, code: impl FnOnce() -> T) -> Option<T> {
        if !self.is_guarded {
            return Some(code());
        }
        let tasks = [job.id(), job.origin_id()];
        match self.engine.as_task(tasks, now, || panics::catch(code)) {
            Ok(output) => Some(output),
            Err(message) => self.abort(
                Ending::Panicked,
                NO_PANIC,
                Some(violation(job, now, message)),
            ),
        }
    }

    #[inline]
    fn guarded_event<T>(
        &self,
        job: &JobContext,
        is_client: bool,
        code: impl FnOnce() -> T,
    ) -> Option<T> {
        if self.mistake.borrow().is_some() {
            return None;
        }
        let now = job.now();
        self.world.now.set(now);
        self.metrics.count(0, 1, now);
        if let Err(alarm) = self
            .watchdog
            .count(&self.engine, now, is_client, &self.waits)
        {
            return self.raise(job, alarm);
        }
        let checked = || {
            let output = code();
            if self.has_changed.take() {
                self.judge
                    .check_invariants(&self.world, |message| violation(job, now, message));
            }
            output
        };
        let tokio_tasks = self.tokio_tasks();
        let output = self.catch(job, now, checked)?;
        if self.tokio_tasks() > tokio_tasks {
            return self.abort(
                Ending::Panicked,
                NO_PANIC,
                Some(violation(job, now, SPAWNED.to_owned())),
            );
        }
        Some(output)
    }

    /// How many tasks tokio has. Virtual time has no runtime, so that spawning one there panics.
    #[inline]
    fn tokio_tasks(&self) -> Option<usize> {
        let runtime = self.engine.is_real().then(Handle::try_current)?;
        Some(runtime.ok()?.metrics().num_alive_tasks())
    }

    /// Awaits a future of the model's, with each poll as an event.
    pub fn events<T>(
        &self,
        job: &JobContext,
        is_client: bool,
        mut future: Pin<&mut impl Future<Output = T>>,
    ) -> impl Future<Output = T> {
        poll_fn(move |context| {
            let polled = self.event(job, is_client, || future.as_mut().poll(context));
            polled.unwrap_or(Poll::Pending)
        })
    }

    /// Follows a wait of the model's that was over at once. A loop of such waits would never leave its
    /// event, where neither the watchdog nor other tasks could reach it, so the task yields.
    pub async fn waited_for_nothing(&self) {
        if self.is_guarded {
            engine::yield_now().await;
        }
    }

    #[cold]
    fn raise<T>(&self, job: &JobContext, alarm: Alarm) -> Option<T> {
        match alarm {
            Alarm::Stall => self.abort(Ending::Stalled, NO_DEADLOCK, None),
            Alarm::Livelock(events) => {
                let message = format!(
                    "time stands still after {events} events at this instant: messages, work or waits \
                     go round with no delay between them"
                );
                self.abort(
                    Ending::Panicked,
                    TIME_ADVANCES,
                    Some(violation(job, job.now(), message)),
                )
            }
        }
    }

    /// Ends the run for a mistake that this `check` is about.
    #[cold]
    fn abort<T>(
        &self,
        ending: Ending,
        check: &'static str,
        violation: Option<Violation>,
    ) -> Option<T> {
        self.mistake.borrow_mut().get_or_insert((check, violation));
        self.engine.abort(ending);
        None
    }

    /// Ends a run on several threads if this one's clients wait in vain.
    pub fn check_for_stall(&self) {
        if self.engine.handle.threads > 1
            && self
                .watchdog
                .check_quiet_thread(&self.engine, &self.waits)
                .is_err()
        {
            self.engine.abort(Ending::Stalled);
        }
    }

    /// Makes the final checks if the run has finished, and judges those that every model has.
    pub fn conclude(&self, stats: &mut Stats) {
        self.world.now.set(self.engine.core().clock());
        if stats.ending == Ending::Finished
            && let Err(message) =
                panics::catch(|| self.judge.check_the_end(&self.world, &self.engine))
        {
            self.mistake
                .replace(Some((NO_PANIC, Some(of_whole_model(&self.world, message)))));
        }
        // A search that was told to stop has found nothing.
        if self.engine.is_halted() {
            stats.ending = stats.ending.max(Ending::Halted);
        }
        self.write_own_checks(stats);
    }

    pub fn write_to(&self, stats: &mut Stats) {
        self.judge.write_to(stats);
        self.metrics.write_to(stats);
    }

    fn write_own_checks(&self, stats: &mut Stats) {
        let (mut mistake, now) = (self.mistake.take(), self.world.now.get());
        for &name in CHECKS {
            let violations = match mistake.take_if(|(check, _)| *check == name) {
                _ if name == NO_DEADLOCK && stats.ending == Ending::Stalled => {
                    self.waits.explain(&self.engine)
                }
                Some((_, violation)) => Vec::from_iter(violation),
                None => Vec::new(),
            };
            let mut check = engine::Check::new(name);
            if violations.is_empty() {
                check.pass();
            }
            violations
                .into_iter()
                .for_each(|failure| check.fail_late(now, failure));
            stats.check(check);
        }
    }
}

pub(super) fn violation(job: &JobContext, at: Nanos, message: String) -> Violation {
    Violation {
        task: job.name().to_string(),
        request: None,
        at,
        message,
    }
}
