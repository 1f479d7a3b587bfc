//! One thread of a run: its core, and the models' code beside that.

use std::any::Any;
use std::cell::{Cell, RefCell, RefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;

use super::core::{
    Actors, CallKey, Core, LifecycleChange, Messages, ProcessKey, ReplicaKey, RequestKey, TaskKey,
    Turn, Wakeup,
};
use super::link::{BatchSender, ErasedBatch, UnreadBatches};
use super::{Command, Ending, RunSetup, Stats, TaskId, ThreadHandle};
use crate::value::Nanos;

/// Code of a model that waits for the core and goes on: futures, or a state machine. It names each of
/// the things that it has under way by a token.
pub(crate) trait Process {
    /// Goes on with what has this token, if that still belongs to `task` and its wait is over.
    fn resume(&self, task: TaskKey, token: u32);

    /// Drops a replica's job, since a crash has come.
    fn abort(&self, _token: u32) {}
}

/// Makes the state of a new member of one crowd, and tells how to resume that. On the real clock it may
/// [spawn](super::spawn_member) a tokio task for the member.
pub(crate) type Members = Box<dyn Fn(TaskKey) -> Wakeup>;

/// The way between threads for one type of message.
pub(super) trait Channel: Any {
    fn flush(&self);

    /// Tells whether the batch could be read.
    fn receive(&self, core: &mut Core, batch: ErasedBatch) -> bool;
}

type StatsWriter = Box<dyn Fn(&mut Stats)>;
type FinalJudge = Box<dyn FnOnce(&mut Stats)>;

/// All that the models have installed. It refers to the engine, so it is dropped by hand at the end.
#[derive(Default)]
struct Installed {
    /// By group.
    actors: Vec<Rc<dyn Actors>>,
    processes: Vec<Rc<dyn Process>>,
    /// By the group that a crowd's members are named after.
    crowds: Vec<Option<Members>>,
    channels: Vec<Rc<dyn Channel>>,
    writers: Vec<StatsWriter>,
    conclusions: Vec<FinalJudge>,
    on_signal: Vec<Box<dyn Fn()>>,
    on_close: Vec<Box<dyn FnOnce()>>,
}

/// Gives the core's [`Turn`]s to the models. No other thread sees it, so plain cells will do.
///
/// The core is borrowed only for a moment at a time, and never while a model's code runs.
pub(crate) struct Engine {
    pub setup: Arc<RunSetup>,
    pub handle: ThreadHandle,
    /// A sender for each thread of the run.
    pub(super) senders: Arc<[BatchSender]>,
    unread: UnreadBatches,
    core: RefCell<Core>,
    installed: RefCell<Installed>,
    /// The task that had the last turn, which a panic is blamed on.
    pub(super) last_turn: Cell<TaskKey>,
    /// How the run must end at once, if it must.
    aborted: Cell<Option<Ending>>,
    /// The task whose model's own code is running, the client that it works for, and its time.
    pub(super) current: Cell<Option<([TaskId; 2], Nanos)>>,
}

impl Engine {
    pub(super) fn new(
        setup: Arc<RunSetup>,
        handle: ThreadHandle,
        senders: Arc<[BatchSender]>,
        unread: UnreadBatches,
    ) -> Rc<Self> {
        Rc::new(Self {
            core: RefCell::new(Core::new(&setup, &handle)),
            setup,
            handle,
            senders,
            unread,
            installed: RefCell::default(),
            last_turn: Cell::new(TaskKey::new(0)),
            aborted: Cell::new(None),
            current: Cell::new(None),
        })
    }

    #[inline]
    pub fn core(&self) -> RefMut<'_, Core> {
        self.core.borrow_mut()
    }

    /// How many groups have been given their actors so far.
    pub fn groups(&self) -> usize {
        self.installed.borrow().actors.len()
    }

    /// Gives the next group of the topology its actors.
    pub fn add_actors(&self, actors: Rc<dyn Actors>, messages: Rc<dyn Messages>) {
        self.installed.borrow_mut().actors.push(Rc::clone(&actors));
        self.core().add_actors(actors, messages);
    }

    /// Adds what `make` gives for its key.
    pub fn add_process<P: Process + 'static>(&self, make: impl FnOnce(ProcessKey) -> P) -> Rc<P> {
        let key = ProcessKey::new(self.installed.borrow().processes.len());
        let process = Rc::new(make(key));
        self.installed.borrow_mut().processes.push(process.clone());
        process
    }

    /// Gives the crowd with this name, or the players of the game with it, their code.
    pub fn add_members(&self, name: &str, members: Members) {
        let group = self.setup.names.group(name).index();
        let crowds = &mut self.installed.borrow_mut().crowds;
        crowds.resize_with(crowds.len().max(group + 1), || None);
        crowds[group] = Some(members);
    }

    /// The channel of this type, which `make` makes for its number if there is none yet. All threads
    /// ask in the same order, so they agree on the numbers.
    pub(super) fn channel<C: Channel>(&self, make: impl FnOnce(usize) -> C) -> Rc<C> {
        let channels = &mut self.installed.borrow_mut().channels;
        let known = (channels.iter())
            .find_map(|channel| (Rc::clone(channel) as Rc<dyn Any>).downcast().ok());
        known.unwrap_or_else(|| {
            let channel = Rc::new(make(channels.len()));
            channels.push(channel.clone());
            channel
        })
    }

    /// Finds or makes a channel that is also a process. `make` gets its number and its key.
    pub(super) fn channel_process<C: Channel + Process>(
        &self,
        make: impl FnOnce(usize, ProcessKey) -> C,
    ) -> Rc<C> {
        let key = ProcessKey::new(self.installed.borrow().processes.len());
        let channel = self.channel(|number| make(number, key));
        self.installed.borrow_mut().processes.push(channel.clone());
        channel
    }

    /// Has `write` called at the end, and for each snapshot of a watched run. It must change nothing.
    pub fn add_writer(&self, write: impl Fn(&mut Stats) + 'static) {
        self.installed.borrow_mut().writers.push(Box::new(write));
    }

    /// Has this done whenever the thread is signaled. On several threads, that is every second at least.
    pub fn on_signal(&self, act: impl Fn() + 'static) {
        self.installed.borrow_mut().on_signal.push(Box::new(act));
    }

    /// Has this done as soon as the run has ended, to drop what is still under way.
    pub(super) fn on_close(&self, act: impl FnOnce() + 'static) {
        self.installed.borrow_mut().on_close.push(Box::new(act));
    }

    /// Has final checks made after that, before the writers' last turn.
    pub fn on_end(&self, conclude: impl FnOnce(&mut Stats) + 'static) {
        self.installed
            .borrow_mut()
            .conclusions
            .push(Box::new(conclude));
    }

    /// Runs the code that the core has asked for.
    #[inline(always)]
    pub(super) fn take_turn(&self, turn: Turn) {
        match turn {
            Turn::Resume(task, wakeup) => self.resume(task, wakeup),
            Turn::Handle(request) => {
                let handling = self.core().handling(request.key, request.has_worker);
                self.last_turn.set(handling.replica.task());
                self.installed.borrow().actors[handling.group].handle(&handling);
                if handling.has_worker {
                    self.core().employ_workers(handling.replica);
                }
            }
            Turn::Join(task) => {
                if let Some(wakeup) = self.join(task) {
                    self.resume(task, wakeup);
                }
            }
            Turn::Lifecycle(replica) => self.change_lifecycle(replica),
            Turn::Discard(call) => self.discard(call),
            Turn::Abort(ending) => self.abort(ending),
        }
    }

    #[inline]
    pub(super) fn resume(&self, task: TaskKey, wakeup: Wakeup) {
        self.last_turn.set(task);
        self.installed.borrow().processes[wakeup.process].resume(task, wakeup.token);
    }

    /// Gives a new member its code. Tells how to resume it, unless it has a tokio task that will.
    #[inline]
    fn join(&self, task: TaskKey) -> Option<Wakeup> {
        let crowd = self.core().task_id(task).group().index();
        let installed = self.installed.borrow();
        let join = installed.crowds[crowd]
            .as_ref()
            .expect("a model gives each of its crowds its code");
        let wakeup = join(task);
        let is_spawned = self.core().admit(task, wakeup);
        (!is_spawned).then_some(wakeup)
    }

    fn discard(&self, call: CallKey) {
        let (messages, newest) = self.core().messages_of(call);
        let older = |&request: &RequestKey| self.core().older_request(request);
        messages.discard(call, &mut std::iter::successors(newest, older));
        self.core().remove_call(call);
    }

    fn change_lifecycle(&self, replica: ReplicaKey) {
        self.last_turn.set(replica.task());
        let installed = self.installed.borrow();
        let actors = &installed.actors[self.core().group_of(replica)];
        loop {
            let change = self.core().next_change(replica);
            match change {
                Some(LifecycleChange::Start) => actors.start(replica),
                Some(LifecycleChange::Crash(jobs)) => {
                    for job in jobs {
                        installed.processes[job.process].abort(job.token);
                    }
                    actors.crash(replica);
                    self.core().end_crash(replica);
                }
                Some(LifecycleChange::Wipe) => actors.wipe(replica),
                None => return,
            }
        }
    }

    /// Starts the crowds' schedules, and adds the members that are there from the start.
    pub(super) fn populate(&self) {
        let crowds = self.core().crowds();
        for crowd in crowds {
            let numbers = self.core().open_crowd(crowd);
            for number in self.handle.signal.until_halted(numbers) {
                let Some(task) = self.core().add_fixed_member(crowd, number) else {
                    continue;
                };
                if self.join(task).is_some() {
                    self.core().await_first_visit(task);
                }
            }
        }
        self.core().keep_open_without_crowds();
    }

    /// Does what other threads have asked for by the signal. `shown_time` is for a snapshot.
    pub(super) fn answer_signal(&self, shown_time: Nanos) {
        self.installed
            .borrow()
            .on_signal
            .iter()
            .for_each(|act| act());
        self.handle.snapshots.offer(|| {
            let mut snapshot = self.core().snapshot();
            snapshot.now = shown_time;
            if self.setup.is_watched {
                self.write_to(&mut snapshot.stats);
            }
            snapshot
        });
    }

    /// How the run must end now, if it must.
    pub(super) fn forced_ending(&self) -> Option<Ending> {
        self.aborted.get().or(match self.handle.signal.command() {
            Command::Halt => Some(Ending::Halted),
            Command::Stall => Some(Ending::Stalled),
            Command::Run | Command::Finish => None,
        })
    }

    pub(super) fn flush_channels(&self) {
        self.installed
            .borrow()
            .channels
            .iter()
            .for_each(|channel| channel.flush());
    }

    /// Sends a batch to another thread.
    pub(super) fn send(&self, thread: usize, channel: usize, batch: ErasedBatch) {
        self.unread.add(thread, self.setup.names.members());
        self.senders[thread](channel, batch);
    }

    /// Hands a batch from another thread to the core. Tells whether it could be read.
    pub(super) fn receive(&self, channel: usize, batch: ErasedBatch) -> bool {
        self.unread.remove(self.handle.index);
        let installed = self.installed.borrow();
        (installed.channels.get(channel))
            .is_some_and(|channel| channel.receive(&mut self.core(), batch))
    }

    /// Ends the run as soon as the code that is running waits.
    pub fn abort(&self, ending: Ending) {
        self.aborted.update(|so_far| so_far.or(Some(ending)));
        self.handle.signal.notify();
    }

    /// Ends the run after a panic in code that does not catch its own.
    pub(super) fn blame_panic(&self) {
        let task = self.core().name_of(self.last_turn.get());
        self.core().blame(task, None, "the task panicked");
        self.abort(Ending::Panicked);
    }

    #[inline]
    pub fn is_halted(&self) -> bool {
        self.handle.signal.is_halted()
    }

    /// Whether the run is on the real clock.
    #[inline]
    pub fn is_real(&self) -> bool {
        self.handle.stopwatch.is_some()
    }

    /// Runs code of a user's, whose log events do not name their task and time themselves.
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

    fn write_to(&self, stats: &mut Stats) {
        self.core().write_to(stats);
        self.installed
            .borrow()
            .writers
            .iter()
            .for_each(|write| write(stats));
    }

    /// Ends the run, drops all that is under way, and gives what was counted.
    pub(super) fn close(&self, ending: Ending) -> Stats {
        let mut stats = self.core().close(ending);
        if self.setup.topology.settle.is_some() && !self.is_real() {
            stats.elapsed = self.core().clock();
        }
        let on_close = std::mem::take(&mut self.installed.borrow_mut().on_close);
        on_close.into_iter().for_each(|act| self.clean_up(act));
        let conclusions = std::mem::take(&mut self.installed.borrow_mut().conclusions);
        conclusions
            .into_iter()
            .for_each(|conclude| conclude(&mut stats));
        self.write_to(&mut stats);
        self.core().take_histories(&mut stats);
        let actors = self.core().remove_actors();
        self.clean_up(|| drop((actors, self.installed.take())));
        stats
    }

    /// Drops some of what a model has left. That is no part of the run any more, so a panic in it
    /// must not cost the report. Its message goes to standard error.
    fn clean_up(&self, drop_things: impl FnOnce()) {
        let _ = catch_unwind(AssertUnwindSafe(drop_things));
    }
}
