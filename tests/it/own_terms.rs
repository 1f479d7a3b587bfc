//! Keys and errors speak in the user's terms.

use std::fs;

use crate::support::{parlor, piped, run};

const SHOP: &str = "clients = [{ name = 'web', call = 'api.buy' }]
    [[services]]
    name = 'api'
    [[services.endpoints]]
    name = 'buy'
    steps = [{ call = 'db.read' }, { all = [{ call = 'db.write' }] }, { call = 'dbx' }]
    [[services]]
    name = 'db'
    endpoints = [{ name = 'read', service = '10ms' }, { name = 'write', service = '20ms' }]
    [[services]]
    name = 'dbx'
    service = '1ms'";

#[test]
fn set_reaches_steps_and_endpoints_by_the_names_of_their_metrics() {
    for (change, milliseconds) in [
        ("services.api.calls.db.repeat=2", 20 + 40 + 1),
        ("services.api.calls.db.write.repeat=2", 10 + 40 + 1),
        ("services.api.calls.dbx.repeat=2", 10 + 20 + 2),
        ("services.api.buy.calls.dbx.repeat=3", 10 + 20 + 3),
        ("services.db.read.service=5ms", 5 + 20 + 1),
    ] {
        let report = run(SHOP, &["--set", change, "--json", "-"]).exits(0).json();
        assert_eq!(
            report["metrics"]["clients.web.visit_time.max"],
            f64::from(milliseconds) / 1e3,
            "{change}"
        );
    }
    let timed_out = run(
        SHOP,
        &["--set", "clients.web.calls.api.timeout=5ms", "--json", "-"],
    )
    .json();
    assert_eq!(timed_out["metrics"]["clients.web.failed"], 1);
    run(SHOP, &["--set", "services.api.calls.cache.timeout=1s"])
        .exits(2)
        .says(&["no step that calls `cache`", "`db.read`"]);
    run(SHOP, &["--set", "services.api.calls.db.timeot=1s"])
        .exits(2)
        .says(&["did you mean `timeout`?", "--set services.api.calls"]);
}

#[test]
fn another_tools_word_suggests_parlors() {
    let scenario = SHOP.replace("call = 'dbx'", "call = 'dbx', times = 10");
    piped("check", &scenario, "")
        .exits(2)
        .says(&["did you mean `repeat`?"]);
}

#[test]
fn a_baseline_of_another_format_gets_its_cure() {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes, cure) in [
        ("base.json.gz", &b"\x1f\x8b\x08\0"[..], "`gunzip`"),
        ("base.csv", b"seed,outcome\n0,passed\n", "--json FILE"),
    ] {
        let path = folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        parlor(&["compare", path.to_str().unwrap(), "scenarios/lock.toml"])
            .exits(2)
            .says(&[name, cure]);
    }
}

#[test]
fn a_baseline_that_is_no_report_gets_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("baseline.json");
    let report = run("[[buyers]]", &["--json", "-"]).stdout;
    let search = piped(
        "capacity",
        "[[buyers]]",
        "--vary buyers.main.count=1..2 --seeds 0..1 --json -",
    )
    .stdout;
    for (text, cause) in [
        ("", "it is empty"),
        ("\n", "it is empty"),
        ("{}", "it has no `version`"),
        ("[1]", "is no report"),
        ("PASSED", "not valid JSON at line 1"),
        (&search, "it has no `seed`"),
        (&report[..report.len() / 2], "cut short"),
        (&report.replace("\"virtual\"", "7"), "another kind of value"),
    ] {
        fs::write(&path, text).unwrap();
        let shown = parlor(&["compare", path.to_str().unwrap(), "scenarios/lock.toml"])
            .exits(2)
            .says(&["baseline.json", cause]);
        assert!(
            !["field", "EOF", "invalid type", "crowd"]
                .iter()
                .any(|word| shown.stderr.contains(word)),
            "{}",
            shown.stderr
        );
    }
}
