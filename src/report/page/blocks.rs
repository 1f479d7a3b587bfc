//! The blocks of an outline as HTML.

use maud::{Markup, html};

use super::parts::{class, command, name, prose, sentence, violation};
use super::{graph, histograms, sequence, sweep, tables, timeline};
use crate::report::call_graph::CallGraph;
use crate::report::findings::Finding;
use crate::report::human::Counted;
use crate::report::outline::{Block, Figure};
use crate::report::style::PLAIN;

/// With the scenario, the warnings and the commands, this keeps a page under 2 MB.
const MOST_SECTION_BYTES: usize = 1_550_000;
const MOST_BLOCKS: usize = 50;

/// Counts the size of a page's sections, and leaves out those that no longer fit.
#[derive(Default)]
pub(super) struct Budget {
    spent: usize,
    left_out: u64,
}

impl Budget {
    pub fn sections(&mut self, blocks: &[Block]) -> Markup {
        let mut fits = |section: &Markup| {
            let fits = self.spent + section.0.len() <= MOST_SECTION_BYTES;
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
        // A figure brings its own sections, if it has anything to show.
        Block::Figure(_) => content,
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
            Block::Figure(figure) => (draw(*figure)),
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

fn draw(figure: Figure) -> Markup {
    match figure {
        Figure::Incident(report, actor) => timeline::of_incident(report, actor),
        Figure::Timelines(report) => {
            let system = &CallGraph::of(report);
            let drawn = graph::Selection::of(system);
            let services = timeline::of_services(system, &drawn.nodes);
            html! { (graph::section(system, &drawn, &services.ids)) (services.sections) (timeline::of_games(system)) }
        }
        Figure::Distributions(report, layouts) => {
            histograms::section(&CallGraph::of(report), layouts)
        }
        Figure::Sequence(messages, faults) => sequence::section(messages, faults),
        Figure::Sweep(report) => sweep::section(report),
        Figure::Limit(report, row) => report.charts(row),
        Figure::Intervals(report) => report.intervals_section(),
        Figure::SidesOverTime(report, runs) => report.timelines(runs),
    }
}
