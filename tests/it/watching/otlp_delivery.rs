//! What becomes of spans when a collector is slow, fails, or is no collector at all.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, SystemTime};

use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceResponse,
};
use prost::Message;
use serde_json::{Value, json};

use super::collector::{Collector, Received, Reply, isolate, reply, run_with, success};
use super::{ROUGH, assert_undisturbed};
use crate::process::Process;
use crate::support::{command, report};

const PROTOBUF: (&str, &str) = ("Content-Type", "application/x-protobuf");
const JSON: (&str, &str) = ("Content-Type", "application/json; charset=utf-8");

/// Each visit has three spans: its own, its attempt's and its service's.
fn visits(count: usize) -> String {
    format!(
        "seed = 1\nservices = [{{ name = 'db', service = '1ms' }}]\nclients = [{{ call = 'db', repeat = {count} }}]"
    )
}

fn export(scenario: &str, url: &str) -> Value {
    let flags = format!("--otlp {url}");
    run_with(command(&[]), scenario, &flags, &[])
        .exits(0)
        .json()
}

#[track_caller]
fn assert_spans(report: &Value, exported: usize, dropped: usize) {
    let expected = json!({ "exported": exported, "dropped": dropped });
    assert_eq!(report["spans"], expected, "{}", report["warnings"]);
}

#[track_caller]
fn assert_warns(report: &Value, words: &str) {
    let warnings = report["warnings"].to_string();
    assert!(warnings.contains(words), "{warnings}");
}

#[track_caller]
fn assert_each_came_once(received: &Received, count: usize) {
    let ids = BTreeSet::from_iter(received.spans.iter().map(|(_, span)| &span.span_id));
    assert_eq!((received.spans.len(), ids.len()), (count, count));
}

fn partial_success(rejected_spans: i64, message: &str) -> Reply {
    let partial_success = Some(ExportTracePartialSuccess {
        rejected_spans,
        error_message: message.to_owned(),
    });
    let body = ExportTraceServiceResponse { partial_success }.encode_to_vec();
    reply(200, &[PROTOBUF], body)
}

#[test]
fn rejected_spans_count_as_dropped_and_are_not_sent_again() {
    let in_json = r#"{"partialSuccess": {"rejectedSpans": "1", "errorMessage": "too old"}}"#;
    for collector in [
        Collector::answering(|_, _| partial_success(1, "too old")),
        Collector::answering(move |_, _| reply(200, &[JSON], in_json)),
    ] {
        let report = export(&visits(10), &collector.url);
        let received = collector.take();
        let rejected = received.requests.len();
        assert_spans(&report, 30 - rejected, rejected);
        assert_warns(&report, "rejected spans: too old");
        assert_each_came_once(&received, 30);
    }
    let exaggerates = Collector::answering(|_, _| partial_success(i64::MAX, ""));
    assert_spans(&export(&visits(10), &exaggerates.url), 0, 30);
}

#[test]
fn a_collectors_warning_is_shown_and_drops_nothing() {
    let collector = Collector::answering(|_, _| partial_success(0, "the quota is nearly spent"));
    let flags = format!("--otlp {}", collector.url);
    let finished = run_with(command(&[]), &visits(10), &flags, &[]).exits(0);
    assert!(finished.stderr.contains("warns: the quota is nearly spent"));
    assert_spans(&finished.json(), 30, 0);
}

#[test]
fn a_success_counts_only_if_it_is_a_collectors() {
    for (status, content_type, body, is_collectors) in [
        (200, PROTOBUF.1, "", true),
        (202, "text/plain", "", true),
        (200, JSON.1, "{}", true),
        (200, "text/html; charset=utf-8", "<h1>Sign in</h1>", false),
        (200, "text/html", "", false),
        (200, "text/plain", "pong", false),
        (200, JSON.1, "<h1>Sign in</h1>", false),
        (200, PROTOBUF.1, "<h1>Sign in</h1>", false),
    ] {
        let answer = move |_, _| reply(status, &[("Content-Type", content_type)], body);
        let report = export(&visits(10), &Collector::answering(answer).url);
        if is_collectors {
            assert_spans(&report, 30, 0);
        } else {
            assert_spans(&report, 0, 30);
            assert_warns(&report, "no OTLP response");
        }
    }
}

#[test]
fn no_redirect_is_followed() {
    let other = Collector::start();
    for status in [301, 302, 303, 307, 308] {
        let target = format!("{}/v1/traces", other.url);
        let collector =
            Collector::answering(move |_, _| reply(status, &[("Location", &target)], ""));
        let report = export(&visits(10), &collector.url);
        assert_spans(&report, 0, 30);
        assert_warns(&report, &format!("answered {status}"));
        assert_warns(&report, &other.url);
    }
    assert!(other.take().heads.is_empty());
}

#[test]
fn a_refusal_after_the_run_loses_only_its_batch() {
    let collector = Collector::answering(|number, _| {
        if number > 0 {
            return success();
        }
        // All the spans fit in the queue, so the run ends meanwhile.
        thread::sleep(Duration::from_secs(2));
        // A `google.rpc.Status` with only a message.
        reply(500, &[PROTOBUF], b"\x12\x09disk full")
    });
    let report = export(&visits(5000), &collector.url);
    let received = collector.take();
    let (_, refused) = received.requests[0];
    assert_spans(&report, 15_000 - refused, refused);
    assert_each_came_once(&received, 15_000 - refused);
    assert_warns(&report, "answered 500 Internal Server Error: disk full");
}

#[test]
fn a_batch_that_runs_out_of_retries_is_the_only_one_lost() {
    let collector = Collector::answering(|number, _| match number {
        0..6 => reply(503, &[], ""),
        _ => success(),
    });
    let report = export(&visits(5000), &collector.url);
    let (_, failed) = collector.take().requests[0];
    assert_spans(&report, 15_000 - failed, failed);
}

#[test]
fn the_retryable_statuses_lose_nothing() {
    let collector = Collector::answering(|number, _| match [429, 502, 503, 504].get(number) {
        Some(&status) => reply(status, &[], ""),
        None => success(),
    });
    assert_spans(&export(&visits(10), &collector.url), 30, 0);
    assert_each_came_once(&collector.take(), 30);
}

#[test]
fn a_virtual_run_waits_for_a_slow_collector_and_has_the_same_result() {
    let collector = Collector::answering(|number, _| {
        if number == 0 {
            thread::sleep(Duration::from_secs(2));
        }
        success()
    });
    let scenario = visits(20_000);
    let exported = export(&scenario, &collector.url);
    assert_spans(&exported, 60_000, 0);
    assert_each_came_once(&collector.take(), 60_000);
    let plain = report(&scenario);
    assert_eq!(exported["digest"], plain["digest"]);
    assert_eq!(exported["metrics"], plain["metrics"]);
}

#[test]
fn retry_after_holds_the_exporter() {
    let in_seconds = || "2".to_owned();
    // A date has no fraction of a second, so this is at least 2 s away.
    let as_date = || httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3));
    for retry_after in [in_seconds, as_date] {
        let collector = Collector::answering(move |number, _| match number {
            0 => reply(429, &[("Retry-After", &retry_after())], ""),
            _ => success(),
        });
        assert_spans(&export(&visits(10), &collector.url), 30, 0);
        let requests = collector.take().requests;
        assert!(requests[1].0 - requests[0].0 >= Duration::from_secs(2));
    }
}

#[test]
fn a_long_retry_after_holds_the_exporter_but_not_the_run() {
    let collector = Collector::answering(|_, _| reply(503, &[("Retry-After", "3600")], ""));
    let report = export(&visits(20_000), &collector.url);
    assert_spans(&report, 0, 60_000);
    assert_warns(&report, "asked for a wait of 1h");
    assert_eq!(collector.take().requests.len(), 1);
}

#[test]
fn a_batch_that_is_too_large_is_halved() {
    let takes_up_to = |most| {
        Collector::answering(move |_, spans| reply(if spans > most { 413 } else { 200 }, &[], ""))
    };
    let collector = takes_up_to(100);
    assert_spans(&export(&visits(1000), &collector.url), 3000, 0);
    let received = collector.take();
    assert_each_came_once(&received, 3000);
    // Five halvings bring 3,000 below 100, and later batches keep that size.
    let too_large = received.requests.iter().filter(|(_, spans)| *spans > 100);
    assert!((1..=5).contains(&too_large.count()));

    let report = export(&visits(1000), &takes_up_to(0).url);
    assert_spans(&report, 0, 3000);
    assert_warns(&report, "answered 413");
}

#[test]
fn an_absent_collector_is_named_with_the_cause_and_changes_no_result() {
    let all = export(ROUGH, &Collector::start().url)["spans"]["exported"].clone();
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let report = export(ROUGH, &format!("http://{address}"));
    assert_eq!(report["spans"], json!({ "exported": 0, "dropped": all }));
    assert_warns(&report, &format!("http://{address} cannot be reached"));
    assert_warns(&report, "refused");
    assert_undisturbed(report);
}

#[test]
fn a_silent_collector_neither_hangs_a_run_nor_fills_memory() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!("--otlp http://{}", silent.local_addr().unwrap());
    let peak_memory = |count: usize| {
        // A visit without calls is one span, and leaves nothing else to remember.
        let scenario = format!("buyers = [{{ repeat = {count}, steps = [{{ wait = '1ms' }}] }}]");
        let finished = run_with(command(&[]), &scenario, &flags, &[("_TIMEOUT", "100")]);
        let report = finished.exits(0).json();
        assert_spans(&report, 0, count);
        assert_warns(&report, "gave no answer within 100ms");
        report["host"]["peak_memory"].as_f64().unwrap()
    };
    // A queue without a bound would take over 60 MB more.
    let (short, long) = thread::scope(|scope| {
        let short = scope.spawn(|| peak_memory(50_000));
        let long = peak_memory(500_000);
        (short.join().unwrap(), long)
    });
    assert!(long < short + 30e6, "{short} and {long}");
}

#[test]
#[cfg(unix)]
fn an_interrupt_ends_the_wait_for_a_collector() {
    let (asked, first_request) = mpsc::channel();
    let collector = Collector::answering(move |_, _| {
        asked.send(()).unwrap();
        loop {
            thread::park();
        }
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, visits(100_000_000)).unwrap();
    let mut program = command(&["run", "--json", "-", "--otlp", &collector.url]);
    isolate(&mut program);
    program
        .arg(file.path())
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", "0");
    let process = Process::start(program);
    first_request.recv().unwrap();
    // The queue fills meanwhile.
    thread::sleep(Duration::from_secs(1));
    process.signal("INT");
    let report = process.finish().exits(130).json();
    assert_eq!(report["spans"]["exported"], 0);
    assert_warns(&report, "parlor was interrupted");
}
