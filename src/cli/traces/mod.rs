//! The commands that read traces, and what they share.

pub(super) mod backtest;
pub(super) mod explain;
pub(super) mod import;

use std::path::PathBuf;

use same_file::Handle;

use super::destination::{Destination, Destinations};
use super::{Error, console};
use crate::report::{Outline, ScenarioSource};
use crate::scenario::{Program, Scenario};
use crate::traces::{ReadError, RealTraces};
use crate::value::Chance;

#[derive(clap::Args)]
struct SampleArgs {
    /// The traces are only this share of all visits
    #[arg(long, value_name = "SHARE", default_value = "100%", value_parser = super::variation::share)]
    sampled: Chance,
}

impl SampleArgs {
    #[cfg_attr(feature = "protobuf", expect(unused_variables))]
    fn read(&self, program: &Program, paths: &[PathBuf]) -> Result<RealTraces, Error> {
        RealTraces::read(paths, self.sampled).map_err(|error| match error {
            ReadError::Unreadable(..) => Error::Machine(error.to_string()),
            ReadError::Malformed(..) => Error::Usage(error.to_string()),
            #[cfg(not(feature = "protobuf"))]
            ReadError::NeedsProtobuf(name) => {
                Error::missing_feature(program, &format!("protobuf, which {name} is"), "protobuf")
            }
        })
    }
}

/// Identifies the files of the traces, so that no output replaces one.
fn handles(traces: &RealTraces) -> impl Iterator<Item = Handle> {
    // A handle keeps its file open, and a folder may have more files than can be.
    const MOST_OPEN: usize = 500;
    let files = traces
        .files
        .iter()
        .filter(|file| file.is_file())
        .take(MOST_OPEN);
    files.filter_map(|file| Handle::from_path(file).ok())
}

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
struct OutlineArgs {
    /// Print every table, and not only one screen
    #[arg(long)]
    details: bool,
    /// Write the figures as JSON; `-` prints them instead of the summary
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write one self-contained web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the summary as Markdown, for a review or a CI page
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

/// Where an outline and its figures go.
struct OutlineOutputs {
    details: bool,
    destinations: Destinations,
    json: Option<Destination>,
    html: Option<Destination>,
    markdown: Option<Destination>,
}

impl OutlineArgs {
    fn claim(&self, inputs: impl IntoIterator<Item = Handle>) -> Result<OutlineOutputs, Error> {
        let mut destinations = Destinations::sparing(inputs);
        Ok(OutlineOutputs {
            details: self.details,
            json: destinations.claim_optional("--json", self.json.as_deref())?,
            html: destinations.claim_optional("--html", self.html.as_deref())?,
            markdown: destinations.claim_optional("--markdown", self.markdown.as_deref())?,
            destinations,
        })
    }
}

impl OutlineOutputs {
    fn write(
        &self,
        program: &Program,
        scenario: Option<&Scenario>,
        outline: &Outline,
        json: impl FnOnce() -> String,
    ) -> Result<(), Error> {
        let source = ScenarioSource {
            program: program.name,
            description: scenario.map_or("", Scenario::description),
            text: scenario.map_or("", Scenario::text),
        };
        let written = [
            Destination::write_if(&self.json, json),
            Destination::write_if(&self.html, || outline.to_html(&source)),
            Destination::write_if(&self.markdown, || outline.to_markdown()),
        ];
        console::summarize(outline, self.details, &self.destinations)?;
        written.into_iter().collect()
    }
}
