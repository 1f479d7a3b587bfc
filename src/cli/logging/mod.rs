//! Logging: its flags, and the one global subscriber that they set up.

mod event;
mod follow;
mod json;
mod sink;
mod sources;
mod tail;
#[cfg(test)]
mod tests;
mod text;

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use tracing::{Dispatch, Subscriber, dispatcher};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::layer::SubscriberExt;

use super::destination::{Destination, Destinations};
use super::{Error, console};
use crate::scenario::{Program, Scenario, log_filter, log_hints, shared_filter};
use crate::value::ValueError;
use event::{Format, LineLayer};
use follow::Follow;
use json::Json;
use sink::Sink;
use sources::Sources;
pub(super) use tail::LogTail;
use text::Text;

#[derive(clap::Args)]
#[command(next_help_heading = "Logs")]
pub(super) struct LogArgs {
    /// Show no logs and no progress
    #[arg(short, long, conflicts_with_all = ["verbose", "log"])]
    pub quiet: bool,
    /// Log the story (-v), or every message (-vv)
    #[arg(short, long, action = clap::ArgAction::Count, conflicts_with = "log")]
    verbose: u8,
    /// Log what a `tracing` filter selects, such as `warn,parlor::bingo=info`
    #[arg(long, value_name = "FILTER")]
    log: Option<String>,
    /// Log and trace only this task, such as `buyers.main.17`, and what actors do for it; implies -vv
    #[arg(long, value_name = "TASK")]
    pub follow: Option<String>,
    /// Write each event as a line of text, or as a JSON object
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// Log to this file instead of standard error
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl LogArgs {
    /// Whether a flag asks for more than the default events.
    pub fn asks_for_events(&self) -> bool {
        self.verbose > 0 || self.log.is_some() || self.follow.is_some()
    }

    /// Installs the subscriber. This empties the log file, so it comes after every other check.
    pub fn start(
        &self,
        scenario: &Scenario,
        destinations: &mut Destinations,
    ) -> Result<Log, Error> {
        let program = scenario.program();
        let filter = self.filter(program, scenario.log());
        let follow = self.follow.as_ref().map(|task| Follow::new(task, scenario));
        let follow = follow.transpose()?;
        let file = destinations.claim_optional("--log-file", self.log_file.as_deref())?;
        let destination = file.unwrap_or(Destination::Stderr);
        let stream = destination.open()?;
        let colored = stream.colored;
        let sink = Arc::new(Sink::new(stream.writer, stream.is_terminal));
        let dispatch = match self.log_format {
            LogFormat::Text => {
                Dispatch::new(subscriber(program, filter, follow, Text { colored }, &sink))
            }
            LogFormat::Json => Dispatch::new(subscriber(program, filter, follow, Json, &sink)),
        };
        dispatcher::set_global_default(dispatch).expect("a process runs one command");
        Ok(Log { sink, destination })
    }

    /// Flags override `RUST_LOG`, which overrides the scenario.
    fn filter(&self, program: &Program, scenario_filter: Option<&str>) -> EnvFilter {
        let flags = match self.verbose {
            _ if self.quiet => Some("off"),
            0 => (self.log.as_deref()).or(self.follow.as_ref().map(|_| "debug")),
            1 => Some("info"),
            _ => Some("debug"),
        };
        let variable = flags.is_none().then(|| variable_filter(program)).flatten();
        let text = flags.or(variable.as_deref()).or(scenario_filter);
        let text = text.unwrap_or("warn");
        log_hints(text, program).for_each(console::warn);
        log_filter(text, program).expect("each was checked as it was read")
    }
}

/// Other programs read `RUST_LOG` too, so nothing in it is a reason to refuse a run.
fn variable_filter(program: &Program) -> Option<String> {
    shared_filter(
        &env::var("RUST_LOG").ok()?,
        program,
        |ValueError { cause, help }| {
            console::warn(format_args!("ignoring a part of RUST_LOG: {cause}; {help}"));
        },
    )
}

/// Reads the value of `--log`.
pub(super) fn filter_flag(text: &str, program: &Program) -> Result<String, ValueError> {
    log_filter(text, program).map(|_| text.to_owned())
}

fn subscriber<F: Format>(
    program: &'static Program,
    filter: EnvFilter,
    follow: Option<Follow>,
    format: F,
    sink: &Arc<Sink>,
) -> impl Subscriber + use<F> {
    let sink = Arc::clone(sink);
    tracing_subscriber::registry()
        .with(Sources(program))
        .with(follow)
        .with(LineLayer { format, sink })
        // Last, or its `off` would be taken for an absent layer, and every level would seem wanted.
        .with(filter)
}

/// The running log. A global subscriber is never dropped, so this is what flushes it.
pub(super) struct Log {
    sink: Arc<Sink>,
    destination: Destination,
}

impl Log {
    /// Starts to keep the latest lines. From now on, lines meant for a terminal are held back until
    /// the end.
    pub fn tail(&self) -> Arc<LogTail> {
        Arc::clone(self.sink.tail.get_or_init(Arc::default))
    }

    /// Writes out what is buffered, and tells whether any line was lost.
    pub fn finish(self) -> Result<(), Error> {
        self.sink.catch_up();
        if self.sink.is_on_screen() {
            // Sets the log apart from whatever is printed next.
            self.sink.write_through("\n");
        }
        self.destination.outcome(self.sink.finish())
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        // On a panic the last lines matter most, and there is nobody to hand an error to.
        let _ = self.sink.finish();
    }
}
