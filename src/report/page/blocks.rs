//! The blocks of an outline as HTML.

use maud::{Markup, html};

use super::parts::{class, command, name, prose, sentence, violation};
use super::{graph, histograms, sequence, sweep, tables, timeline};
use crate::report::call_graph::CallGraph;
use crate::report::findings::Finding;
use crate::report::human::Counted;
use crate::report::outline::{Block, Picture};
use crate::report::style::PLAIN;

/// The size that a page's sections may reach by the end of each part, so that every part gets some room.
/// With the scenario, the warnings and the commands, the last keeps a page under 2 MB.
pub(super) const AFTER_FAILURES: usize = 150_000;
pub(super) const AFTER_OVERVIEW: usize = 500_000;
pub(super) const AFTER_DETAILS: usize = 1_600_000;
const MOST_BLOCKS: usize = 50;

/// Counts the size of a page's sections, and leaves out those that no longer fit.
#[derive(Default)]
pub(super) struct PageRoom {
    spent: usize,
    left_out: u64,
}

impl PageRoom {
    pub fn sections(&mut self, blocks: &[Block], most_bytes: usize) -> Markup {
        let mut fits = |section: &Markup| {
            let fits = self.spent + section.0.len() <= most_bytes;
            if fits {
                self.spent += section.0.len();
            } else {
                self.left_out += 1;
            }
            fits
        };
        html! { @for section in Block::sections(blocks).map(section).filter(&mut fits) { (section) } }
    }

    pub fn note(&self) -> Markup {
        html! { @if self.left_out > 0 { p .note { "There is no room for " (Counted(self.left_out, "more section")) "." } } }
    }
}

fn section(blocks: &[Block]) -> Markup {
    let content = html! { @for part in blocks.iter().take(MOST_BLOCKS) { (block(part)) } };
    match &blocks[0] {
        // A picture brings its own sections, if it has anything to show.
        Block::Picture(_) => content,
        Block::Heading(style, ..) if matches!(class(*style), Some("bad" | "warn")) => {
            html! { section class={ "card notice " (class(*style).unwrap_or_default()) } { (content) } }
        }
        _ => html! { section { (content) } },
    }
}

pub(super) fn block(block: &Block) -> Markup {
    html! {
        @match block {
            Block::Heading(_, title, remark) => h2 { (name(title)) span .dim { (name(remark)) } },
            Block::Table(table) | Block::WideTable(table) => div .card { (tables::with_headings(table)) },
            Block::TitledTable(table) => {
                h2 { (name(&table.rows[0][0].text)) }
                div .card { (tables::without_title(table)) }
            },
            Block::List(table) => div .card { (tables::list(table)) },
            Block::Text(text) => p { (prose(&sentence(text))) },
            Block::Verbatim(lines) => pre .card { @for line in lines.iter().take(MOST_BLOCKS) { (sentence(line)) "\n" } },
            Block::Headlines(figures) => dl .headlines {
                @for (label, value) in figures { div .card { dt .dim { (label) } dd { (value) } } }
            },
            Block::Findings(findings) => dl .card .findings { @for each in findings { (finding(each)) } },
            Block::Violation(example) => (violation(example)),
            Block::Command(label, line) => (command(label, line)),
            Block::Picture(picture) => (draw(*picture)),
        }
    }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        dt { (finding.label) }
        dd class=[class(finding.style)] {
            @for (index, text) in finding.sentences.iter().take(MOST_BLOCKS).map(sentence).enumerate() {
                @if index == 0 && finding.style != PLAIN { b { (text) } } @else { " " (text) }
            }
        }
    }
}

fn draw(picture: Picture) -> Markup {
    match picture {
        Picture::Incident(report, actor) => timeline::of_incident(report, actor),
        Picture::Timelines(report) => {
            let system = &CallGraph::of(report);
            let drawn = graph::Selection::of(system);
            let services = timeline::of_services(system, &drawn.nodes);
            html! { (graph::section(system, &drawn, &services.ids)) (services.sections) (timeline::of_games(system)) }
        }
        Picture::Distributions(report, layouts) => {
            histograms::section(&CallGraph::of(report), layouts)
        }
        Picture::Sequence(messages, faults) => sequence::section(messages, faults),
        Picture::Sweep(report) => sweep::section(report),
        Picture::Limit(report, row) => report.charts(row),
        Picture::Intervals(report) => report.intervals_section(),
        Picture::SidesOverTime(report, runs) => report.timelines(runs),
    }
}
