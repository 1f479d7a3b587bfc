//! Writes a trace of a run while it goes on.

mod arguments;
mod builder;
mod rows;
mod scopes;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use self::builder::TraceBuilder;

use crate::engine::{Names, Observation, Observer, TaskId};
use crate::report::Report;
use crate::report::trace::TraceFile;
use crate::scenario::Scenario;
use crate::value::Nanos;

/// The observer that writes a trace. All threads share it, so causes stay ahead of their effects.
pub(crate) struct Tracer<W> {
    builder: Mutex<TraceBuilder<W>>,
    /// Lets the rest of the run pass the lock by, once the file is full or has failed.
    stopped: AtomicBool,
    /// The crowds that visit a game. Their requests follow one another, and need no slice around them.
    plain_crowds: BTreeSet<String>,
}

impl<W: Write> Tracer<W> {
    /// Begins a trace of at most `limit` bytes, of all tasks or the `followed` one.
    pub fn begin(writer: W, limit: u64, scenario: &Scenario, followed: Option<&str>) -> Self {
        let nests_calls = !scenario.program().is_custom;
        let builder = TraceBuilder::new(TraceFile::new(writer, limit), followed, nests_calls);
        Self {
            builder: Mutex::new(builder),
            stopped: AtomicBool::new(false),
            plain_crowds: scenario
                .topology()
                .game_visitors()
                .map(str::to_owned)
                .collect(),
        }
    }

    /// Marks the violations that `report` gives. Some are found only once the run is over.
    pub fn mark_violations(&self, report: &Report) {
        let mut builder = self.builder.lock();
        for check in &report.checks {
            for example in &check.examples {
                builder.violation(&check.name, example);
            }
        }
    }

    /// Ends the trace. Gives the writer back, with the time at which the limit was reached, if any.
    pub fn finish(&self) -> io::Result<(W, Option<Nanos>)> {
        let mut builder = self.builder.lock();
        builder.end_unfinished();
        builder.file.finish()
    }
}

impl<W: Write + Send> Observer for Tracer<W> {
    fn see(&self, names: &Names, task: TaskId, at: Nanos, event: Observation<'_>) {
        let is_of_visit = matches!(
            event,
            Observation::BeginsVisit | Observation::EndsVisit { .. }
        );
        if is_of_visit && self.plain_crowds.contains(names.group_name(task)) {
            return;
        }
        if !self.stopped.load(Ordering::Relaxed) && !self.builder.lock().add(names, task, at, event)
        {
            self.stopped.store(true, Ordering::Relaxed);
        }
    }
}

/// The events in the trace of a run, with `limit` as for [`Tracer::begin`].
#[cfg(all(test, feature = "cli"))]
pub(crate) fn traced_events(scenario: &Scenario, limit: u64) -> Vec<serde_json::Value> {
    let tracer = std::sync::Arc::new(Tracer::begin(Vec::new(), limit, scenario, None));
    let observer: std::sync::Arc<dyn Observer> = tracer.clone();
    let options = super::Options {
        observer: Some(&observer),
        ..super::Options::default()
    };
    super::execute(scenario, &options).unwrap();
    let trace: serde_json::Value = serde_json::from_slice(&tracer.finish().unwrap().0).unwrap();
    trace["traceEvents"].as_array().unwrap().clone()
}
