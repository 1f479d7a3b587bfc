//! An outline as a terminal shows it, with styles for `anstream` to keep or strip.

mod histograms;
mod screen;
mod timeline;

use std::fmt::{self, Display};

use self::screen::{Need, Paragraph, ScreenSection, Screenful};
use super::call_graph::CallGraph;
use super::findings::Finding;
use super::outline::{Block, Outline, Picture};
use super::style::{DIM, PLAIN, STRONG, WARN};
use super::table::Table;
use super::text::Escaped;

const INDENT: &str = "  ";
/// The room for the label of a finding.
const LABEL_WIDTH: usize = 13;

impl Outline<'_> {
    /// The summary for a terminal of `width` columns. Without `details`, it fits one screen.
    ///
    /// The verdict comes last, where the eye lands when the output stops.
    pub fn for_terminal(&self, width: usize, details: bool) -> String {
        let title = Escaped(&self.title);
        let facts = Escaped(self.facts.join(" · "));
        let mut head = vec![format!("{STRONG}{title}{STRONG:#} · {facts}")];
        head.extend(self.lead.iter().map(|line| Escaped(line).to_string()));

        let warnings = self
            .warnings
            .iter()
            .map(|warning| format!("{WARN}warning{WARN:#}: {}\n", Escaped(warning)));
        let advice = self.advice_on_commands();
        let mut ending =
            String::from_iter(advice.map(|advice| format!("{DIM}{}{DIM:#}\n", Escaped(advice))));
        ending += &format!("{}\n", self.verdict);
        ending.extend(
            self.closing
                .iter()
                .map(|block| text_of(block, "", width).to_string()),
        );

        let mut screen = Screenful {
            head,
            overview: sections(&self.overview, width),
            failures: sections(&self.failures, width),
            has_more: false,
            dropped_failures: 0,
            warnings: Paragraph::new(&String::from_iter(warnings)),
            ending: Paragraph::new(&ending),
        };
        let hidden = sections(&self.details, width);
        if details {
            screen.overview.splice(0..0, hidden);
        } else {
            screen.has_more = !hidden.is_empty();
            screen.fit();
        }
        screen.to_string()
    }
}

/// The sections that have anything for a terminal to show.
fn sections(blocks: &[Block], width: usize) -> Vec<ScreenSection> {
    let paragraph = |block: &Block| {
        let paragraph = Paragraph::new(
            text_of(block, INDENT, width)
                .to_string()
                .trim_start_matches('\n'),
        );
        if matches!(block, Block::Picture(_)) {
            paragraph.whole()
        } else {
            paragraph
        }
    };
    let sections = Block::sections(blocks).map(|blocks| ScreenSection {
        paragraphs: blocks.iter().map(paragraph).collect(),
        need: match blocks[0] {
            Block::Picture(_) | Block::Headlines(_) => Need::Illustration,
            Block::Findings(_) => Need::Essential,
            _ => Need::Figures,
        },
    });
    sections.filter(|section| !section.is_empty()).collect()
}

fn text_of(block: &Block, indent: &str, width: usize) -> impl Display {
    fmt::from_fn(move |f| match block {
        Block::Heading(style, title, remark) => {
            writeln!(f, "{style}{}{style:#}{}", Escaped(title), Escaped(remark))
        }
        Block::Table(table) | Block::TitledTable(table) | Block::List(table) => table.fmt(f),
        Block::WideTable(table) => {
            let parts = Vec::from_iter(table.split(width).iter().map(Table::to_string));
            f.write_str(&parts.join("\n"))
        }
        Block::Text(text) => writeln!(f, "{indent}{}", Escaped(text)),
        Block::Verbatim(lines) => lines
            .iter()
            .try_for_each(|line| writeln!(f, "{indent}{}", Escaped(line))),
        Block::Headlines(figures) => write_headlines(f, figures, width),
        Block::Findings(findings) => findings
            .iter()
            .try_for_each(|finding| write_finding(f, finding)),
        Block::Violation(example) => example.write_to(f),
        Block::Command(label, line) => {
            writeln!(f, "{indent}{DIM}{label}:{DIM:#} {}", Escaped(line))
        }
        Block::Picture(picture) => draw(f, *picture, width),
    })
}

/// Sets as many figures on a line as fit.
fn write_headlines(
    f: &mut fmt::Formatter<'_>,
    figures: &[(&str, String)],
    width: usize,
) -> fmt::Result {
    let mut column = 0;
    for (label, value) in figures {
        let length = label.len() + ": ".len() + value.len();
        if column > 0 && column + length > width {
            writeln!(f)?;
            column = 0;
        } else if column > 0 {
            f.write_str(" · ")?;
        }
        write!(f, "{label}: {STRONG}{value}{STRONG:#}")?;
        column += length + 3;
    }
    Ok(())
}

fn write_finding(f: &mut fmt::Formatter<'_>, finding: &Finding) -> fmt::Result {
    for (index, sentence) in finding.sentences.iter().map(Escaped).enumerate() {
        let (label, style) = if index == 0 {
            (finding.label, finding.style)
        } else {
            ("", PLAIN)
        };
        writeln!(
            f,
            "{STRONG}{label:LABEL_WIDTH$}{STRONG:#}{style}{sentence}{style:#}"
        )?;
    }
    Ok(())
}

fn draw(f: &mut fmt::Formatter<'_>, picture: Picture, width: usize) -> fmt::Result {
    match picture {
        Picture::Incident(report, actor) => {
            timeline::write_latency(f, actor, &report.actors[actor].series, width)
        }
        Picture::Timelines(report) => timeline::write_all(f, &CallGraph::of(report), width),
        Picture::Distributions(report, layouts) => {
            histograms::write(f, &CallGraph::of(report), layouts, width)
        }
        Picture::Sequence(..)
        | Picture::Sweep(_)
        | Picture::Limit(..)
        | Picture::Intervals(_)
        | Picture::SidesOverTime(..) => Ok(()),
    }
}
