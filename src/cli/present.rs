//! Showing a report: the flags that choose its forms, and writing each of them.

use std::path::PathBuf;

use super::destination::{Destination, Destinations};
use super::review::{Review, ReviewArgs};
use super::{Error, Exit, console};
use crate::report::{Commands, Explanation, Outcome, Report, ScenarioSource, Summary};
use crate::run::Limits;
use crate::scenario::Scenario;
use crate::{explore, traces};

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub(super) struct ReportArgs {
    /// Write the report as JSON; `-` prints it instead of the summary
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the report as one self-contained web page, with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    review: ReviewArgs,
}

impl ReportArgs {
    /// Checks every destination now, so that no long run ends with nowhere to go.
    pub fn prepare(&self, destinations: &mut Destinations) -> Result<Presenter, Error> {
        Ok(Presenter {
            json: destinations.claim_optional("--json", self.json.as_deref())?,
            html: destinations.claim_optional("--html", self.html.as_deref())?,
            review: self.review.claim(destinations)?,
        })
    }
}

/// Where a report will go.
pub(super) struct Presenter {
    json: Option<Destination>,
    html: Option<Destination>,
    review: Review,
}

impl Presenter {
    /// Writes every form, even if one fails, and gives the report's exit code.
    ///
    /// A page shows where the time goes, and the messages behind a violation. Each takes a replay within `limits`.
    pub fn present(
        &self,
        scenario: &Scenario,
        report: &Report,
        commands: &Commands,
        limits: Limits,
        prints_summary: bool,
    ) -> Result<Exit, Error> {
        let json = Destination::write_if(&self.json, || report.to_json() + "\n");
        let layouts = &scenario.program().layouts();
        let span = measured_span(scenario);
        let summary = Summary {
            measured_span: span.as_deref(),
            ..Summary::new(report, layouts, commands)
        };
        let outline = summary.outline();
        let review = self.review.write(&outline, || summary.to_junit());
        let printed = if prints_summary {
            console::print(outline.for_terminal(console::width(), self.review.details))
        } else {
            Ok(())
        };
        let html = Destination::write_if(&self.html, || {
            let sequence = explore::retrace(scenario, report, limits);
            let explanation = explanation(scenario, report, limits);
            let summary = Summary {
                sequence: sequence.as_ref(),
                explanation: explanation.as_ref(),
                ..summary
            };
            summary.outline().to_html(&ScenarioSource {
                program: scenario.program().name,
                description: scenario.description(),
                text: scenario.text(),
            })
        });
        printed.and(json).and(html).and(review)?;
        Ok(report.verdict().kind.into())
    }
}

/// The span that the scenario's metrics cover, unless that is the whole run.
fn measured_span(scenario: &Scenario) -> Option<String> {
    let from = scenario.spec.measure_from;
    match scenario.spec.measure_until {
        Some(until) => Some(format!("from {from} to {until}")),
        None => (from.0 > 0).then(|| format!("from {from}")),
    }
}

/// Where the time of a system of services goes, if a replay can tell.
fn explanation(scenario: &Scenario, report: &Report, limits: Limits) -> Option<Explanation> {
    let has_services = !report.calls.is_empty() && !scenario.program().is_custom;
    if !has_services || !scenario.is_virtual() || report.outcome == Outcome::Interrupted {
        return None;
    }
    let (explanation, again) = traces::explain_run(scenario, limits).ok()?;
    explanation.filter(|_| again.digest == report.digest)
}
