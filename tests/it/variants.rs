//! `[variants.NAME]`, and sweeps that explore.

use std::collections::BTreeMap;

use crate::support::piped;

const DESIGNS: &str = r#"
firm = { service = "10ms", sync = "1ms" }
buyers = [{ steps = ["buy"] }]
thresholds.firm.buy.latency.max = "< 8ms"

[variants.plain]

[variants.dotted]
firm.service = "5ms"
"buyers.main.count" = 1

[variants.braces]
firm = { service = "2ms" }

[variants.header.firm]
service = "20ms"
"#;

fn latency(flags: &str) -> f64 {
    let report = piped("run", DESIGNS, &format!("--json - {flags}")).json();
    report["metrics"]["firm.buy.latency.max"].as_f64().unwrap()
}

#[test]
fn a_variant_sets_keys_as_the_flag_does_and_the_flag_has_the_last_word() {
    for (flags, expected) in [
        ("", 0.011),
        ("--variant plain", 0.011),
        ("--variant dotted", 0.006),
        ("--variant braces", 0.002),
        ("--variant header", 0.021),
        ("--set firm.service=3ms --variant dotted", 0.004),
        ("--set variants.plain.firm.sync=5ms --variant plain", 0.015),
    ] {
        assert_eq!(latency(flags), expected, "{flags}");
    }
    piped("run", DESIGNS, "--seed 1 --variant dotted")
        .says(&["parlor run piped.toml --seed 1 --variant dotted"]);
    piped(
        "sweep",
        DESIGNS,
        "--seeds 0..2 --variants --set firm.service=1ms",
    )
    .exits(0);
}

#[test]
fn a_sweep_has_a_row_for_each_and_ends_with_those_that_held() {
    let summary = piped("sweep", DESIGNS, "--seeds 0..3 --variants")
        .exits(1)
        .stdout;
    let rows = Vec::from_iter(
        summary
            .lines()
            .map(|line| Vec::from_iter(line.split_whitespace().take(2))),
    );
    for row in [
        ["variant", "firm.buy.latency.max"],
        ["plain", "11ms"],
        ["braces", "2ms"],
    ] {
        assert!(rows.contains(&row.to_vec()), "{summary}");
    }
    assert!(
        summary.ends_with("2 of the 4 combinations held with every seed:\n  dotted\n  braces\n"),
        "{summary}"
    );
    assert!(
        summary.contains("--seed 0 --variant plain") && !summary.contains("shrink"),
        "{summary}"
    );
}

#[test]
fn one_file_alone_is_compared_across_its_variants() {
    let output = piped("compare", DESIGNS, "--seeds 0..2 --json -")
        .exits(0)
        .json();
    let labels = output["metrics"]["firm.buy.latency.max"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["label"]);
    assert_eq!(
        Vec::from_iter(labels),
        ["plain", "dotted", "braces", "header"]
    );
}

#[test]
fn a_shrunk_variant_is_a_plain_file() {
    let shrunk = piped("shrink", DESIGNS, "--variant header").exits(0).stdout;
    assert!(
        shrunk.contains("20ms") && !shrunk.contains("variants"),
        "{shrunk}"
    );
}

#[test]
fn a_list_may_hold_a_span() {
    piped(
        "sweep",
        "[[buyers]]",
        "--seeds 0..1 --vary firm.shards=1,3..=5,8",
    )
    .exits(0)
    .says(&["PASSED  5 runs"]);
    piped("sweep", "[[buyers]]", "--vary firm.shards=5..=3")
        .exits(2)
        .says(&["upward"]);
    piped("sweep", "[[buyers]]", "--vary firm.shards=1..=99999999999")
        .exits(2)
        .says(&["too long"]);
}

#[test]
fn a_mistake_in_a_variant_is_shown_at_its_line() {
    for (keys, cause) in [
        ("firm.shard = 2", "`shards`?"),
        ("'firm.shards' = 0", "at least 1"),
        ("buyers.other.count = 1", "no entry `other`"),
        ("variant = 'a'", "cannot name another"),
    ] {
        let scenario = format!("[[buyers]]\n[variants.a]\n{keys}");
        piped("check", &scenario, "")
            .exits(2)
            .says(&["<stdin>:3:", cause]);
        piped("run", &scenario, "--variant a")
            .exits(2)
            .says(&["<stdin>:3:", cause]);
    }
    piped("run", DESIGNS, "--variant brace")
        .exits(2)
        .says(&["`braces`?"]);
    piped("run", "variants.a = 1\n[[buyers]]", "")
        .exits(2)
        .says(&["<stdin>:1:", "a table"]);
}

/// A copy of all the variants for each of them would take several times the limit.
#[test]
fn many_variants_fit_in_little_memory() {
    let variant = |nth| format!("[variants.v{nth}]\nbuyers.main.think = '{nth}ms'\n");
    let scenario = format!("[[buyers]]\n{}", String::from_iter((0..300).map(variant)));
    for (verb, flags) in [
        ("compare", ""),
        ("sweep", "--variants --set variants.v0.firm.shards=2"),
    ] {
        let flags = format!("{flags} --seeds 0..2 --threads 2 --max-memory 150MB --details");
        piped(verb, &scenario, &flags).exits(0).says(&["v299"]);
    }
}

/// All these scenarios do not fit at once, so the early ones are built again when their runs come.
#[test]
fn many_values_for_a_large_scenario_fit_in_little_memory() {
    let service = |nth| format!("[[services]]\nname = 's{nth}'\n");
    let services = String::from_iter((0..300).map(service));
    let scenario = format!("clients = [{{ call = 's0' }}]\n{services}");
    let values = Vec::from_iter((1..=100).map(|millis| format!("{millis}ms"))).join(",");
    let flags = format!(
        "--vary services.s0.service={values} --metric clients.main.within.50ms \
         --seeds 0..1 --threads 2 --max-memory 150MB --csv -"
    );
    let csv = piped("sweep", &scenario, &flags).exits(0).stdout;
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let shares = reader.deserialize().map(|row| {
        let row: BTreeMap<String, String> = row.unwrap();
        row["clients.main.within.50ms"].clone()
    });
    assert_eq!(Vec::from_iter(shares), [["1"; 50], ["0"; 50]].concat());
}
