//! What the tasks of one thread share.

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use tokio::task::coop::unconstrained;
use tracing::level_filters::LevelFilter;

use super::hash::Digest;

use super::partitions::Partitions;
use super::spawner::ActorSpawner;
use super::stats::RequestMeter;
use super::time::Clock;
use super::{
    Check, Ending, Event, GroupId, Histogram, Outcomes, RandomStream, RunSetup, Samples, Snapshot,
    TaskId, ThreadHandle, Violation, stream,
};
use crate::value::Nanos;

pub(super) type BoxedTask = Pin<Box<dyn Future<Output = ()>>>;

/// What a thread can ask of the server of any kind of actor, between two of its turns.
pub(super) trait AnyServer {
    /// How many requests wait for a worker, or for room in the mailbox.
    fn waiting(&self) -> usize;
}

/// One thread of a run. No other thread sees it, so plain cells will do.
pub(crate) struct ThreadState {
    pub setup: Arc<RunSetup>,
    pub handle: ThreadHandle,
    pub(super) clock: Clock,
    pub(super) spawner: ActorSpawner,
    /// Takes the tasks while they are being spawned, if they are to share one.
    pub(super) run_queue: RefCell<Option<Vec<BoxedTask>>>,
    /// How many requests have ended.
    pub(super) ended: Cell<u64>,
    /// How many of those have failed.
    pub(super) failed: Cell<u64>,
    /// Those that never will end.
    pub(super) unanswered: RefCell<Check>,
    pub(super) digest: Cell<Digest>,
    /// Those of each router.
    pub(super) meters: RefCell<Vec<Rc<RequestMeter>>>,
    pub(super) servers: RefCell<Vec<Weak<dyn AnyServer>>>,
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
    pub(super) fn new(setup: Arc<RunSetup>, handle: ThreadHandle, spawner: ActorSpawner) -> Self {
        Self {
            observed: setup.observer.is_some() || LevelFilter::current() >= LevelFilter::DEBUG,
            closing_time: setup.config.closing_time(),
            clock: Clock::new(handle.stopwatch.clone(), Arc::clone(&handle.signal)),
            spawner,
            run_queue: RefCell::new(None),
            partitions: Partitions::new(&setup),
            visit_outcomes: RefCell::new(setup.outcomes.then(Outcomes::default)),
            servers: RefCell::default(),
            setup,
            handle,
            ended: Cell::new(0),
            failed: Cell::new(0),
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

    /// Spawns a service, or a task that serves a whole crowd.
    pub(super) fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        match &mut *self.run_queue.borrow_mut() {
            Some(queue) => queue.push(Box::pin(task)),
            // tokio's budget goes by polls of the task, and no order of its jobs may depend on those.
            None => drop(tokio::task::spawn_local(unconstrained(task))),
        }
    }

    pub fn now(&self) -> Nanos {
        self.clock.now()
    }

    pub fn group(&self, name: &str) -> GroupId {
        self.setup.names.group(name)
    }

    /// A random stream that depends only on the seed, the task's name and `purpose`.
    pub fn stream(&self, task: TaskId, purpose: &str) -> RandomStream {
        stream(self.setup.seed, (self.setup.names.key(task), purpose))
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
    pub(super) fn is_observed(&self) -> bool {
        self.observed
    }

    /// Tells the observer, if there is one, what `task` saw at the time `at`.
    pub(super) fn show(&self, task: TaskId, at: Nanos, event: Event<'_>) {
        if let Some(observer) = &self.setup.observer {
            observer.see(&self.setup.names, task, at, event);
        }
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        let mut latency = Histogram::default();
        for meter in self.meters.borrow().iter() {
            latency.merge(meter.latency_so_far());
        }
        Snapshot {
            now: self.clock.now(),
            requests: self.ended.get(),
            failed: self.failed.get(),
            latency,
        }
    }

    pub(super) fn is_overloaded(&self) -> bool {
        let servers = self.servers.borrow();
        let waiting = servers
            .iter()
            .filter_map(|it| Some(it.upgrade()?.waiting()));
        waiting.sum::<usize>() as u64 > RunSetup::OVERLOAD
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
        let output = run();
        self.current.set(None);
        output
    }
}
