//! The report as one self-contained web page.
//!
//! Everything is drawn here, as HTML and SVG; the script only shows values on hover, and scrolls.
//! `maud` escapes all text. Every list and every text has a cap, and together those keep a page
//! under 2 MB.

mod axis;
mod capacity;
mod chart;
mod comparison;
mod graph;
mod histograms;
mod parts;
mod run;
mod sequence;
mod sweep;
#[cfg(test)]
mod tests;
mod timeline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::Outline;
use super::human::Count;
use super::verdict::Conclusion;
use parts::{blocks, class, clipped, name, sentence, warnings};

pub(crate) use run::RunPage;
pub(crate) use sweep::SweepPage;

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

impl Outline {
    /// A page with nothing but what the outline has.
    pub fn to_html(&self, source: &ScenarioSource) -> String {
        let sections =
            html! { (warnings(&self.warnings)) (blocks(&self.closing)) (blocks(&self.blocks)) };
        document(&self.title, source, &self.verdict, &self.facts, sections)
    }
}

/// Puts `sections` in what every page has. The `facts` tell what ran, in a few words each.
fn document(
    scenario: &str,
    source: &ScenarioSource,
    verdict: &Conclusion,
    facts: &[String],
    sections: Markup,
) -> String {
    let (word, style) = verdict.word();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (word) " · " (name(scenario)) " · " (name(source.program)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    p #verdict class=[class(style)] { b { (word) } " " (sentence(&verdict.grounds)) }
                    h1 { (name(scenario)) }
                    p .description { (sentence(source.description)) }
                    p .dim { (facts.join(" · ")) }
                }
                main { (sections) @if !source.text.is_empty() { (scenario_section(source.text)) } }
                footer .dim { "parlor " (env!("CARGO_PKG_VERSION")) }
                div #tip role="status" hidden {}
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string() + "\n"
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
