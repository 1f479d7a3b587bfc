//! The firm against queueing theory. Each model runs in milliseconds and in microseconds.

use parlor::Report;

/// Runs one shard with buyers who only buy. `{u}` is the unit of time, `{k}` scales the rates.
fn in_both_units(firm: &str, buyers: &str, check: impl Fn(&Report, f64)) {
    for (unit, thousand, duration, seconds) in
        [("ms", "", "400s", 1e-3), ("us", "000", "400ms", 1e-6)]
    {
        let text = format!(
            "seed = 1\nduration = \"{duration}\"\n[firm]\n{firm}\n[[buyers]]\nsteps = [\"buy\"]\n{buyers}"
        );
        let scenario = text
            .replace("{u}", unit)
            .replace("{k}", thousand)
            .parse()
            .unwrap();
        let report = parlor::run(&scenario).unwrap();
        assert!(report.passed());
        check(&report, seconds);
    }
}

#[track_caller]
fn near(report: &Report, metric: &str, expected: f64, tolerance: f64) {
    let value = report.metric(metric).unwrap();
    assert!(
        (value / expected - 1.0).abs() < tolerance,
        "{metric} is {value}, not {expected}"
    );
}

/// Latency is exponential with mean 1/(μ-λ), and the mean queue is ρ²/(1-ρ).
#[test]
fn m_m_1() {
    in_both_units(
        "service = \"exp(1{u})\"",
        "rate = \"800{k}/s\"",
        |report, unit| {
            near(report, "firm.buy.latency.mean", 5.0 * unit, 0.05);
            near(report, "firm.buy.latency.p50", 3.466 * unit, 0.05);
            near(report, "firm.buy.latency.p99", 23.03 * unit, 0.1);
            near(report, "firm.utilization", 0.8, 0.01);
            near(report, "firm.mailbox.mean", 3.2, 0.07);
        },
    );
}

/// By the Pollaczek-Khinchine formula.
#[test]
fn m_d_1() {
    in_both_units(
        "service = \"1{u}\"",
        "rate = \"800{k}/s\"",
        |report, unit| {
            near(report, "firm.buy.latency.mean", 3.0 * unit, 0.04);
            near(report, "firm.buy.latency.min", unit, 1e-9);
        },
    );
}

/// The chance of n in the system is proportional to 1.2^n, for n up to 10.
#[test]
fn m_m_1_10() {
    let firm = "service = \"exp(1{u})\"\nmailbox = 9\nwhen_full = \"reject\"";
    in_both_units(firm, "rate = \"1200{k}/s\"", |report, unit| {
        near(report, "firm.buy.failed_share", 0.1926, 0.03);
        near(report, "firm.buy.latency.mean", 6.926 * unit, 0.015);
        assert_eq!(report.metric("firm.mailbox.max"), Some(9.0));
        assert_eq!(
            report.metric("firm.rejected"),
            report.metric("firm.buy.failed")
        );
    });
}

/// The machine-repair model, by mean value analysis.
#[test]
fn a_closed_crowd() {
    let buyers = "count = 20\nthink = \"exp(10{u})\"\nrepeat = \"forever\"";
    in_both_units("service = \"exp(1{u})\"", buyers, |report, unit| {
        near(report, "firm.throughput", 0.9981 / unit, 0.01);
        near(report, "firm.buy.latency.mean", 10.04 * unit, 0.02);
    });
}
