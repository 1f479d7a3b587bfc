//! `parlor sweep`.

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
    assert!(reports.iter().all(|report| report.get("series").is_none()));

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
        format!("parlor shrink - --seed {seed} --set 'firm.reply=before-sync'"),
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
    assert!(rows.contains(&vec!["7ms"; 4]), "{summary}");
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
