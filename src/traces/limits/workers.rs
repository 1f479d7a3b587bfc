//! Finds the queues that lie within a server's span, or between the client's span and the server's.

use std::collections::BTreeMap;

use super::fifo::{Occupant, QueuePlace, SharedLimit, find_limit, with_free_times};
use super::grouped;
use crate::traces::recording::{Recording, Relation, RequestPlace, TracedRequest};
use crate::traces::span::NameId;
use crate::traces::statistics::{mean, quantile};

/// The share of calls that are taken to have reached their server without delay.
const PROMPT_CALLS: f64 = 0.02;

/// Finds the workers of a service, if they are fewer than `bound`, and takes the wait for them out of its `requests`.
pub(super) fn of_service(
    recording: &mut Recording,
    requests: &[RequestPlace],
    bound: usize,
) -> Option<SharedLimit> {
    let replicas = grouped(requests, |place| recording[place].instance);
    before_spans(recording, requests, &replicas, bound)
        .or_else(|| within_spans(recording, &replicas, bound))
}

/// The server's span begins once a worker has the request.
fn before_spans(
    recording: &mut Recording,
    requests: &[RequestPlace],
    replicas: &[Vec<RequestPlace>],
    bound: usize,
) -> Option<SharedLimit> {
    let clocks = ClockOffsets::new(recording, requests);
    let queues = queues_of(recording, replicas, |request| {
        let start = request.start as i64;
        let arrives = recording.call_start(request) as i64 + clocks.offset(recording, request);
        let arrives = if request.has_client_span {
            arrives.min(start)
        } else {
            start
        };
        [start, arrives, start, start + request.duration as i64]
    });
    let limit = find_limit(&queues, QueuePlace::BetweenSpans, bound)?;
    let occupants = || {
        queues
            .iter()
            .flat_map(|queue| with_free_times(queue, limit.count))
    };
    // A worker is also busy between two spans, with reading a request and writing its answer.
    let turnaround_of = |(occupant, free): (&Occupant, i64)| {
        (free > occupant.arrives).then(|| (occupant.acts - free).max(0))
    };
    let usual_turnaround = mean(
        occupants()
            .filter_map(turnaround_of)
            .map(i64::cast_unsigned),
    ) as i64;
    for (occupant, free) in occupants() {
        let request = &recording[occupant.request];
        let room = match request.relation {
            Relation::Call => request.network() as i64,
            _ => i64::MAX,
        };
        let turnaround = turnaround_of((occupant, free))
            .unwrap_or(usual_turnaround)
            .min(room);
        let wait = (free - occupant.arrives).clamp(0, room - turnaround);
        recording.move_start(occupant.request, -turnaround);
        recording.requests[occupant.request as usize].queued = wait as u64;
    }
    Some(limit)
}

/// The server's span begins when the request arrives. It cannot make a call while it waits, which tells it
/// from a service that is only held up by another's queue.
fn within_spans(
    recording: &mut Recording,
    replicas: &[Vec<RequestPlace>],
    bound: usize,
) -> Option<SharedLimit> {
    let queues = queues_of(recording, replicas, |request| {
        let first_call = recording.children(request).first();
        let lead = first_call.map_or(request.duration, |call| {
            call.call_offset.min(request.duration)
        });
        [0, 0, lead, request.duration].map(|time| (request.start + time) as i64)
    });
    let limit = find_limit(&queues, QueuePlace::WithinSpan, bound)?;
    for (occupant, free) in queues
        .iter()
        .flat_map(|queue| with_free_times(queue, limit.count))
    {
        let wait = free.clamp(occupant.arrives, occupant.acts) - occupant.arrives;
        recording.move_start(occupant.request, wait);
        recording.requests[occupant.request as usize].queued = wait as u64;
    }
    Some(limit)
}

/// Finds a pool that one service's `calls` to another wait for within their client spans.
pub(super) fn of_pool(recording: &mut Recording, calls: &[RequestPlace]) -> Option<SharedLimit> {
    let clocks = ClockOffsets::new(recording, calls);
    let callers = grouped(calls, |place| recording[recording[place].parent].instance);
    let queues = queues_of(recording, &callers, |request| {
        let called = recording.call_start(request) as i64;
        let sent = (request.start as i64 - clocks.offset(recording, request)).max(called);
        [sent, called, sent, called + request.call_duration as i64]
    });
    let limit = find_limit(&queues, QueuePlace::BetweenSpans, usize::MAX)?;
    for (occupant, free) in queues
        .iter()
        .flat_map(|queue| with_free_times(queue, limit.count))
    {
        let request = &mut recording.requests[occupant.request as usize];
        request.pooled = (free - occupant.arrives).clamp(0, request.network() as i64) as u64;
    }
    Some(limit)
}

/// `times` gives a request's turn in its queue, and when it arrives, acts and leaves.
fn queues_of(
    recording: &Recording,
    groups: &[Vec<RequestPlace>],
    times: impl Fn(&TracedRequest) -> [i64; 4],
) -> Vec<Vec<Occupant>> {
    let queue = |group: &Vec<RequestPlace>| {
        let mut turns = Vec::from_iter(group.iter().map(|&request| {
            let [turn, arrives, acts, leaves] = times(&recording[request]);
            let endpoint = recording[request].endpoint;
            (
                turn,
                Occupant {
                    request,
                    endpoint,
                    arrives,
                    acts,
                    leaves,
                },
            )
        }));
        turns.sort_unstable_by_key(|(turn, occupant)| (*turn, occupant.acts, occupant.leaves));
        turns.into_iter().map(|(_, occupant)| occupant).collect()
    };
    groups.iter().map(queue).collect()
}

/// For each pair of a calling and a called process: how much later the second's clock shows a prompt call to
/// arrive than the first's shows it to leave. That is the way there plus the difference of the clocks.
struct ClockOffsets(BTreeMap<[NameId; 4], i64>);

impl ClockOffsets {
    fn new(recording: &Recording, requests: &[RequestPlace]) -> Self {
        let mut lags = BTreeMap::<_, Vec<i64>>::new();
        for request in requests.iter().map(|&place| &recording[place]) {
            let lag = request.start as i64 - recording.call_start(request) as i64;
            lags.entry(Self::processes(recording, request))
                .or_default()
                .push(lag);
        }
        let offsets = lags.into_iter().map(|(processes, mut lags)| {
            lags.sort_unstable();
            (processes, quantile(&lags, PROMPT_CALLS))
        });
        Self(offsets.collect())
    }

    fn processes(recording: &Recording, request: &TracedRequest) -> [NameId; 4] {
        let caller = &recording[request.parent];
        [
            caller.service,
            caller.instance,
            request.service,
            request.instance,
        ]
    }

    fn offset(&self, recording: &Recording, request: &TracedRequest) -> i64 {
        self.0[&Self::processes(recording, request)]
    }
}
