//! `parlor sweep`.

use std::{fs, io};

use serde_json::Value;

use crate::support::{Finished, command, finish, run};

/// The buyer's sale is made at 1 s and safe at 2 s, so a crash loses it in a quarter of the seeds.
const RISKY: &str = r#"
[firm]
sync = "1s"
reply = "before-sync"

[[buyers]]
start = "1s"
steps = ["buy"]

[[faults]]
kind = "crash"
at = "0s..4s"
for = "1ns"
"#;

fn sweep(scenario: &str, flags: &[&str]) -> Finished {
    finish(command(&[&["sweep", "-"], flags].concat()), scenario)
}

fn reports(output: &Finished) -> Vec<Value> {
    output
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    for form in [&["--json", "-"][..], &["--metric", "firm.sold"]] {
        let on = |threads| {
            let flags = [
                "--seeds",
                "5..45",
                "--vary",
                "firm.shards=1,2",
                "--threads",
                threads,
            ];
            sweep(RISKY, &[&flags, form].concat()).exits(1).stdout
        };
        assert_eq!(on("1"), on("5"));
    }
}

#[test]
fn reports_come_in_order_and_match_runs_alone() {
    let flags = [
        "--seeds",
        "7..10",
        "--vary",
        "buyers.main.count=1,3",
        "--vary",
        "firm.service=exp(1ms)",
        "--json",
        "-",
    ];
    let reports = reports(&sweep(RISKY, &flags));
    let order = reports.iter().map(|it| {
        format!(
            "{} {}",
            it["vary"]["buyers.main.count"],
            it["seed"].as_str().unwrap()
        )
    });
    assert_eq!(
        order.collect::<Vec<_>>(),
        ["1 7", "1 8", "1 9", "3 7", "3 8", "3 9"]
    );
    assert!(reports.iter().all(|report| report.get("actors").is_none()));

    let flags = [
        "--seed",
        "9",
        "--set",
        "buyers.main.count=3",
        "--set",
        "firm.service=exp(1ms)",
        "--json",
        "-",
    ];
    let alone = run(RISKY, &flags).json();
    for key in ["digest", "metrics", "checks", "outcome"] {
        assert_eq!(reports[5][key], alone[key]);
    }
}

#[test]
fn failures_are_grouped_with_their_first_seed() {
    let reports = reports(&sweep(RISKY, &["--seeds", "0..400", "--json", "-"]).exits(1));
    let failed: Vec<_> = reports
        .iter()
        .filter(|it| it["outcome"] == "failed")
        .collect();
    assert!((70..130).contains(&failed.len()), "{}", failed.len());

    let flags = [
        "--seeds",
        "0..400",
        "--vary",
        "firm.reply=after-sync,before-sync",
    ];
    let summary = sweep(RISKY, &flags).exits(1).stdout;
    let (count, seed) = (failed.len(), failed[0]["seed"].as_str().unwrap());
    for expected in [
        "400/400".to_owned(),
        format!("{}/400", 400 - count),
        format!("no-lost-sale failed in {count} runs, first with seed {seed}"),
        format!("parlor shrink piped.toml --seed {seed} --set 'firm.reply=before-sync'"),
    ] {
        assert!(summary.contains(&expected), "{expected}\n{summary}");
    }
}

#[test]
fn a_metric_is_summed_up_over_the_seeds() {
    let scenario = "[[buyers]]\n[thresholds]\nfirm.buy.latency.max = \"< 1s\"";
    let summary = sweep(
        scenario,
        &["--seeds", "0..3", "--vary", "firm.service=2ms,7ms"],
    )
    .exits(0)
    .stdout;
    let rows: Vec<Vec<_>> = summary
        .lines()
        .map(|line| line.split_whitespace().collect())
        .collect();
    assert!(
        rows.contains(&vec!["7ms", "7ms", "7ms", "7ms", "3/3"]),
        "{summary}"
    );
}

#[test]
fn summary_and_page_say_which_seeds_a_figure_covers() {
    const METRIC: &str = "firm.buy.latency.p99";
    let scenario = "network = { delay = '1ms', loss = '70%' }
        buyers = [{ timeout = '1s', steps = ['buy'] }]";
    let swept = |form: &[&str]| {
        let flags = [
            "--seeds=0..100",
            "--vary=firm.shards=1,2",
            "--metric",
            METRIC,
        ];
        sweep(scenario, &[&flags, form].concat()).exits(0)
    };
    let reports = reports(&swept(&["--json", "-"]));
    let (summary, page) = (swept(&[]).stdout, swept(&["--html", "-"]).stdout);
    assert!(
        summary.contains(&format!("{METRIC} · over the seeds\n")),
        "{summary}"
    );
    assert!(page.contains(&format!(
        "<h2>{METRIC}<span class=\"dim\"> · over the seeds"
    )));
    assert!(summary.contains("seeds with samples") && page.contains("seeds with samples"));
    assert_eq!(reports.len(), 200);
    for combination in reports.chunks(100) {
        // Both messages arrive in 9% of the seeds.
        let answered = combination
            .iter()
            .filter(|it| it["metrics"]["firm.sold"] == 1);
        let answered = answered.count();
        assert!((1..25).contains(&answered));
        assert!(summary.contains(&format!(" {answered}/100\n")), "{summary}");
        assert!(page.contains(&format!(">{answered}/100<")));
        assert!(page.contains(&format!("2ms in {answered}/100 seeds")));
    }
}

#[test]
fn a_reader_that_leaves_changes_neither_the_verdict_nor_the_page() {
    let folder = tempfile::tempdir().unwrap();
    let (input, page) = (folder.path().join("in.toml"), folder.path().join("page"));
    // Only the second half of the runs can fail.
    fs::write(&input, RISKY).unwrap();
    let flags = [
        "--seeds=0..1500",
        "--vary=firm.reply=after-sync,before-sync",
        "--threads=1",
    ];
    let mut command = command(&[&["sweep", "--json", "-"][..], &flags].concat());
    let (_, writer) = io::pipe().unwrap();
    command.arg(&input).arg("--html").arg(&page).stdout(writer);
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(1), &b""[..]));
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("FAILED") && page.contains("of 3,000 runs"));
}

#[test]
fn only_the_combinations_must_be_valid() {
    let vary = ["--seeds=0..2", "--vary=buyers.main.timeout=100ms,200ms"];
    let lossy = [&vary[..], &["--set=network.loss=1%"]].concat();
    for output in [
        sweep("[[buyers]]", &lossy),
        sweep("network.loss = '1%'\n[[buyers]]", &vary),
    ] {
        assert!(output.exits(0).stdout.contains("PASSED  4 runs"));
    }
    let refused = sweep("[[buyers]]", &["--vary=network.loss=0,1%"]).exits(2);
    assert!(refused.stderr.contains("timeout"), "{}", refused.stderr);
}

#[test]
fn a_key_is_varied_once_however_it_is_spelled() {
    let vary = |first, second| {
        sweep(
            "[[buyers]]",
            &["--seeds=0..1", "--vary", first, "--vary", second],
        )
    };
    for (first, second) in [
        ("buyers.main.count=1,2", "buyers.0.count=3,4"),
        ("buyers.count=1,2", "buyers.main.count=3,4"),
        ("firm.shards=1,2", "\"firm\".shards=3,4"),
        ("firm.shards=1,2", "firm={ shards = 3 },{}"),
        ("thresholds.firm.sold=> 0", "thresholds.\"firm.sold\"=< 9"),
    ] {
        let refused = vary(first, second).exits(2).stderr;
        assert!(refused.contains("varied twice"), "{refused}");
    }
    for (first, second) in [
        ("firm.shards=1,2", "firm.service=1ms,2ms"),
        ("firm={ sync = '1ms' },{}", "firm.shards=1,2"),
        ("buyers.main.name=a,b", "buyers.0.count=1,2"),
    ] {
        assert!(vary(first, second).exits(0).stdout.contains("4 runs"));
    }
}

#[test]
fn mistakes_are_refused_before_any_run() {
    for (flags, cause) in [
        (&["--seeds", "5..5"][..], "no seed"),
        (&["--seeds", "100"], "FROM..TO"),
        (&["--seed", "1"], "--seeds"),
        (&["--clock", "real"], "virtual clock"),
        (&["--metric", "firm.soled"], "`firm.sold`"),
        (&["--vary", "firm.shards=1,0"], "firm.shards=0"),
        (&["--vary", "firm.shards=1,"], "empty"),
        (
            &["--vary", "firm.shards=1", "--vary", "firm.shards=2"],
            "twice",
        ),
    ] {
        let output = sweep(RISKY, flags).exits(2);
        assert!(
            output.stdout.is_empty() && output.stderr.contains(cause),
            "{flags:?}\n{}",
            output.stderr
        );
    }
}

#[test]
fn a_run_without_end_fails_and_has_its_line() {
    let scenario = "[[buyers]]\nrepeat = 600\nsteps = [{ wait = \"365d\" }]";
    let reports = reports(&sweep(scenario, &["--seeds", "3..5", "--json", "-"]).exits(1));
    assert_eq!(
        (&reports[1]["seed"], &reports[1]["outcome"]),
        (&"4".into(), &"failed".into())
    );
}
