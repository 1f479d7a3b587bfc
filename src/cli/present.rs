//! Showing a report: the flags that choose its forms, and writing each of them.

use std::path::PathBuf;

use super::destination::{Destination, Destinations};
use super::{Error, Exit, console, machine};
use crate::report::{Commands, Outcome, Report, Summary};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Report")]
pub(super) struct ReportArgs {
    /// Write the report as JSON; `-` prints it instead of the summary
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl ReportArgs {
    /// Checks every destination now, so that no long run ends with nowhere to go.
    pub fn prepare(&self, destinations: &mut Destinations) -> Result<Presenter, Error> {
        let json = (self.json.as_deref()).map(|path| destinations.claim("--json", path));
        let json = json.transpose()?;
        Ok(Presenter {
            prints_summary: json != Some(Destination::Stdout),
            json,
        })
    }
}

/// Where a report will go.
pub(super) struct Presenter {
    /// Not when a document goes to standard output.
    pub prints_summary: bool,
    json: Option<Destination>,
}

impl Presenter {
    /// Writes every form, even if one fails, and gives the report's exit code.
    pub fn present(&self, report: &Report, commands: &Commands) -> Result<Exit, Error> {
        let json = (self.json.as_ref()).map(|json| json.write(&(report.to_json() + "\n")));
        if self.prints_summary {
            console::print(Summary {
                report,
                commands,
                width: console::width(),
            })?;
        }
        json.transpose()?;
        Ok(match report.outcome {
            Outcome::Passed => Exit::Passed,
            Outcome::Failed => Exit::Failed,
            Outcome::Interrupted => machine::cut_short(),
        })
    }
}
