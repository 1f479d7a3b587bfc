//! A summary fits one screen and leads to the answer, and `--details` has the rest.

use serde_json::json;

use crate::services_summary::many;
use crate::support::{Finished, files, parlor, piped, run, toml};

const SCREEN: usize = 60;

#[track_caller]
fn assert_fits(shown: &Finished) {
    assert!(shown.stdout.lines().count() <= SCREEN, "{}", shown.stdout);
}

/// Every part that a run can have, forty times over, and all of it fails.
fn crowded() -> String {
    let each =
        |text: &str| String::from_iter((0..40).map(|index| text.replace('#', &index.to_string())));
    format!(
        "seed = 1\nduration = '1s'\nfirm.service = 'exp(1ms)'
        buyers = [{}]\nbingo = [{}]\nmastermind = [{}]\nservices = [{}]\nclients = [{}]\nfaults = [{}]\n[thresholds]\n{}",
        each("{ name = 'b#', count = 3, steps = ['buy', { expect = 'unlocked' }] },"),
        each("{ name = 'h#', players = 2 },"),
        each("{ name = 'm#', players = ['Ada', 'Lin'] },"),
        each("{ name = 's#', service = 'exp(20ms)', errors = '10%' },"),
        each("{ name = 'c#', rate = '100/s', call = 's#', timeout = '50ms', retries = 1 },"),
        each("{ kind = 'pause', target = 'services.s#', at = '300ms', for = '100ms' },"),
        each("clients.c#.latency.p99 = '< 1ms'\n"),
    )
}

#[test]
fn every_built_in_scenario_fits_without_a_cut() {
    for (name, text) in files("scenarios", "toml") {
        if toml(&text)["clock"] != "real" {
            let shown = run(&text, &["-q", "--seed", "1"]);
            assert_fits(&shown);
            assert!(
                name == "chaos" || !shown.stdout.contains("more line"),
                "{}",
                shown.stdout
            );
        }
    }
}

#[test]
fn a_system_of_any_size_fits_with_its_cause_its_failures_and_its_commands() {
    let shown = run(&crowded(), &["-q"]).exits(1);
    assert_fits(&shown);
    shown.says(&[
        "Bottleneck",
        "Violations of expectations",
        "✗ clients.c",
        "\nFAILED",
        "\nShrink: ",
        "--details",
    ]);
    let detailed = run(&crowded(), &["-q", "--details"]).exits(1);
    assert_eq!(
        detailed.stdout.matches("✗ clients.c39.latency.p99").count(),
        2,
        "{}",
        detailed.stdout
    );
    detailed.says(&[
        "Latency of calls",
        "p99 latency over time",
        "Calls to win",
        "Slowest requests",
    ]);
}

#[test]
fn many_runs_fit_too() {
    let values = "--seeds 0..2 --vary services.s0.workers=1..=3";
    for (verb, flags) in [
        ("sweep", values),
        ("compare", values),
        ("capacity", "--seeds 0..2 --vary load=1..2"),
    ] {
        assert_fits(&piped(verb, &crowded(), flags));
    }
    for verb in ["sweep", "compare"] {
        assert_fits(
            &piped(
                verb,
                "[[buyers]]",
                "--seeds 0..2 --vary buyers.main.count=1..=200",
            )
            .exits(0),
        );
    }
}

#[test]
fn healthy_services_are_summed_up_in_a_line() {
    // The visit lasts 100 ms, of which each of the other services works for one.
    let shown = run(&many(20), &[]).exits(0).says(&[
        "  services.s19 ",
        "and 15 more: at most 1% busy, no failures",
    ]);
    assert!(!shown.stdout.contains("all-answered") && !shown.stdout.contains("Wasted work"));
}

#[test]
fn the_terminal_markdown_and_the_page_have_the_same_sections() {
    let form = |flags: &[&str]| {
        parlor(&[&["run", "scenarios/chaos.toml", "-q", "--seed=1"], flags].concat())
            .exits(0)
            .stdout
    };
    let page = form(&["--html", "-"]);
    let titles = page
        .split("<h2>")
        .skip(1)
        .map(|rest| rest.split('<').next().unwrap());
    // Charts have no titles in the other forms, and only a page needs to show its own scenario.
    let titles = titles.filter(|title| {
        !title.ends_with("over time") && !["Distributions", "Commands", "Scenario"].contains(title)
    });
    let titles = Vec::from_iter(titles);
    assert!(titles.len() > 15 && titles.iter().any(|title| title.contains("won game")));
    for other in [
        form(&["--details"]),
        form(&["--markdown", "-"]).replace('`', ""),
    ] {
        titles
            .iter()
            .for_each(|title| assert!(other.contains(title), "{title}\n{other}"));
    }
}

#[test]
fn an_incident_gives_its_times_and_its_cost() {
    // Of the 50 requests from 500 ms on, the ten that are due during the crash are refused.
    let scenario = "duration = '1s'\nservices = [{ name = 'api', service = '1ms' }]
        clients = [{ rate = '100/s', arrivals = 'even', call = 'api' }]
        faults = [{ kind = 'crash', target = 'services.api', at = '495ms', for = '100ms' }]";
    let says = [
        "at 495ms  crash of services.api, for 100ms",
        "20% of the requests to services.api failed",
    ];
    run(scenario, &["-q"]).exits(0).says(&says);
}

#[test]
fn a_comparison_names_the_best_side_and_what_is_only_noise() {
    // The service time decides the latency, and has no bearing on the errors.
    let scenario = "services = [{ name = 'api', errors = '0.2%' }]\nclients = [{ count = 1, repeat = 2000, call = 'api' }]";
    let flags = "--vary services.api.service=2ms,1ms,3ms --seeds 0..5";
    let shown = piped("compare", scenario, flags)
        .exits(0)
        .says(&["services.api.service=1ms is best on 2 of 4 figures"]);
    let row = |metric| {
        Vec::from_iter(
            shown
                .stdout
                .lines()
                .find(|line| line.contains(metric))
                .unwrap()
                .split_whitespace()
                .skip(1),
        )
        .join(" ")
    };
    assert_eq!(row("latency.p50"), "service=1ms 1ms, against 2ms");
    assert!(
        row("failed_share").starts_with("the same"),
        "{}",
        shown.stdout
    );
    // A lone client never queues, so a second replica only changes the draws.
    let flags_of_noise =
        "--set services.api.service=1ms..3ms --vary services.api.replicas=1,2 --seeds 0..5";
    piped("compare", scenario, flags_of_noise)
        .exits(0)
        .says(&["only noise", "no side is clearly best"]);
    let report = piped("compare", scenario, &format!("{flags} --json -")).json();
    assert_eq!(
        report["best"]["clients.main.latency.p99"],
        json!(["services.api.service=1ms"])
    );
}

#[test]
fn a_side_is_not_best_by_failing() {
    let compare = |flags: &[&str]| {
        parlor(
            &[
                &["compare", "scenarios/retry-policies.toml", "--seeds=0..5"],
                flags,
            ]
            .concat(),
        )
        .exits(0)
    };
    let report = compare(&["--json", "-"]).json();
    let p99 = &report["metrics"]["clients.web.latency.p99"];
    assert_eq!(
        [&p99[1]["label"], &p99[1]["difference"], &p99[1]["caveat"]],
        ["eager", "lower", "hides_failures"]
    );
    assert!(
        !report["best"]["clients.web.latency.p99"]
            .as_array()
            .unwrap()
            .contains(&json!("eager"))
    );
    for flags in [&["--details"][..], &["--html", "-"], &["--markdown", "-"]] {
        let shown =
            compare(flags).says(&["lower, but more fails", "never recovered", "higher, worse"]);
        assert!(!shown.stdout.contains("no samples"));
    }
}

#[test]
fn a_piped_scenario_gets_commands_that_work_or_say_what_to_save() {
    let town = include_str!("../../scenarios/town.toml");
    let built_in = run(town, &["-q"])
        .exits(0)
        .says(&["Replay: parlor example town | parlor run - --seed 42\n"]);
    assert!(!built_in.stdout.contains("Save it"));
    let advice = "Save it as piped.toml";
    for flags in ["--seed 3", "--seed 3 --html -", "--seed 3 --markdown -"] {
        piped("run", "[[buyers]]", flags)
            .exits(0)
            .says(&["parlor run piped.toml --seed 3", advice]);
    }
    let failing = "thresholds.firm.sold = '> 1'\n[[buyers]]";
    piped("sweep", failing, "--seeds 0..1")
        .exits(1)
        .says(&["parlor run piped.toml --seed 0", advice]);
}

/// Two crowds, each of which calls a service of its own.
const APART: &str = "seed = 1\nduration = '10s'
    services = [{ name = 'a', service = '1ms' }, { name = 'b', service = '1ms' }]
    clients = [
      { name = 'x', rate = '100/s', arrivals = 'even', call = 'a' },
      { name = 'y', rate = '100/s', arrivals = 'even', call = 'b' },
    ]\n";

#[test]
fn an_incident_tells_of_the_worst_failures_and_delays_that_a_fault_can_have_caused() {
    let crash = "{ kind = 'crash', target = 'services.a', at = '1s', for = '1s' }";
    let pause = "{ kind = 'pause', target = 'services.b', at = '5s', for = '2s' }";
    let trifles = "{ kind = 'pause', target = 'services.a', at = '5ms', for = '1ms' },".repeat(6);
    let shown = run(
        &format!("{APART}faults = [{trifles} {crash}, {pause}]"),
        &["-q"],
    )
    .exits(0);
    shown.says(&[
        "crash of services.a",
        "pause of services.b",
        "requests to services.a failed",
        "slowest answer of services.b took 2s",
    ]);

    let flags = ["-q", "--set=services.b.errors=50%", "--set=measure_from=5s"];
    let shown = run(&format!("{APART}faults = [{crash}]"), &flags).exits(0);
    shown.says(&[
        "requests to services.a failed",
        "measured from 5s",
        "over the whole run",
    ]);
    run(
        &format!(
            "{APART}faults = [{}]",
            crash.replace("at = '1s'", "at = '1h'")
        ),
        &["-q"],
    )
    .says(&["came after the last visit"]);
}

#[test]
fn the_cause_of_a_missed_threshold_is_a_service_that_it_depends_on() {
    let scenario = format!("{APART}thresholds.clients.x.latency.p99 = '< 2ms'");
    let hot = "--set services.b.service=9.5ms --set clients.x.arrivals=poisson";
    let shown = piped(
        "run",
        &scenario,
        &format!("{hot} --set clients.x.rate=300/s"),
    )
    .exits(1);
    shown.says(&[
        "services.b is saturated",
        "behind the missed thresholds, the busiest is services.a",
    ]);
    let search = piped(
        "capacity",
        &scenario,
        &format!("{hot} --vary clients.x.rate=1/s..500/s --seeds 0..2 --json -"),
    );
    assert_eq!(
        search.json()["results"][0]["bottleneck"]["service"],
        "services.a"
    );
}

#[test]
fn a_crowded_sweep_keeps_its_failing_rows_what_was_asked_for_and_a_count_of_its_failures() {
    let asked = "services.s3.utilization";
    piped(
        "sweep",
        &crowded(),
        &format!("--seeds 0..1 --metric {asked}"),
    )
    .exits(1)
    .says(&["Runs\n", asked, "38 other failures"]);
    piped(
        "compare",
        &crowded(),
        &format!("--seeds 0..2 --vary load=1,2 --metric {asked}"),
    )
    .says(&[asked]);
    let scenario = "thresholds.firm.sold = '< 100'\n[[buyers]]";
    piped(
        "sweep",
        scenario,
        "--seeds 0..1 --vary buyers.main.count=1..=100",
    )
    .exits(1)
    .says(&["0/1", "and 87 more\n"]);
}

#[test]
fn runs_that_vary_too_much_name_no_best_side() {
    // Two runs of one request each cannot show that a mean is five times another.
    let scenario = "services = [{ name = 'api' }]\nclients = [{ call = 'api' }]";
    let flags = "--vary 'services.api.service=exp(1ms),exp(5ms)' --seeds 0..2";
    piped("compare", scenario, flags)
        .exits(0)
        .says(&["cannot tell", "add --seeds"]);
    assert_eq!(
        piped("compare", scenario, &format!("{flags} --json -")).json()["best"]
            .get("clients.main.latency.p50"),
        None
    );
}
