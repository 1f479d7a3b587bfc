//! Histories written by hand, with times in milliseconds. A message travels for one.

use super::*;
use crate::engine::{Attempt, Content, Group, RequestId, Transit};
use crate::value::MILLISECOND;

struct History {
    names: Names,
    recorder: CauseRecorder,
    requests: u64,
}

impl History {
    /// Starts a history of the tasks `n.0` to `n.9`, with a violation that names `task`.
    fn until(task: &str, at: u64) -> Self {
        let group = Group {
            name: "n".to_owned(),
            members: 10,
            hosted: false,
        };
        let violation = Example {
            task: task.to_owned(),
            request: None,
            at: seconds(at * MILLISECOND),
            message: String::new(),
        };
        Self {
            names: Names::new([group]),
            recorder: CauseRecorder::new(violation),
            requests: 0,
        }
    }

    /// Records a request and its reply. If `reply` is `None`, the message is one-way. If `reply` is
    /// empty, the request is never answered.
    fn exchange(&mut self, sent: u64, ends: [u64; 2], request: &str, reply: Option<&str>) {
        self.requests += 1;
        let [from, to] = ends.map(|index| self.names.group("n").member(index));
        let attempt = Attempt {
            request: RequestId {
                client: from,
                number: self.requests,
            },
            number: 1,
            origin: from,
        };
        let message = |sent: u64, (from, to), content| ObservedMessage {
            attempt,
            from,
            to,
            transit: Transit::since(sent * MILLISECOND),
            at: (sent + 1) * MILLISECOND,
            content,
            is_awaited: reply.is_some(),
        };
        let request = message(sent, (from, to), Content::Request(&request));
        self.recorder.record(&self.names, request);
        if let Some(reply) = reply.as_ref().filter(|reply| !reply.is_empty()) {
            let reply = message(sent + 1, (to, from), Content::Reply(Ok(reply)));
            self.recorder.record(&self.names, reply);
        }
    }

    fn post(&mut self, sent: u64, ends: [u64; 2], text: &str) {
        self.exchange(sent, ends, text, None);
    }

    fn texts(&self) -> Vec<String> {
        let messages = self.recorder.sequence().messages.into_iter();
        let text = |message: crate::report::SequenceMessage| match message.times() {
            1 => message.text,
            times => format!("{} x{times}", message.text),
        };
        messages.map(text).collect()
    }
}

#[test]
fn only_what_happened_before_is_shown() {
    let mut history = History::until("n.0", 40);
    history.post(0, [3, 2], "first");
    history.post(5, [4, 5], "elsewhere");
    history.post(10, [2, 1], "second");
    history.post(15, [4, 2], "too late for 2");
    history.post(20, [1, 1], "third");
    history.post(30, [1, 0], "last");
    history.post(50, [1, 0], "afterward");
    assert_eq!(
        history.texts(),
        ["first", "second", "to itself: third", "last"]
    );
    let sequence = history.recorder.sequence();
    assert_eq!(sequence.tasks, ["n.0", "n.1", "n.2", "n.3"]);
    assert_eq!(sequence.omitted, 2);
}

#[test]
fn heartbeats_crowd_out_no_vote_and_memory_stays_bounded() {
    const BEATS: u64 = 20_000;
    for is_numbered in [false, true] {
        let end = 10 * BEATS + 100;
        let mut history = History::until("n.4", end + 2);
        history.exchange(0, [0, 1], "Vote(0)", Some("1 for 0"));
        history.exchange(0, [0, 2], "Vote(0)", Some("2 for 0"));
        for beat in 1..=BEATS {
            let text = format!("Beat({})", if is_numbered { beat } else { 0 });
            history.exchange(10 * beat, [0, 2], &text, Some("ok"));
            assert!(history.recorder.log.len() <= 4 * LATEST);
        }
        history.exchange(end, [4, 3], "Vote(4)", Some("3 for 4"));
        history.exchange(end, [4, 2], "Vote(4)", Some("2 for 4"));
        let texts = history.texts();
        for vote in ["1 for 0", "2 for 0", "3 for 4", "2 for 4"] {
            assert!(texts.iter().any(|text| text == vote), "{texts:?}");
        }
        assert!(texts.len() <= MOST_MESSAGES);
        if !is_numbered {
            assert_eq!(texts[4..6], ["Beat(0) x20000", "ok x20000"]);
        }
    }
}

#[test]
fn what_recurs_after_something_else_is_not_folded() {
    let mut history = History::until("n.0", 30);
    history.exchange(0, [0, 1], "get", Some("1"));
    history.exchange(10, [0, 1], "put 2", Some("ok"));
    history.exchange(20, [0, 1], "get", Some("1"));
    assert_eq!(history.texts(), ["get", "1", "put 2", "ok", "get", "1"]);
}

#[test]
fn a_deadlock_shows_the_calls_that_are_waited_for() {
    let mut history = History::until("n.0", 30);
    history.exchange(0, [0, 1], "a", Some(""));
    history.exchange(5, [1, 2], "b", Some(""));
    history.exchange(10, [2, 1], "c", Some(""));
    history.exchange(15, [3, 4], "elsewhere", Some(""));
    assert_eq!(history.texts(), ["a", "b", "c"]);
}

#[test]
fn the_model_has_the_last_messages_of_all_tasks() {
    let mut history = History::until("model", 1000);
    for index in 0..100 {
        history.post(index, [index % 5, 5 + index % 5], &index.to_string());
    }
    let last = (100 - MOST_MESSAGES..100).map(|index| index.to_string());
    assert_eq!(history.texts(), Vec::from_iter(last));
    assert_eq!(history.recorder.sequence().tasks.len(), 10);
}
