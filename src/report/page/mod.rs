//! The report as one self-contained web page.
//!
//! Everything is drawn here, as HTML and SVG; the script only shows values, scrolls and copies.
//! `maud` escapes all text. Every list and every text has a cap, and together those keep a page
//! under 2 MB.

mod axis;
mod blocks;
mod capacity;
mod chart;
mod comparison;
mod graph;
mod histograms;
mod parts;
mod sequence;
mod sweep;
mod tables;
#[cfg(test)]
mod tests;
mod timeline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::Outline;
use super::human::Count;
use super::outline::Block;
use blocks::{AFTER_DETAILS, AFTER_FAILURES, AFTER_OVERVIEW, PageRoom, block};
use parts::{class, clipped, command, name, prose, sentence, warnings};

/// The browser loads nothing, whatever the page holds.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; \
    img-src data:; base-uri 'none'; form-action 'none'";

const MOST_SCENARIO_BYTES: usize = 50_000;

/// The scenario, as its author wrote it.
pub(crate) struct ScenarioSource<'a> {
    /// The name of the command that reads it.
    pub program: &'a str,
    pub description: &'a str,
    pub text: &'a str,
}

impl Outline<'_> {
    /// A page is read from its top, so it begins with the verdict and with what failed.
    pub fn to_html(&self, source: &ScenarioSource) -> String {
        let (word, style) = self.verdict.word();
        let (commands, conclusions): (Vec<_>, Vec<_>) = self
            .closing
            .iter()
            .partition(|block| matches!(block, Block::Command(..)));
        let mut room = PageRoom::default();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    link rel="icon" href="data:,";
                    title { (word) " · " (name(&self.title)) " · " (name(source.program)) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        p #verdict class=[class(style)] { b { (word) } " " (sentence(&self.verdict.grounds)) }
                        h1 { (name(&self.title)) }
                        p .description { (sentence(source.description)) }
                        p .dim { (self.facts.join(" · ")) }
                        @for line in &self.lead { p .lead { (line) } }
                    }
                    main {
                        @if !conclusions.is_empty() { div .card { @for &text in &conclusions { (block(text)) } } }
                        (room.sections(&self.failures, AFTER_FAILURES))
                        (room.sections(&self.overview, AFTER_OVERVIEW))
                        (warnings(&self.warnings))
                        (self.commands_section(&commands))
                        (room.sections(&self.details, AFTER_DETAILS))
                        (room.note())
                        @if !source.text.is_empty() { (scenario_section(source.text)) }
                    }
                    footer .dim { "parlor " (env!("CARGO_PKG_VERSION")) }
                    div #tip role="status" hidden {}
                    script { (PreEscaped(include_str!("page.js"))) }
                }
            }
        };
        page.into_string() + "\n"
    }

    fn commands_section(&self, commands: &[&Block]) -> Markup {
        html! {
            @if !commands.is_empty() || self.again.is_some() {
                section #commands {
                    h2 { "Commands" }
                    div .card {
                        @if let Some(advice) = &self.advice { p .note { (prose(&sentence(advice))) } }
                        @for &line in commands { (block(line)) }
                        @if let Some(again) = &self.again { (command("Repeat all", again)) }
                    }
                }
            }
        }
    }
}

fn scenario_section(text: &str) -> Markup {
    let (shown, rest) = text.split_at(text.floor_char_boundary(MOST_SCENARIO_BYTES));
    html! {
        section #scenario {
            h2 { "Scenario" }
            pre .card {
                @for line in shown.lines() {
                    @for (index, part) in line.split('\t').enumerate() {
                        @if index > 0 { "\t" }
                        (clipped(part, usize::MAX))
                    }
                    "\n"
                }
            }
            @if !rest.is_empty() {
                p .note { "The last " (Count(rest.len() as u64)) " bytes are left out." }
            }
        }
    }
}
