//! Services against queueing theory, with Poisson arrivals on a perfect network.
//!
//! Each figure may be off by four standard errors. A queue's samples are correlated, so those are
//! taken from the spread between windows of the run: the method of batch means.

use parlor::Report;

use super::{MS, scenario};
use crate::support::simulate;

const BATCHES: u32 = 30;

struct Experiment(Report);

impl Experiment {
    /// Runs for `millis`, of which the first part of 31 only fills the queues. `shares` names the
    /// `within` metrics that are wanted.
    fn run(text: &str, millis: u32, shares: &[&str]) -> Self {
        let batch = millis / (BATCHES + 1);
        let (mut windows, mut thresholds) = (String::new(), String::new());
        for nth in 1..=BATCHES {
            windows += &format!("w{nth} = '{}ms..{}ms'\n", nth * batch, (nth + 1) * batch);
            thresholds.extend(
                shares
                    .iter()
                    .map(|it| format!("windows.w{nth}.{it} = '>= 0'\n")),
            );
        }
        Self(simulate(&format!(
            "duration = '{millis}ms'\n{text}[windows]\n{windows}[thresholds]\n{thresholds}"
        )))
    }

    /// `precision` bounds the tolerance, as a share, so that a noisy run cannot prove anything.
    #[track_caller]
    fn finds(&self, metric: &str, expected: f64, precision: f64) -> &Self {
        self.derives(|of| of(metric), expected, precision)
    }

    /// The same for a figure that is worked out from the metrics of a window.
    #[track_caller]
    fn derives(
        &self,
        figure: impl Fn(&dyn Fn(&str) -> f64) -> f64,
        expected: f64,
        precision: f64,
    ) -> &Self {
        let of_batch =
            |nth| figure(&|it| self.0.metric(&format!("windows.w{nth}.{it}")).expect(it));
        let (values, count) = (
            Vec::from_iter((1..=BATCHES).map(of_batch)),
            f64::from(BATCHES),
        );
        let mean = values.iter().sum::<f64>() / count;
        let variance = values.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let tolerance = 4.0 * (variance / count).sqrt();
        assert!(
            (mean - expected).abs() <= tolerance && tolerance <= precision * expected,
            "{mean} ± {tolerance}, not {expected}"
        );
        self
    }
}

const LATENCY: &str = "clients.main.latency.mean";
const VISIT: &str = "clients.main.visit_time.mean";

/// One service `db`, and clients that call it.
fn queue(keys: &str, crowd: &str) -> String {
    let keys = format!("mailbox = 1000000, {keys}");
    scenario(&[("db", &keys)], &format!("call = 'db', {crowd}"))
}

/// By Erlang's C formula, 40.918% wait. The histogram has a bar for those who do not.
#[test]
fn m_m_10() {
    let text = queue("workers = 10, service = 'exp(10ms)'", "rate = '800/s'");
    let experiment = Experiment::run(&text, 310_000, &[]);
    experiment
        .finds(LATENCY, 12.046 * MS, 0.06)
        .finds("services.db.utilization", 0.8, 0.02);

    let report: serde_json::Value = experiment.0.to_json().parse().unwrap();
    let bars = report["histograms"]["services.db.wait"].as_array().unwrap();
    let at_once = bars.iter().filter(|bar| bar["to"] == 0.0);
    let at_once: f64 = at_once.map(|bar| bar["count"].as_f64().unwrap()).sum();
    let waiting = 1.0 - at_once / experiment.0.metric("services.db.requests").unwrap();
    // The queue forgets its state within about 100 requests, which leaves 2,500 free samples.
    let tolerance = 4.0 * (0.41 * 0.59 / 2500.0_f64).sqrt();
    assert!((waiting - 0.40918).abs() < tolerance, "{waiting}");
}

/// Erlang's C formula gives 25.608% for 16 erlangs on 20 workers, and the mean wait is that share
/// of 10 ms / (20 - 16).
#[test]
fn the_firm_with_twenty_workers_is_m_m_20() {
    let text = "firm = { workers = 20, service = 'exp(10ms)' }
        buyers = [{ rate = '1600/s', steps = ['buy'] }]\n";
    Experiment::run(text, 200_000, &[])
        .finds("firm.buy.latency.mean", 10.640 * MS, 0.025)
        .finds("firm.utilization", 0.8, 0.02);
}

/// By Burke's theorem, each is an M/M/1 queue: 1/(1000 - 800) + 1/(2000 - 800) seconds.
#[test]
fn queues_in_tandem() {
    let text = scenario(
        &[
            ("a", "service = 'exp(1ms)'"),
            ("b", "service = 'exp(500us)'"),
        ],
        "rate = '800/s', steps = [{ call = 'a' }, { call = 'b' }]",
    );
    Experiment::run(&text, 248_000, &[])
        .finds(VISIT, 5.833 * MS, 0.1)
        .finds("clients.main.calls.b.latency.mean", MS / 1.2, 0.03);
}

/// The order leaves the mean alone, and multiplies the wait's second moment by 1/(1-ρ). The
/// standard deviations are then 5 ms and 13.60 ms.
#[test]
fn last_in_first_out() {
    for (order, sd, precision) in [("fifo", 5.0 * MS, 0.3), ("lifo", 13.6 * MS, 0.4)] {
        let keys = format!("service = 'exp(1ms)', queue = '{order}'");
        Experiment::run(&queue(&keys, "rate = '800/s'"), 310_000, &[])
            .finds(LATENCY, 5.0 * MS, 0.1)
            .derives(
                |of| of("clients.main.latency.sd").powi(2) + of(LATENCY).powi(2),
                sd * sd + (5.0 * MS).powi(2),
                precision,
            );
    }
}

/// Barrer's M/M/1 queue with a fixed patience τ loses (1-ρ)ρe/(1-ρ²e), where e = exp((λ-μ)τ).
#[test]
fn impatience() {
    let text = queue("service = 'exp(1ms)', max_wait = '5ms'", "rate = '1200/s'");
    let rejected = |of: &dyn Fn(&str) -> f64| of("services.db.rejected") / of("clients.main.sent");
    Experiment::run(&text, 150_000, &[]).derives(rejected, 0.2239, 0.05);
}

/// By Nelson and Tantawi, (12-ρ)/8 times the latency of one M/M/1 queue.
#[test]
fn fork_and_join() {
    let text = scenario(
        &[("a", "service = 'exp(1ms)'"), ("b", "service = 'exp(1ms)'")],
        "rate = '500/s', steps = [{ all = [{ call = 'a' }, { call = 'b' }] }]",
    );
    Experiment::run(&text, 300_000, &[]).finds(VISIT, 2.875 * MS, 0.05);
}

/// The kth of n exponential times has the mean 1/n + 1/(n-1) + … + 1/(n-k+1).
#[test]
fn a_fan_out_waits_for_an_order_statistic() {
    for (need, mean) in [(10, 29.29 * MS), (8, 14.29 * MS)] {
        let text = scenario(
            &[(
                "db",
                "replicas = 10, workers = 'unlimited', service = 'exp(10ms)'",
            )],
            &format!("rate = '1000/s', steps = [{{ call = 'db', fanout = 10, need = {need} }}]"),
        );
        Experiment::run(&text, 20_000, &[]).finds(VISIT, mean, 0.02);
    }
}

/// A share of 1/e is hedged, and then has half its mean to go: 10 ms × (1 - 1/2e).
#[test]
fn hedging() {
    let text = queue(
        "replicas = 2, workers = 'unlimited', service = 'exp(10ms)'",
        "rate = '1000/s', hedge = '10ms'",
    );
    Experiment::run(&text, 100_000, &["clients.main.within.20ms"])
        .finds(LATENCY, 8.161 * MS, 0.02)
        .finds("clients.main.attempts_per_visit", 1.368, 0.01)
        .finds("clients.main.within.20ms", 1.0 - (-3.0_f64).exp(), 0.01);
}

/// Mitzenmacher's supermarket model: with many queues, the mean tends to the sum of ρ^(2^i - 2).
/// With 500 it is still about half a percent higher.
#[test]
fn the_power_of_two_choices() {
    let text = queue(
        "replicas = 500, service = 'exp(1ms)'",
        "rate = '450000/s', route = 'two-choices'",
    );
    Experiment::run(&text, 1240, &[]).finds(LATENCY, 2.614 * MS, 0.06);
}

/// A random split of Poisson arrivals makes an M/M/1 queue of each replica, however many there are.
#[test]
fn one_random_choice() {
    let text = queue("replicas = 4, service = 'exp(1ms)'", "rate = '3600/s'");
    Experiment::run(&text, 124_000, &[]).finds(LATENCY, 10.0 * MS, 0.2);
}

/// 0.1³ fail, after 1 + 0.1 + 0.1² attempts.
#[test]
fn retries_hide_errors() {
    let text = queue("errors = '10%'", "rate = '1000/s', retries = 2");
    Experiment::run(&text, 300_000, &[])
        .finds("clients.main.failed_share", 0.001, 0.35)
        .finds("clients.main.attempts_per_visit", 1.11, 0.005);
}

/// Three layers make 3³ requests of one. Budgets make it 1.1³, once their reserves are spent.
#[test]
fn retries_multiply_from_layer_to_layer_unless_they_have_a_budget() {
    let at_the_bottom = |keys: &str| {
        let calls = |target| format!("steps = [{{ call = '{target}', retries = 2, {keys} }}]");
        let text = scenario(
            &[("a", &calls("b")), ("b", &calls("c")), ("c", "errors = 1")],
            &format!(
                "count = 3000, rate = '1000/s', arrivals = 'even', {}",
                calls("a")
            ),
        );
        let report = simulate(&format!("measure_from = '1s'\n{text}"));
        report.metric("services.c.requests").unwrap()
    };
    assert_eq!(at_the_bottom(""), 27.0 * 2000.0);
    // Each bucket may hold part of a token at either end.
    assert!((at_the_bottom("retry_budget = '10%'") - 1.331 * 2000.0).abs() <= 4.0);
}

/// Each step draws for itself, so the calls are binomial.
#[test]
fn a_step_is_taken_as_often_as_its_chance_says() {
    let text = scenario(
        &[("a", ""), ("b", "")],
        "rate = '1000/s', steps = [{ call = 'a', chance = '20%' }, \
         { chance = '50%', all = [{ call = 'b', chance = '50%' }] }]",
    );
    let share = |name| move |of: &dyn Fn(&str) -> f64| of(name) / of("clients.main.started");
    Experiment::run(&text, 62_000, &[])
        .derives(share("services.a.requests"), 0.2, 0.05)
        .derives(share("services.b.requests"), 0.25, 0.05);
}
