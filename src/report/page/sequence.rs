//! The messages that led to a violation, as a sequence diagram.

use maud::{Markup, html};

use super::chart::percent;
use super::parts::{name, sentence};
use super::timeline::color;
use crate::report::human::{Count, Span};
use crate::report::{FaultTime, Sequence, SequenceMessage};

const MOST_FAULTS: usize = 10;

/// One row of the diagram.
enum DiagramRow<'a> {
    Message(&'a SequenceMessage),
    Begins(&'a FaultTime),
    Ends(&'a FaultTime),
    Violation,
}

pub(super) fn section(sequence: &Sequence, faults: &[FaultTime]) -> Markup {
    let diagram = Diagram::new(sequence);
    let faults = Vec::from_iter(faults.iter().filter(|fault| diagram.meets(fault)));
    let (earlier, faults) = faults.split_at(faults.len().saturating_sub(MOST_FAULTS));
    html! {
        section #sequence {
            h2 { "What led to it" }
            div .card .sequence style={ "--lanes:" (diagram.lanes.len()) } {
                div .lanes { @for lane in &diagram.lanes { b { (name(lane)) } } }
                ol {
                    @for (at, event) in diagram.events(faults) {
                        @let during = faults.iter().find(|it| it.at <= at && at <= it.end());
                        li class=[during.map(|fault| color(fault))] {
                            time { (format!("{at:.4}s")) }
                            div .track { (diagram.row(&event)) }
                        }
                    }
                }
            }
            @for (count, things) in [(sequence.omitted, "messages"), (earlier.len() as u64, "faults")] {
                @if count > 0 { p .note { "Earlier " (things) " left out: " (Count(count)) "." } }
            }
        }
    }
}

struct Diagram<'a> {
    sequence: &'a Sequence,
    /// The tasks, from left to right.
    lanes: Vec<&'a str>,
}

impl<'a> Diagram<'a> {
    fn new(sequence: &'a Sequence) -> Self {
        let mut lanes = vec![sequence.task.as_str()];
        for task in sequence.messages.iter().flat_map(|it| [&*it.from, &*it.to]) {
            if !lanes.contains(&task) {
                lanes.push(task);
            }
        }
        Self { sequence, lanes }
    }

    /// Whether `fault` struck one of the tasks, between the first message and the violation.
    fn meets(&self, fault: &FaultTime) -> bool {
        let found = self.sequence.violation.at;
        let first = self
            .sequence
            .messages
            .first()
            .map_or(found, |message| message.sent);
        let strikes =
            |lane: &&str| *lane == fault.target || lane.split('.').next() == Some(&fault.target);
        fault.end() >= first && fault.at <= found && self.lanes.iter().any(strikes)
    }

    fn events(&self, faults: &[&'a FaultTime]) -> Vec<(f64, DiagramRow<'a>)> {
        let mut events = Vec::new();
        // Within an instant, a fault comes before the messages that it affects.
        for fault in faults {
            events.extend([
                (fault.at, DiagramRow::Begins(fault)),
                (fault.end(), DiagramRow::Ends(fault)),
            ]);
        }
        events.extend(
            self.sequence
                .messages
                .iter()
                .map(|it| (it.sent, DiagramRow::Message(it))),
        );
        events.push((self.sequence.violation.at, DiagramRow::Violation));
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        events
    }

    fn row(&self, event: &DiagramRow) -> Markup {
        html! {
            @match event {
                DiagramRow::Message(it) if it.from == it.to => p .aside style={ "left:" (percent(self.place(&it.from))) } {
                    (name(&it.text))
                },
                DiagramRow::Message(message) => (self.arrow(message)),
                DiagramRow::Begins(it) => p .event { (it.kind) " of " (name(&it.target)) " begins" },
                DiagramRow::Ends(it) => p .event { (it.kind) " of " (name(&it.target)) " ends" },
                DiagramRow::Violation => p .event .violation { "✗ " (sentence(&self.sequence.violation.message)) },
            }
        }
    }

    /// How far across a task's lane lies, in percent.
    fn place(&self, task: &str) -> f64 {
        let lane = self.lanes.iter().take_while(|&&lane| lane != task).count();
        100.0 * (lane as f64 + 0.5) / self.lanes.len() as f64
    }

    fn arrow(&self, message: &SequenceMessage) -> Markup {
        let (from, to) = (self.place(&message.from), self.place(&message.to));
        let (left, width) = (percent(from.min(to)), percent((to - from).abs()));
        html! {
            div .message .back[to < from] .lost[message.arrived.is_none()]
                style={ "margin-left:" (left) ";width:" (width) } {
                span { (name(&message.text)) }
                small {
                    "request " (message.request) ", attempt " (message.attempt) " · "
                    @match message.arrived {
                        Some(at) => { "took " (Span::from_seconds(at - message.sent)) },
                        None => "lost",
                    }
                }
            }
        }
    }
}
