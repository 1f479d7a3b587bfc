//! The traces that `--otlp` gives a collector.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::SystemTime;

use opentelemetry_proto::tonic::trace::v1::Span;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use serde_json::Value;

use super::collector::{Collector, run_with, text};
use super::{ROUGH, assert_undisturbed};
use crate::support::{command, example_command};

fn is_error(span: &Span) -> bool {
    span.status
        .as_ref()
        .is_some_and(|it| it.code() == StatusCode::Error)
}

/// The report and the spans of a run, none of which may be dropped.
fn exported(scenario: &str, flags: &str) -> (Value, Vec<(String, Span)>) {
    let collector = Collector::start();
    let report = run_with(
        command(&[]),
        scenario,
        &format!("--otlp {} {flags}", collector.url),
        &[],
    )
    .exits(0)
    .json();
    let spans = collector.take().spans;
    assert_eq!(
        report["spans"],
        serde_json::json!({ "exported": spans.len(), "dropped": 0 })
    );
    (report, spans)
}

fn roots(spans: &[(String, Span)]) -> impl Iterator<Item = &(String, Span)> {
    spans.iter().filter(|it| it.1.parent_span_id.is_empty())
}

/// The tree under a span, with times in milliseconds from `start`.
fn outline(
    spans: &[(String, Span)],
    (service, span): &(String, Span),
    start: u64,
    depth: usize,
) -> String {
    let [from, to] =
        [span.start_time_unix_nano, span.end_time_unix_nano].map(|at| (at - start) as f64 / 1e6);
    let kind = span
        .kind()
        .as_str_name()
        .trim_start_matches("SPAN_KIND_")
        .to_lowercase();
    let error = if is_error(span) { " error" } else { "" };
    let mut children =
        Vec::from_iter(spans.iter().filter(|it| {
            (&it.1.trace_id, &it.1.parent_span_id) == (&span.trace_id, &span.span_id)
        }));
    children.sort_by_key(|it| (it.1.start_time_unix_nano, it.1.end_time_unix_nano));
    let below = String::from_iter(
        children
            .iter()
            .map(|it| outline(spans, it, start, depth + 1)),
    );
    format!("{:depth$}{service} {kind} {from}-{to}{error}\n{below}", "")
}

#[test]
fn a_visit_is_one_trace_with_the_tree_and_the_times_worked_by_hand() {
    let scenario = "network.delay = '1ms'
        clients = [{ name = 'web', repeat = 2, call = 'api' }]
        [[services]]
        name = 'api'
        service = '2ms'
        steps = [{ call = 'db', fanout = 2 }, { work = '3ms' }, { call = 'db', timeout = '2ms', optional = true }]
        [[services]]
        name = 'db'
        service = '4ms'";
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
    let (before, (_, spans), after) = (now(), exported(scenario, ""), now());
    let expected = "\
clients.web internal 0-19
 clients.web client 0-19
  api server 1-18
   api client 3-9
    db server 4-8
   api client 3-13
    db server 8-12
   api client 16-18 error
    db server 17-21
";
    let start = spans
        .iter()
        .map(|it| it.1.start_time_unix_nano)
        .min()
        .unwrap();
    assert!((before..after).contains(&start));
    let mut visits = Vec::from_iter(roots(&spans));
    visits.sort_by_key(|it| it.1.start_time_unix_nano);
    assert_eq!((visits.len(), spans.len()), (2, 18));
    assert_ne!(visits[0].1.trace_id, visits[1].1.trace_id);
    assert_eq!(outline(&spans, visits[0], start, 0), expected);
    assert_eq!(outline(&spans, visits[1], start + 19_000_000, 0), expected);
}

#[test]
fn every_call_and_service_of_a_rough_run_matches_its_own_trace() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (report, spans) = exported(ROUGH, &format!("--trace {}", file.path().display()));
    let slices = crate::trace::read(&fs::read_to_string(file).unwrap());
    let by_id = BTreeMap::from_iter(spans.iter().map(|it| (&it.1.span_id, &it.1)));
    let start = spans
        .iter()
        .map(|it| it.1.start_time_unix_nano)
        .min()
        .unwrap()
        - slices
            .iter()
            .filter(|it| it.event["cat"] == "request")
            .map(|it| it.from)
            .min()
            .unwrap();

    // The trace has a tree for services alone, where a handler goes by the id of its attempt.
    let is_service = |name: &str| !name.starts_with("buyers") && name != "firm";
    let id = |span: &Span| text(&span.attributes, "parlor.id");
    for (kind, category) in [(SpanKind::Client, "request"), (SpanKind::Server, "handler")] {
        let sent = spans
            .iter()
            .filter(|it| is_service(&it.0) && it.1.kind() == kind)
            .map(|(_, span)| {
                let parent = by_id[&span.parent_span_id];
                assert_eq!(parent.trace_id, span.trace_id);
                (
                    id(span),
                    id(parent),
                    span.start_time_unix_nano - start,
                    span.end_time_unix_nano - start,
                    is_error(span),
                )
            });
        let traced = slices
            .iter()
            .filter(|it| it.event["cat"] == category && is_service(&it.track))
            .map(|it| {
                let parent = it.arg(if kind == SpanKind::Client {
                    "parent"
                } else {
                    "id"
                });
                let parent = if parent.contains("/v") { "" } else { parent };
                let failed = !["ok", "canceled"].contains(&it.arg("outcome"));
                (
                    it.arg("id").to_owned(),
                    parent.to_owned(),
                    it.from,
                    it.to,
                    failed,
                )
            });
        let (sent, traced) = (BTreeSet::from_iter(sent), BTreeSet::from_iter(traced));
        assert!(traced.len() > 1000 && traced.iter().any(|it| it.4));
        let odd = Vec::from_iter(sent.symmetric_difference(&traced).take(6));
        assert!(odd.is_empty(), "{odd:#?}");
    }
    for crowd in ["clients.web", "buyers.main"] {
        let visits = Vec::from_iter(roots(&spans).filter(|it| it.0 == crowd));
        let failed = visits.iter().filter(|it| is_error(&it.1)).count();
        assert_eq!(report["metrics"][format!("{crowd}.failed")], failed);
        assert_eq!(
            report["metrics"][format!("{crowd}.ok")],
            visits.len() - failed
        );
    }
    assert_undisturbed(report);
}

#[test]
fn a_sample_has_whole_visits_and_changes_no_result() {
    let (report, spans) = exported(ROUGH, "--otlp-sample 25%");
    let ids = BTreeSet::from_iter(spans.iter().map(|it| &it.1.span_id));
    assert!(
        spans
            .iter()
            .all(|it| it.1.parent_span_id.is_empty() || ids.contains(&it.1.parent_span_id))
    );
    // A quarter of 480, within four standard deviations.
    assert!((76..=164).contains(&roots(&spans).count()));
    assert_undisturbed(report);
}

#[test]
fn threads_games_and_a_users_model_give_whole_trees() {
    let collector = Collector::start();
    let town = include_str!("../../../scenarios/town.toml");
    let store = include_str!("../../../examples/scenarios/kv/safe.toml");
    for (program, scenario, flags, service) in [
        (
            command(&[]),
            ROUGH,
            "--clock real --threads 3 --set duration=1500ms",
            "db",
        ),
        (command(&[]), town, "", "bingo.hall"),
        (example_command("kv", &[]), store, "--seed 1", "store"),
    ] {
        run_with(
            program,
            scenario,
            &format!("--otlp {} {flags}", collector.url),
            &[],
        )
        .exits(0);
        let spans = collector.take().spans;
        let ids = BTreeSet::from_iter(spans.iter().map(|it| (&it.1.trace_id, &it.1.span_id)));
        assert_eq!(ids.len(), spans.len());
        assert!(
            spans
                .iter()
                .any(|it| it.0 == service && it.1.kind() == SpanKind::Server)
        );
        for (_, span) in spans.iter().filter(|it| !it.1.parent_span_id.is_empty()) {
            assert!(
                ids.contains(&(&span.trace_id, &span.parent_span_id)),
                "{span:?}"
            );
        }
    }
}

#[test]
fn a_span_has_the_whole_name_of_its_operation_and_none_of_its_data() {
    let names = |scenario: &str, kind: SpanKind| {
        let spans = exported(scenario, "").1.into_iter().map(|(_, span)| span);
        let names = BTreeSet::from_iter(
            spans
                .filter(|span| span.kind() == kind)
                .map(|span| span.name),
        );
        Vec::from_iter(names)
    };
    let services = "clients = [{ steps = [{ call = 'api.GET /cart' }, { call = 'api.GET /users/{id}' }] }]
        [[services]]
        name = 'api'
        endpoints = [{ name = 'GET /cart', steps = [{ call = '3rd party' }] }, { name = 'GET /users/{id}' }]
        [[services]]
        name = '3rd party'";
    for kind in [SpanKind::Client, SpanKind::Server] {
        assert_eq!(
            names(services, kind),
            ["3rd party", "api.GET /cart", "api.GET /users/{id}"]
        );
    }
    let games = "seed = 1
        buyers = [{ steps = ['buy', 'forget', 'recover'] }]
        bingo = [{ players = 1 }]
        mastermind = [{ players = 1 }]";
    assert_eq!(
        names(games, SpanKind::Client),
        [
            "Bingo",
            "buy",
            "guess",
            "new game",
            "recover",
            "what comes after"
        ]
    );
}
