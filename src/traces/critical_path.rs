//! The critical path of a visit: the stretches of time that it would be shorter without.
//!
//! It is found from the end. The call that ended last held the request up, then the last that ended before that
//! one began, and so on. What lies between those is the request's own time.

use std::cmp::Reverse;

use super::recording::{Recording, Relation, TracedRequest};
use super::span::{NameId, SpanStatus};
use crate::report::TimeCause;
use crate::value::Nanos;

/// One stretch of a critical path.
#[derive(Debug, Clone, Copy)]
pub(super) struct PathStretch {
    pub service: NameId,
    /// The service that waited for it, or the service itself.
    pub caller: NameId,
    pub cause: TimeCause,
    pub time: Nanos,
}

/// Tells of every stretch of a visit's critical path. Their times add up to its duration.
pub(super) fn walk(
    recording: &Recording,
    visit: &TracedRequest,
    mut tell: impl FnMut(PathStretch),
) {
    let mut requests = vec![(visit, visit.duration)];
    while let Some((request, mut cursor)) = requests.pop() {
        let mut spend = |service, cause, time| {
            if time > 0 {
                tell(PathStretch {
                    service,
                    caller: request.service,
                    cause,
                    time,
                });
            }
        };
        // A run tells of its work, so the rest is waiting. Real traces do not tell the two apart.
        let own = if recording.is_simulated {
            TimeCause::Wait
        } else {
            TimeCause::Work
        };
        let mut calls = Vec::from_iter(
            recording
                .children(request)
                .iter()
                .filter(|child| child.relation != Relation::Message),
        );
        let whole = cursor;
        let mut next = None::<&TracedRequest>;
        calls.sort_by_key(|call| {
            (
                Reverse(call.call_end().min(whole)),
                call.status == SpanStatus::Canceled,
                call.call_offset,
            )
        });
        for call in calls {
            let is_tried_again = next.is_some_and(|next| {
                next.service == call.service && next.relation == Relation::Call
            });
            let end = match call.status {
                // An attempt that lost to its hedge held the request up until that was sent.
                SpanStatus::Canceled if is_tried_again => call.call_end().min(cursor),
                SpanStatus::Canceled => continue,
                _ => call.call_end().min(whole),
            };
            if end > cursor || call.call_offset > end {
                continue;
            }
            if call.has_failed() && is_tried_again {
                spend(call.service, TimeCause::Retry, cursor - end);
            } else {
                spend(request.service, own, cursor - end);
            }
            let mut left = end - call.call_offset;
            cursor = call.call_offset;
            next = Some(call);
            let mut take = |time: Nanos| {
                let time = time.min(left);
                left -= time;
                time
            };
            if call.relation == Relation::Work {
                spend(request.service, TimeCause::Work, take(Nanos::MAX));
            } else if call.status != SpanStatus::Ok {
                spend(call.service, TimeCause::Retry, take(Nanos::MAX));
            } else {
                requests.push((call, take(call.duration)));
                spend(call.service, TimeCause::Queue, take(call.queued));
                spend(call.service, TimeCause::Pool, take(call.pooled));
                spend(call.service, TimeCause::Network, take(Nanos::MAX));
            }
        }
        spend(request.service, own, cursor);
    }
}
