//! Chooses the few messages that tell the most.
//!
//! Repeats are folded, and the kinds of message then share the room, so that a frequent kind such as
//! a heartbeat crowds out no other. Within a kind, the latest are kept.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::message::ObservedMessage;
use crate::engine::{Attempt, Names, TaskId};
use crate::report::{Example, Repeats, SequenceMessage};

/// The most bytes of a message's text that are shown.
const MOST_TEXT_BYTES: usize = 512;
/// The most clients shown besides those that the violation names. Each client takes a lifeline, and
/// a crowd that arrives at a rate has a new client for every visit.
const MOST_OTHER_CLIENTS: usize = 3;

#[derive(Clone)]
pub(super) struct LoggedMessage {
    pub attempt: Attempt,
    pub from: TaskId,
    pub to: TaskId,
    pub is_request: bool,
    pub is_awaited: bool,
    pub shown: SequenceMessage,
    /// Rises in the order of arrival.
    number: u64,
}

impl LoggedMessage {
    pub fn new(names: &Names, message: ObservedMessage<'_>, number: u64) -> Self {
        let mut shown = message.shown(names);
        (shown.text).truncate(shown.text.floor_char_boundary(MOST_TEXT_BYTES));
        shown.text.shrink_to_fit();
        Self {
            attempt: message.attempt,
            from: message.from,
            to: message.to,
            is_request: message.is_request(),
            is_awaited: message.is_awaited,
            shown,
            number,
        }
    }

    /// The groups of its ends and its first word, which for an enum is the variant.
    fn kind(&self) -> [&str; 3] {
        let SequenceMessage { from, to, text, .. } = &self.shown;
        let [from, to] = [from, to].map(|task| group(task));
        let text = text.trim_start_matches(ObservedMessage::TO_ITSELF);
        let word = text.split(|c: char| !c.is_alphabetic()).next();
        [from, to, word.unwrap_or_default()]
    }

    fn appearance(&self) -> (TaskId, TaskId, bool, &str) {
        let is_lost = self.shown.arrived.is_none();
        (self.from, self.to, is_lost, &self.shown.text)
    }
}

fn group(task: &str) -> &str {
    task.rsplit_once('.').map_or(task, |(group, _)| group)
}

/// Leaves out all clients but those that `violation` names, and the latest few others.
pub(super) fn with_few_clients(log: &[LoggedMessage], violation: &Example) -> Vec<LoggedMessage> {
    let requests = log.iter().filter(|entry| entry.is_request);
    let actors = FxHashSet::from_iter(requests.map(|request| group(&request.shown.to)));
    let words = violation.message.split_whitespace();
    let words = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let named = FxHashSet::from_iter(words.chain([&*violation.task]));
    let mut others = Vec::new();
    let kept = log.iter().rev().filter(|entry| {
        let caller = if entry.is_request {
            &entry.shown.from
        } else {
            &entry.shown.to
        };
        if actors.contains(group(caller)) || named.contains(&**caller) || others.contains(&caller) {
            return true;
        }
        let has_room = others.len() < MOST_OTHER_CLIENTS;
        others.extend(has_room.then_some(caller));
        has_room
    });
    let mut kept = Vec::from_iter(kept.cloned());
    kept.reverse();
    kept
}

/// The messages of one attempt, which are kept or left out together. An exchange is never empty.
type Exchange = Vec<LoggedMessage>;

/// Picks at most `room` messages to stand for `log`. Both `log` and the result are in the order of
/// arrival.
pub(super) fn most_relevant(log: Vec<LoggedMessage>, mut room: usize) -> Vec<LoggedMessage> {
    let exchanges = folded(exchanges(log));
    let mut ranked = Vec::from_iter(costs(&exchanges).into_iter().zip(exchanges));
    ranked.sort_by_key(|(cost, exchange)| (*cost, Reverse(exchange[0].number)));
    let chosen = ranked.into_iter().map_while(|(_, exchange)| {
        room = room.checked_sub(exchange.len())?;
        Some(exchange)
    });
    let mut chosen = Vec::from_iter(chosen.flatten());
    chosen.sort_by_key(|entry| entry.number);
    chosen
}

/// Groups the messages into exchanges, in the order in which the exchanges began.
fn exchanges(log: Vec<LoggedMessage>) -> Vec<Exchange> {
    let mut exchanges = Vec::<Exchange>::new();
    let mut places = FxHashMap::default();
    for entry in log {
        let place = *places.entry(entry.attempt).or_insert(exchanges.len());
        match exchanges.get_mut(place) {
            Some(exchange) => exchange.push(entry),
            None => exchanges.push(vec![entry]),
        }
    }
    exchanges
}

/// Folds each exchange into the next between the same two tasks, if that is just like it. One that
/// recurs after another is no repeat: it may be a stale read.
fn folded(exchanges: Vec<Exchange>) -> Vec<Exchange> {
    let mut kept = Vec::<Exchange>::new();
    let mut latest = FxHashMap::default();
    for mut exchange in exchanges {
        if let Some(place) = latest.insert((exchange[0].from, exchange[0].to), kept.len())
            && (kept[place].iter().map(LoggedMessage::appearance))
                .eq(exchange.iter().map(LoggedMessage::appearance))
        {
            for (entry, earlier) in exchange.iter_mut().zip(std::mem::take(&mut kept[place])) {
                let earlier = earlier.shown;
                entry.shown.repeats = Some(Repeats {
                    times: earlier.times() + entry.shown.times(),
                    since: earlier
                        .repeats
                        .map_or(earlier.sent, |repeats| repeats.since),
                });
            }
        }
        kept.push(exchange);
    }
    kept.retain(|exchange| !exchange.is_empty());
    kept
}

/// What each exchange costs: more for each later message of its kind, and for each kind that was
/// seen later than its own.
fn costs(exchanges: &[Exchange]) -> Vec<usize> {
    let mut kinds = FxHashMap::default();
    let costs = exchanges.iter().rev().map(|exchange| {
        let next_weight = kinds.len() + 2;
        let (weight, messages) = kinds.entry(exchange[0].kind()).or_insert((next_weight, 0));
        *messages += exchange.len();
        *weight * *messages
    });
    let mut costs = Vec::from_iter(costs);
    costs.reverse();
    costs
}
