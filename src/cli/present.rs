//! Showing a report: the flags that choose its forms, and writing each of them.

use std::path::PathBuf;

use super::destination::{Destination, Destinations};
use super::{Error, Exit, console, machine};
use crate::report::{Commands, Outcome, Report, RunPage, ScenarioSource, Summary};
use crate::run::Limits;
use crate::scenario::Scenario;
use crate::{explore, models};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Report")]
pub(super) struct ReportArgs {
    /// Write the report as JSON; `-` prints it instead of the summary
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the report as one self-contained web page, with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl ReportArgs {
    /// Checks every destination now, so that no long run ends with nowhere to go.
    pub fn prepare(&self, destinations: &mut Destinations) -> Result<Presenter, Error> {
        let json = (self.json.as_deref()).map(|path| destinations.claim("--json", path));
        let html = (self.html.as_deref()).map(|path| destinations.claim("--html", path));
        let (json, html) = (json.transpose()?, html.transpose()?);
        Ok(Presenter {
            prints_summary: ![&json, &html].contains(&&Some(Destination::Stdout)),
            json,
            html,
        })
    }
}

/// Where a report will go.
pub(super) struct Presenter {
    /// Not when a document goes to standard output.
    pub prints_summary: bool,
    json: Option<Destination>,
    html: Option<Destination>,
}

impl Presenter {
    /// Writes every form, even if one fails, and gives the report's exit code.
    ///
    /// A page shows the messages behind a violation, which takes a replay within `limits`.
    pub fn present(
        &self,
        scenario: &Scenario,
        report: &Report,
        commands: &Commands,
        limits: Limits,
    ) -> Result<Exit, Error> {
        let json = (self.json.as_ref()).map(|json| json.write(&(report.to_json() + "\n")));
        let layouts = &models::layouts();
        let summary = Summary {
            report,
            layouts,
            commands,
            width: console::width(),
        };
        let summary = self.prints_summary.then(|| console::print(summary));
        let html = self.html.as_ref().map(|html| {
            let sequence = explore::retrace(scenario, report, limits);
            let page = RunPage {
                report,
                layouts,
                script: script(scenario),
                commands,
                sequence: sequence.as_ref(),
            };
            html.write(&page.to_html())
        });
        [summary, json, html]
            .into_iter()
            .flatten()
            .collect::<Result<(), _>>()?;
        Ok(match report.outcome {
            Outcome::Passed => Exit::Passed,
            Outcome::Failed => Exit::Failed,
            Outcome::Interrupted => machine::cut_short(),
        })
    }
}

/// What a page shows of a scenario.
fn script(scenario: &Scenario) -> ScenarioSource<'_> {
    ScenarioSource {
        description: scenario.description(),
        text: scenario.text(),
    }
}
