//! What a command has to say, apart from the form that it is written in.
//!
//! `summary` builds one outline for each result. The terminal, Markdown and the page each render that
//! outline, so none of them can leave out a section that the others have.

use std::fmt::Display;

use anstyle::Style;

use super::findings::Finding;
use super::layout::Layout;
use super::style::STRONG;
use super::table::Table;
use super::verdict::Conclusion;
use super::{
    CapacityReport, CapacityRow, ComparisonReport, Example, FaultTime, Report, Sequence,
    SweepReport,
};

/// An outline's texts hold users' names as they are. Each form escapes them in its own way.
pub(crate) struct Outline<'a> {
    pub(super) title: String,
    /// What ran, in a few words each.
    pub(super) facts: Vec<String>,
    /// Lines that stand right under the title.
    pub(super) lead: Vec<String>,
    /// What happened and why, with the few figures that show it.
    pub(super) overview: Vec<Block<'a>>,
    /// What did not hold. A page begins with this, and a terminal ends with it.
    pub(super) failures: Vec<Block<'a>>,
    /// All other tables and plots. A terminal shows them only with `--details`.
    pub(super) details: Vec<Block<'a>>,
    pub(super) warnings: Vec<String>,
    pub(super) verdict: Conclusion,
    /// The sentences and commands that follow the verdict.
    pub(super) closing: Vec<Block<'a>>,
    /// The command that made the outline, for the reader of a page, who did not type it.
    pub again: Option<String>,
    /// What to do before the outline's commands will work.
    pub advice: Option<String>,
}

pub(super) enum Block<'a> {
    /// A title in a style, and a remark after it.
    Heading(Style, String, String),
    /// A table whose first row holds its headings.
    Table(Table),
    /// A table with so many columns that a terminal may need it in parts.
    WideTable(Table),
    /// A table that needs no heading, since its first cell is its title.
    TitledTable(Table),
    /// A table without headings.
    List(Table),
    Text(String),
    /// Lines that keep their spacing, such as those of a card.
    Verbatim(Vec<String>),
    /// Single figures, each with its label.
    Headlines(Vec<(&'static str, String)>),
    Findings(Vec<Finding>),
    Violation(Example),
    /// A shell command behind its label.
    Command(&'static str, String),
    Picture(Picture<'a>),
}

/// The page draws every kind of picture, a terminal the first three, and Markdown none.
#[derive(Clone, Copy)]
pub(super) enum Picture<'a> {
    /// The course of the actor that a run's faults hit hardest.
    Incident(&'a Report, &'a str),
    /// The system, and each of its actors over time.
    Timelines(&'a Report),
    Distributions(&'a Report, &'a [&'a Layout]),
    /// The messages that led to a violation.
    Sequence(&'a Sequence, &'a [FaultTime]),
    /// A sweep's results against the varied value.
    Sweep(&'a SweepReport),
    /// A search's results against the searched value.
    Limit(&'a CapacityReport, &'a CapacityRow),
    /// Each change of a comparison, with its interval.
    Intervals(&'a ComparisonReport),
    /// One run of each side of a comparison, where there is one.
    SidesOverTime(&'a ComparisonReport, &'a [Option<Report>]),
}

impl Outline<'_> {
    /// An outline without any blocks yet.
    pub(super) fn new(title: &str, facts: Vec<String>, verdict: Conclusion) -> Self {
        Self {
            title: title.to_owned(),
            facts,
            lead: Vec::new(),
            overview: Vec::new(),
            failures: Vec::new(),
            details: Vec::new(),
            warnings: Vec::new(),
            verdict,
            closing: Vec::new(),
            again: None,
            advice: None,
        }
    }

    /// The advice, unless there is no command that it could be about.
    pub(super) fn advice_on_commands(&self) -> Option<&str> {
        let mut blocks = self.failures.iter().chain(&self.closing);
        let has_command = blocks.any(|block| matches!(block, Block::Command(..)));
        self.advice.as_deref().filter(|_| has_command)
    }
}

impl Block<'_> {
    pub fn heading(title: impl Display) -> Self {
        Self::Heading(STRONG, title.to_string(), String::new())
    }

    pub fn heading_with(title: impl Display, remark: impl Display) -> Self {
        Self::Heading(STRONG, title.to_string(), format!(" · {remark}"))
    }

    /// Groups blocks with the heading that they stand under.
    pub fn sections(blocks: &[Self]) -> impl Iterator<Item = &[Self]> {
        blocks.chunk_by(|_, next| {
            !matches!(
                next,
                Self::Heading(..)
                    | Self::TitledTable(_)
                    | Self::Headlines(_)
                    | Self::Findings(_)
                    | Self::Picture(_)
            )
        })
    }
}
