//! The thread that takes spans from the queue, and sees each batch through to the collector.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::client::CollectorClient;
use super::convert::Converter;
use super::response::PostOutcome;
use crate::report::human::Span;
use crate::run::SpanRecord;

/// The most spans in one request. This many spans take about 2 MB.
pub(super) const BATCH: usize = 8192;
/// How long spans gather when there are too few for a batch.
const GATHER: Duration = Duration::from_millis(50);

/// The longest wait before the first retry. The wait doubles with each further retry.
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MOST_RETRIES: u32 = 5;
/// No retry begins this long after a batch's first attempt, unless the collector asked for it.
const RETRY_TIME: Duration = Duration::from_secs(10);
/// How long a collector's `Retry-After` may hold up one batch in all.
const THROTTLE_TIME: Duration = Duration::from_secs(60);
/// A collector counts as down once this many batches in a row could not be delivered.
const FAILURES_WHEN_DOWN: u32 = 2;
/// How many different messages of a collector are kept for the report.
const MOST_MESSAGES: usize = 3;

/// What the exporter and the run know of each other.
#[derive(Default)]
pub(super) struct ExportStatus {
    /// How many spans the collector has accepted.
    pub exported: AtomicU64,
    /// Nobody waits for a collector that is down.
    pub is_collector_down: AtomicBool,
    pub is_run_over: AtomicBool,
    /// Why spans were dropped, or what the collector warns of. Each message completes the sentence
    /// "the collector ...".
    pub messages: Mutex<Vec<String>>,
}

impl ExportStatus {
    fn add_message(&self, message: String) {
        let mut messages = self.messages.lock();
        if messages.len() < MOST_MESSAGES && !messages.contains(&message) {
            messages.push(message);
        }
    }
}

pub(super) struct Exporter {
    client: CollectorClient,
    converter: Converter,
    status: Arc<ExportStatus>,
    /// The most spans to send in one request. Shrinks when the collector finds a request too large.
    batch_size: usize,
    failures_in_a_row: u32,
    /// The collector has asked for no requests until then.
    throttled_until: Instant,
}

impl Exporter {
    pub fn new(client: CollectorClient, converter: Converter, status: Arc<ExportStatus>) -> Self {
        Self {
            client,
            converter,
            status,
            batch_size: BATCH,
            failures_in_a_row: 0,
            throttled_until: Instant::now(),
        }
    }

    /// Returns once `queue` is closed and empty, or once the run is over and the collector is down.
    pub fn run(mut self, queue: &Receiver<SpanRecord>) {
        while let Ok(first) = queue.recv() {
            let mut spans = vec![first];
            spans.extend(queue.try_iter().take(BATCH - 1));
            if spans.len() < BATCH {
                thread::sleep(GATHER);
                spans.extend(queue.try_iter().take(BATCH - spans.len()));
            }
            let mut unsent = &spans[..];
            while !unsent.is_empty() {
                let settled = self.export(&unsent[..unsent.len().min(self.batch_size)]);
                unsent = &unsent[settled..];
                let is_down = self.failures_in_a_row >= FAILURES_WHEN_DOWN;
                self.status.is_collector_down.store(is_down, SeqCst);
                if is_down && self.status.is_run_over.load(SeqCst) {
                    return;
                }
            }
        }
    }

    /// Returns how many spans are now exported or dropped: all, or none if the batch must be halved.
    fn export(&mut self, batch: &[SpanRecord]) -> usize {
        if Instant::now() < self.throttled_until {
            // The wait was too long for the last batch, and that one has noted the cause.
            return batch.len();
        }
        match self.post_with_retries(batch) {
            PostOutcome::Accepted { rejected, message } => {
                self.failures_in_a_row = 0;
                let accepted = (batch.len() as u64).saturating_sub(rejected);
                self.status.exported.fetch_add(accepted, SeqCst);
                match (rejected, message.as_str()) {
                    (0, "") => {}
                    (0, _) => self.status.add_message(format!("warns: {message}")),
                    (_, "") => self.status.add_message("rejected spans".to_owned()),
                    _ => self
                        .status
                        .add_message(format!("rejected spans: {message}")),
                }
            }
            PostOutcome::TooLarge { .. } if batch.len() > 1 => {
                self.batch_size = batch.len().div_ceil(2);
                return 0;
            }
            PostOutcome::Refused { cause } => {
                self.failures_in_a_row = 0;
                self.status.add_message(cause);
            }
            PostOutcome::Unavailable {
                cause,
                retry_after: Some(wait),
            } => {
                self.failures_in_a_row = FAILURES_WHEN_DOWN;
                self.throttled_until = Instant::now() + wait;
                let wait = Span::from_seconds(wait.as_secs_f64());
                self.status
                    .add_message(format!("{cause}, and asked for a wait of {wait}"));
            }
            PostOutcome::TooLarge { cause } | PostOutcome::Unavailable { cause, .. } => {
                self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
                self.status.add_message(cause);
            }
        }
        batch.len()
    }

    /// Gives the outcome of the last attempt.
    fn post_with_retries(&self, batch: &[SpanRecord]) -> PostOutcome {
        let request = self.converter.request(batch);
        let began = Instant::now();
        let mut retries = 0;
        loop {
            let outcome = self.client.post(&request);
            let PostOutcome::Unavailable { retry_after, .. } = outcome else {
                return outcome;
            };
            // The jitter keeps several exporters from coming back in step.
            let longest = FIRST_BACKOFF * 2_u32.pow(retries.min(MOST_RETRIES));
            let backoff = longest.mul_f64(rand::random_range(0.5..1.0));
            let wait = backoff.max(retry_after.unwrap_or_default());
            let may_retry = if retry_after.is_some() {
                began.elapsed() + wait <= THROTTLE_TIME
            } else {
                let is_down = self.failures_in_a_row >= FAILURES_WHEN_DOWN;
                !is_down && retries < MOST_RETRIES && began.elapsed() + wait <= RETRY_TIME
            };
            if !may_retry {
                return outcome;
            }
            thread::sleep(wait);
            retries += 1;
        }
    }
}
