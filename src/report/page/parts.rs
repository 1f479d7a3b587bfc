//! Text, tables and commands, each within a bounded size.

use std::fmt::Display;

use anstyle::Style;
use maud::{Markup, html};

use crate::report::Example;
use crate::report::human::Count;
use crate::report::outline::Block;
use crate::report::style::{BAD, DIM, GOOD, STRONG, WARN};
use crate::report::table::{Cell, Table};
use crate::report::text::Escaped;

/// No row is added to a table that has reached this size.
const MOST_TABLE_BYTES: usize = 32_000;
const MOST_WARNINGS: usize = 10;
const MOST_WARNING_CHARS: usize = 600;
const MOST_BLOCKS: usize = 50;
const MOST_COLUMNS: usize = 24;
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

/// A text that may have several lines. Those after the first keep their spacing.
pub(super) fn lines(text: &str) -> Markup {
    let (shown, rest) = text.split_at(text.floor_char_boundary(MOST_MESSAGE_BYTES));
    let mut lines = shown.split('\n').map(sentence);
    let (first, others) = (lines.next(), Vec::from_iter(lines).join("\n"));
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
        @for warning in all.iter().take(MOST_WARNINGS) { p .card .notice .warn { (clipped(warning, MOST_WARNING_CHARS)) } }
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
            .find(|(it, _)| it.get_fg_color() == style.get_fg_color())
            .map(|(_, class)| class),
    }
}

/// A table whose first row holds its headings.
pub(super) fn table(table: &Table) -> Markup {
    let (head, body) = table.rows.split_at(table.rows.len().min(1));
    grid(head, body, table.word_columns)
}

/// A table without headings.
pub(super) fn list(table: &Table) -> Markup {
    grid(&[], &table.rows, table.word_columns)
}

fn grid(head: &[Vec<Cell>], body: &[Vec<Cell>], word_columns: usize) -> Markup {
    // An empty first column only indents the terminal's table.
    let is_indented = head
        .iter()
        .chain(body)
        .all(|cells| cells[0].text.is_empty());
    let row = |cells: &[Cell], is_head: bool| {
        let cells = cells.iter().enumerate().skip(usize::from(is_indented));
        html! {
            tr {
                @for (column, cell) in cells.take(MOST_COLUMNS) {
                    @let number = (column >= word_columns).then_some("number");
                    @let classes = Vec::from_iter(number.into_iter().chain(class(cell.style)));
                    @let classes = (!classes.is_empty()).then(|| classes.join(" "));
                    @let text = name(cell.text.strip_prefix("  ").unwrap_or(&cell.text));
                    @if is_head { th class=[classes] { (text) } }
                    @else if let Some(share) = cell.bar { td .share { div style=(format!("width:{:.1}%", share * 100.0)) {} } }
                    @else { td class=[classes] { (text) } }
                }
            }
        }
    };
    let mut bytes = 0;
    let rows = (body.iter().map(|cells| row(cells, false))).take_while(|row| {
        let has_room = bytes < MOST_TABLE_BYTES;
        bytes += row.0.len();
        has_room
    });
    let rows = Vec::from_iter(rows);
    html! {
        div .scroll {
            table {
                thead { @for cells in head { (row(cells, true)) } }
                tbody { @for row in &rows { (row) } }
            }
        }
        (left_out(MOST_COLUMNS, head.first().map_or(0, Vec::len), "columns"))
        (left_out(rows.len(), body.len(), "rows"))
    }
}

/// A shell command that one click selects.
pub(super) fn command(label: &str, line: &str) -> Markup {
    html! {
        div .command {
            span .dim { (label) }
            code { (clipped(line, MOST_COMMAND_CHARS)) }
        }
    }
}

/// The blocks of an outline, with a section for each heading.
pub(super) fn blocks(all: &[Block]) -> Markup {
    let block = |block: &Block| match block {
        Block::Heading(_, title, remark) => {
            html! { h2 { (name(title)) span .dim { (name(remark)) } } }
        }
        Block::Table(it) | Block::WideTable(it) => html! { div .card { (table(it)) } },
        Block::List(it) => html! { div .card { (list(it)) } },
        Block::Text(text) => html! { p { (sentence(text)) } },
        Block::Violation(example) => violation(example),
        Block::Command(label, line) => command(label, line),
    };
    let sections = all.chunk_by(|_, next| !matches!(next, Block::Heading(..)));
    html! {
        @for section in sections { section { @for it in section.iter().take(MOST_BLOCKS) { (block(it)) } } }
    }
}
