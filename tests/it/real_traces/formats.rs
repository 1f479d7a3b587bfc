//! Every format gives the same scenario, and a file that is wrong gets a message.

use std::fs;
use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::{Node, import, jaeger, leaf, on_input, server, service, span};
use crate::support::{parlor, run, toml};

fn sample() -> Vec<Node> {
    let visit = |start: f64| {
        let call = span(
            "client",
            "api GET",
            start + 2.0,
            start + 9.0,
            vec![leaf("db read", start + 3.0, start + 8.0)],
        );
        server("api GET /cart", start, start + 10.0, vec![call])
    };
    vec![visit(0.0), visit(500.0), visit(1000.0)]
}

fn each_span(traces: &[Node], write: impl Fn(usize, &Node, usize, usize) -> Value) -> Vec<Value> {
    let spans = (1..)
        .zip(traces)
        .flat_map(|(trace, root)| root.flattened().into_iter().map(move |it| (trace, it)));
    spans
        .map(|(trace, (node, id, parent))| write(trace, node, id, parent))
        .collect()
}

/// A server shares the id of its client, as in Zipkin's own libraries.
fn zipkin(traces: &[Node]) -> Vec<Value> {
    each_span(traces, |trace, node, id, parent| {
        let (id, parent) = if node.service == "db" {
            (parent, 1)
        } else {
            (id, parent)
        };
        json!({
            "traceId": format!("{trace:016x}"), "id": format!("{id:016x}"), "parentId": (parent > 0).then(|| format!("{parent:016x}")),
            "name": node.name, "kind": node.kind.to_uppercase(), "timestamp": node.micros().0, "duration": node.micros().1,
            "localEndpoint": { "serviceName": node.service },
        })
    })
}

/// A line for each span, with the last span first.
fn otlp_lines(
    traces: &[Node],
    list: &str,
    id_of: impl Fn(usize) -> String,
    kind_of: impl Fn(&str) -> Value,
) -> String {
    let lines = each_span(traces, |trace, node, id, parent| {
        let (start, duration) = node.micros();
        let span = json!({
            "traceId": id_of(trace), "spanId": id_of(id), "parentSpanId": id_of(parent), "name": node.name, "kind": kind_of(node.kind),
            "startTimeUnixNano": (start * 1000).to_string(), "endTimeUnixNano": (start + duration) * 1000,
        });
        let resource = json!({ "attributes": [{ "key": "service.name", "value": { "stringValue": node.service } }] });
        json!({ list: [{ "resource": resource, "scopeSpans": [{ "spans": [span] }] }] })
    });
    lines
        .iter()
        .rev()
        .map(|line| format!("{line}\r\n"))
        .collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_format_and_encoding_gives_the_same_scenario() {
    let (traces, expected) = (sample(), import(&sample()));
    assert_eq!(
        service(&expected, "db")["endpoints"],
        json!([{ "name": "read", "service": "5ms" }])
    );
    assert_eq!(toml(&expected.stdout)["clients"][0]["rate"], "2.00/s");
    let pretty = format!("\u{feff}{:#}", jaeger(&traces));
    let by_number = |kind: &str| json!(if kind == "server" { 2 } else { 3 });
    let by_name = |kind: &str| json!(format!("SPAN_KIND_{}", kind.to_uppercase()));
    let otlp = otlp_lines(
        &traces,
        "resourceSpans",
        |id| format!("{id:016X}"),
        by_number,
    );
    for (name, bytes) in [
        ("with a byte-order mark", pretty.clone().into_bytes()),
        (
            "UTF-16",
            pretty.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        ("Zipkin", json!(zipkin(&traces)).to_string().into_bytes()),
        (
            "Zipkin's API",
            json!([zipkin(&traces)]).to_string().into_bytes(),
        ),
        (
            "Tempo",
            otlp_lines(
                &traces,
                "batches",
                |id| BASE64_STANDARD.encode(id.to_be_bytes()),
                by_name,
            )
            .into_bytes(),
        ),
        (
            "two gzips in a row",
            [gzip(&otlp.as_bytes()[..99]), gzip(&otlp.as_bytes()[99..])].concat(),
        ),
        ("OTLP", otlp.into_bytes()),
    ] {
        assert_eq!(
            on_input(&["import", "-"], bytes).exits(0).stdout,
            expected.stdout,
            "{name}"
        );
    }
}

#[test]
fn a_trace_may_be_spread_over_the_files_of_a_folder_which_no_output_replaces() {
    let folder = tempfile::tempdir().unwrap();
    for (number, span) in zipkin(&sample()).iter().enumerate() {
        fs::write(
            folder.path().join(format!("{number}.json")),
            json!([span]).to_string(),
        )
        .unwrap();
    }
    let path = folder.path().to_str().unwrap();
    assert_eq!(
        parlor(&["import", path]).exits(0).stdout,
        import(&sample()).stdout
    );
    parlor(&["import", path, "-o", &format!("{path}/1.json")])
        .exits(2)
        .says(&["would overwrite"]);
}

#[test]
fn a_wrong_file_gets_its_name_the_cause_and_the_place() {
    let whole = format!("{:#}", jaeger(&sample())).into_bytes();
    let packed = gzip(&whole);
    for (bytes, words) in [
        (&whole[..300], "cut short at line 16"),
        (&packed[..packed.len() / 2], "cut short"),
        (b"", "no whole traces"),
        (br#"{"traces": [{"traceID": "1"}]}"#, "no whole traces"),
        (b"time,latency\n1,2\n", "not JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0", "another kind"),
        (
            br#"[{"traceId": "1", "timestamp": "noon"}]"#,
            "a time must be a number at line 1",
        ),
        (
            br#"[{"traceId": "1", "binaryAnnotations": []}]"#,
            "version 2",
        ),
        (br#"[{"traceId": "1", "id": "1"}]"#, "without a start time"),
    ] {
        on_input(&["import", "-"], bytes)
            .exits(2)
            .says(&["<stdin>: ", words]);
    }
}

#[test]
fn odd_spans_are_counted() {
    let mut spans = zipkin(&sample());
    spans.push(spans[0].clone());
    spans[1]["parentId"] = json!("99");
    spans[4]["duration"] = json!(-5);
    spans
        .push(json!({ "traceId": "7", "id": "1", "parentId": "2", "timestamp": 9, "duration": 1 }));
    spans
        .push(json!({ "traceId": "7", "id": "2", "parentId": "1", "timestamp": 9, "duration": 1 }));
    on_input(&["import", "-"], json!(spans).to_string())
        .exits(0)
        .says(&[
            "repeat another's id, which are left out: 1",
            "count as its messages: 1",
            "count as taking no time: 1",
            "named `unknown`: 2",
            "calls deep, which are left out: 2",
        ]);
}

#[test]
fn no_attribute_is_copied_and_names_stay_text() {
    let name = "x\"]\n[[faults]] # <script>'\u{1b}";
    let query = span("client", "api query", 1.0, 2.0, Vec::new())
        .tagged("db.statement", "SECRET")
        .tagged("peer.service", "postgres://user:SECRET@host")
        .tagged("db.system", "postgresql");
    let root = server(&format!("api {name}"), 0.0, 3.0, vec![query]).tagged("hostname", "SECRET");
    let imported = import(&[root]);
    assert!(!format!("{}{}", imported.stdout, imported.stderr).contains("SECRET"));
    assert!(!format!("{}{}", imported.stdout, imported.stderr).contains('\u{1b}'));
    assert_eq!(
        service(&imported, "api")["endpoints"][0]["name"],
        r#"x"]\n[[faults]] # <script>'\u{1b}"#
    );
    assert_eq!(
        service(&imported, "postgresql")["endpoints"][0]["service"],
        "1ms"
    );
    let page = run(&imported.stdout, &["--html", "-"]).exits(0).stdout;
    assert_eq!(page.matches("<script>").count(), 1);
}

#[test]
fn ids_in_names_do_not_become_endpoints() {
    let visit = |number: u32| {
        let user = String::from_iter(
            number
                .to_string()
                .bytes()
                .map(|digit| char::from(digit + 55)),
        );
        leaf(
            &format!("api GET /users/{user}/orders/{number}"),
            f64::from(number),
            f64::from(number) + 0.5,
        )
    };
    let imported = import(&Vec::from_iter((0..500).map(visit)));
    assert_eq!(
        service(&imported, "api")["endpoints"],
        json!([{ "name": "GET /users/{id}/orders/{id}", "service": "500us" }])
    );
}
