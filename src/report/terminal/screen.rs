//! Cuts a summary down to one screen, however large its system is.

use std::fmt::{self, Display};

use crate::report::human::Counted;
use crate::report::style::DIM;

const MOST_LINES: usize = 60;
/// A paragraph is never cut to fewer lines. A whole section goes instead.
const FEWEST_LINES: usize = 6;

/// The lines of a summary, from top to bottom.
pub(super) struct Screenful {
    pub head: Vec<String>,
    pub overview: Vec<ScreenSection>,
    pub failures: Vec<ScreenSection>,
    /// Whether `--details` would show more.
    pub has_more: bool,
    pub dropped_failures: usize,
    pub warnings: Paragraph,
    /// The verdict with its commands, which is never cut.
    pub ending: Paragraph,
}

/// Paragraphs with a blank line above them.
pub(super) struct ScreenSection {
    pub paragraphs: Vec<Paragraph>,
    pub need: Need,
}

/// Which sections stay when some have to go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Illustration,
    Figures,
    Essential,
}

/// The lines of one block, with the most important first.
pub(super) struct Paragraph {
    lines: Vec<String>,
    /// How many lines it may take, with the one that says what was cut.
    height: usize,
    can_be_cut: bool,
}

impl Paragraph {
    pub fn new(text: &str) -> Self {
        let lines = Vec::from_iter(text.lines().map(str::to_owned));
        Self {
            height: lines.len(),
            lines,
            can_be_cut: true,
        }
    }

    /// Tells whether any line is cut.
    fn cut_to(&mut self, most: usize) -> bool {
        self.height = self.lines.len().min(most);
        self.height < self.lines.len()
    }

    /// Marks a paragraph that means nothing in part, such as a plot.
    pub fn whole(self) -> Self {
        Self {
            can_be_cut: false,
            ..self
        }
    }
}

impl ScreenSection {
    pub fn is_empty(&self) -> bool {
        self.paragraphs
            .iter()
            .all(|paragraph| paragraph.lines.is_empty())
    }
}

impl Screenful {
    /// Shortens the longest paragraphs. If that is not enough, it drops sections and starts over.
    pub fn fit(&mut self) {
        let failures = self.failures.len();
        // A section takes two lines at least, so no more than these could stay.
        self.overview.truncate(MOST_LINES / 2);
        self.failures.truncate(MOST_LINES / 2);
        while !self.cut_paragraphs_to_fit() {
            self.has_more = true;
            let dispensable = self
                .overview
                .iter()
                .enumerate()
                .filter(|(_, section)| section.need < Need::Essential);
            // Of the sections that are needed least, the last one goes.
            if let Some((place, _)) = dispensable.rev().min_by_key(|(_, section)| section.need) {
                self.overview.remove(place);
            } else if self.failures.pop().is_none() {
                break;
            }
        }
        self.dropped_failures = failures - self.failures.len();
    }

    /// Gives the paragraphs the greatest height with which all fit, and tells whether there is one.
    fn cut_paragraphs_to_fit(&mut self) -> bool {
        (FEWEST_LINES..MOST_LINES).rev().any(|most| {
            let sections = self.overview.iter_mut().chain(&mut self.failures);
            let paragraphs = sections.flat_map(|section| &mut section.paragraphs);
            for paragraph in paragraphs.filter(|paragraph| paragraph.can_be_cut) {
                self.has_more |= paragraph.cut_to(most);
            }
            self.has_more |= self.warnings.cut_to(FEWEST_LINES);
            self.height() <= MOST_LINES
        })
    }

    fn sections(&self) -> impl Iterator<Item = &ScreenSection> {
        self.overview.iter().chain(&self.failures)
    }

    fn height(&self) -> usize {
        let paragraphs = self
            .sections()
            .flat_map(|section| &section.paragraphs)
            .chain([&self.warnings, &self.ending]);
        let blank_lines = self.sections().count() + 1;
        let text_lines: usize = paragraphs.map(|paragraph| paragraph.height).sum();
        self.head.len() + blank_lines + text_lines + usize::from(self.has_more)
    }
}

impl Display for Paragraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.height == self.lines.len() {
            return self.lines.iter().try_for_each(|line| writeln!(f, "{line}"));
        }
        let (shown, cut) = self.lines.split_at(self.height - 1);
        shown.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        writeln!(
            f,
            "  {DIM}and {}{DIM:#}",
            Counted(cut.len() as u64, "more line")
        )
    }
}

impl Display for Screenful {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.head
            .iter()
            .try_for_each(|line| writeln!(f, "{line}"))?;
        for section in self.sections() {
            writeln!(f)?;
            section
                .paragraphs
                .iter()
                .try_for_each(|paragraph| paragraph.fmt(f))?;
        }
        writeln!(f)?;
        if self.has_more {
            let failures = match self.dropped_failures as u64 {
                0 => String::new(),
                count => format!(", with {} on what failed", Counted(count, "more section")),
            };
            writeln!(f, "{DIM}Add --details for the rest{failures}.{DIM:#}")?;
        }
        write!(f, "{}{}", self.warnings, self.ending)
    }
}
