//! Finds the timeout and the retries of one service's calls to another, where failures show them.

use crate::traces::recording::{Recording, Relation, RequestPlace};
use crate::traces::span::SpanStatus;
use crate::traces::statistics::{median, quantile, sorted};
use crate::value::{MILLISECOND, Nanos};

/// Fewer failures than this may be alike by chance.
const FEWEST: usize = 5;
/// A timer fires within this share of its time.
const TIMER_SPREAD: f64 = 0.1;
/// A pause after a failure is a backoff if it is this many times the pause between other calls.
const LONGER_PAUSE: Nanos = 3;

#[derive(Debug)]
pub(in crate::traces) struct SeenTimeout {
    pub after: Nanos,
    /// How many calls reached it.
    pub calls: usize,
}

#[derive(Debug)]
pub(in crate::traces) struct SeenRetries {
    pub most: usize,
    /// The pauses before first retries.
    pub backoffs: Vec<Nanos>,
    /// How much longer the pause before a second retry is, if there were enough of those.
    pub factor: Option<f64>,
}

/// A timeout shows as calls that all fail after one time, while their servers go on and end well.
/// This sets `has_timed_out` on each such call, so that an import does not count it among the server's errors.
pub(super) fn timeout(recording: &mut Recording, calls: &[RequestPlace]) -> Option<SeenTimeout> {
    let is_given_up = |&call: &RequestPlace| {
        let call = &recording[call];
        call.has_failed_at_caller_only && call.duration > call.call_duration
    };
    let given_up = Vec::from_iter(calls.iter().copied().filter(is_given_up));
    if given_up.len() < FEWEST {
        return None;
    }
    let times = sorted(given_up.iter().map(|&call| recording[call].call_duration));
    let after = quantile(&times, 0.1);
    let latest = (after as f64 * (1.0 + TIMER_SPREAD)) as Nanos;
    let later = calls
        .iter()
        .filter(|&&call| recording[call].call_duration > latest);
    if later.count() > given_up.len() / 10 {
        return None;
    }
    for &call in &given_up {
        recording.requests[call as usize].has_timed_out = true;
    }
    Some(SeenTimeout {
        after,
        calls: given_up.len(),
    })
}

/// Retries show as a pause after a failure, and then the same call again. Each attempt that was tried again is
/// marked. Without a pause, a retry cannot be told from the next turn of a loop, and counts as that.
pub(super) fn retries(recording: &mut Recording, calls: &[RequestPlace]) -> Option<SeenRetries> {
    let repeated = calls
        .iter()
        .filter_map(|&call| Some((call, pause_until_repeat(recording, call)?)));
    let (failed, others): (Vec<_>, Vec<_>) =
        repeated.partition(|&(call, _)| recording[call].status == SpanStatus::Failed);
    let [backoff, usual_pause] =
        [&failed, &others].map(|calls| median(calls.iter().map(|&(_, pause)| pause)));
    if failed.len() < FEWEST || backoff < MILLISECOND.max(LONGER_PAUSE * usual_pause) {
        return None;
    }
    let mut pauses_by_retry = Vec::<Vec<Nanos>>::new();
    let mut retry = 0;
    for (call, pause) in failed {
        retry = if recording[call - 1].is_retried {
            retry + 1
        } else {
            0
        };
        recording.requests[call as usize].is_retried = true;
        pauses_by_retry.resize_with(pauses_by_retry.len().max(retry + 1), Vec::new);
        pauses_by_retry[retry].push(pause);
    }
    let typical = |pauses: &Vec<Nanos>| median(pauses.iter().copied()).max(1) as f64;
    let second = pauses_by_retry
        .get(1)
        .filter(|pauses| pauses.len() >= FEWEST);
    Some(SeenRetries {
        most: pauses_by_retry.len(),
        factor: second
            .map(|second| (typical(second) / typical(&pauses_by_retry[0])).clamp(1.0, 100.0)),
        backoffs: pauses_by_retry.swap_remove(0),
    })
}

/// The time from the end of a call to its caller's next one, if that goes to the same endpoint.
fn pause_until_repeat(recording: &Recording, place: RequestPlace) -> Option<Nanos> {
    let call = &recording[place];
    let next = recording[call.parent]
        .children
        .contains(&(place + 1))
        .then(|| &recording[place + 1])?;
    let is_same = (next.service, next.endpoint, next.relation)
        == (call.service, call.endpoint, Relation::Call);
    next.call_offset
        .checked_sub(call.call_end())
        .filter(|_| is_same)
}
