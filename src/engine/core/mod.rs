//! The core: one plain struct that owns a thread's part of the simulation, and knows nothing of tokio.
//!
//! [`Core::step`] takes an [`Event`] and acts on it. Where a model's own code must run next, it gives
//! that back as a [`Turn`], and the code then calls into the core to send, reply or wait.
//!
//! | file | has |
//! |---|---|
//! | `state` | the records: tasks, replicas, calls and requests |
//! | `event`, `agenda` | the events, the tie rule and the one queue |
//! | `arrivals`, `visits`, `presence`, `stretch` | when members come, make their visits and leave, and how heavy each is |
//! | `calls`, `attempts`, `routing`, `health` | the caller's side: timeouts, retries, hedges, and which replica |
//! | `pools`, `lookups` | a caller's connections, and what it finds in a cache |
//! | `network`, `remote` | the way there and back, within a thread and between threads |
//! | `serving`, `replies`, `dedupe` | the callee's side: mailbox, workers and the answer |
//! | `processor`, `priorities` | shared cores, and a mailbox ordered by priority |
//! | `messages`, `broker` | messages, and the queue in which they wait |
//! | `roster`, `autoscaler`, `restarts` | replicas that come and go |
//! | `plain`, `express` | two shortcuts for calls to which no policy applies |
//! | `waits` | sleeps, further work and jobs |
//! | `strikes`, `faults`, `factors` | when faults begin and end, and which are in force |
//! | `outages`, `clocks` | what crashes and pauses do, and clocks that are wrong |
//! | `lanes` | who runs which event on the real clock |
//! | `observe`, `metrics`, `parts`, `deadlock` | the log, the observer, the stats, and why a run stalled |

mod agenda;
mod arrivals;
mod attempts;
mod autoscaler;
mod broker;
mod build;
mod calls;
mod clocks;
mod crowd;
mod deadlock;
mod dedupe;
mod event;
mod express;
mod factors;
mod faults;
mod health;
mod hooks;
mod keys;
mod lanes;
mod lookups;
mod mailbox;
mod messages;
mod metrics;
mod network;
mod observe;
mod outages;
mod parts;
mod plain;
mod pools;
mod presence;
mod priorities;
mod processor;
mod records;
mod remote;
mod remote_message;
mod replies;
mod restarts;
mod roster;
mod routing;
mod serving;
mod state;
mod stretch;
mod strikes;
mod visits;
mod waits;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use slab::Slab;

use self::agenda::{Agenda, DueEvent};
use self::crowd::CrowdState;
use self::lanes::Lanes;
use self::metrics::ThreadCounts;
use self::pools::CallerPools;
use self::records::Records;
use self::restarts::Rollout;
use self::state::{CallSite, CallState, GroupState, Replica, RequestState, TaskState, WorkStep};
use self::strikes::Strikes;
use self::visits::InstantFailures;
use super::partitions::Partitions;
use super::policy::Upstreams;
use super::stats::CallMeter;
use super::{Ending, RandomStream, RequestId, RunSetup, Stopwatch, TaskId};
use crate::value::Nanos;

pub(crate) use self::agenda::TimerKey;
pub(crate) use self::calls::{Answered, NewCall};
pub(crate) use self::event::{Event, TiePhase};
pub(crate) use self::hooks::{Actors, Handling, Messages};
pub(crate) use self::keys::{
    CallKey, GroupKey, ProcessKey, ReplicaKey, RequestKey, SiteKey, StepKey, StrikeKey, TaskKey,
    Wakeup,
};
pub(super) use self::lanes::{Lane, LaneTurn};
pub(crate) use self::lookups::Lookup;
pub(super) use self::outages::LifecycleChange;
#[cfg(test)]
pub(super) use self::remote_message::ReturnAddress;
pub(super) use self::remote_message::{Notice, RemoteMessage, RemoteReply, RemoteRequest};
pub(crate) use self::routing::ReplicaChoice;
use self::serving::ReadyRequest;
pub(crate) use self::state::ParentRequest;
pub(crate) use self::waits::JobTicket;

pub(crate) struct Core {
    setup: Arc<RunSetup>,
    /// The time of the event at hand. On the real clock that is when it was due, so that lateness does
    /// not add up from one event to the next.
    now: Nanos,
    /// The last reading of the clock. In virtual time it equals `now`.
    clock: Nanos,
    /// `None` in virtual time.
    stopwatch: Option<Stopwatch>,
    agenda: Agenda,
    lanes: Lanes,

    groups: Vec<GroupState>,
    /// By group.
    actors: Vec<Rc<dyn Actors>>,
    messages: Vec<Rc<dyn Messages>>,
    /// The replicas of all groups, including those that other threads serve.
    replicas: Vec<Replica>,
    /// How many of this thread's replicas are not running. While none is, no event is postponed.
    stopped_replicas: usize,
    crowds: Vec<CrowdState>,
    sites: Vec<CallSite>,
    upstreams: Vec<Upstreams>,
    pools: Vec<CallerPools>,
    strikes: Strikes,
    rollouts: Slab<Rollout>,
    /// How many of the scheduled events are those of autoscalers.
    autoscaler_timers: usize,
    call_meters: Vec<CallMeter>,
    partitions: Partitions,

    tasks: Records<TaskState>,
    calls: Records<CallState>,
    requests: Records<RequestState>,
    steps: Slab<WorkStep>,
    /// The calls of other threads that dedupe must remember.
    remote_calls: FxHashMap<RequestId, CallKey>,
    instant_failures: InstantFailures,

    /// This thread's number, and how many the run has.
    thread: u16,
    threads: usize,
    /// How many members and schedules the run still waits for.
    awaited: u64,
    /// When the last of them ended.
    last_exit: Nanos,
    /// No visit begins at or after this time.
    closing_time: Nanos,
    /// Whether an observer or the log wants to know of every message.
    is_observed: bool,
    /// Whether any crowd has a `stretch`.
    has_stretch: bool,
    /// Whether any replica's clock has been wrong.
    has_wrong_clocks: bool,
    /// Whether the run has ended. What is dropped after that counts for nothing.
    is_over: bool,
    counts: ThreadCounts,
}

/// A model's code that must run next.
#[derive(Debug, Clone, Copy)]
#[repr(u32)]
pub(crate) enum Turn {
    /// A new member needs the code that makes its visits.
    Join(TaskKey),
    Resume(TaskKey, Wakeup),
    Handle(ReadyRequest),
    /// A replica may have to be started or crashed.
    Lifecycle(ReplicaKey),
    /// A call has ended, and its messages are to be dropped.
    Discard(CallKey),
    /// The run must end at once.
    Abort(Ending),
}

impl Core {
    /// The next event in virtual time, unless none is due by `limit`.
    #[inline(always)]
    pub(super) fn next_event(&mut self, limit: Nanos) -> Option<Event> {
        // Most instants have one event at a time, and that needs no queue.
        if self.stopped_replicas == 0 {
            if let Some(event) = self.agenda.take_sole() {
                return Some(event);
            }
            if self.agenda.is_instant_over() {
                let (time, first) = self.agenda.next_instant(limit)?;
                self.begin_instant(time);
                if let Some(timer) = first {
                    return Some(self.agenda.take_timer(timer));
                }
            }
        }
        self.next_of_many(limit)
    }

    /// The next event when several are due at once, or when a pause may postpone it.
    #[inline(never)]
    fn next_of_many(&mut self, limit: Nanos) -> Option<Event> {
        loop {
            let mut due = self.agenda.next_of_instant();
            if due.is_none() {
                let (time, first) = self.agenda.next_instant(limit)?;
                self.begin_instant(time);
                due = first.map(DueEvent::Timer);
            }
            if let Some(event) = due.and_then(|due| self.take_event(due)) {
                return Some(event);
            }
        }
    }

    #[inline]
    fn begin_instant(&mut self, time: Nanos) {
        // Only a run that began on the real clock has timers in the past.
        self.now = self.now.max(time);
        self.clock = self.now;
    }

    /// Gives the event to act on, unless it has been canceled, or must wait for the end of a pause.
    #[inline]
    fn take_event(&mut self, due: DueEvent) -> Option<Event> {
        if self.stopped_replicas > 0 && self.postpone_if_paused(due) {
            return None;
        }
        self.agenda.take(due)
    }

    /// Acts on one event.
    #[inline(always)]
    pub(super) fn step(&mut self, event: Event) -> Option<Turn> {
        match event {
            Event::Arrival(crowd) => return self.arrive(crowd),
            Event::Resume(task, wakeup) => return Some(Turn::Resume(task, wakeup)),
            Event::Deliver(request) => return self.deliver(request).map(Turn::Handle),
            Event::LongPoll(request) => return self.offer_long_poll(request).map(Turn::Handle),
            Event::ServiceEnds(request) => return self.end_service(request).map(Turn::Handle),
            Event::ClosingTime => self.close_without_crowds(),
            Event::Lifecycle(replica) => return Some(Turn::Lifecycle(replica)),
            Event::StepEnds(step) => self.end_step(step),
            Event::ReplyLands { request, is_copy } => self.land_reply(request, is_copy),
            Event::CallDue(call) => return self.advance_call(call).map(Turn::Abort),
            Event::Withdraw(request) => self.withdraw(request),
            Event::WaitLimit(replica) => self.reach_wait_limit(replica),
            Event::Strike(fault) => self.strike(fault),
            Event::Heal(strike) => self.heal(strike),
            Event::Alarm(wakeup) => return Some(Turn::Resume(TaskKey::new(0), wakeup)),
            Event::Rollout(rollout) => self.advance_rollout(rollout),
            Event::Autoscale(group) => self.autoscale(group),
            Event::OfferMessages(group) => self.offer_messages(group),
            Event::Discard(call) => return Some(Turn::Discard(call)),
        }
        None
    }

    /// Has an event happen at this instant.
    fn happen_now(&mut self, phase: TiePhase, event: DueEvent) {
        if self.stopwatch.is_some() {
            self.route(self.now, event);
        } else {
            self.agenda.push(phase, event);
        }
    }

    /// The time of the event at hand.
    #[inline]
    pub fn now(&self) -> Nanos {
        self.now
    }

    /// The last reading of the clock.
    #[inline]
    pub fn clock(&self) -> Nanos {
        self.clock
    }

    /// Reads the clock afresh.
    #[inline]
    pub(super) fn read_clock(&mut self) -> Nanos {
        if let Some(stopwatch) = &self.stopwatch {
            // The counters of two cores may differ by a hair, and a thread may move between them.
            self.clock = self.clock.max(stopwatch.elapsed());
        }
        self.clock
    }

    /// When the first timer is due, or `NEVER`.
    pub(super) fn next_time(&self) -> Nanos {
        self.agenda.next_time()
    }

    /// Whether anything is still to happen besides this many timers.
    fn has_events_besides(&self, timers: usize) -> bool {
        self.agenda.pending_count() > timers
            || !self.agenda.is_instant_over()
            || self.are_tasks_awake()
            || self.has_driver_work()
    }

    /// Whether all members have left, and all schedules have ended.
    #[inline]
    pub(super) fn are_clients_done(&self) -> bool {
        self.awaited == 0
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    #[inline]
    pub fn is_observed(&self) -> bool {
        self.is_observed
    }

    #[inline]
    pub fn task_id(&self, task: TaskKey) -> TaskId {
        self.tasks[task].id
    }

    /// The task's own seeded stream.
    #[inline]
    pub fn random(&mut self, task: TaskKey) -> &mut RandomStream {
        &mut self.tasks[task].random
    }

    /// The replica that a task is, unless it is a member of a crowd.
    #[inline]
    fn replica_of(&self, task: TaskKey) -> Option<ReplicaKey> {
        (task.index() < self.replicas.len()).then(|| ReplicaKey::new(task.index()))
    }

    /// The replica that an event happens to, if any.
    #[inline]
    fn replica_for(&self, event: Event) -> Option<ReplicaKey> {
        match event {
            Event::Deliver(request)
            | Event::LongPoll(request)
            | Event::ServiceEnds(request)
            | Event::Withdraw(request) => Some(self.requests[request].replica),
            Event::WaitLimit(replica) | Event::Lifecycle(replica) => Some(replica),
            Event::StepEnds(step) => Some(self.steps[step].replica),
            Event::Resume(task, _) => self.replica_of(task),
            Event::CallDue(call) => self.replica_of(self.calls[call].task()),
            Event::Arrival(_)
            | Event::ReplyLands { .. }
            | Event::Strike(_)
            | Event::Heal(_)
            | Event::Alarm(_)
            | Event::Rollout(_)
            | Event::Autoscale(_)
            | Event::OfferMessages(_)
            | Event::Discard(_)
            | Event::ClosingTime => None,
        }
    }

    /// A task's record, unless it has left.
    #[inline]
    fn present(&self, task: TaskKey) -> Option<&TaskState> {
        self.tasks
            .last_at(task.index())
            .filter(|task| !task.has_left)
    }

    /// The name of a task that may have ended.
    pub(super) fn name_of(&self, task: TaskKey) -> String {
        let name = self
            .present(task)
            .map(|task| self.setup.names.name(task.id));
        name.map_or_else(|| "a client".to_owned(), |name| name.to_string())
    }

    pub(super) fn group_of(&self, replica: ReplicaKey) -> GroupKey {
        self.replicas[replica].group
    }

    /// The replicas that this thread serves.
    pub(super) fn own_replicas(&self) -> impl Iterator<Item = ReplicaKey> {
        let keys = (0..self.replicas.len()).map(ReplicaKey::new);
        keys.filter(|&replica| self.replicas[replica].thread == self.thread)
    }
}
