//! The last messages of one task, which are all that can lead to a violation in a game.

use std::collections::BTreeMap;
use std::iter::once;

use super::SequenceRecorder;
use super::message::ObservedMessage;
use crate::engine::{Attempt, Names};
use crate::report::distinct::distinct;
use crate::report::{Example, Sequence, SequenceMessage};
use crate::value::{Nanos, seconds};

/// How many messages a sequence keeps.
const MOST_MESSAGES: usize = 40;

/// Watches the task that a violation names.
pub(super) struct TaskRecorder {
    violation: Example,
    /// The messages, ordered by the time sent and then by the order in which they were seen.
    messages: BTreeMap<(Nanos, u64), SequenceMessage>,
    seen: u64,
}

impl TaskRecorder {
    pub fn new(violation: Example) -> Self {
        Self {
            violation,
            messages: BTreeMap::new(),
            seen: 0,
        }
    }

    /// Whether a message came before the violation. Within its instant, requests tell the order.
    fn precedes(&self, sent: Nanos, attempt: Attempt) -> bool {
        let Example { at, request, .. } = self.violation;
        let is_later = request.is_some_and(|blamed| attempt.request.number > blamed);
        seconds(sent) < at || (seconds(sent) == at && !is_later)
    }

    /// Stores a message, and makes room by dropping the oldest one. The blamed request's messages
    /// are dropped last.
    fn keep(&mut self, sent: Nanos, message: SequenceMessage) {
        self.messages.insert((sent, self.seen), message);
        self.seen += 1;
        if self.messages.len() > MOST_MESSAGES {
            let is_blamed = |kept: &SequenceMessage| Some(kept.request) == self.violation.request;
            let others = self.messages.extract_if(.., |_, kept| !is_blamed(kept));
            if others.take(1).count() == 0 {
                self.messages.pop_first();
            }
        }
    }
}

impl SequenceRecorder for TaskRecorder {
    fn record(&mut self, names: &Names, message: ObservedMessage<'_>) {
        let is_watched = |watched| watched == message.from || watched == message.to;
        if self.precedes(message.transit.sent, message.attempt)
            && names.find(&self.violation.task).is_some_and(is_watched)
        {
            self.keep(message.transit.sent, message.shown(names));
        }
    }

    fn sequence(&self) -> Sequence {
        let ends = self
            .messages
            .values()
            .flat_map(|message| [&message.from, &message.to]);
        Sequence {
            tasks: distinct(once(&self.violation.task).chain(ends).cloned()),
            violation: self.violation.clone(),
            omitted: self.seen - self.messages.len() as u64,
            is_selection: false,
            remarks: Vec::new(),
            messages: self.messages.values().cloned().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explore::retrace;
    use crate::run::{self, Limits};
    use crate::scenario::Scenario;

    fn sequence(text: &str) -> Option<Sequence> {
        let scenario: Scenario = text.parse().unwrap();
        retrace(&scenario, &run::run(&scenario).unwrap(), Limits::default())
    }

    /// Each message with its times in milliseconds.
    fn lines(sequence: &Sequence) -> Vec<String> {
        let ms = |time: f64| format!("{:.0}", time * 1e3);
        let line = |message: &SequenceMessage| {
            let sent = ms(message.sent);
            let arrived = message.arrived.map_or("lost".to_owned(), ms);
            let from = &message.from[..1];
            let to = &message.to[..1];
            let attempt = message.attempt;
            let text = &message.text;
            let words = text.split(' ').filter(|word| !word.contains('-'));
            let text = Vec::from_iter(words).join(" ");
            format!("{sent}-{arrived} {from}>{to} #{attempt} {text}")
        };
        sequence.messages.iter().map(line).collect()
    }

    const WRONG: &str = "steps = ['buy', { expect = 'unlocked' }]";

    #[test]
    fn a_story_shows_losses_timeouts_retries_and_late_answers() {
        let sequence = sequence(&format!(
            "network.delay = '1ms'
            firm.service = '4ms'
            faults = [
                {{ kind = 'partition', target = 'firm', at = '0', for = '5ms' }},
                {{ kind = 'pause', target = 'firm', at = '10ms', for = '6ms' }},
            ]
            [[buyers]]
            timeout = '10ms'
            retries = 2
            {WRONG}"
        ));
        let expected = [
            "0-lost b>f #1 buy",
            "10-10 b>b #1 timed out",
            "10-11 b>f #2 buy",
            "20-20 b>b #2 timed out",
            "20-21 f>b #2 sold (late)",
            "20-21 b>f #3 buy",
            "25-26 f>b #3 sold",
        ];
        let mut lines = lines(&sequence.unwrap());
        lines.sort_by_key(|line| expected.iter().position(|wanted| wanted == line));
        assert_eq!(lines, expected);
    }

    #[test]
    fn a_story_shows_copies_and_failures() {
        let sequence = sequence(&format!(
            "network = {{ delay = '1ms', duplicate = 1 }}
            faults = [{{ kind = 'crash', target = 'firm', at = '0', for = '2ms' }}]
            [[buyers]]
            retries = 1
            {WRONG}"
        ));
        let lines = lines(&sequence.unwrap());
        for line in [
            "0-1 b>f #1 buy (copy)",
            "1-2 f>b #1 failed: the actor crashed",
        ] {
            assert!(lines.iter().any(|shown| shown == line), "{lines:#?}");
        }
    }

    #[test]
    fn a_long_story_keeps_its_end_even_within_one_instant() {
        let buys = "'buy', ".repeat(30);
        let steps = format!("[{buys}{{ expect = 'unlocked' }}, 'buy']");
        let sequence = sequence(&format!("[[buyers]]\ncount = 3\nsteps = {steps}")).unwrap();
        assert_eq!((sequence.omitted, sequence.messages.len()), (20, 40));
        let requests = sequence.messages.iter().map(|message| message.request);
        assert!(requests.eq((11..=30).flat_map(|request| [request; 2])));
        let task = &sequence.violation.task;
        assert!(
            (sequence.messages.iter()).all(|message| message.from == *task || message.to == *task)
        );
    }

    #[test]
    fn an_actor_has_the_messages_of_all_its_clients() {
        let scenario: Scenario = format!("[[buyers]]\ncount = 3\n{WRONG}").parse().unwrap();
        let mut report = run::run(&scenario).unwrap();
        for example in report
            .checks
            .iter_mut()
            .flat_map(|check| &mut check.examples)
        {
            example.task = "firm.0".to_owned();
            example.request = None;
        }
        let mut lines = lines(&retrace(&scenario, &report, Limits::default()).unwrap());
        lines.sort();
        assert_eq!(
            lines,
            [["0-0 b>f #1 buy"; 3], ["0-0 f>b #1 sold"; 3]].concat()
        );
    }

    #[test]
    fn only_a_violation_in_virtual_time_has_a_story() {
        assert_eq!(sequence("[[buyers]]"), None);
        assert_eq!(
            sequence(&format!("clock = 'real'\n[[buyers]]\n{WRONG}")),
            None
        );
    }
}
