//! A summary as GitHub's Markdown, for a review or a CI page. Users' text makes no markup.

use std::fmt::Display;
use std::iter::repeat_n;

use super::outline::{Block, Outline};
use super::style::BAD;
use super::table::{Cell, Table};
use super::text::Escaped;

impl Outline {
    /// The verdict comes first, since a page is read from its top.
    pub fn to_markdown(&self) -> String {
        let (word, _) = self.verdict.word();
        let mut parts = vec![
            format!("## {}", text(&self.title)),
            format!("**{word}** {}", text(&self.verdict.grounds)),
            paragraph(self.facts.join(" · ")),
        ];
        parts.extend(self.closing.iter().map(block));
        parts.extend((self.warnings.iter()).map(|it| format!("> **Warning:** {}", text(it))));
        parts.extend(self.blocks.iter().map(block));
        parts.join("\n\n") + "\n"
    }
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(_, title, remark) => {
            format!("### {}", text(format_args!("{title}{remark}")))
        }
        Block::Table(it) | Block::WideTable(it) => table(it),
        Block::List(it) => {
            let item =
                |row: &Vec<Cell>| format!("- {}", Vec::from_iter(row.iter().map(cell)).join(" "));
            Vec::from_iter(it.rows.iter().map(item)).join("\n")
        }
        Block::Text(it) => paragraph(it),
        Block::Violation(example) => code("text", &example.lines().join("\n")),
        Block::Command(label, line) => {
            format!("{label}:\n\n{}", code("sh", &Escaped(line).to_string()))
        }
    }
}

fn table(table: &Table) -> String {
    // An empty first column only indents the terminal's table.
    let first = usize::from(table.rows.iter().all(|row| row[0].text.is_empty()));
    let columns = first..table.rows.first().map_or(0, Vec::len);
    let line = |cell: &dyn Fn(usize) -> String| {
        format!(
            "| {} |",
            Vec::from_iter(columns.clone().map(cell)).join(" | ")
        )
    };
    let row = |row: &Vec<Cell>| line(&|column| row.get(column).map(cell).unwrap_or_default());
    let mut lines = Vec::from_iter(table.rows.iter().map(row));
    let rule = |column| {
        if column < table.word_columns {
            "---"
        } else {
            "---:"
        }
        .to_owned()
    };
    lines.insert(lines.len().min(1), line(&rule));
    lines.join("\n")
}

fn cell(cell: &Cell) -> String {
    match text(cell.text.trim()) {
        text if cell.style == BAD => format!("**{text}**"),
        // The terminal sets a part of the row above further in.
        text if cell.text.starts_with("    ") => format!("· {text}"),
        text => text,
    }
}

/// A fence must be longer than any that its lines could hold.
fn code(language: &str, lines: &str) -> String {
    let longest = lines.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = String::from_iter(repeat_n('`', longest.max(2) + 1));
    format!("{fence}{language}\n{lines}\n{fence}")
}

/// Text that begins a line, where more characters have a meaning.
fn paragraph(plain: impl Display) -> String {
    let text = text(plain);
    let text = text.trim_start();
    let (number, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
    let marks: &[char] = if number.is_empty() {
        &['-', '+', '=', '>']
    } else {
        &['.', ')']
    };
    format!(
        "{number}{}{rest}",
        if rest.starts_with(marks) { "\\" } else { "" }
    )
}

/// Escapes what could begin markup, a link or a mention. Names and bounds stay easy to read.
fn text(plain: impl Display) -> String {
    let (plain, mut out) = (Escaped(plain).to_string(), String::new());
    for (at, c) in plain.char_indices() {
        let (before, after) = (&plain[..at], &plain[at + c.len_utf8()..]);
        let is_in_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match c {
            '<' if !after.starts_with([' ', '=']) => out.push_str("&lt;"),
            '&' => out.push_str("&amp;"),
            '_' if is_in_word => out.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' => {
                out.extend(['\\', c])
            }
            ':' if after.starts_with(|next: char| !next.is_whitespace()) => out.extend(['\\', c]),
            '.' if before.ends_with("www") => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    out
}
