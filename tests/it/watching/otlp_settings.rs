//! The URL of `--otlp`, OpenTelemetry's variables, and the secrets in both.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::tempdir;

use super::collector::{Collector, reply, run_with, text};
use crate::support::{Finished, command};

fn run(flags: &str, variables: &[(&str, &str)]) -> Finished {
    run_with(command(&[]), "[[buyers]]", flags, variables)
}

#[track_caller]
fn assert_exports_all(finished: Finished) {
    let finished = finished.exits(0);
    assert_eq!(finished.stderr, "");
    let spans = &finished.json()["spans"];
    assert!(spans["dropped"] == 0 && spans["exported"] != 0, "{spans}");
}

#[track_caller]
fn assert_heads(collector: &Collector, expected: &[&str]) {
    let heads = collector.take().heads;
    assert!(
        expected.iter().all(|head| heads.contains(*head)),
        "{heads:?}"
    );
}

#[track_caller]
fn assert_keeps_secret(finished: Finished) {
    let output = finished.stdout + &finished.stderr;
    assert!(!output.contains("s3cr"), "{output}");
}

#[test]
fn the_standard_settings_count_once_the_flag_is_given() {
    let collector = Collector::start();
    let base = format!("{}/base", collector.url);
    let variables = [
        ("_ENDPOINT", &*base),
        ("_HEADERS", "team=locks, note=a%20b=c"),
        ("_COMPRESSION", "gzip"),
        (
            "OTEL_RESOURCE_ATTRIBUTES",
            "region=north,service.name=other",
        ),
    ];
    let report = run("", &variables).exits(0).json();
    assert!(collector.take().heads.is_empty() && report.get("spans").is_none());

    assert_exports_all(run("--otlp", &variables));
    let expected = [
        "/base/v1/traces",
        "team: locks",
        "note: a b=c",
        "content-encoding: gzip",
    ];
    assert_heads(&collector, &expected);

    assert_exports_all(run(&format!("--otlp {}/", collector.url), &variables));
    let received = collector.take();
    assert!(received.heads.contains("/v1/traces"));
    assert_eq!(text(&received.resource_attributes, "region"), "north");
    assert!(received.spans.iter().any(|(service, _)| service == "firm"));
}

#[test]
fn a_setting_for_traces_comes_first_unless_it_is_empty() {
    let collector = Collector::start();
    let whole = format!("{}/whole", collector.url);
    let general = [("_ENDPOINT", &*collector.url), ("_HEADERS", "form=general")];
    let for_traces = [
        ("_TRACES_ENDPOINT", &*whole),
        ("_TRACES_HEADERS", "form=traces"),
    ];
    assert_exports_all(run("--otlp", &[general, for_traces].concat()));
    assert_heads(&collector, &["/whole", "form: traces"]);

    let empty = "_TRACES_ENDPOINT _TRACES_HEADERS _TRACES_TIMEOUT _TIMEOUT _COMPRESSION _PROTOCOL";
    let mut variables = Vec::from_iter(empty.split(' ').map(|name| (name, "")));
    variables.extend(general);
    assert_exports_all(run("--otlp", &variables));
    assert_heads(&collector, &["/v1/traces", "form: general"]);
}

#[test]
fn a_timeout_of_zero_is_none() {
    let flags = format!("--otlp {}", Collector::start().url);
    assert_exports_all(run(&flags, &[("_TIMEOUT", "0")]));
}

#[test]
fn a_login_is_sent_and_a_query_stays_after_the_path() {
    let collector = Collector::start();
    let base = collector.url.replace("//", "//ada:s3cr%40t@");
    let login = format!(
        "authorization: Basic {}",
        BASE64_STANDARD.encode("ada:s3cr@t")
    );
    for path in ["/otlp", "/otlp/", "/otlp/v1/traces"] {
        let url = format!("{base}{path}?key=1/");
        for (flags, endpoint) in [(format!("--otlp {url}"), ""), ("--otlp".to_owned(), &*url)] {
            assert_exports_all(run(&flags, &[("_ENDPOINT", endpoint)]));
            assert_heads(&collector, &["/otlp/v1/traces?key=1/", &login]);
        }
    }
}

#[test]
fn a_bad_url_or_header_is_named_without_its_secret() {
    let collector = Collector::start();
    let address = collector.url.trim_start_matches("http://");
    for url in [
        format!("ada:s3cret@{address}"),
        format!("grpc://ada:s3cret@{address}"),
        format!("http://ada:s3cr/et@{address}"),
        format!("http://{address}/s3cret@{address}"),
        format!("http://ada:s3cret@{address}99999"),
    ] {
        assert_keeps_secret(
            run(&format!("--otlp {url}"), &[])
                .exits(2)
                .says(&["--otlp: ", "base URL"]),
        );
        let refused = run("--otlp", &[("_ENDPOINT", &url)]).exits(2);
        assert_keeps_secret(refused.says(&["OTEL_EXPORTER_OTLP_ENDPOINT: "]));
    }
    let flags = format!("--otlp {}", collector.url);
    let warned = run(&flags, &[("_HEADERS", "a=b,api-key: s3cret")]).exits(0);
    assert_keeps_secret(warned.says(&["entry 2 of OTEL_EXPORTER_OTLP_HEADERS"]));
}

#[test]
fn a_collector_that_quotes_secrets_does_not_get_them_shown() {
    let words = "unknown: s3cr@t-login, s3cret-query and s3cret-token";
    let collector =
        Collector::answering(move |_, _| reply(401, &[("Content-Type", "text/plain")], words));
    let url = collector.url.replace("//", "//ada:s3cr%40t-login@");
    let flags = format!("--otlp {url}/s3cret-path?key=s3cret-query");
    let finished = run(&flags, &[("_HEADERS", "api-key=Bearer%20s3cret-token")]).exits(0);
    let told = format!(
        "{} answered 401 Unauthorized: unknown: ***, *** and ***",
        collector.url
    );
    assert_keeps_secret(finished.says(&[&told]));
}

#[test]
fn loopback_skips_the_proxy() {
    let (collector, proxy) = (Collector::start(), Collector::start());
    let variables = ["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, &*proxy.url));
    for host in ["127.0.0.1", "localhost"] {
        let url = collector.url.replace("127.0.0.1", host);
        assert_exports_all(run(&format!("--otlp {url}"), &variables));
        assert_heads(&collector, &["/v1/traces"]);
    }
    assert!(proxy.take().heads.is_empty());
}

/// Only there do these variables replace the system's authorities.
#[test]
#[cfg(target_os = "linux")]
fn only_https_needs_certificates() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("none.pem");
    fs::write(&file, "").unwrap();
    let variables = [
        ("SSL_CERT_FILE", file.to_str().unwrap()),
        ("SSL_CERT_DIR", folder.path().to_str().unwrap()),
    ];
    let url = Collector::start().url;
    assert_exports_all(run(&format!("--otlp {url}"), &variables));
    let url = url.replace("http", "https");
    run(&format!("--otlp {url}"), &variables)
        .exits(3)
        .says(&[&url, "certificates"]);
}
