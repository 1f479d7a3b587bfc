//! How many replicas a service has, and how its callers choose among them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::grouped;
use crate::engine::MAX_SHARDS;
use crate::traces::recording::{Recording, RequestPlace};
use crate::traces::span::NameId;
use crate::value::Nanos;

/// A route is taken to be followed if this share of the calls that could tell agree with it.
const AGREEMENT: f64 = 0.9;
const FEWEST_TELLING_CALLS: usize = 30;
/// In a deploy, old and new processes overlap for less than one part in this many of a recording.
const BRIEF_OVERLAP: Nanos = 10;

/// The most processes that served in the same period. One that replaces another, as in a deploy, adds none.
pub(super) fn count(recording: &Recording, requests: &[RequestPlace]) -> usize {
    let mut lives = BTreeMap::<NameId, (Nanos, Nanos)>::new();
    for request in requests.iter().map(|&place| &recording[place]) {
        let (first, last) = lives.entry(request.instance).or_insert((request.start, 0));
        (*first, *last) = (
            request.start.min(*first),
            (request.start + request.duration).max(*last),
        );
    }
    // Calls that found no server span say nothing of a further process.
    if lives.len() > 1 {
        lives.remove(&NameId::NONE);
    }
    let mut changes = Vec::from_iter(
        lives
            .values()
            .flat_map(|&(first, last)| [(first, 1), (last + 1, -1)]),
    );
    changes.sort_unstable();
    let mut alive = 0_i64;
    let mut periods = Vec::from_iter(changes.windows(2).map(|pair| {
        alive += pair[0].1;
        (alive as u64, pair[1].0 - pair[0].0)
    }));
    periods.sort_unstable_by_key(|&period| Reverse(period));
    let least = periods.iter().map(|(_, time)| time).sum::<Nanos>() / BRIEF_OVERLAP;
    let mut time_so_far = 0;
    let lasting = periods.into_iter().find(|(_, time)| {
        time_so_far += time;
        time_so_far > least
    });
    lasting.map_or(1, |(count, _)| count.clamp(1, MAX_SHARDS)) as usize
}

/// The `route` that one service's calls to another follow, unless they look random.
pub(super) fn route(
    recording: &Recording,
    calls: &[RequestPlace],
    replicas: usize,
) -> Option<&'static str> {
    if replicas < 2 {
        return None;
    }
    let mut in_turn = Vec::new();
    let mut by_load = Vec::new();
    for mut calls in grouped(calls, |call| recording[recording[call].parent].instance) {
        calls.sort_by_cached_key(|&call| recording.call_start(&recording[call]));
        let chosen = Vec::from_iter(calls.iter().map(|&call| recording[call].instance));
        in_turn.extend(
            chosen
                .windows(replicas + 1)
                .map(|turns| turns[0] == turns[replicas] && turns[0] != turns[1]),
        );
        by_load.extend(choices_of_idle_replicas(recording, &calls, replicas));
    }
    let is_followed = |agrees: &[bool]| {
        let agreeing = agrees.iter().filter(|&&agrees| agrees).count();
        agrees.len() >= FEWEST_TELLING_CALLS && agreeing as f64 >= AGREEMENT * agrees.len() as f64
    };
    let routes = [("round-robin", in_turn), ("least-loaded", by_load)];
    routes
        .into_iter()
        .find(|(_, agrees)| is_followed(agrees))
        .map(|(route, _)| route)
}

/// For each call that found at least a third of the replicas busy and another idle: whether it chose an idle one.
fn choices_of_idle_replicas(
    recording: &Recording,
    calls: &[RequestPlace],
    replicas: usize,
) -> Vec<bool> {
    let mut open = BinaryHeap::new();
    let mut loads = BTreeMap::<NameId, usize>::new();
    let mut choices = Vec::new();
    for call in calls.iter().map(|&call| &recording[call]) {
        let start = recording.call_start(call);
        while let Some(&Reverse((_, replica))) =
            open.peek().filter(|Reverse((end, _))| *end <= start)
        {
            open.pop();
            match loads[&replica] {
                1 => loads.remove(&replica),
                load => loads.insert(replica, load - 1),
            };
        }
        if (replicas.div_ceil(3)..replicas).contains(&loads.len()) {
            choices.push(!loads.contains_key(&call.instance));
        }
        *loads.entry(call.instance).or_default() += 1;
        open.push(Reverse((start + call.call_duration, call.instance)));
    }
    choices
}
