//! A summary as headings, tables and sentences, apart from the form that it is written in.

use std::fmt::{self, Display};

use anstyle::Style;

use super::Example;
use super::style::{DIM, STRONG, WARN};
use super::table::Table;
use super::text::Escaped;
use super::verdict::Conclusion;

/// Its texts hold users' names as they are. Each form escapes them in its own way.
pub(crate) struct Outline {
    pub(super) title: String,
    /// What ran, in a few words each.
    pub(super) facts: Vec<String>,
    pub(super) blocks: Vec<Block>,
    pub(super) warnings: Vec<String>,
    pub(super) verdict: Conclusion,
    /// What goes with the verdict.
    pub(super) closing: Vec<Block>,
}

pub(super) enum Block {
    /// A title in a style, and a remark after it.
    Heading(Style, String, String),
    /// One whose first row holds its headings.
    Table(Table),
    /// The same, with so many columns that a terminal may need it in parts.
    WideTable(Table),
    /// A table without headings.
    List(Table),
    Text(String),
    Violation(Example),
    /// A shell command behind its label.
    Command(&'static str, String),
}

impl Block {
    pub fn heading(title: impl Display) -> Self {
        Self::Heading(STRONG, title.to_string(), String::new())
    }
}

impl Outline {
    /// With styles, for `anstream` to keep or strip.
    pub fn for_terminal(&self, width: usize) -> impl Display {
        fmt::from_fn(move |f| {
            let (title, facts) = (Escaped(&self.title), Escaped(self.facts.join(" · ")));
            writeln!(f, "{STRONG}{title}{STRONG:#} · {facts}")?;
            (self.blocks.iter()).try_for_each(|block| write_block(f, block, "  ", width))?;
            writeln!(f)?;
            write_warnings(f, &self.warnings)?;
            // The verdict comes last, where the eye lands when the output stops.
            writeln!(f, "{}", self.verdict)?;
            (self.closing.iter()).try_for_each(|block| write_block(f, block, "", width))
        })
    }
}

fn write_block(
    f: &mut fmt::Formatter<'_>,
    block: &Block,
    indent: &str,
    width: usize,
) -> fmt::Result {
    match block {
        Block::Heading(style, title, remark) => {
            writeln!(f, "\n{style}{}{style:#}{}", Escaped(title), Escaped(remark))
        }
        Block::Table(table) | Block::List(table) => table.fmt(f),
        Block::WideTable(table) => {
            let parts = Vec::from_iter(table.split(width).iter().map(Table::to_string));
            f.write_str(&parts.join("\n"))
        }
        Block::Text(text) => writeln!(f, "{indent}{}", Escaped(text)),
        Block::Violation(example) => example.write_to(f),
        Block::Command(label, line) => {
            writeln!(f, "{indent}{DIM}{label}:{DIM:#} {}", Escaped(line))
        }
    }
}

pub(super) fn write_warnings(f: &mut fmt::Formatter<'_>, all: &[impl Display]) -> fmt::Result {
    (all.iter()).try_for_each(|warning| writeln!(f, "{WARN}warning{WARN:#}: {}", Escaped(warning)))
}
