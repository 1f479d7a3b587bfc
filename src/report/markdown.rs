//! A summary as GitHub's Markdown, for a review or a CI page. Users' text makes no markup.

use std::fmt::Display;
use std::iter::repeat_n;

use super::outline::{Block, Outline};
use super::style::BAD;
use super::table::{Cell, Table};
use super::text::Escaped;

impl Outline<'_> {
    /// The verdict comes first, since a page is read from its top.
    pub fn to_markdown(&self) -> String {
        let (word, _) = self.verdict.word();
        let mut parts = vec![
            format!("## {}", text(&self.title)),
            format!("**{word}** {}", text(&self.verdict.grounds)),
            paragraph(self.facts.join(" · ")),
        ];
        parts.extend(self.lead.iter().map(paragraph));
        parts.extend(self.closing.iter().map(block));
        parts.extend(self.advice_on_commands().map(paragraph));
        parts.extend(
            (self.warnings.iter()).map(|warning| format!("> **Warning:** {}", text(warning))),
        );
        let blocks = [&self.failures, &self.overview, &self.details];
        parts.extend(blocks.into_iter().flatten().map(block));
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n") + "\n"
    }
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(_, title, remark) => {
            format!("### {}", text(format_args!("{title}{remark}")))
        }
        Block::Table(rows) | Block::WideTable(rows) | Block::TitledTable(rows) => table(rows),
        Block::List(list) => {
            let item = |row: &Vec<Cell>| {
                let cells = Vec::from_iter(row.iter().map(cell)).join(" ");
                format!("- {}", at_line_start(&cells))
            };
            Vec::from_iter(list.rows.iter().map(item)).join("\n")
        }
        Block::Text(sentence) => paragraph(sentence),
        Block::Verbatim(lines) => {
            let lines = Vec::from_iter(lines.iter().map(|line| Escaped(line).to_string()));
            code("text", &lines.join("\n"))
        }
        Block::Headlines(figures) => {
            let figures = figures
                .iter()
                .map(|(label, value)| format!("{label}: **{value}**"));
            Vec::from_iter(figures).join(" · ")
        }
        Block::Findings(findings) => {
            let findings = findings.iter().map(|finding| {
                format!(
                    "**{}:** {}",
                    finding.label,
                    text(finding.sentences.join(" "))
                )
            });
            Vec::from_iter(findings).join("\n\n")
        }
        Block::Picture(_) => String::new(),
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

/// A run of backticks that is longer than any in `code`, and at least `shortest`.
fn fence(code: &str, shortest: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    String::from_iter(repeat_n('`', shortest.max(longest + 1)))
}

fn code(language: &str, lines: &str) -> String {
    let fence = fence(lines, 3);
    format!("{fence}{language}\n{lines}\n{fence}")
}

fn code_span(word: &str) -> String {
    let fence = fence(word, 1);
    // Readers drop one space at each end, which keeps the word's own backticks off the fence.
    let padding = if word.contains('`') { " " } else { "" };
    format!("{fence}{padding}{word}{padding}{fence}")
}

fn paragraph(plain: impl Display) -> String {
    at_line_start(&text(plain))
}

/// Escapes the characters that have a meaning only where they begin a line or an item of a list.
fn at_line_start(markdown: &str) -> String {
    let text = markdown.trim_start();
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

/// Text that makes no markup, link or mention. Names and bounds stay easy to read.
fn text(plain: impl Display) -> String {
    let plain = Escaped(plain).to_string();
    let mut out = String::new();
    // A bar stays outside of code spans, where it would need an escape in a table and nowhere else.
    for piece in plain.split_inclusive([' ', '|']) {
        let word = piece.trim_end_matches([' ', '|', ',', '.', ';']);
        // One colon at the end belongs to the sentence, but two make an emoji.
        let word = (word.strip_suffix(':').filter(|rest| !rest.contains(':'))).unwrap_or(word);
        if is_linked_by_github(word) {
            out += &code_span(word);
            out += &escaped(&piece[word.len()..]);
        } else {
            out += &escaped(piece);
        }
    }
    out
}

/// GitHub looks for mentions, issues, commits, addresses, emoji and formulas after it has read the
/// Markdown. So a backslash does not stop it, and only a code span does.
fn is_linked_by_github(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let is_commit = |part: &str| {
        (7..=40).contains(&part.len())
            && part.chars().all(|c| c.is_ascii_hexdigit())
            && part.contains(char::is_alphabetic)
    };
    word.contains(['@', '#', ':', '$'])
        || word.contains("www.")
        || (word.split("gh-").skip(1)).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        || word.split(|c: char| !c.is_alphanumeric()).any(is_commit)
}

/// Escapes what could begin markup.
fn escaped(plain: &str) -> String {
    let mut out = String::new();
    for (at, c) in plain.char_indices() {
        let (before, after) = (&plain[..at], &plain[at + c.len_utf8()..]);
        let is_in_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match c {
            '<' if !after.starts_with([' ', '=']) => out.push_str("&lt;"),
            '&' => out.push_str("&amp;"),
            '_' if is_in_word => out.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    out
}
