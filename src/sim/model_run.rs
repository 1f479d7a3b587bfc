//! One thread's run of a model. All a user's code runs through here, so that its mistakes become findings.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::Poll;

use rustc_hash::FxHashSet;
use tokio::runtime::Handle;

use super::judge::{Judge, of_whole_model};
use super::metrics::ModelMetrics;
use super::panics;
use super::waits::Waits;
use super::watchdog::{Alarm, Watchdog};
use super::world::World;
use crate::engine::{self, Ending, Engine, JobContext, Stats, TaskId, Violation};
use crate::report::human::Count;
use crate::value::Nanos;

const NO_PANIC: &str = "no-panic";
const NO_DEADLOCK: &str = "no-deadlock";
const RUN_ENDS: &str = "run-ends";
const TIME_ADVANCES: &str = engine::Check::TIME_ADVANCES;
const SPAWNED: &str = "spawned a task of tokio's, which is outside the simulation; use an actor's \
    `context.spawn`, or join futures";

/// The checks that every model has.
pub(super) const CHECKS: &[&str] = &[NO_PANIC, NO_DEADLOCK, TIME_ADVANCES, RUN_ENDS];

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
    /// What must look at the world after each change, besides the invariants.
    watchers: RefCell<Vec<Box<dyn Fn()>>>,
    /// How many calls of `Task::timeout` the running code is inside of.
    pub timeouts: Cell<u32>,
    /// The pairs of a calling and a called group between which no message can be lost.
    lossless: RefCell<FxHashSet<[usize; 2]>>,
    /// See [`Stats::endless_call`].
    endless_call: RefCell<Option<[String; 2]>>,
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
        max_events: Option<u64>,
        is_guarded: bool,
    ) -> Rc<Self> {
        Rc::new(Self {
            is_guarded,
            world,
            judge,
            metrics,
            waits: Waits::default(),
            watchdog: Watchdog::new(max_events, engine.is_real()),
            watchers: RefCell::default(),
            timeouts: Cell::new(0),
            lossless: RefCell::default(),
            endless_call: RefCell::new(None),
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
            return self.raise(&job.name(), now, alarm);
        }
        let checked = || {
            let output = code();
            if self.has_changed.take() {
                self.look_at_change(job, now);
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

    /// Has the invariants and the nemeses see what `job` has changed.
    #[inline]
    pub fn look_at_change(&self, job: &JobContext, now: Nanos) {
        self.world.now.set(now);
        self.judge
            .check_invariants(&self.world, |message| violation(job, now, message));
        self.watchers.borrow().iter().for_each(|watch| watch());
    }

    pub fn on_change(&self, watch: impl Fn() + 'static) {
        self.watchers.borrow_mut().push(Box::new(watch));
    }

    /// Runs code of the model's that belongs to no task, under this `name`. Gives `None` if it panics.
    pub fn outside_tasks<T>(&self, name: &dyn Display, code: impl FnOnce() -> T) -> Option<T> {
        let now = self.engine.core().now();
        self.world.now.set(now);
        match panics::catch(code) {
            Ok(output) => Some(output),
            Err(message) => self.abort(
                Ending::Panicked,
                NO_PANIC,
                Some(violation_by(name, now, message)),
            ),
        }
    }

    /// Counts an event of such code, and tells whether the run may go on.
    pub fn count_alarm(&self, name: &dyn Display) -> bool {
        let now = self.engine.core().now();
        let counted = self.watchdog.count(&self.engine, now, false, &self.waits);
        counted
            .map_or_else(|alarm| self.raise(name, now, alarm), Some)
            .is_some()
    }

    /// Ends the run if an actor's call, which never gives up, could wait forever for a lost message. A scenario
    /// cannot be refused for that when it is read, since only the model's code knows whom an actor calls.
    pub fn refuse_if_lossy(&self, from: TaskId, to: TaskId) {
        if from != to
            && self
                .lossless
                .borrow_mut()
                .insert([from, to].map(|task| task.group().index()))
        {
            let groups = [from, to].map(|task| self.engine.setup.names.group_name(task));
            if self.engine.setup.config.cause_of_loss(&groups).is_some() {
                self.endless_call.replace(Some(groups.map(str::to_owned)));
                self.engine.abort(Ending::Refused);
            }
        }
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
    fn raise<T>(&self, task: &dyn Display, now: Nanos, alarm: Alarm) -> Option<T> {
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
                    Some(violation_by(task, now, message)),
                )
            }
            Alarm::Endless(events) => {
                let message = format!(
                    "the run does not end: no visit has ended in {} events. If it is only long, raise `max_events`",
                    Count(events)
                );
                let client = self
                    .waits
                    .visits
                    .borrow()
                    .iter()
                    .next()
                    .map(|(_, &client)| client);
                let violation = match client {
                    Some(client) => {
                        violation_by(&self.engine.setup.names.name(client), now, message)
                    }
                    None => violation_by(task, now, message),
                };
                self.abort(Ending::Panicked, RUN_ENDS, Some(violation))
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
        stats.endless_call = self.endless_call.take();
        self.write_own_checks(stats);
    }

    pub fn write_to(&self, stats: &mut Stats) {
        self.judge.write_to(stats);
        self.metrics.write_to(stats);
    }

    fn write_own_checks(&self, stats: &mut Stats) {
        let mut mistake = self.mistake.take();
        let now = self.world.now.get();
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
    violation_by(&job.name(), at, message)
}

fn violation_by(task: &dyn Display, at: Nanos, message: String) -> Violation {
    Violation {
        task: task.to_string(),
        request: None,
        at,
        message,
    }
}
