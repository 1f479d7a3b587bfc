//! `--otlp`: sends visits as OpenTelemetry traces.
//!
//! The run's threads put spans in a queue, and the exporter's thread posts them in batches. When the
//! queue is full, a virtual run waits, since its clock stands still meanwhile. A real one drops the span.

mod client;
mod convert;
mod export;
mod response;
mod secrets;
mod settings;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::client::CollectorClient;
use self::convert::Converter;
use self::export::{BATCH, ExportStatus, Exporter};
use self::settings::{ExportSettings, resource_attributes};
use super::watcher::Watcher;
use crate::cli::{Error, console, signals};
use crate::engine::{Names, Observation, Observer, TaskId};
use crate::report::human::Count;
use crate::report::{Report, SpanCounts, Warning, WarningKind};
use crate::run::{Limits, ROUND, SpanBuilder, SpanRecord};
use crate::scenario::Scenario;
use crate::value::{Chance, Nanos};

/// How many spans may wait for the collector on the real clock. This many spans take some 50 MB.
const REAL_QUEUE: usize = 250_000;
/// A virtual run can wait, so its queue need only keep the exporter busy.
const VIRTUAL_QUEUE: usize = 2 * BATCH;
/// How often a run that waits looks for room in the queue.
const ROOM_POLL: Duration = Duration::from_millis(1);
/// How long the last spans may take to leave after an interrupt.
const HURRIED_WAIT: Duration = Duration::from_secs(1);

/// The spans that wait to be sent. All threads share one queue, so causes stay ahead of their
/// effects.
struct SpanQueue {
    builder: SpanBuilder,
    /// `None` once the run is over.
    sender: Option<SyncSender<SpanRecord>>,
    status: Arc<ExportStatus>,
    /// Whether to wait when the queue is full.
    may_wait: bool,
    made: u64,
    /// Whether a span was dropped for want of room, though the collector was up.
    has_overflowed: bool,
}

impl SpanQueue {
    fn push(&mut self, mut span: SpanRecord) {
        self.made += 1;
        let Some(sender) = &self.sender else { return };
        while let Err(TrySendError::Full(unsent)) = sender.try_send(span) {
            let is_interrupted = signals::exit_code().is_some();
            if is_interrupted || self.status.is_collector_down.load(SeqCst) {
                return;
            }
            if !self.may_wait {
                self.has_overflowed = true;
                return;
            }
            thread::sleep(ROOM_POLL);
            span = unsent;
        }
    }

    /// Adds the spans that are still open, and tells the exporter that no more will come.
    fn close(&mut self) {
        // No latency is measured any more, so a real run can wait too.
        self.may_wait = true;
        for span in Vec::from_iter(self.builder.unfinished()) {
            self.push(span);
        }
        self.sender = None;
        self.status.is_run_over.store(true, SeqCst);
    }
}

impl Observer for Mutex<SpanQueue> {
    fn see(&self, _: &Names, task: TaskId, at: Nanos, event: Observation<'_>) {
        let queue = &mut *self.lock();
        if let Some(span) = queue.builder.add(task, at, event) {
            queue.push(span);
        }
    }
}

struct SpanSender {
    /// The collector's address, without secrets.
    address: String,
    queue: Arc<Mutex<SpanQueue>>,
    exporter: JoinHandle<()>,
}

pub(super) fn start(
    url: Option<&str>,
    share: Chance,
    scenario: &Scenario,
) -> Result<Box<dyn Watcher>, Error> {
    let client = CollectorClient::new(&ExportSettings::read(url)?)?;
    let address = client.address.clone();
    let converter = Converter::new(scenario, resource_attributes());
    let status = Arc::<ExportStatus>::default();
    let exporter = Exporter::new(client, converter, Arc::clone(&status));

    let may_wait = scenario.is_virtual();
    let (sender, spans) = mpsc::sync_channel(if may_wait { VIRTUAL_QUEUE } else { REAL_QUEUE });
    let exporter = thread::Builder::new()
        .name("otlp".to_owned())
        .spawn(move || exporter.run(&spans))
        .map_err(|error| Error::cannot("send spans", error))?;
    let queue = SpanQueue {
        builder: SpanBuilder::new(scenario.seed(), share),
        sender: Some(sender),
        status,
        may_wait,
        made: 0,
        has_overflowed: false,
    };
    Ok(Box::new(SpanSender {
        address,
        queue: Arc::new(Mutex::new(queue)),
        exporter,
    }))
}

impl SpanSender {
    fn wait_for_exporter(&self, limits: Limits) {
        let began = Instant::now();
        let must_leave = || limits.is_interrupted() && began.elapsed() > HURRIED_WAIT;
        while !self.exporter.is_finished() && !must_leave() {
            thread::sleep(ROUND);
        }
    }
}

impl Watcher for SpanSender {
    fn observer(&self) -> Option<Arc<dyn Observer>> {
        Some(self.queue.clone())
    }

    fn finish(&mut self, report: Option<&mut Report>, limits: Limits) {
        let queue = &mut *self.queue.lock();
        queue.close();
        self.wait_for_exporter(limits);
        let Some(report) = report else { return };

        let all = queue.made + queue.builder.dropped();
        let exported = queue.status.exported.load(SeqCst);
        let dropped = all - exported;
        report.spans = Some(SpanCounts { exported, dropped });

        let mut causes = Vec::new();
        for message in queue.status.messages.lock().iter() {
            causes.push(format!("the collector at {} {message}", self.address));
        }
        if dropped == 0 {
            causes.into_iter().for_each(console::warn);
            return;
        }
        if queue.has_overflowed {
            causes.push("the collector did not keep up; see --otlp-sample".to_owned());
        }
        if queue.builder.dropped() > 0 {
            causes.push("too many requests were open at once; see --otlp-sample".to_owned());
        }
        if limits.is_interrupted() {
            causes.push("parlor was interrupted".to_owned());
        }
        let message = format!(
            "{} of {} spans were dropped: {}",
            Count(dropped),
            Count(all),
            causes.join("; ")
        );
        let warning = Warning::new(WarningKind::DroppedSpans, message);
        report.warnings.push(warning);
    }
}
