//! Lines up the calls of an endpoint's requests, so that those which play the same part can be compared.
//!
//! A *slot* is such a part: the calls to one target that come in a row. A database that is called before and
//! after another service has two.

use rustc_hash::FxHashMap;

use super::endpoints::{EndpointGraph, EndpointPlace};
use crate::traces::recording::{Recording, Relation, RequestPlace};
use crate::traces::span::NameId;
use crate::value::Nanos;

/// In a loop over several targets, the later rounds all share one slot for each target.
const MOST_ROUNDS: u8 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct CallSlot {
    pub target: EndpointPlace,
    pub is_message: bool,
    round: u8,
}

/// Times count from the start of the request that makes the call. A message takes none.
#[derive(Debug, Clone, Copy)]
pub(super) struct SlottedCall {
    pub slot: CallSlot,
    pub start: Nanos,
    pub end: Nanos,
    /// For how long before it no other call was under way. The first call has none.
    pub idle_before: Nanos,
    pub network: Nanos,
    pub replica: NameId,
}

/// One request of an endpoint.
#[derive(Debug, Clone)]
pub(super) struct RequestSample {
    /// In the order of their starts.
    pub calls: Vec<SlottedCall>,
    /// The request's own time before its first call, and after its last.
    pub lead: Nanos,
    pub tail: Nanos,
}

impl RequestSample {
    pub fn of(recording: &Recording, graph: &EndpointGraph, place: RequestPlace) -> Self {
        let request = &recording[place];
        let first = recording.children(request).first();
        let lead = first.map_or(request.duration, |call| {
            call.call_offset.min(request.duration)
        });
        let mut calls = Vec::<SlottedCall>::new();
        let mut busy_until = lead;
        let mut rounds = FxHashMap::<_, (u8, Nanos)>::default();
        for (child, call) in request.children.clone().zip(recording.children(request)) {
            let target = graph.endpoint_of(child);
            let is_message = call.relation == Relation::Message;
            let start = call.call_offset.min(request.duration);
            let end = if is_message {
                start
            } else {
                call.call_end().min(request.duration)
            };
            // The step's own `retries` stand for a retry, and for the backoff before it.
            if let Some(earlier) = calls.last_mut().filter(|_| recording[child - 1].is_retried) {
                earlier.end = end;
                busy_until = busy_until.max(end);
                continue;
            }
            let (round, last_end) = rounds
                .entry((target, is_message))
                .or_insert((0, Nanos::MAX));
            let comes_between = |other: &SlottedCall| {
                other.slot.target != target && *last_end <= other.start && other.end <= start
            };
            *round =
                (*round + u8::from(calls.last().is_some_and(comes_between))).min(MOST_ROUNDS - 1);
            *last_end = end;
            calls.push(SlottedCall {
                slot: CallSlot {
                    target,
                    is_message,
                    round: *round,
                },
                start,
                end,
                idle_before: start.saturating_sub(busy_until),
                network: if is_message { 0 } else { call.network() },
                replica: call.instance,
            });
            busy_until = busy_until.max(end);
        }
        Self {
            calls,
            lead,
            tail: request.duration - busy_until,
        }
    }

    /// The slots that it has calls in, in their own order.
    pub fn slots(&self) -> Vec<CallSlot> {
        let mut slots = Vec::from_iter(self.calls.iter().map(|call| call.slot));
        slots.sort_unstable();
        slots.dedup();
        slots
    }
}
