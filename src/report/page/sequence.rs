//! The messages that led to a violation, as a sequence diagram.

use maud::{Markup, html};

use super::chart::{fault_color, percent};
use super::parts::{lines, name};
use crate::report::human::{Count, Span};
use crate::report::{FaultTime, Sequence, SequenceMessage};
use crate::value::is_in_group;

const MOST_FAULTS: usize = 10;

pub(super) fn section(sequence: &Sequence, faults: &[FaultTime]) -> Markup {
    let lanes = Vec::from_iter(sequence.tasks.iter().map(String::as_str));
    let others = if sequence.is_selection {
        "Other"
    } else {
        "Earlier"
    };
    let faults = Vec::from_iter(
        faults
            .iter()
            .filter(|fault| is_relevant_fault(sequence, &lanes, fault)),
    );
    let (earlier, faults) = faults.split_at(faults.len().saturating_sub(MOST_FAULTS));
    html! {
        section #sequence {
            h2 { "What led to it" }
            div .card .sequence style={ "--lanes:" (lanes.len().max(1)) } {
                div .lanes { @for lane in &lanes { b { (name(lane)) } } }
                ol {
                    @for (at, row) in rows(sequence, &lanes, faults) {
                        @let during = faults.iter().find(|fault| fault.at <= at && at <= fault.end());
                        li class=[during.map(|fault| fault_color(fault))] {
                            time { (format!("{at:.4}s")) }
                            div .track { (row) }
                        }
                    }
                }
            }
            @if sequence.omitted > 0 { p .note { (others) " messages left out: " (Count(sequence.omitted)) "." } }
            @if !earlier.is_empty() { p .note { "Earlier faults left out: " (Count(earlier.len() as u64)) "." } }
        }
    }
}

/// Whether `fault` struck one of the tasks, between the first message and the violation.
fn is_relevant_fault(sequence: &Sequence, lanes: &[&str], fault: &FaultTime) -> bool {
    let found = sequence.violation.at;
    let first = sequence
        .messages
        .first()
        .map_or(found, |message| message.sent);
    let strikes = |lane: &&str| {
        fault
            .targets()
            .iter()
            .any(|target| is_in_group(lane, target))
    };
    fault.end() >= first && fault.at <= found && lanes.iter().any(strikes)
}

/// The diagram's rows with their times, in order.
fn rows(sequence: &Sequence, lanes: &[&str], faults: &[&FaultTime]) -> Vec<(f64, Markup)> {
    let mut rows = Vec::new();
    // Within an instant, a fault comes before the messages that it affects.
    for fault in faults {
        for (at, verb) in [(fault.at, "begins"), (fault.end(), "ends")] {
            let row = html! { p .event { (fault.description()) " of " (name(fault.sides())) " " (verb) } };
            rows.push((at, row));
        }
    }
    for message in &sequence.messages {
        rows.push((message.sent, message_row(message, lanes)));
    }
    for remark in &sequence.remarks {
        let side = percent(place(&remark.task, lanes));
        rows.push((remark.at, html! { p .aside .remark .marked[remark.is_marked] style={ "left:" (side) } { (name(&remark.text)) } }));
    }
    let row = html! { p .event .violation { "✗ " (lines(&sequence.violation.message)) } };
    rows.push((sequence.violation.at, row));
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    rows
}

/// An arrow between two lanes, or a remark beside one.
fn message_row(message: &SequenceMessage, lanes: &[&str]) -> Markup {
    let (from, to) = (place(&message.from, lanes), place(&message.to, lanes));
    let text = html! {
        (name(&message.text))
        @if let Some(repeats) = message.repeats {
            " " b { "×" (Count(repeats.times)) } " since " (format!("{:.4}s", repeats.since))
        }
    };
    if message.from == message.to {
        return html! { p .aside style={ "left:" (percent(from)) } { (text) @if message.arrived.is_none() { " (lost)" } } };
    }
    let left = percent(from.min(to));
    let width = percent((to - from).abs());
    html! {
        div .message .back[to < from] .lost[message.arrived.is_none()]
            style={ "margin-left:" (left) ";width:" (width) } {
            span { (text) }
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

/// How far across a task's lane lies, in percent.
fn place(task: &str, lanes: &[&str]) -> f64 {
    let lane = lanes.iter().take_while(|&&lane| lane != task).count();
    100.0 * (lane as f64 + 0.5) / lanes.len() as f64
}
