//! Finds a pool that calls wait for before their spans begin.
//!
//! The wait itself is in no span. What shows is that a caller never has more than so many calls under way, and
//! that at this number one request's call begins the moment that another request's ends.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::fifo::{QueuePlace, SharedLimit};
use super::grouped;
use crate::traces::recording::{Recording, RequestPlace};
use crate::traces::statistics::median;
use crate::value::{MILLISECOND, Nanos};

/// A call follows another at once if it begins within this share of a typical call, and within `MOMENT`.
const AT_ONCE: f64 = 0.02;
const MOMENT: Nanos = 2 * MILLISECOND;
const FEWEST_HANDOFFS: usize = 10;
/// How many handoffs must go from one request to another. Within one request, `parallel` explains them.
const FEWEST_BETWEEN_REQUESTS: usize = 3;
const FEWEST_FILLING_REQUESTS: usize = 30;
/// How many times more than chance would give, with its noise.
const ABOVE_CHANCE: f64 = 3.0;

/// A call that began just as another ended.
struct Handoff {
    call: RequestPlace,
    /// How many calls were under way until then.
    level: usize,
    is_between_requests: bool,
}

#[derive(Default)]
struct CallerTraffic {
    handoffs: Vec<Handoff>,
    /// For each number of calls under way: how often a call ended at that number.
    endings: Vec<usize>,
    /// The requests that alone had as many calls under way as there ever were.
    filling_requests: FxHashSet<RequestPlace>,
    /// The sum of the times from each caller's first call to its last.
    busy_span: Nanos,
}

/// Finds the pool of one service's `calls` to another, and moves the wait for it into them.
pub(super) fn pool(recording: &mut Recording, calls: &[RequestPlace]) -> Option<SharedLimit> {
    let typical = median(calls.iter().map(|&call| recording[call].call_duration));
    let at_once = ((typical as f64 * AT_ONCE) as Nanos).min(MOMENT);
    // Among many calls, one begins that soon after another by chance, and only a finer measure tells.
    pool_with_handoffs(recording, calls, at_once)
        .or_else(|| pool_with_handoffs(recording, calls, at_once / 8))
}

/// `at_once` is the longest that a handoff takes.
fn pool_with_handoffs(
    recording: &mut Recording,
    calls: &[RequestPlace],
    at_once: Nanos,
) -> Option<SharedLimit> {
    let mut traffic = CallerTraffic::default();
    for of_caller in grouped(calls, |call| recording[recording[call].parent].instance) {
        traffic.follow(recording, of_caller, at_once);
    }
    let size = traffic.endings.len().checked_sub(1)?;
    traffic.handoffs.retain(|handoff| handoff.level == size);
    let between = Vec::from_iter(
        traffic
            .handoffs
            .iter()
            .filter(|handoff| handoff.is_between_requests),
    );
    let calls_per_moment = calls.len() as f64 * at_once as f64 / traffic.busy_span as f64;
    let by_chance =
        (traffic.endings[size] - traffic.handoffs.len() + between.len()) as f64 * calls_per_moment;
    let is_shared = between.len() >= FEWEST_BETWEEN_REQUESTS
        && between.len() as f64 > ABOVE_CHANCE * (by_chance + by_chance.sqrt());
    // If each request fills it alone, any two that met would have exceeded a limit that was only their own.
    let fills_it_alone = size > 1 && traffic.filling_requests.len() >= FEWEST_FILLING_REQUESTS;
    if traffic.handoffs.len() < FEWEST_HANDOFFS || !(is_shared || fills_it_alone) {
        return None;
    }
    let waiting = FxHashSet::from_iter(between.iter().map(|handoff| handoff.call));
    let prompt = calls.iter().filter(|call| !waiting.contains(call));
    let usual_pause = median(prompt.map(|&call| pause_before(recording, call)));
    let waits = between.iter().map(|handoff| {
        (
            handoff.call,
            pause_before(recording, handoff.call).saturating_sub(usual_pause),
        )
    });
    for (call, wait) in Vec::from_iter(waits) {
        let call = &mut recording.requests[call as usize];
        call.call_offset -= wait;
        call.call_duration += wait;
        call.pooled = wait;
    }
    Some(SharedLimit {
        count: size,
        place: QueuePlace::BeforeSpans,
        waits: traffic.handoffs.len(),
        requests: calls.len(),
    })
}

impl CallerTraffic {
    fn follow(&mut self, recording: &Recording, mut calls: Vec<RequestPlace>, at_once: Nanos) {
        let start_of = |call: RequestPlace| recording.call_start(&recording[call]);
        calls.sort_by_cached_key(|&call| start_of(call));
        self.busy_span += start_of(calls[calls.len() - 1]) - start_of(calls[0]);
        let mut open = BinaryHeap::new();
        for call in calls {
            let start = start_of(call);
            let parent = recording[call].parent;
            let mut freed = None;
            while let Some(&Reverse((end, owner))) =
                open.peek().filter(|Reverse((end, _))| *end <= start)
            {
                self.endings[open.len()] += 1;
                freed = freed.or((start - end <= at_once).then_some((open.len(), end, owner)));
                open.pop();
            }
            if let Some((level, end, owner)) = freed {
                // A request that has only just got its worker was waiting for that, and not for a connection.
                let is_between_requests =
                    owner != parent && recording[parent].start + at_once < end;
                self.handoffs.push(Handoff {
                    call,
                    level,
                    is_between_requests,
                });
            }
            open.push(Reverse((start + recording[call].call_duration, parent)));
            if open.len() >= self.endings.len() {
                self.endings.resize(open.len() + 1, 0);
                self.filling_requests.clear();
            }
            if open.len() + 1 == self.endings.len()
                && open.iter().all(|Reverse((_, owner))| *owner == parent)
            {
                self.filling_requests.insert(parent);
            }
        }
    }
}

/// The time since the caller last began, or had one of its recent calls end.
fn pause_before(recording: &Recording, call: RequestPlace) -> Nanos {
    const RECENT: RequestPlace = 64;
    let offset = recording[call].call_offset;
    let siblings = &recording[recording[call].parent].children;
    let ends = (siblings.start.max(call.saturating_sub(RECENT))..call)
        .map(|sibling| recording[sibling].call_end());
    offset - ends.filter(|&end| end <= offset).max().unwrap_or(0)
}
