//! A verdict, a figure or a warning says what happened, and nothing else.

use serde_json::Value;

use crate::support::{assert_metrics, check, command, finish, parlor, report, run, simulate};

fn warnings(report: &Value) -> Vec<&str> {
    let warnings = report["warnings"].as_array().unwrap().iter();
    warnings
        .map(|warning| warning["message"].as_str().unwrap())
        .collect()
}

#[track_caller]
fn assert_warns(report: &Value, words: &[&str]) {
    let has_all = |warning: &&str| words.iter().all(|word| warning.contains(word));
    assert!(
        warnings(report).iter().any(has_all),
        "{}",
        report["warnings"]
    );
}

/// Crowds that do nothing in the measured span.
const IDLE: [&str; 2] = [
    "measure_from = '10s'\nfirm.service = '1s'\nbuyers = [{ count = 5, timeout = '10ms' }]\n",
    "duration = '1s'\nbuyers = [{ count = 5, start = '2s' }]\n",
];

#[test]
fn a_threshold_on_what_did_nothing_fails_and_says_so() {
    for scenario in IDLE {
        for (threshold, subject) in [
            ("buyers.main.failed = '== 0'", "buyers.main"),
            ("buyers.main.started = '<= 5'", "buyers.main"),
            ("firm.rejected = '== 0'", "firm"),
            ("firm.mailbox.max = '< 9'", "firm"),
            ("firm.buy.timeouts = '== 0'", "firm.buy"),
        ] {
            let output = run(&format!("{scenario}thresholds.{threshold}"), &[]).exits(1);
            let reason = format!("{subject} did nothing");
            assert!(output.stdout.contains(&reason), "{}", output.stdout);
        }
    }
    for game in ["bingo", "mastermind"] {
        let scenario = format!(
            "measure_from = '1h'\n{game} = [{{ players = 2 }}]
            thresholds.{game}.main.rejected = '== 0'"
        );
        assert!(!simulate(&scenario).passed(), "{game}");
    }
}

#[test]
fn a_threshold_that_asks_for_nothing_holds_and_an_idle_crowd_gets_a_warning() {
    for scenario in IDLE {
        let thresholds = "[thresholds]\nbuyers.main.started = '== 0'\nfirm.sold = '< 1'";
        assert!(simulate(&format!("{scenario}{thresholds}")).passed());
        assert_warns(&report(scenario), &["buyers.main", "did nothing"]);
    }
    assert_eq!(warnings(&report("[[buyers]]")), [""; 0]);
}

#[test]
fn a_percentile_that_leaves_out_many_failures_gets_a_warning() {
    let storm = ["run", "scenarios/retry-storm.toml", "-q"];
    let bound = ["--set", "thresholds={ firm.buy.latency.p99 = '< 1s' }"];
    let json = parlor(&[&storm[..], &bound, &["--json", "-"]].concat());
    let words = ["83.", "firm.buy.latency.p99", "firm.buy.within."];
    assert_warns(&json.exits(0).json(), &words);

    let sweep = ["sweep", "scenarios/retry-storm.toml", "--seeds", "1..2"];
    for flags in [&[][..], &["--html", "-"]] {
        let shown = parlor(&[&sweep[..], &bound, flags].concat())
            .exits(0)
            .stdout;
        assert!(words.iter().all(|word| shown.contains(word)), "{shown}");
    }

    // The five in six that fail make four attempts, and the others one.
    let summary = parlor(&[&storm[..], &["--details"]].concat())
        .exits(1)
        .stdout;
    assert!(
        summary.contains("attempts each") && summary.contains(" 3.5 "),
        "{summary}"
    );
}

#[test]
fn failures_within_the_tail_get_no_warning_until_a_thinner_one_is_judged() {
    let one_in_2000 =
        "buyers = [{ count = 2000, rate = '1/s', arrivals = 'even', steps = ['buy'] }]
        faults = [{ kind = 'crash', at = '500ms', for = '1s' }]\n";
    assert_eq!(warnings(&report(one_in_2000)), [""; 0]);
    let judged = format!("{one_in_2000}thresholds.firm.buy.latency.max = '< 1s'");
    assert_warns(&report(&judged), &["0.05%", "firm.buy.latency.max"]);
}

#[test]
fn rounding_decides_no_threshold() {
    // Half of the buyers wait 10 ms and half 20 ms, in numbers that do and do not fill a buffer.
    for pairs in [1, 1000] {
        let crowd = format!("count = {pairs}, rate = '1/s', arrivals = 'even', steps = ['buy']");
        for (bound, holds) in [
            ("<= 10ms", true),
            ("== 10ms", true),
            ("< 10ms", false),
            ("> 10ms", false),
            ("< 10.000001ms", true),
            ("<= 9.9999999999ms", false),
        ] {
            let scenario = format!(
                "firm.service = '10ms'
                buyers = [{{ name = 'a', {crowd} }}, {{ name = 'b', {crowd} }}]
                thresholds.firm.buy.latency.p50 = '{bound}'"
            );
            assert_eq!(simulate(&scenario).passed(), holds, "{pairs}: {bound}");
        }
    }
}

/// A uniform spread of 100 µs has a standard deviation of 100 / √12 = 28.9 µs.
#[test]
fn a_narrow_spread_has_its_standard_deviation() {
    let report =
        simulate("firm.service = '1s..1.0001s'\nbuyers = [{ repeat = 1000, steps = ['buy'] }]");
    let sd = report.metric("firm.buy.latency.sd").unwrap();
    assert!((27e-6..31e-6).contains(&sd), "{sd}");
}

const STEADY: &str = "duration = '10s'\nfirm.service = '1ms'
    buyers = [{ rate = '800/s', arrivals = 'even', steps = ['buy'] }]\n";

#[test]
fn a_hall_that_plays_on_leaves_the_firms_figures_alone() {
    let report = simulate(&format!(
        "{STEADY}bingo = [{{ players = 1, call_every = '3s' }}]"
    ));
    assert_metrics(
        &report,
        &[("firm.utilization", 0.8), ("firm.throughput", 800.0)],
    );
}

#[test]
fn a_count_and_its_divisor_cover_the_same_span() {
    let report = simulate(
        "duration = '10s'\nmeasure_from = '5s'\nfirm.service = '1s'
        buyers = [{ repeat = 'forever', steps = ['buy'] }]",
    );
    let expected = [
        ("firm.throughput", 1.0),
        ("firm.requests", 5.0),
        ("firm.utilization", 1.0),
    ];
    assert_metrics(&report, &expected);
}

#[test]
fn even_arrivals_are_offered_at_their_rate() {
    for keys in ["rate = '1/s'", "stages = [{ for = '1m', rate = '1/s' }]"] {
        for count in [1, 5] {
            let crowd = format!("count = {count}, {keys}, arrivals = 'even', steps = ['buy']");
            let report = simulate(&format!("buyers = [{{ {crowd} }}]"));
            assert_metrics(
                &report,
                &[("buyers.main.offered_rate", 1.0), ("firm.throughput", 1.0)],
            );
        }
    }
}

#[test]
fn a_flat_load_is_charted_flat_to_its_end() {
    let scenario = "duration = '10s'
        buyers = [{ rate = '1000/s', arrivals = 'even', steps = ['buy'] }]";
    for point in report(scenario)["actors"]["firm"]["series"]
        .as_array()
        .unwrap()
    {
        let rate = point["sent"].as_f64().unwrap() / point["for"].as_f64().unwrap();
        assert!((rate - 1000.0).abs() < 1e-6, "{point}");
    }
    let page = run(scenario, &["-q", "--html", "-"]).exits(0).stdout;
    let rates = page.split("/s").filter_map(|before| {
        let (_, number) = before.rsplit_once(|it: char| !it.is_ascii_digit() && it != ',')?;
        number.replace(',', "").parse::<u32>().ok()
    });
    let rates = Vec::from_iter(rates);
    // The axis has a few other rates, all of them round.
    assert!(rates.iter().filter(|&&rate| rate == 1000).count() > 100);
    assert!(rates.iter().all(|rate| rate % 200 == 0), "{rates:?}");
}

#[test]
fn a_series_spans_the_time_that_the_run_took() {
    let report = report("duration = '1h'\nbuyers = [{ count = 10000, rate = '1000/s' }]");
    let series = report["actors"]["firm"]["series"].as_array().unwrap();
    assert!(series.len() > 100);
    assert!((9.0..11.0).contains(&series[series.len() - 1]["at"].as_f64().unwrap()));
}

#[test]
fn a_value_is_shown_apart_from_its_bound() {
    let scenario = "duration = '5s'\nfirm.service = '999.8us'
        buyers = [{ rate = '1000/s', arrivals = 'even', steps = ['buy'] }]
        thresholds.firm.utilization = ['< 100%', '< 50%']";
    let summary = run(scenario, &[]).exits(1).stdout;
    assert!(summary.contains("< 100%  was 99.98%\n"), "{summary}");
    assert!(summary.contains("< 50%   was 100%\n"), "{summary}");
}

#[test]
fn stages_that_outlast_the_duration_get_a_warning() {
    let scenario = |duration| {
        format!(
            "duration = '{duration}'\nbuyers = [{{ stages = [{{ for = '10s', rate = '9/s' }}] }}]"
        )
    };
    assert_warns(
        &report(&scenario("4s")),
        &["buyers.main", "stages", "10s", "4s"],
    );
    assert_eq!(warnings(&report(&scenario("10s"))), [""; 0]);
    let checked = finish(command(&["check", "-"]), scenario("4s")).exits(0);
    assert!(checked.stderr.contains("stages"), "{}", checked.stderr);
}

#[test]
fn only_the_checks_of_the_scenarios_games_are_shown() {
    let scenario = "[[buyers]]";
    for flags in [&["--details"][..], &["--html", "-"]] {
        let shown = run(scenario, flags).exits(0).stdout;
        assert!(shown.contains("no-leak") && shown.contains("all-answered"));
        assert!(!shown.contains("true-winner") && !shown.contains("true-feedback"));
    }
    assert_eq!(check(&report(scenario), "true-winner")["status"], "idle");
}

#[test]
fn a_bound_may_be_any_value_that_a_report_gave() {
    let scenario = "firm.service = 'exp(70ms)'\nbuyers = [{ count = 7, steps = ['buy'] }]\n";
    let first = simulate(scenario);
    for (metric, unit) in [("firm.buy.latency.mean", "s"), ("firm.throughput", "/s")] {
        let value = first.metric(metric).unwrap();
        for (sign, holds) in [("==", true), ("<", false)] {
            let threshold = format!("thresholds.{metric} = '{sign} {value}{unit}'");
            assert_eq!(
                simulate(&format!("{scenario}{threshold}")).passed(),
                holds,
                "{threshold}"
            );
        }
    }
}

#[test]
fn overlapping_slowdowns_multiply_while_each_lasts() {
    let slow = |lasts, factor| {
        format!("{{ kind = 'slow', at = '0', for = '{lasts}', factor = {factor} }},")
    };
    let faults = [
        slow("1s", "2"),
        slow("2s", "3"),
        slow("1h", "1.001").repeat(1500),
    ]
    .concat();
    let report = simulate(&format!(
        "firm.service = '1ms'\nfaults = [{faults}]
        buyers = [{{ count = 3, rate = '1/s', arrivals = 'even', steps = ['buy'] }}]"
    ));
    for (name, factor) in [("max", 6.0), ("p50", 3.0), ("min", 1.0)] {
        let latency = report.metric(&format!("firm.buy.latency.{name}")).unwrap();
        assert!(
            (latency - 1e-3 * factor * 1.001_f64.powi(1500)).abs() < 2e-9,
            "{name}"
        );
    }
}
