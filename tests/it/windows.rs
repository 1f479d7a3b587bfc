//! `within`, `measure_until` and named windows.

use crate::support::{assert_metrics, command, finish, run, simulate};

/// One purchase a second for 100 s. Those from 10 s to 19 s take 125 ms, and the rest 1 ms, but
/// that those from 50 s to 54 s fail.
const DAY: &str = "duration = '100s'
    firm.service = '1ms'
    buyers = [{ rate = '1/s', arrivals = 'even', steps = ['buy'] }]
    faults = [
        { kind = 'slow', at = '10s', for = '10s', factor = 125 },
        { kind = 'crash', at = '50s', for = '5s' },
    ]
    windows = { sale = '10s..20s', half = '15s..65s', 'after hours' = '2m..3m' }
";

#[test]
fn within_counts_every_request_exactly() {
    let shares = [
        ("firm.buy.within.999999ns", 0.0),
        ("firm.buy.within.1ms", 0.85),
        ("firm.buy.within.124.999999ms", 0.85),
        ("firm.buy.within.125ms", 0.95),
        ("firm.buy.within.1h", 0.95),
        ("windows.sale.firm.buy.within.100ms", 0.0),
        ("windows.half.firm.buy.within.100ms", 0.8),
    ];
    let thresholds = shares.map(|(name, share)| format!("thresholds.{name} = '== {share}'\n"));
    let report = simulate(&format!("{DAY}{}", thresholds.concat()));
    assert_metrics(&report, &shares);
    assert!(report.passed());
}

#[test]
fn a_sweep_can_show_within() {
    let args = [
        "sweep",
        "-",
        "--seeds",
        "0..2",
        "--metric",
        "firm.buy.within.100ms",
    ];
    let table = finish(command(&args), DAY).exits(0).stdout;
    assert!(table.contains("85%"), "{table}");
}

#[test]
fn a_window_has_the_figures_of_its_own_span() {
    assert_metrics(
        &simulate(DAY),
        &[
            ("firm.buy.latency.p50", 0.001),
            ("windows.sale.firm.buy.latency.p50", 0.125),
            ("windows.sale.firm.sold", 10.0),
            ("windows.sale.firm.utilization", 0.125),
            ("windows.half.firm.throughput", 0.9),
            ("windows.half.buyers.main.offered_rate", 1.0),
            ("windows.half.buyers.main.failed_share", 0.1),
            ("windows.after hours.firm.requests", 0.0),
        ],
    );
}

#[test]
fn measure_until_ends_the_measured_span() {
    let report = simulate(&format!(
        "measure_from = '5s'\nmeasure_until = '15s'\n{DAY}"
    ));
    let expected = [
        ("firm.sold", 10.0),
        ("firm.throughput", 1.0),
        ("firm.buy.latency.mean", 0.063),
        ("windows.half.firm.buy.failed", 5.0),
    ];
    assert_metrics(&report, &expected);
}

#[test]
fn quiet_time_does_not_hide_a_spike_from_a_window() {
    let bound = |metric| format!("{DAY}thresholds.{metric} = '< 100ms'");
    run(&bound("firm.buy.latency.p50"), &[]).exits(0);
    let summary = run(&bound("windows.sale.firm.buy.latency.p50"), &["--details"])
        .exits(1)
        .stdout;
    let row = |label: &str| {
        let line = summary
            .lines()
            .find(|line| line.trim_start().starts_with(label));
        Vec::from_iter(line.unwrap().split_whitespace().skip(1).take(3))
    };
    assert_eq!(row("Windows"), ["measured", "sale", "half"]);
    assert_eq!(row("firm.buy.latency.p50"), ["1ms", "125ms", "1ms"]);
    assert!(summary.contains("windows.after hours: nothing starts in it"));
}

#[test]
fn mistakes_are_named_at_their_line() {
    let many = String::from_iter((0..33).map(|nth| format!("w{nth} = '0..1s',")));
    for (line, words) in [
        ("windows.sale = '2s..1s'", "must end after it starts"),
        ("windows.sale = '10s'", "150s..160s"),
        ("windows.'a.b' = '0..1s'", "cannot hold a dot"),
        (&format!("windows = {{ {many} }}"), "at most 32"),
        ("measure_until = '0'", "nothing would be measured"),
        (
            "thresholds.firm.buy.within = '> 9%'",
            "firm.buy.within.100ms",
        ),
        ("thresholds.firm.buy.within.100 = '> 9%'", "needs a unit"),
        ("thresholds.firm.within.1s = '> 9%'", "where `latency` does"),
        ("thresholds.firm.buy.within.1s = '< 5ms'", "a share"),
        ("thresholds.windows.sale.firm.sold = '> 0'", "no metric"),
    ] {
        let error = run(&format!("buyers = [{{}}]\n{line}"), &[])
            .exits(2)
            .stderr;
        assert!(error.contains(words) && error.contains(":2:"), "{error}");
    }
}
