//! Sends spans to a collector, from a thread of its own.

use std::env;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::Duration;

use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::trace::SpanExporter as _;
use parking_lot::Mutex;

use super::convert::Converter;
use crate::cli::{Error, console};
use crate::run::SpanRecord;

const BATCH: usize = 8192;
/// How long spans gather when there are too few for a batch.
const GATHER: Duration = Duration::from_millis(50);

/// How the export has gone so far.
#[derive(Default)]
pub(super) struct ExportTally {
    pub exported: AtomicU64,
    pub failures: AtomicU64,
    pub last_error: Mutex<Option<String>>,
}

/// Without a `url`, the exporter goes by the standard variables, as it does for all else.
pub(super) fn exporter(url: Option<&str>) -> Result<SpanExporter, Error> {
    warn_of_unread_settings();
    // It fails only if there is one already.
    #[expect(
        deprecated,
        reason = "the other provider takes a long C build, and NATS has this one"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = SpanExporter::builder().with_http();
    if let Some(url) = url {
        if !reqwest::Url::parse(url).is_ok_and(|it| matches!(it.scheme(), "http" | "https")) {
            return Err(Error::Usage(
                "--otlp takes a collector's base URL, such as http://localhost:4318".to_owned(),
            ));
        }
        let base = url.trim_end_matches('/').trim_end_matches("/v1/traces");
        builder = builder.with_endpoint(format!("{base}/v1/traces"));
    }
    builder
        .build()
        .map_err(|error| Error::Usage(format!("--otlp: {error}")))
}

fn warn_of_unread_settings() {
    for setting in [
        "PROTOCOL",
        "CERTIFICATE",
        "CLIENT_KEY",
        "CLIENT_CERTIFICATE",
    ] {
        for name in ["", "TRACES_"].map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}{setting}")) {
            if env::var(&name).is_ok_and(|it| !["", "http/protobuf"].contains(&it.as_str())) {
                console::warn(format_args!(
                    "ignoring {name}: spans go as http/protobuf, and TLS trusts the system's authorities"
                ));
            }
        }
    }
}

/// Returns once `spans` is closed and empty.
pub(super) fn export(
    mut exporter: SpanExporter,
    converter: &Converter,
    spans: &Receiver<SpanRecord>,
    tally: &ExportTally,
) {
    while let Ok(first) = spans.recv() {
        let mut batch = Vec::from_iter([first].into_iter().chain(spans.try_iter().take(BATCH - 1)));
        if batch.len() < BATCH {
            thread::sleep(GATHER);
            batch.extend(spans.try_iter().take(BATCH - batch.len()));
        }
        // One request holds the spans of one service.
        batch.sort_by_key(|it| it.task.bits());
        while let Some(task) = batch.last().map(|it| it.task) {
            let group = converter.names.group_name(task);
            let first = batch.partition_point(|it| converter.names.group_name(it.task) != group);
            let spans = Vec::from_iter(batch.drain(first..).map(|it| converter.span(it)));
            let count = spans.len() as u64;
            exporter.set_resource(&converter.resource(task));
            match futures_executor::block_on(exporter.export(spans)) {
                Ok(()) => _ = tally.exported.fetch_add(count, Ordering::SeqCst),
                Err(error) => {
                    *tally.last_error.lock() = Some(error.to_string());
                    tally.failures.fetch_add(1, Ordering::SeqCst);
                }
            }
        }
    }
}
