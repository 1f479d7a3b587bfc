//! `parlor compare`.

use std::fs;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::{Finished, command, finish, parlor, piped};

const FIXED: &str = "firm.service = '10ms'\nbuyers = [{ steps = ['buy'] }]";
/// Nobody queues, so latency is the service time.
const NOISY: &str = "firm = { service = 'exp(10ms)', workers = 'unlimited' }
    buyers = [{ count = 20, steps = ['buy'] }]";
const MEAN: &str = "firm.buy.latency.mean";

/// A folder to run commands in.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempdir().unwrap());
        files
            .iter()
            .for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    fn parlor(&self, args: &str) -> Finished {
        let mut command = command(&[]);
        command
            .args(shlex::split(args).unwrap())
            .current_dir(&self.0);
        finish(command, "")
    }

    /// The mean latency of each side.
    fn compare(&self, args: &str) -> Value {
        let output = self.parlor(&format!("compare --json - --metric {MEAN} {args}"));
        output.exits(0).json()["metrics"][MEAN].take()
    }
}

fn close(value: &Value, expected: f64) -> bool {
    value
        .as_f64()
        .is_some_and(|it| (it - expected).abs() < 1e-9)
}

#[test]
fn each_side_has_its_mean_and_its_change_from_the_first() {
    let sides = Folder::with(&[("a", FIXED)]).compare("a --vary firm.service=10ms,15ms,5ms");
    assert_eq!(sides[1]["label"], "firm.service=15ms");
    assert_eq!(
        ["change", "low", "high"].map(|it| &sides[0][it]),
        [&Value::Null; 3]
    );
    for (side, mean, change) in [(1, 0.015, 0.5), (2, 0.005, -0.5)] {
        assert!(close(&sides[side]["mean"], mean), "{sides}");
        assert!(
            ["change", "low", "high"]
                .iter()
                .all(|it| close(&sides[side][it], change)),
            "{sides}"
        );
    }
}

/// Each trial is a pair of stored sweeps, cut from two long ones. `offset` moves the second's seeds.
fn trials(service: &str, offset: usize) -> Vec<Value> {
    const TRIALS: usize = 200;
    const SEEDS: usize = 8;
    let lines = |flags: &str| {
        let sweep = piped("sweep", NOISY, &format!("--json - {flags}"))
            .exits(0)
            .stdout;
        Vec::from_iter(sweep.lines().map(str::to_owned))
    };
    let (all, folder) = (TRIALS * SEEDS, Folder::with(&[]));
    let baseline = lines(&format!("--seeds 0..{all}"));
    let side = lines(&format!(
        "--seeds {offset}..{} --set 'firm.service={service}'",
        offset + all
    ));
    let trial = |(one, other): (&[String], &[String])| {
        folder.write("a", one.join("\n"));
        folder.write("b", other.join("\n"));
        folder.compare("a b")[1].take()
    };
    baseline
        .chunks(SEEDS)
        .zip(side.chunks(SEEDS))
        .map(trial)
        .collect()
}

#[test]
fn the_interval_covers_a_true_change_in_19_of_20_trials() {
    // The mean goes from 10 ms to 12 ms, with the same draws or with others.
    for offset in [0, 10_000] {
        let covers =
            |it: &&Value| it["low"].as_f64() <= Some(0.2) && Some(0.2) <= it["high"].as_f64();
        let covered = trials("4ms..20ms", offset).iter().filter(covers).count();
        assert!((182..=197).contains(&covered), "{covered} of 200");
    }
}

#[test]
fn a_scenario_differs_from_itself_on_other_seeds_in_1_of_20_trials() {
    let different = trials("exp(10ms)", 10_000)
        .iter()
        .filter(|it| it["difference"] != "noise")
        .count();
    assert!((3..=18).contains(&different), "{different} of 200");
}

#[test]
fn a_limit_holds_only_if_the_whole_interval_is_within_it() {
    let slower = NOISY.replace("exp(10ms)", "4ms..20ms");
    let folder = Folder::with(&[("a", NOISY), ("b", &slower)]);
    let side = &folder.compare("a b")[1];
    let [low, high] = ["low", "high"].map(|it| side[it].as_f64().unwrap() * 100.0);
    assert!(0.0 < low && low < 20.0 && 20.0 < high);
    for (files, limits, status) in [
        ("a b", &[low - 0.1][..], "broken"),
        ("a b", &[low + 0.1], "undecided"),
        ("a b", &[high - 0.1], "undecided"),
        ("a b", &[high + 0.1], "held"),
        ("a b", &[-1.0, 99.0], "held"),
        ("b a", &[-1.0, 99.0], "broken"),
        ("b a", &[0.0], "held"),
    ] {
        let flags = limits
            .iter()
            .map(|limit| format!(" --limit {MEAN}={limit:+}%"));
        let output = folder
            .parlor(&format!(
                "compare {files} --json -{}",
                String::from_iter(flags)
            ))
            .exits(i32::from(status != "held"));
        assert_eq!(output.json()["limits"][0]["status"], status);
    }
}

#[test]
fn a_single_run_has_no_interval_and_is_judged_by_its_change() {
    let folder = Folder::with(&[("a", FIXED)]);
    folder.parlor("run a --json base").exits(0);
    let slower = format!("compare base a --set firm.service=12ms --limit {MEAN}");
    folder
        .parlor(&format!("{slower}=+25%"))
        .exits(0)
        .says(&["cannot tell  10ms to 12ms, from a single run"]);
    folder
        .parlor(&format!("{slower}=+15%"))
        .exits(1)
        .says(&["changed by +20%, with no interval"]);
    assert_eq!(folder.compare("base a")[1]["low"], Value::Null);
}

#[test]
fn a_stored_sweep_is_paired_with_the_same_seeds() {
    let folder = Folder::with(&[("a", NOISY)]);
    folder.parlor("sweep a --seeds 0..50 --json base").exits(0);
    let side = &folder.compare("base a")[1];
    assert_eq!(
        (&side["difference"], &side["high"]),
        (&json!("same"), &json!(0.0))
    );
}

#[test]
fn each_combination_of_a_stored_sweep_is_a_side() {
    let folder = Folder::with(&[("a", FIXED)]);
    folder
        .parlor("sweep a --seeds 0..3 --vary firm.service=1ms,3ms --json all")
        .exits(0);
    folder
        .parlor("compare all --details")
        .exits(0)
        .says(&["all firm.service=3ms", "3ms", "+200%"]);
}

#[test]
fn reports_of_the_first_release_open_as_baselines() {
    for name in ["passed", "failed", "real-clock"] {
        let [report, scenario] =
            ["json", "toml"].map(|it| format!("tests/release/0.1.0/reports/{name}.{it}"));
        let stored: Value = serde_json::from_str(&fs::read_to_string(&report).unwrap()).unwrap();
        let args = [
            "compare",
            &report,
            &scenario,
            "--seeds=0..2",
            "--metric=firm.sold",
            "--metric=firm.expired",
        ];
        let metrics = &parlor(&[&args[..], &["--json=-"]].concat()).exits(0).json()["metrics"];
        assert_eq!(
            metrics["firm.sold"][0]["mean"].as_f64(),
            stored["metrics"]["firm.sold"].as_f64()
        );
        // That release had no such metric.
        assert_eq!(
            [
                &metrics["firm.expired"][0]["mean"],
                &metrics["firm.expired"][1]["change"]
            ],
            [&Value::Null; 2]
        );
        parlor(&[&args[..], &["--html=-"]].concat())
            .exits(0)
            .says(&["missing in the baseline"]);
    }
}

#[test]
fn a_metric_that_a_side_lacks_is_missing_and_opens_no_gate() {
    let folder = Folder::with(&[("a", FIXED), ("b", "bingo = [{ players = 2 }]")]);
    assert_eq!(folder.compare("a b")[1]["mean"], Value::Null);
    folder
        .parlor(&format!("compare a b --limit {MEAN}=+10%"))
        .exits(1)
        .says(&["missing on this side"]);
}

#[test]
fn a_report_opens_as_people_save_it() {
    let folder = Folder::with(&[("a", FIXED)]);
    let text = folder.parlor("run a --json -").stdout.replace('\n', "\r\n");
    let wide = Vec::from_iter(
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    for content in [
        format!("\u{feff}\n{text}").into_bytes(),
        wide,
        text.repeat(2).into_bytes(),
    ] {
        folder.write("base", content);
        let side = &folder.compare("base a")[0];
        assert!(close(&side["mean"], 0.01) && side["runs"] == 1, "{side}");
    }
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let on = |threads| {
        piped(
            "compare",
            NOISY,
            &format!("--vary firm.workers=1,4 --threads {threads}"),
        )
    };
    assert_eq!(on(1).exits(0).stdout, on(5).stdout);
}

#[test]
fn sides_may_be_on_the_real_clock() {
    let flags =
        "--clock real --seeds 0..2 --vary buyers.main.count=1,3 --metric firm.sold --json -";
    let output = piped("compare", "buyers = [{}]", flags).exits(0).json();
    assert_eq!(output["metrics"]["firm.sold"][1]["low"], 2.0);
}

#[test]
fn mistakes_name_their_cause() {
    let folder = Folder::with(&[
        ("a", FIXED),
        ("other", "{ \"results\": [] }"),
        ("newer", "{\"version\": 3}"),
    ]);
    let report = folder.parlor("run a --json -").stdout;
    folder.write("base", &report);
    folder.write("cut", &report[..200]);
    folder.write(
        "partial",
        report.replace("\"outcome\": \"passed\"", "\"outcome\": \"interrupted\""),
    );
    for (args, cause) in [
        ("a", "only one side"),
        ("a a --metric firm.soled", "`firm.sold`"),
        ("base base --limit firm.soled=+1%", "`firm.sold`"),
        ("a a --limit firm.sold=10%", "METRIC=+10%"),
        ("cut a", "cut short"),
        ("other a", "line 1 is no report"),
        ("newer a", "version 3"),
        ("partial a", "cut short"),
        ("base a --json base", "would overwrite"),
        ("- -", "standard input"),
    ] {
        folder
            .parlor(&format!("compare {args}"))
            .exits(2)
            .says(&[cause]);
    }
}
