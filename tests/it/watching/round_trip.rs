//! What `--otlp` exports of a generated scenario, `import` turns back into that scenario.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::Value;

use super::collector::{Collector, run_with};
use crate::support::{command, finish, run};

/// Five services, each of which calls later ones in some way.
fn scenario(seed: u64) -> String {
    let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut text =
        format!("seed = {seed}\nduration = '200s'\nclients = [{{ rate = '40/s', call = 's0' }}]\n");
    text += ["", "network.delay = '500us'\n"].choose(random).unwrap();
    for number in 0..5 {
        let service = ["4ms", "2ms..6ms", "lognormal(3ms, 7ms)"]
            .choose(random)
            .unwrap();
        let workers = match number {
            0..3 => "workers = 'unlimited'",
            _ => ["workers = 1", "workers = 2", "replicas = 2"]
                .choose(random)
                .unwrap(),
        };
        let steps = [
            "{ call = 'A' }, { work = '2ms' }, { call = 'B' }",
            "{ call = 'A' }, { call = 'B', chance = '30%' }",
            "{ all = [{ call = 'A' }, { call = 'B' }] }",
            "{ one_of = [{ weight = 3, call = 'A' }, { call = 'B' }] }",
            "{ call = 'A', repeat = '1..2' }, { send = 'B' }",
        ];
        let steps = if number < 3 {
            steps[random.random_range(0..steps.len())]
        } else {
            ""
        };
        let steps = steps
            .replace('A', &format!("s{}", number + 1))
            .replace('B', &format!("s{}", number + 2));
        text += &format!(
            "[[services]]\nname = 's{number}'\nservice = '{service}'\n{workers}\nsteps = [{steps}]\n"
        );
    }
    text
}

/// Each span in a request of its own, with its length before it if `has_lengths`.
fn protobuf(spans: Vec<(String, Span)>, has_lengths: bool) -> Vec<u8> {
    let request = |(service, span): (String, Span)| {
        let value = Some(AnyValue {
            value: Some(any_value::Value::StringValue(service)),
        });
        let attributes = vec![KeyValue {
            key: "service.name".to_owned(),
            value,
            ..KeyValue::default()
        }];
        let resource_spans = vec![ResourceSpans {
            resource: Some(Resource {
                attributes,
                ..Resource::default()
            }),
            scope_spans: vec![ScopeSpans {
                spans: vec![span],
                ..ScopeSpans::default()
            }],
            ..ResourceSpans::default()
        }];
        let bytes = ExportTraceServiceRequest { resource_spans }.encode_to_vec();
        let length = (bytes.len() as u32).to_be_bytes();
        [&length[..if has_lengths { 4 } else { 0 }], &bytes].concat()
    };
    spans.into_iter().flat_map(request).collect()
}

fn exported(text: &str, has_lengths: bool) -> Vec<u8> {
    let collector = Collector::start();
    run_with(
        command(&[]),
        text,
        &format!("--otlp {}", collector.url),
        &[],
    )
    .exits(0);
    protobuf(collector.take().spans, has_lengths)
}

#[test]
fn an_imported_export_has_the_same_graph_and_the_same_latency() {
    for seed in 0..8 {
        let text = scenario(seed);
        let imported = finish(command(&["import", "-"]), exported(&text, seed % 2 == 0))
            .exits(0)
            .stdout;
        let report =
            |text: &str| run(text, &["-q", "--set", "duration=600s", "--json", "-"]).json();
        let (original, again) = (report(&text), report(&imported));
        assert_eq!(original["calls"], again["calls"], "{text}\n{imported}");
        for metric in ["clients.main.visit_time.p50", "clients.main.visit_time.p99"] {
            let value = |report: &Value| report["metrics"][metric].as_f64().unwrap();
            let error = value(&again) / value(&original) - 1.0;
            assert!(
                error.abs() < 0.05,
                "{metric} is off by {error}\n{text}\n{imported}"
            );
        }
    }
}

#[test]
fn protobuf_that_is_cut_short_is_refused_with_its_place() {
    let bytes = exported(
        "clients = [{ call = 'api' }]\nservices = [{ name = 'api' }]",
        false,
    );
    let refusal = finish(command(&["import", "-"]), &bytes[..bytes.len() - 1]).exits(2);
    refusal.says(&["<stdin>: it is cut short", "at byte "]);
}
