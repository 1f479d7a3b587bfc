//! `--otlp`: sends visits as OpenTelemetry traces. The run never waits for the collector.

mod convert;
mod export;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::convert::Converter;
use self::export::{ExportTally, export, exporter};
use super::watcher::Watcher;
use crate::cli::Error;
use crate::engine::{Event, Names, Observer, TaskId};
use crate::report::human::Count;
use crate::report::{Report, SpanCounts, Warning, WarningKind};
use crate::run::{Limits, ROUND, SpanBuilder, SpanRecord};
use crate::scenario::Scenario;
use crate::value::{Chance, Nanos};

/// How many spans may wait for the collector. They take some 50 MB.
const MOST_QUEUED: usize = 250_000;
/// How long those may take to leave once the run is over, and once it is interrupted.
const LAST_WAIT: Duration = Duration::from_secs(10);
const HURRIED_WAIT: Duration = Duration::from_secs(1);

/// All threads share it, so causes stay ahead of their effects.
struct SpanQueue {
    builder: SpanBuilder,
    /// `None` once the run is over.
    sender: Option<SyncSender<SpanRecord>>,
    made: u64,
}

impl SpanQueue {
    fn push(&mut self, span: SpanRecord) {
        self.made += 1;
        // One that finds no room is dropped.
        if let Some(sender) = &self.sender {
            let _ = sender.try_send(span);
        }
    }
}

impl Observer for Mutex<SpanQueue> {
    fn see(&self, _: &Names, task: TaskId, at: Nanos, event: Event<'_>) {
        let queue = &mut *self.lock();
        if let Some(span) = queue.builder.add(task, at, event) {
            queue.push(span);
        }
    }
}

struct SpanSender {
    queue: Arc<Mutex<SpanQueue>>,
    tally: Arc<ExportTally>,
    thread: JoinHandle<()>,
}

pub(super) fn start(
    url: Option<&str>,
    share: Chance,
    scenario: &Scenario,
) -> Result<Box<dyn Watcher>, Error> {
    let (exporter, converter) = (exporter(url)?, Converter::new(scenario));
    let ((sender, spans), tally) = (
        mpsc::sync_channel(MOST_QUEUED),
        Arc::<ExportTally>::default(),
    );
    let counted = Arc::clone(&tally);
    let thread = thread::Builder::new()
        .name("otlp".to_owned())
        .spawn(move || export(exporter, &converter, &spans, &counted));
    let queue = SpanQueue {
        builder: SpanBuilder::new(scenario.seed(), share),
        sender: Some(sender),
        made: 0,
    };
    Ok(Box::new(SpanSender {
        queue: Arc::new(Mutex::new(queue)),
        tally,
        thread: thread.map_err(|error| Error::cannot("send spans", error))?,
    }))
}

impl Watcher for SpanSender {
    fn observer(&self) -> Option<Arc<dyn Observer>> {
        Some(self.queue.clone())
    }

    fn finish(&mut self, report: Option<&mut Report>, limits: Limits) {
        let queue = &mut *self.queue.lock();
        Vec::from_iter(queue.builder.unfinished())
            .into_iter()
            .for_each(|span| queue.push(span));
        queue.sender = None;

        // A collector that fails once more is not waited for.
        let (began, failures) = (Instant::now(), self.tally.failures.load(SeqCst));
        let patience = || {
            if limits.is_interrupted() {
                HURRIED_WAIT
            } else {
                LAST_WAIT
            }
        };
        while !self.thread.is_finished()
            && self.tally.failures.load(SeqCst) == failures
            && began.elapsed() < patience()
        {
            thread::sleep(ROUND);
        }
        let (all, exported) = (
            queue.made + queue.builder.dropped,
            self.tally.exported.load(SeqCst),
        );
        let Some(report) = report else { return };
        report.spans = Some(SpanCounts {
            exported,
            dropped: all - exported,
        });
        if exported < all {
            let slow = || "the collector did not keep up; see --otlp-sample".to_owned();
            let why = self.tally.last_error.lock().clone().unwrap_or_else(slow);
            let message = format!(
                "{} of {} spans were dropped: {why}",
                Count(all - exported),
                Count(all)
            );
            report
                .warnings
                .push(Warning::new(WarningKind::DroppedSpans, message));
        }
    }
}
