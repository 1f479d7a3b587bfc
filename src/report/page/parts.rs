//! Text and commands, each within a bounded size.

use std::fmt::Display;

use anstyle::Style;
use maud::{Markup, html};

use crate::report::Example;
use crate::report::human::Count;
use crate::report::style::{BAD, DIM, GOOD, STRONG, WARN};
use crate::report::text::Escaped;

const MOST_WARNINGS: usize = 10;
const MOST_WARNING_CHARS: usize = 600;
const MOST_COMMAND_CHARS: usize = 2000;
const MOST_MESSAGE_BYTES: usize = 3000;

/// Users' text with its control characters spelled out, cut to `most` characters.
pub(super) fn clipped(text: impl Display, most: usize) -> String {
    let mut text = Escaped(text).to_string();
    if let Some((end, _)) = text.char_indices().nth(most) {
        text.replace_range(end.., "…");
    }
    text
}

pub(super) fn name(text: impl Display) -> String {
    clipped(text, 100)
}

pub(super) fn sentence(text: impl Display) -> String {
    clipped(text, 300)
}

/// A sentence in which the words between backticks are code. A backtick without a partner stays one.
pub(super) fn prose(text: &str) -> Markup {
    let parts = Vec::from_iter(text.split('`'));
    html! {
        @for (index, part) in parts.iter().enumerate() {
            @if index % 2 == 0 { (part) }
            @else if index + 1 < parts.len() { code { (part) } }
            @else { "`" (part) }
        }
    }
}

/// A text that may have several lines. The lines after the first keep their spacing.
pub(super) fn lines(text: &str) -> Markup {
    let (shown, rest) = text.split_at(text.floor_char_boundary(MOST_MESSAGE_BYTES));
    let mut lines = shown.split('\n').map(sentence);
    let first = lines.next();
    let others = Vec::from_iter(lines).join("\n");
    html! {
        (first.unwrap_or_default())
        @if !others.is_empty() { samp .lines { (others) @if !rest.is_empty() { "…" } } }
    }
}

/// A violation: whose it is, when it happened, and its message.
pub(super) fn violation(example: &Example) -> Markup {
    html! { p { code { (name(&example.task)) } ", " (example.occasion()) ": " (lines(&example.message)) } }
}

/// Says that a cap left something out, if `total` is more than `shown`.
pub(super) fn left_out(shown: usize, total: usize, things: &str) -> Markup {
    html! {
        @if total > shown {
            p .note {
                "Showing " (Count(shown as u64)) " of " (Count(total as u64)) " " (things)
                ". The JSON report has them all."
            }
        }
    }
}

pub(super) fn warnings(all: &[impl Display]) -> Markup {
    html! {
        @for warning in all.iter().take(MOST_WARNINGS) { p .card .notice .warn { (prose(&clipped(warning, MOST_WARNING_CHARS))) } }
        (left_out(MOST_WARNINGS, all.len(), "warnings"))
    }
}

/// The CSS class that stands for a terminal style.
pub(super) fn class(style: Style) -> Option<&'static str> {
    let colors = [(GOOD, "good"), (WARN, "warn"), (BAD, "bad")];
    match style {
        DIM => Some("dim"),
        STRONG => Some("strong"),
        _ => (colors.into_iter())
            .find(|(color, _)| color.get_fg_color() == style.get_fg_color())
            .map(|(_, class)| class),
    }
}

/// A shell command. The page's script adds a button that copies it.
pub(super) fn command(label: &str, line: &str) -> Markup {
    html! {
        div .command {
            span .dim { (label) }
            code { (clipped(line, MOST_COMMAND_CHARS)) }
        }
    }
}
