//! No worse design gets through a gate, and the exit code, the banner and JUnit give one verdict.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{Finished, command, finish, parlor, piped};

/// Nobody queues and nothing fails, so every latency is 10 ms.
const CALM: &str = "duration = '1s'
    services = [
      { name = 'db', workers = 'unlimited', service = '10ms' },
      { name = 'ads', workers = 'unlimited', service = '10ms' },
    ]
    [[clients]]
    rate = '100/s'
    steps = [{ call = 'db' }, { call = 'ads', optional = true }]";
const P99: &str = "--limit clients.main.latency.p99=+10%";

/// What a command gave: its exit code and summary, and the counts at the top of its JUnit file.
struct Verdicts {
    output: Finished,
    cases: u64,
    failures: u64,
    errors: u64,
}

/// Runs `parlor ARGS` in a folder that has these files.
fn verdicts(files: &[(&str, &str)], args: &str) -> Verdicts {
    let folder = tempdir().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut command = command(&[]);
    command
        .args(shlex::split(args).unwrap())
        .args(["--junit", "junit"]);
    command.current_dir(&folder);
    let output = finish(command, "");
    let xml = fs::read_to_string(folder.path().join("junit")).expect(&output.stderr);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let [cases, failures, errors] = ["testcase", "failure", "error"].map(|tag| {
        document
            .descendants()
            .filter(|node| node.has_tag_name(tag))
            .count() as u64
    });
    Verdicts {
        output,
        cases,
        failures,
        errors,
    }
}

impl Verdicts {
    /// `success` is the banner that goes with exit code 0.
    #[track_caller]
    fn agree(self, success: &str) -> Finished {
        let Finished { code, stdout, .. } = &self.output;
        let first_words = stdout.lines().filter_map(|line| line.split(' ').next());
        let banners = first_words.filter(|word| ["PASSED", "FAILED", "COMPARED"].contains(word));
        let expected = if *code == 0 { success } else { "FAILED" };
        assert_eq!(Vec::from_iter(banners), [expected], "{stdout}");
        assert_eq!(*code, i32::from(self.failures > 0), "{stdout}");
        assert!(self.cases > 0 && self.errors == 0, "{stdout}");
        self.output
    }
}

fn stored_sweep(scenario: &str, flags: &str) -> String {
    piped("sweep", scenario, &format!("--json - {flags}")).stdout
}

fn gate(scenario: &str, flags: &str) -> Value {
    piped("compare", scenario, &format!("--json - {flags}")).json()
}

#[test]
fn a_side_that_fails_more_fails_a_limit_that_it_is_within() {
    for (change, failing) in [
        ("services.db.errors=0%,40%", "visits of clients.main"),
        ("services.ads.errors=0%,40%", "calls of clients.main"),
        ("clients.main.max_active=100,1", "visits of clients.main"),
    ] {
        for seeds in ["0..1", "0..2", "0..6"] {
            let output = gate(CALM, &format!("--seeds {seeds} --vary {change} {P99}"));
            assert_eq!(output["limits"][0]["status"], "held");
            assert_eq!(output["outcome"], "failed", "{change} {seeds}");
            let regressions = output["sides"][1]["regressions"].to_string();
            assert!(regressions.contains(failing), "{regressions}");
        }
    }
}

#[test]
fn a_side_whose_service_fails_more_of_its_optional_calls_fails() {
    let scenario = "duration = '1s'
        services = [
          { name = 'api', workers = 'unlimited', steps = [{ call = 'db', optional = true }] },
          { name = 'db', workers = 'unlimited', service = 'exp(10ms)' },
        ]
        clients = [{ rate = '100/s', call = 'api' }]
        [variants.patient]
        [variants.hasty]
        services.api.steps = [{ call = 'db', optional = true, timeout = '1ms' }]";
    let [patient, hasty] = ["patient", "hasty"]
        .map(|name| stored_sweep(scenario, &format!("--seeds 0..3 --variant {name}")));
    let files = [("both", scenario), ("a", &patient), ("b", &hasty)];
    for sides in ["both --seeds 0..3", "a b"] {
        verdicts(&files, &format!("compare {sides} {P99}"))
            .agree("PASSED")
            .exits(1)
            .says(&["of the calls of services.api; the baseline fails 0%"]);
    }
}

#[test]
fn a_side_that_collapses_in_a_few_runs_is_undecided() {
    // The crash lasts for half of the run, and comes within it in about one seed of ten.
    let scenario = format!(
        "faults = [{{ kind = 'crash', target = 'services.db', at = '0s..10s', for = '0s' }}]\n{CALM}"
    );
    let flags = format!("--vary faults.0.for=0s,500ms {P99}");
    let few = format!("{flags} --seeds 0..20");
    verdicts(&[("a", &scenario)], &format!("compare a {few}"))
        .agree("PASSED")
        .exits(1)
        .says(&["? no more failures", "may fail more than the baseline"]);
    let output = gate(&scenario, &few);
    assert_eq!(output["limits"][0]["status"], "held");
    let regression = &output["sides"][1]["regressions"][0];
    assert_eq!(regression["status"], "undecided");
    assert!(
        regression["seeds_needed"].as_u64() > Some(20),
        "{regression}"
    );
    let output = gate(&scenario, &format!("{flags} --seeds 0..200"));
    assert_eq!(output["sides"][1]["regressions"][0]["status"], "broken");
}

#[test]
fn a_side_that_fails_a_check_or_threshold_more_often_fails() {
    let judged = format!("thresholds.services.db.requests = '< 500'\n{CALM}");
    let lossy = "firm = { service = '1ms', sync = '10ms' }
        buyers = [{ steps = ['buy'] }]
        faults = [{ kind = 'crash', at = '3ms', for = '1ms' }]";
    let flags = format!("--seeds 0..3 --vary clients.main.rate=100/s,900/s {P99}");
    piped("compare", &judged, &flags).exits(1).says(&[
        "clients.main.rate=900/s failed more than the baseline",
        "100% of the runs, on services.db.requests < 500",
    ]);
    let flags = "--seeds 0..3 --vary firm.reply=after-sync,before-sync --limit firm.requests=+10%";
    piped("compare", lossy, flags)
        .exits(1)
        .says(&["100% of the runs, on no-lost-sale"]);
}

#[test]
fn a_side_that_fails_as_much_or_less_passes() {
    let failing = format!("thresholds.clients.main.failed = '== 0'\n{CALM}");
    let baseline = stored_sweep(&failing, "--seeds 0..8 --set services.db.errors=20%");
    for flags in ["--seeds 0..8", "--seeds 8..16"] {
        for errors in ["20%", "5%"] {
            let args = format!("compare a b {flags} --set services.db.errors={errors} {P99}");
            verdicts(&[("a", &baseline), ("b", &failing)], &args)
                .agree("PASSED")
                .exits(0);
        }
    }
}

#[test]
fn a_retry_storm_does_not_pass_between_stored_sweeps() {
    let scenario = include_str!("../../scenarios/retry-policies.toml");
    let [calm, storm] = ["no-retries", "eager"]
        .map(|name| stored_sweep(scenario, &format!("--seeds 0..3 --variant {name}")));
    let files = [("a", &*calm), ("b", &*storm)];
    verdicts(&files, "compare a b --limit clients.web.latency.p99=+10%")
        .agree("PASSED")
        .exits(1)
        .says(&["b failed more than the baseline", "covers only the rest"]);
    verdicts(&files, "compare a b")
        .agree("COMPARED")
        .exits(0)
        .says(&["b failed a check or threshold"]);
}

#[test]
fn a_limit_within_the_interval_is_undecided_until_there_are_enough_seeds() {
    // The mean goes from 10 ms to 12 ms, with a standard deviation of 1 ms in a run.
    let scenario = "firm = { service = 'exp(10ms)', workers = 'unlimited' }
        buyers = [{ count = 100, steps = ['buy'] }]";
    let flags = "--vary 'firm.service=exp(10ms),4ms..20ms' --limit firm.buy.latency.mean=+27%";
    let few = format!("{flags} --seeds 0..3");
    piped("compare", scenario, &few)
        .exits(1)
        .says(&["undecided", "seeds on each side"]);
    let limit = &gate(scenario, &few)["limits"][0];
    assert_eq!(
        (&limit["status"], &limit["holds"]),
        (&json!("undecided"), &json!(false))
    );
    let seeds = limit["seeds_needed"].as_u64().unwrap();
    assert!((4..2000).contains(&seeds), "{seeds}");
    piped("compare", scenario, &format!("{flags} --seeds 0..{seeds}")).exits(0);
}

#[test]
fn failures_in_a_few_runs_leave_a_limit_undecided_unless_the_baseline_has_them_too() {
    let rare = "services = [{ name = 'db', errors = '15%' }]\nclients = [{ call = 'db' }]";
    let status = |errors| {
        let limit = "--limit clients.main.failed_share=+10%";
        let flags = format!("--seeds 0..12 --vary services.db.errors={errors} {limit}");
        let output = gate(rare, &flags);
        let means = [0, 1]
            .map(|side| output["metrics"]["clients.main.failed_share"][side]["mean"].as_f64());
        assert!(means.iter().any(|&mean| mean > Some(0.0)), "{output}");
        output["limits"][0]["status"].clone()
    };
    assert_eq!(status("0%,15%"), "undecided");
    assert_eq!(status("15%,0.15"), "held");
    assert_eq!(status("15%,0%"), "held");
}

#[test]
fn a_limit_that_only_bounds_a_change_for_the_better_is_refused() {
    let compare = |limits: &str| {
        let flags = format!("--seeds 0..2 --vary services.db.replicas=1,2 {limits}");
        piped("compare", CALM, &flags)
    };
    for (limit, advice) in [
        (
            "clients.main.within.100ms=+10%",
            "`clients.main.within.100ms=-10%`",
        ),
        ("clients.main.ok=+0%", "higher is better"),
        ("services.db.throughput=+5%", "`services.db.throughput=-5%`"),
        (
            "clients.main.latency.p99=-10%",
            "`clients.main.latency.p99=+10%`",
        ),
        (
            "windows.peak.clients.main.failed_share=-1%",
            "lower is better",
        ),
    ] {
        compare(&format!("--limit {limit}"))
            .exits(2)
            .says(&[advice]);
    }
    compare("--limit clients.main.within.100ms=-10%").exits(0);
    compare("--limit services.db.throughput=+50% --limit services.db.throughput=-50%").exits(0);
    compare("--limit services.db.requests=+50%").exits(0);
}

#[test]
fn a_check_that_judged_nothing_in_any_run_is_skipped() {
    let xml = piped(
        "sweep",
        "buyers = [{ steps = ['buy'] }]",
        "--seeds 0..2 --junit -",
    )
    .exits(0)
    .stdout;
    let document = roxmltree::Document::parse(&xml).unwrap();
    let is_skipped = |name| {
        let mut cases = document.descendants();
        let case = cases
            .find(|node| node.attribute("name") == Some(name))
            .unwrap();
        case.children().any(|child| child.has_tag_name("skipped"))
    };
    assert!(
        is_skipped("no-leak") && !is_skipped("unique-serials"),
        "{xml}"
    );
}

#[test]
fn stored_runs_that_never_ended_still_give_junit_a_case() {
    let file = "tests/release/version-1/endless.jsonl";
    parlor(&["compare", file, file, "--junit", "-"])
        .exits(0)
        .says(&["<testcase"]);
}

/// A small system near its limits, whose threshold some seeds miss.
fn scenarios() -> impl Strategy<Value = String> {
    let service = prop::sample::select(vec!["10ms", "exp(10ms)", "5ms..15ms"]);
    let caller = prop::sample::select(vec!["", "timeout = '40ms'", "max_active = 6"]);
    (1..=4, service, 50..300, caller, 0..3, 15..150).prop_map(
        |(workers, service, rate, caller, errors, bound)| {
            format!(
                "duration = '1s'
                thresholds.clients.main.latency.p90 = '< {bound}ms'
                [[services]]
                name = 'db'
                workers = {workers}
                service = '{service}'
                errors = '{errors}%'
                [[clients]]
                rate = '{rate}/s'
                call = 'db'
                {caller}"
            )
        },
    )
}

fn limits() -> impl Strategy<Value = String> {
    let metrics = [
        "clients.main.latency.p99",
        "clients.main.visit_time.mean",
        "services.db.wait.mean",
    ];
    (prop::sample::select(metrics.to_vec()), 0..300)
        .prop_map(|(metric, percent)| format!("--limit {metric}=+{percent}%"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Each of these fails much of the load, which can only shorten the times of the rest.
    #[test]
    fn failing_more_requests_gets_no_design_through_a_gate(
        scenario in scenarios(),
        limit in limits(),
        harm in prop::sample::select(vec![
            "services.db.errors=60%",
            "clients.main.timeout=7ms",
            "clients.main.max_active=1",
        ]),
        seeds in 1..8,
    ) {
        // The baseline has workers to spare, so that little of its own load fails.
        let flags = format!("--seeds 0..{seeds} --set services.db.workers=8");
        let baseline = stored_sweep(&scenario, &flags);
        let files = [("a", &*baseline), ("b", &*scenario)];
        let compare = format!("compare a b {flags} {limit}");
        verdicts(&files, &compare).agree("PASSED").exits(0);
        verdicts(&files, &format!("{compare} --set {harm}")).agree("PASSED").exits(1);
    }

    #[test]
    fn the_exit_code_the_banner_and_junit_agree(scenario in scenarios(), limit in limits()) {
        let vary = "--seeds 0..3 --vary services.db.workers=2,4";
        for (args, success) in [
            ("run a --seed 1".to_owned(), "PASSED"),
            (format!("sweep a {vary}"), "PASSED"),
            (format!("capacity a {vary} --pass 60% --vary clients.main.rate=180/s..400/s --precision 50%"), "PASSED"),
            (format!("compare a {vary}"), "COMPARED"),
            (format!("compare a {vary} {limit}"), "PASSED"),
        ] {
            verdicts(&[("a", &scenario)], &args).agree(success);
        }
    }
}
