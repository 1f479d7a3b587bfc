//! Tables as HTML, each within a bounded size.

use maud::{Markup, html};

use super::parts::{class, left_out, name, sentence};
use crate::report::table::{Cell, Table};

/// No row is added to a table that has reached this size.
const MOST_TABLE_BYTES: usize = 32_000;
const MOST_COLUMNS: usize = 24;

/// A table whose first row holds its headings.
pub(super) fn with_headings(table: &Table) -> Markup {
    let (head, body) = table.rows.split_at(table.rows.len().min(1));
    grid(head, body, table.word_columns)
}

/// A table whose first cell is a title that the page shows elsewhere.
pub(super) fn without_title(table: &Table) -> Markup {
    let mut head = table.rows[0].clone();
    head[0].text.clear();
    grid(&[head], &table.rows[1..], table.word_columns)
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
                    @let text = cell.text.strip_prefix("  ").unwrap_or(&cell.text);
                    @if is_head { th class=[classes] { (name(text)) } }
                    @else if let Some(share) = cell.bar { td .share { div style=(format!("width:{:.1}%", share * 100.0)) {} } }
                    @else { td class=[classes] { (sentence(text)) } }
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
            table .list[head.is_empty()] {
                thead { @for cells in head { (row(cells, true)) } }
                tbody { @for row in &rows { (row) } }
            }
        }
        (left_out(MOST_COLUMNS, head.first().map_or(0, Vec::len), "columns"))
        (left_out(rows.len(), body.len(), "rows"))
    }
}
