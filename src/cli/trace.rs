//! `--trace`: its flags, and the file that it streams to.

use std::path::PathBuf;
use std::sync::Arc;

use super::Error;
use super::atomic_file::AtomicFile;
use super::destination::{Destination, Destinations};
use crate::engine::Observer;
use crate::report::human::Span;
use crate::report::trace::SMALLEST_LIMIT;
use crate::report::{Report, Warning, WarningKind};
use crate::run::Tracer;
use crate::scenario::Scenario;
use crate::value::Size;

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub(super) struct TraceArgs {
    /// Write every request as Chrome trace JSON, for Perfetto; `-` prints it instead of the summary
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Stop the trace at this size; the run goes on
    #[arg(long, value_name = "SIZE", default_value = "256MB", value_parser = limit, requires = "trace")]
    trace_limit: Size,
}

fn limit(text: &str) -> Result<Size, String> {
    match text.parse::<Size>() {
        Ok(Size(..SMALLEST_LIMIT)) => Err(format!("write at least {}", Size(SMALLEST_LIMIT))),
        size => size.map_err(|error| error.to_string()),
    }
}

impl TraceArgs {
    pub fn is_given(&self) -> bool {
        self.trace.is_some()
    }

    /// Begins the trace, if one is wanted, of all tasks or the `followed` one.
    pub fn begin(
        &self,
        scenario: &Scenario,
        followed: Option<&str>,
        destinations: &mut Destinations,
    ) -> Result<Option<Trace>, Error> {
        let Some(path) = &self.trace else {
            return Ok(None);
        };
        let destination = destinations.claim("--trace", path)?;
        let draft = destination.begin()?;
        Ok(Some(Trace {
            tracer: Arc::new(Tracer::begin(draft, self.trace_limit.0, scenario, followed)),
            limit: self.trace_limit,
            destination,
        }))
    }
}

/// A trace being written. Unless it is finished, its file never appears.
pub(super) struct Trace {
    tracer: Arc<Tracer<AtomicFile>>,
    limit: Size,
    destination: Destination,
}

impl Trace {
    pub fn observer(&self) -> Arc<dyn Observer> {
        self.tracer.clone()
    }

    /// Marks the violations of `report`, puts the file in place, and warns in `report` if the file
    /// holds only a part of the run.
    pub fn finish(self, report: &mut Report) -> Result<(), Error> {
        self.tracer.mark_violations(report);
        let written = self.tracer.finish().and_then(|(draft, stopped)| {
            report.warnings.extend(stopped.map(|at| {
                let limit = self.limit;
                let at = Span(at);
                let message = format!(
                    "the trace stops {at} into the run, at its limit of {limit}; see --trace-limit"
                );
                Warning::new(WarningKind::TraceCut, message)
            }));
            draft.finish()
        });
        self.destination.outcome(written)
    }
}
