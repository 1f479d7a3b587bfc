//! What the tasks of one thread share.

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use tracing::level_filters::LevelFilter;

use super::hash::Digest;

use super::partitions::Partitions;
use super::spawner::Spawner;
use super::stats::RequestMeter;
use super::time::Clock;
use super::{
    Check, Ending, Event, GroupId, LogStamp, Outcomes, RandomStream, RunSetup, Samples, Snapshot,
    Stats, TaskId, ThreadHandle, Violation,
};
use crate::value::Nanos;

/// The most attempts that may fail at one instant, for each client. A visit may make no more calls.
const MOST_INSTANT_FAILURES: u64 = 1_000_000;
const ENDLESS_RETRIES: &str = "time stands still: over a million attempts for each client have failed at this \
    instant, as layers of retries multiply. Give the calls a `backoff`, or fewer `retries`";

type FinalJudge = Box<dyn FnOnce(&mut Stats)>;
type StatsWriter = Box<dyn Fn(&mut Stats)>;

/// What a thread can ask of the server of any kind of actor, between two of its turns.
pub(super) trait AnyServer {
    fn group(&self) -> &str;
    /// How many requests wait for a worker, or for room in the mailbox.
    fn waiting(&self) -> usize;
    fn busy_workers(&self) -> usize;
    /// Brings its metrics to an end, once its task is gone.
    fn close(&mut self);
    fn write_to(&self, stats: &mut Stats);
}

/// One thread of a run. No other thread sees it, so plain cells will do.
pub(crate) struct ThreadState {
    pub setup: Arc<RunSetup>,
    pub handle: ThreadHandle,
    pub(super) clock: Clock,
    pub(super) spawner: Spawner,

    /// How many requests have ended.
    pub(super) ended: Cell<u64>,
    /// How many of those have failed.
    pub(super) failed: Cell<u64>,
    /// An instant, and how many attempts have failed at it.
    instant_failures: Cell<(Nanos, u64)>,
    /// Those that never will end.
    pub(super) unanswered: RefCell<Check>,
    pub(super) digest: Cell<Digest>,
    /// Those of each router.
    pub(super) meters: RefCell<Vec<Rc<RequestMeter>>>,
    pub(super) servers: RefCell<Vec<Rc<RefCell<dyn AnyServer>>>>,
    /// They write the metrics of crowds and models, in this order.
    pub(super) writers: RefCell<Vec<StatsWriter>>,
    /// They make final checks, before the writers' last turn.
    pub conclusions: RefCell<Vec<FinalJudge>>,
    pub on_signal: RefCell<Vec<Box<dyn Fn()>>>,
    /// Those of the crowds that call services, if they are kept.
    pub(super) visit_outcomes: RefCell<Option<Outcomes>>,
    /// How long after their time scheduled events happened.
    pub(super) lateness: RefCell<Samples>,
    /// How many tasks the run still waits for.
    pub(super) awaited: Cell<u64>,
    /// When the last of them ended.
    pub(super) last_exit: Cell<Nanos>,
    pub(super) closing_time: Nanos,
    /// Whether an observer or the log wants to know of every message.
    observed: bool,
    pub(super) partitions: Partitions,
    /// Whether its tasks are being dropped.
    pub(super) is_over: Cell<bool>,
    pub(super) stalled: Cell<bool>,
    /// How it must end at once, if it must.
    pub(super) aborted: Cell<Option<Ending>>,
    /// The task whose model's own code is running, the client that it works for, and its time.
    pub(super) current: Cell<Option<([TaskId; 2], Nanos)>>,
}

impl ThreadState {
    pub(super) fn new(setup: Arc<RunSetup>, handle: ThreadHandle, spawner: Spawner) -> Self {
        Self {
            observed: setup.observer.is_some() || LevelFilter::current() >= LevelFilter::DEBUG,
            closing_time: setup.config.closing_time(),
            clock: Clock::new(
                handle.stopwatch.clone(),
                setup.pace.clone(),
                Arc::clone(&handle.signal),
            ),
            spawner,

            partitions: Partitions::new(&setup),
            visit_outcomes: RefCell::new(setup.outcomes.then(Outcomes::default)),
            servers: RefCell::default(),
            writers: RefCell::default(),
            conclusions: RefCell::default(),
            on_signal: RefCell::default(),
            setup,
            handle,
            ended: Cell::new(0),
            failed: Cell::new(0),
            instant_failures: Cell::new((0, 0)),
            lateness: RefCell::default(),
            unanswered: RefCell::new(Check::new(Check::ALL_ANSWERED)),
            digest: Cell::default(),
            meters: RefCell::default(),
            awaited: Cell::new(0),
            last_exit: Cell::new(0),
            is_over: Cell::new(false),
            stalled: Cell::new(false),
            aborted: Cell::new(None),
            current: Cell::new(None),
        }
    }

    pub fn now(&self) -> Nanos {
        self.clock.now()
    }

    /// For an event that this task logs now.
    pub(super) fn log_stamp(&self, task: TaskId) -> LogStamp<'_> {
        LogStamp {
            time: self.now(),
            task,
            names: &self.setup.names,
        }
    }

    pub fn group(&self, name: &str) -> GroupId {
        self.setup.names.group(name)
    }

    pub fn stream(&self, task: TaskId, purpose: &str) -> RandomStream {
        self.setup.stream(task, purpose)
    }

    /// Whether the `index`th of several things that are dealt out among the threads is here.
    pub fn hosts(&self, index: usize) -> bool {
        index % self.handle.threads == self.handle.index
    }

    /// Members of a crowd are dealt out to partitions. A partition has a thread, and one of `shards`
    /// as its home.
    pub(super) fn partition(&self, member: u64, shards: usize) -> usize {
        (member % self.handle.threads.max(shards) as u64) as usize
    }

    pub fn is_halted(&self) -> bool {
        self.handle.signal.is_halted()
    }

    /// Notes that what was scheduled for `due` happens only now. Virtual time is never late.
    #[inline]
    pub fn timer_fired(&self, due: Nanos) {
        if self.handle.stopwatch.is_some() {
            self.record_lateness(due);
        }
    }

    #[inline(never)]
    fn record_lateness(&self, due: Nanos) {
        if self.setup.measurement.measured().contains(due) {
            let lateness = self.clock.now().saturating_sub(due);
            self.lateness.borrow_mut().record(lateness);
        }
    }

    /// Adds a message to the digest. A real run does not repeat, so it has none.
    #[inline]
    pub(super) fn digest(&self, message: impl Hash) {
        if self.handle.stopwatch.is_none() {
            self.digest
                .set(self.digest.get().with((self.clock.now(), message)));
        }
    }

    /// Whether to log messages at `debug`, and to [`show`](Self::show) them.
    #[inline]
    pub fn is_observed(&self) -> bool {
        self.observed
    }

    /// Tells the observer, if there is one, what `task` saw at the time `at`.
    pub(super) fn show(&self, task: TaskId, at: Nanos, event: Event<'_>) {
        if let Some(observer) = &self.setup.observer {
            observer.see(&self.setup.names, task, at, event);
        }
    }

    /// Has `write` called at the end, and for each snapshot of a watched run. It must change nothing.
    pub fn add_writer(&self, write: impl Fn(&mut Stats) + 'static) {
        self.writers.borrow_mut().push(Box::new(write));
    }

    /// All that has been counted so far. No task may be running.
    pub(super) fn write_to(&self, stats: &mut Stats) {
        self.each_server(|server| server.write_to(stats));
        for meter in self.meters.borrow().iter() {
            meter.write_to(&self.setup.measurement, stats);
        }
        self.writers.borrow().iter().for_each(|write| write(stats));
        let outcomes = self.visit_outcomes.borrow().clone();
        (stats.outcomes).extend(outcomes.map(|it| (Outcomes::OF_VISITS.to_owned(), it)));
        let mut all_answered = self.unanswered.borrow().clone();
        all_answered.judged += self.ended.get();
        stats.check(all_answered);
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        let meters = self.meters.borrow();
        let mut snapshot = Snapshot {
            now: self.clock.shown_time(),
            requests: self.ended.get(),
            failed: self.failed.get(),
            actors: meters
                .iter()
                .map(|it| (it.group.clone(), it.snapshot()))
                .collect(),
            stats: Stats::default(),
        };
        if self.setup.is_watched {
            self.write_to(&mut snapshot.stats);
            self.each_server(|server| {
                if let Some(actor) = snapshot.actors.get_mut(server.group()) {
                    actor.waiting += server.waiting() as u64;
                    actor.busy_workers += server.busy_workers() as u64;
                }
            });
        }
        snapshot
    }

    pub(super) fn is_overloaded(&self) -> bool {
        let mut waiting = 0;
        self.each_server(|server| waiting += server.waiting() as u64);
        waiting > RunSetup::OVERLOAD
    }

    pub(super) fn each_server(&self, mut act: impl FnMut(&mut dyn AnyServer)) {
        let servers = self.servers.borrow();
        servers
            .iter()
            .for_each(|server| act(&mut *server.borrow_mut()));
    }

    pub(super) fn task_began(&self) {
        self.awaited.update(|count| count + 1);
    }

    pub(super) fn task_ended(&self) {
        self.awaited.update(|count| count - 1);
        if self.awaited.get() == 0 {
            self.last_exit.set(self.clock.now());
            self.clock.waiters.wake_listeners();
        }
    }

    /// For a client that is dropped: if the run has stalled, it was waiting in vain.
    pub(super) fn blame_stall(&self, violation: impl FnOnce(&str) -> Violation) {
        if self.stalled.get() {
            let violation = violation("the run stalled while this request awaited its answer");
            self.unanswered.borrow_mut().fail(violation);
        }
    }

    /// Counts a failed attempt of `caller`, and ends a run in which retries keep time from moving.
    pub(super) fn attempt_failed(&self, caller: TaskId) {
        let (instant, count) = self.instant_failures.get();
        let count = if instant == self.now() { count + 1 } else { 1 };
        self.instant_failures.set((self.now(), count));
        if count == MOST_INSTANT_FAILURES * self.awaited.get().max(1) {
            self.task_panicked(Violation {
                task: self.setup.names.name(caller).to_string(),
                request: None,
                at: self.now(),
                message: ENDLESS_RETRIES.to_owned(),
            });
        }
    }

    pub(super) fn task_panicked(&self, violation: Violation) {
        self.unanswered.borrow_mut().fail(violation);
        self.abort(Ending::Panicked);
    }

    /// Ends the run as soon as the task that is running waits.
    pub fn abort(&self, ending: Ending) {
        self.aborted.update(|so_far| so_far.or(Some(ending)));
        self.clock.waiters.wake_listeners();
    }

    pub fn is_over(&self) -> bool {
        self.is_over.get()
    }

    /// Runs code whose log events do not name their task and time themselves.
    #[inline]
    pub fn as_task<T>(
        &self,
        task_and_origin: [TaskId; 2],
        now: Nanos,
        run: impl FnOnce() -> T,
    ) -> T {
        self.current.set(Some((task_and_origin, now)));
        self.handle.signal.in_model.enter(task_and_origin[0], now);
        let output = run();
        self.handle.signal.in_model.leave();
        self.current.set(None);
        output
    }
}
