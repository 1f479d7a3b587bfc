//! The records in the core's tables: tasks, replicas, calls and requests.

use std::collections::VecDeque;
use std::task::Waker;

use slab::Slab;

use super::agenda::{DueEvent, TimerKey};
use super::autoscaler::Autoscaler;
use super::broker::Broker;
use super::clocks::LocalClock;
use super::event::Event;
use super::faults::Faults;
use super::health::Health;
use super::keys::{
    CallKey, CrowdKey, GroupKey, ReplicaKey, RequestKey, SiteKey, StepKey, TaskKey, Wakeup,
};
use super::lookups::CacheState;
use super::mailbox::Mailbox;
use super::processor::Processor;
use super::roster::Roster;
use crate::engine::policy::{Permit, TokenBucket, Tried};
use crate::engine::stats::{GroupMeter, Occupancy, PartMeter, WorkMeter};
use crate::engine::{
    ActorConfig, Attempt, CallConfig, Failure, GroupKind, RandomStream, RequestId, Route, TaskId,
};
use crate::value::{NEVER, Nanos};

/// Whoever can make calls, draw numbers and write to the log: a replica, or a member of a crowd.
#[derive(Debug)]
pub(super) struct TaskState {
    pub id: TaskId,
    pub random: RandomStream,
    /// Orders its events among those of other tasks at the same instant.
    pub salt: u32,
    /// How many calls it has made.
    pub calls: u64,
    /// Why its last failed call did.
    pub last_failure: Option<Failure>,
    /// Whether it was a member that has gone, so that its record only waits to be used again.
    pub has_left: bool,
    /// Unused for a replica.
    pub member: Membership,
    /// Used only on the real clock.
    pub spawn: SpawnState,
}

/// A member's place in its crowd's visits.
#[derive(Debug, Clone, Copy)]
pub(super) struct Membership {
    pub crowd: CrowdKey,
    /// Resumes the code that makes its visits.
    pub wakeup: Wakeup,
    /// How many visits it has begun.
    pub visits: u64,
    /// When its next visit is due, or the one under way began.
    pub visit_due: Nanos,
    pub is_visiting: bool,
    /// How many visits in a row have taken no time.
    pub instant_visits: u16,
    /// Set while it waits for its next visit.
    pub timer: Option<TimerKey>,
}

/// How the real clock's driver runs a task.
#[derive(Debug, Default)]
pub(super) struct SpawnState {
    /// Whether the driver has spawned something to run it. If not, the driver runs it itself.
    pub is_spawned: bool,
    /// Whether that is about to be polled, so that it needs no waking.
    pub is_awake: bool,
    pub waker: Option<Waker>,
    /// For a member: the time from which it goes on.
    pub woken_at: Nanos,
}

/// What the replicas of one group share.
#[derive(Debug)]
pub(super) struct GroupState {
    pub kind: GroupKind,
    pub config: ActorConfig,
    pub dedupes: bool,
    pub meter: GroupMeter,
    /// `None` unless health checks may take a replica out in this run.
    pub health: Option<Health>,
    /// `None` unless replicas come and go.
    pub roster: Option<Box<Roster>>,
    pub autoscaler: Option<Box<Autoscaler>>,
    /// `None` unless messages are sent to it.
    pub broker: Option<Box<Broker>>,
    pub cache: Option<Box<CacheState>>,
    pub endpoints: Vec<PartMeter>,
    /// Whether any of its endpoints or replicas has metrics of its own.
    pub has_parts: bool,
}

#[derive(Debug)]
pub(super) struct Replica {
    pub group: GroupKey,
    /// The replica's number in its group.
    pub number: u16,
    /// The thread that serves it. The other threads keep this record only to know that.
    pub thread: u16,
    /// False before it starts, and while it is crashed or paused.
    pub is_running: bool,
    /// Whether it is a game's actor with no service time, rate limit or fault, for which nothing ever waits.
    pub is_instant: bool,
    /// How often it has crashed.
    pub crashes: u32,
    pub salt: u32,
    pub workers: WorkerPool,
    /// When a worker last became free. On the real clock a request may be stamped with an earlier time.
    pub freed: Nanos,
    pub mailbox: Mailbox,
    /// The further work of handlers that wait for a worker. It goes ahead of the mailbox.
    pub steps: VecDeque<StepKey>,
    pub service_times: RandomStream,
    /// `None` unless it has `cores`.
    pub processor: Option<Box<Processor>>,
    pub rate_limit: Option<Box<TokenBucket>>,
    /// Whether its group has a broker.
    pub takes_messages: bool,
    /// The broker's messages that it has yet to acknowledge.
    pub messages_in_hand: u32,
    /// Set while any request could pass `max_wait`.
    pub has_wait_limit: bool,
    /// Who waits until it has nothing to do.
    pub idle_waiters: Vec<Wakeup>,
    /// The draws of the network for its requests and its replies, unless that is perfect.
    pub network: Option<Box<[RandomStream; 2]>>,
    /// `None` if no fault ever hits it.
    pub outages: Option<Box<Outages>>,
    pub meter: WorkMeter,
    /// The replica's own times, if something names them.
    pub part: Option<Box<PartMeter>>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct WorkerPool {
    pub size: usize,
    /// Workers that are in a service time, and that no handler holds.
    pub serving: usize,
    /// Workers that blocking handlers hold.
    pub held: usize,
    /// Steps of work that those handlers have under way on their own workers.
    pub steps_on_held: usize,
}

impl Replica {
    /// Whether a worker can take a request now. None can while the replica is crashed or paused.
    #[inline]
    pub fn has_free_worker(&self) -> bool {
        self.is_running && self.workers.serving + self.workers.held < self.workers.size
    }

    /// How many requests and steps wait for a worker, or share a core with another.
    pub fn waiting(&self) -> usize {
        let crowding = self
            .processor
            .as_ref()
            .map_or(0, |processor| processor.meter.crowding());
        self.mailbox.depth() + self.steps.len() + crowding
    }

    /// Whether it is crashed, or away for a restart.
    #[inline]
    pub fn is_down(&self) -> bool {
        self.outages
            .as_ref()
            .is_some_and(|outages| outages.faults.is_down())
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.workers.serving + self.workers.held + self.mailbox.depth() == 0
    }

    #[inline]
    pub fn occupancy(&self) -> Occupancy {
        let workers = self.workers;
        let mut occupancy = Occupancy {
            busy: 0,
            blocked: 0,
            waiting: self.mailbox.depth(),
        };
        if self.is_running {
            occupancy.busy = workers.serving + workers.held;
            occupancy.blocked = workers.held.saturating_sub(workers.steps_on_held);
        }
        occupancy
    }
}

/// What a crash or a pause must find of a replica. Only a replica with faults keeps these lists.
#[derive(Debug, Default)]
pub(super) struct Outages {
    pub faults: Faults,
    /// Whether the event is on its way by which it takes in new edges.
    pub is_change_due: bool,
    /// Whether a crash that has just begun has yet to wipe its disk.
    pub must_wipe: bool,
    /// `None` until it has a timer that a clock fault could move.
    pub clock: Option<LocalClock>,
    /// Whether its actor has been started since the run began, or since it last crashed.
    pub is_started: bool,
    /// Whether its actor and jobs are being dropped. All that they answer meanwhile fails.
    pub is_crashing: bool,
    /// When it last stopped running.
    pub stopped: Nanos,
    /// Empty with shared cores, where the processor has them.
    pub services: Slab<RunningService>,
    pub jobs: Slab<Wakeup>,
    /// The events that came for it while it was paused.
    pub postponed: Vec<DueEvent>,
    pub long_polls: Vec<RequestKey>,
}

/// A service time or a step of work that is under way.
#[derive(Debug, Clone, Copy)]
pub(super) struct RunningService {
    pub began: Nanos,
    pub ends: Nanos,
    pub event: Event,
    pub timer: TimerKey,
}

/// A place in a model from which calls are made, with all that was resolved for it beforehand.
#[derive(Debug)]
pub(super) struct CallSite {
    pub group: GroupKey,
    pub first_replica: ReplicaKey,
    pub replicas: u16,
    pub route: Route,
    /// Whether all replicas of its target are always alike to it: none is ever left out, or has a weight.
    pub has_equal_replicas: bool,
    /// Whether anything keeps count of its attempts: loads, a breaker, a budget, a pool or a roster.
    pub has_upstream: bool,
    /// Whether its messages go through a broker.
    pub sends_messages: bool,
    /// The place of its callers' pools.
    pub pool: Option<u32>,
    /// The place of its endpoint among those of its target.
    pub endpoint: Option<u32>,
    /// Whether its calls can take the [shortcut](super::plain).
    pub is_plain: bool,
    /// Whether its messages are a user's, and dropping them does anything.
    pub drops_messages: bool,
    /// Whether a request may reach its actor more than once.
    pub is_repeatable: bool,
    /// The place of what its callers remember of its target.
    pub upstreams: u32,
    /// The place of the meter for its first kind of request.
    pub first_meter: u32,
    pub config: CallConfig,
}

/// The request that a call is made for, if an actor makes it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ParentRequest {
    pub attempt: Attempt,
    /// The deadline passes on to all the calls that the request leads to.
    pub deadline: Nanos,
    /// How many calls lie between the request and the client.
    pub depth: u16,
    pub priority: i16,
}

/// The caller's side of a call, through all its attempts.
///
/// It stays until its caller is done with it and the last of its requests has ended, and those stay as
/// long as it does. So no key of either is ever stale, a late reply is one comparison, and dedupe needs
/// no records of its own.
#[derive(Debug)]
pub(super) struct CallState {
    pub id: RequestId,
    /// The client whose visit led to it.
    pub origin: TaskId,
    /// When it was due to be sent.
    pub began: Nanos,
    /// The earlier of its own deadline and its parent's.
    pub deadline: Nanos,
    pub site: SiteKey,
    pub caller: CallerPlace,
    pub wakeup: Wakeup,
    pub salt: u32,
    pub status: CallStatus,
    /// By [`AttemptRole`].
    pub attempts: [AttemptState; 2],
    /// Set for the earlier of the attempts' due times.
    pub timer: Option<TimerKey>,
    /// Which metrics count it. A long poll has none, and no policy but its timeout.
    pub kind: Option<u16>,
    pub depth: u16,
    pub priority: i16,
    /// False for a message that is only posted.
    pub wants_reply: bool,
    /// Whether all attempts go to one replica, as they must if that has state.
    pub is_pinned: bool,
    /// The last request that was made for it. Each names the one before.
    pub newest_request: Option<RequestKey>,
    /// Counts the call's caller, its requests that have not ended, and its replies on the network.
    pub holders: u32,
    pub details: Option<Box<CallDetails>>,
}

/// What few calls need.
#[derive(Debug, Default)]
pub(super) struct CallDetails {
    pub tried: Tried,
    /// By [`AttemptRole`].
    pub pool_waits: [Option<PoolWait>; 2],
    /// How often a long poll has failed at once.
    pub refusals: u8,
    /// Whether its timer has let the tasks go first that were awake when it fired.
    pub has_let_others_go: bool,
    /// Kept only for an observer.
    pub parent: Option<Attempt>,
}

/// An attempt whose request has not been sent, since it found no free connection.
#[derive(Debug, Clone, Copy)]
pub(super) struct PoolWait {
    /// `None` once it has been given a connection.
    pub ticket: Option<u64>,
    pub since: Nanos,
    pub times_out: Nanos,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum CallerPlace {
    Task(TaskKey),
    /// The call is another thread's, and this record stands in for it.
    Thread(u16),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum CallStatus {
    UnderWay,
    /// The reply to this request is the answer, which the caller has yet to take.
    Answered(RequestKey),
    Failed(Failure),
    /// Nobody on this thread waits for it.
    Over,
}

/// One of the two attempts that a call can have under way at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum AttemptRole {
    /// The first attempt, or a retry.
    Primary,
    Hedge,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct AttemptState {
    /// When it is to be sent or, once it has been, when it times out.
    pub due: Nanos,
    /// The number within its call of the last attempt that was sent in this role, from 1.
    pub number: u32,
    pub replica: u16,
    /// How the breaker let it through, while its reply is awaited.
    pub permit: Option<Permit>,
}

impl AttemptState {
    pub const NONE: Self = Self {
        due: NEVER,
        number: 0,
        replica: 0,
        permit: None,
    };

    #[inline]
    pub fn is_awaited(&self) -> bool {
        self.permit.is_some()
    }
}

impl CallState {
    #[inline]
    pub fn attempt(&self, number: u32) -> Attempt {
        Attempt {
            request: self.id,
            number,
            origin: self.origin,
        }
    }

    /// The role of the attempt with this number, if its reply is still awaited.
    #[inline]
    pub fn awaited_role(&self, number: u32) -> Option<AttemptRole> {
        [AttemptRole::Primary, AttemptRole::Hedge]
            .into_iter()
            .find(|&role| {
                let attempt = &self.attempts[role as usize];
                attempt.number == number && attempt.is_awaited()
            })
    }

    #[inline]
    pub fn attempts_sent(&self) -> u32 {
        let [primary, hedge] = &self.attempts;
        primary.number.max(hedge.number)
    }

    pub fn is_hedged(&self) -> bool {
        self.attempts[AttemptRole::Hedge as usize].number > 0
    }

    /// The task that made it. Only such a call has attempts.
    #[inline]
    pub fn task(&self) -> TaskKey {
        match self.caller {
            CallerPlace::Task(task) => task,
            CallerPlace::Thread(_) => unreachable!("another thread's call is not made here"),
        }
    }
}

/// The callee's side of one attempt, or of the network's copy of one. It stays in place from its sending
/// to its reply, and queues hold only its key.
#[derive(Debug, Clone, Copy)]
pub(super) struct RequestState {
    pub call: CallKey,
    /// The request that was made for the same call before this one.
    pub older: Option<RequestKey>,
    /// The attempt's number within its call, from 1.
    pub number: u32,
    pub replica: ReplicaKey,
    pub progress: RequestProgress,
    pub is_copy: bool,
    /// Whether it was sent by the [shortcut](super::plain), so that its answer can take that too.
    pub is_plain: bool,
    /// Why its reply is no answer, once it has one.
    pub failure: Option<Failure>,
    /// When it, or later its reply, left.
    pub sent: Nanos,
    pub arrived: Nanos,
    /// When its service began, and how long that took.
    pub began: Nanos,
    pub service: Nanos,
    /// When its actor was handed it.
    pub handled: Nanos,
    /// When its caller stops waiting for it.
    pub times_out: Nanos,
    /// How often its replica had crashed when it was handled.
    pub crashes: u32,
    /// The request's place among those that wait for room, or among the running services.
    pub place: u32,
    /// Set while it waits for room, if its caller will give up.
    pub withdrawal: Option<TimerKey>,
    /// The request's key on its caller's thread, if that is another thread.
    pub remote_key: RequestKey,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum RequestProgress {
    /// The request is on its way, in the mailbox or in its service.
    Unhandled,
    /// Another thread serves it.
    Remote,
    /// The actor has the request.
    Handled,
    /// The request repeats one that its actor still has, and waits for the same reply.
    Repeating,
    /// The actor has answered the request, and repeats get that answer.
    Answered,
    /// The actor has dropped the request, and repeats get no reply either.
    Abandoned,
    /// The request has no bearing on any repeat.
    Ended,
}

/// Service time that a handler asks for, after that of its request.
#[derive(Debug, Clone, Copy)]
pub(super) struct WorkStep {
    pub replica: ReplicaKey,
    pub request: Attempt,
    /// When it was asked for, and then when it began.
    pub since: Nanos,
    pub takes: Nanos,
    /// Whether it runs on a worker that its handler holds.
    pub is_on_held_worker: bool,
    /// `None` once its handler has no more use for it.
    pub wakeup: Option<Wakeup>,
    pub has_ended: bool,
    /// The step's place among the running services.
    pub place: u32,
}
