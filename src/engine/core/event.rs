//! What can happen in a run, and in which order when several things are due at one instant.

use super::keys::{
    CallKey, CrowdKey, FaultKey, GroupKey, ReplicaKey, RequestKey, RolloutKey, StepKey, StrikeKey,
    TaskKey, Wakeup,
};
use crate::engine::hash::fold;

// A whole word for the tag lets an event be copied in words rather than byte by byte.
#[derive(Debug, Clone, Copy)]
#[repr(u32)]
pub(crate) enum Event {
    /// A crowd's next member arrives, or its schedule ends.
    Arrival(CrowdKey),
    /// Some of a model's code can go on.
    Resume(TaskKey, Wakeup),
    /// A request reaches its replica.
    Deliver(RequestKey),
    /// A long poll that waited out a pause is offered to its replica again.
    LongPoll(RequestKey),
    /// A request has had its service time, and is ready for its handler.
    ServiceEnds(RequestKey),
    /// A handler has had the further service time that it asked for.
    StepEnds(StepKey),
    /// A reply has crossed the network.
    ReplyLands { request: RequestKey, is_copy: bool },
    /// An attempt times out, or gets its connection, or a retry or a hedge is to be sent.
    CallDue(CallKey),
    /// The caller of a request that still waits for room in the mailbox gives up.
    Withdraw(RequestKey),
    /// The oldest request in a mailbox may have passed `max_wait`.
    WaitLimit(ReplicaKey),
    /// An entry of `[[faults]]` strikes.
    Strike(FaultKey),
    /// A strike ends.
    Heal(StrikeKey),
    /// Code that belongs to no task can go on, such as a nemesis.
    Alarm(Wakeup),
    /// A replica starts, or takes in the faults that have just begun or ended.
    Lifecycle(ReplicaKey),
    /// A rolling restart takes its next step.
    Rollout(RolloutKey),
    /// An autoscaler decides, or one of its replicas has started or drained.
    Autoscale(GroupKey),
    /// A broker hands its messages to the replicas that wait for one.
    OfferMessages(GroupKey),
    /// Nobody needs a call any more, and dropping its messages may run a user's code.
    Discard(CallKey),
    /// A run without crowds has lasted for its `duration`.
    ClosingTime,
}

/// The tie rule. Events of one instant happen in this order, and within one phase the seed decides.
///
/// So work ends and replies land before new requests come and before timeouts fire. A service of
/// 100 ms never misses a timeout of 100 ms, and a request that comes just as a worker becomes free gets
/// that worker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TiePhase {
    Faults,
    /// Services end, replies land, and actors wake from their sleeps.
    Endings,
    /// Clients arrive or wake. All of them send before any of their requests is delivered, so that
    /// requests which take no time still interleave.
    Beginnings,
    /// Requests reach their replicas, and tasks that have yielded go on.
    Deliveries,
    /// Timers that wait until their actor has nothing to do.
    Idle,
    /// Each timeout takes its full effect before the next, and deeper calls go first. So the reply of a
    /// service whose own call has timed out still beats its caller's timeout.
    Timeouts,
}

/// An event's place among the others of its instant.
#[derive(Debug, Clone, Copy)]
pub(super) struct TieBreak {
    pub phase: TiePhase,
    /// For a timeout: how many calls lie between its call and the client.
    pub depth: u16,
    /// The seeded number of the task that the event belongs to. Events with the same salt keep the
    /// order in which they were scheduled.
    pub salt: u32,
}

/// The first this many members of a fixed crowd break their ties one by one. The others do in blocks of
/// this many, which lie together in memory. Shuffling a million would make every step miss the cache.
const BLOCK: u64 = 1024;
/// A salt has either a drawn number in this many low bits, or the number of a block in the others.
const DRAWN_BITS: u32 = 16;

/// The salt of a task, from a random number and its place among the members that start with it.
#[inline]
pub(super) fn salt(drawn: u32, place: u64) -> u32 {
    match (place / BLOCK) as u32 {
        0 => drawn >> (u32::BITS - DRAWN_BITS),
        block => block << DRAWN_BITS,
    }
}

impl TieBreak {
    #[inline]
    pub fn new(phase: TiePhase, salt: u32) -> Self {
        Self {
            phase,
            depth: 0,
            salt,
        }
    }

    /// Orders the events of one phase: by their blocks, and then within those. `lottery` differs for
    /// each seed and instant, so that no task wins all its ties.
    pub fn lot(self, lottery: u64) -> [u32; 2] {
        [self.salt >> DRAWN_BITS, self.salt].map(|bits| fold(bits.into(), lottery) as u32)
    }
}
