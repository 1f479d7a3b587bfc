//! Laws that hold in any run, tried on seeded scenarios. A failure prints its scenario.

use std::collections::{BTreeMap, HashMap};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::Value;

use crate::generated::{report, scenarios};
use crate::support::{run, simulate, toml};

/// The whole run, and the same in three pieces.
const WINDOWS: &str = "\n[windows]\nall = '0..99y'\na = '0..5ms'\nb = '5ms..33ms'\nc = '33ms..99y'";
const PERCENTILES: [(&str, usize); 7] = [
    ("min", 0),
    ("p50", 500),
    ("p90", 900),
    ("p95", 950),
    ("p99", 990),
    ("p999", 999),
    ("max", 1000),
];
const ROUNDING: f64 = 1.0 + 1e-9;

/// The metrics that have a value.
pub fn metrics(report: &Value) -> BTreeMap<&str, f64> {
    let all = report["metrics"].as_object().unwrap().iter();
    all.filter_map(|(name, value)| Some((name.as_str(), value.as_f64()?)))
        .collect()
}

/// The requests a second that the actor can serve, if its service time is fixed.
fn capacity(scenario: &Value, actor: &str) -> Option<f64> {
    let keys = match actor.split_once(".g") {
        Some((game, index)) => &scenario[game][index.parse::<usize>().unwrap()],
        None => &scenario[actor],
    };
    let millis: f64 = keys["service"].as_str()?.strip_suffix("ms")?.parse().ok()?;
    let workers = || keys.get("workers").map_or(Some(1.0), Value::as_f64);
    let at_once = keys["cores"].as_f64().or_else(workers)?;
    Some(keys["shards"].as_f64().unwrap_or(1.0) * at_once * 1000.0 / millis)
}

#[test]
fn figures_agree_with_each_other_in_every_window() {
    let mut tried = BTreeMap::new();
    for text in scenarios().map(|text| text + WINDOWS) {
        let (scenario, report) = (toml(&text), report(&text).unwrap());
        let metrics = metrics(&report);
        let mut law = |law: &'static str, name: &str, holds: bool| {
            *tried.entry(law).or_insert(0) += 1;
            assert!(holds, "{law}: {name}\n\n{text}");
        };
        for (&name, &value) in &metrics {
            let (prefix, end) = name.rsplit_once('.').unwrap();
            let beside = |end: &str| metrics[&*format!("{prefix}.{end}")];
            match end {
                // Those of a crowd of clients stand beside the outcomes of its visits.
                "sent" if metrics.contains_key(&*format!("{prefix}.started")) => {}
                "sent" if prefix.contains(".calls.") => {
                    let ended = beside("ok") + beside("failed") + beside("canceled");
                    law("all end", name, value == ended)
                }
                "sent" | "started" => {
                    law("all end", name, value == beside("ok") + beside("failed"))
                }
                "utilization" | "blocked" | "failed_share" => {
                    law("a share", name, value <= ROUNDING)
                }
                "p50" => {
                    let percentiles = PERCENTILES.map(|(end, _)| beside(end));
                    let range = beside("min") / ROUNDING..=beside("max") * ROUNDING;
                    law(
                        "order",
                        name,
                        percentiles.is_sorted() && range.contains(&beside("mean")),
                    );
                }
                "throughput" => {
                    let in_window = prefix
                        .strip_prefix("windows.")
                        .and_then(|it| it.split_once('.'));
                    let actor = in_window.map_or(prefix, |(_, actor)| actor);
                    if let Some(capacity) = capacity(&scenario, actor) {
                        law("capacity", name, value <= capacity * ROUNDING);
                    }
                }
                _ => {}
            }
            if let Some(rest) = name.strip_prefix("windows.all.")
                && report["metrics"][name].is_u64()
                && PERCENTILES.iter().all(|it| it.0 != end)
            {
                let pieces = ["a", "b", "c"].map(|it| metrics[&*format!("windows.{it}.{rest}")]);
                law("windows add up", name, pieces.iter().sum::<f64>() == value);
            }
        }
        let series = report["actors"]["firm"]["series"].as_array();
        for count in ["sent", "ok", "failed"] {
            let of = |kind| metrics.get(&*format!("windows.all.firm.{kind}.{count}"));
            let total: f64 = ["buy", "recover"].into_iter().filter_map(of).sum();
            let points = series
                .into_iter()
                .flatten()
                .map(|point| point[count].as_f64().unwrap());
            law("series add up", count, points.sum::<f64>() == total);
        }
    }
    assert!(
        tried.len() == 6 && tried.values().all(|&times| times > 100),
        "{tried:?}"
    );
}

#[test]
fn an_unrelated_crowd_changes_no_other_figure() {
    let hall = "\n[[bingo]]\nname = 'other'\nplayers = 1\ncall_every = '3s'\ntimeout = '1s'";
    let owner = "\n[[buyers]]\nname = 'other'\nsteps = [{ wait = '1h' }]";
    let clients = "\n[[services]]\nname = 'other'\nservice = 'exp(1ms)'\n[[clients]]
        name = 'other'\ncall = 'other'\ncount = 9\nstart = '0..1s'\ntimeout = '1s'";
    // No service is unrelated to a fault of its zone.
    for text in scenarios().filter(|text| !text.contains("zones.a")) {
        let owner = if text.contains("[firm]") { owner } else { "" };
        let [alone, beside] = ["", &[hall, owner, clients].concat()]
            .map(|more| report(&(text.clone() + more)).unwrap());
        let mut others = metrics(&beside);
        others.retain(|name, _| !name.contains(".other."));
        let own = metrics(&alone);
        let changed = own
            .iter()
            .find(|&(name, value)| others.get(name) != Some(value));
        assert!(own == others, "{changed:?}\n\n{text}");
        assert_eq!(
            alone["actors"]["firm"]["series"], beside["actors"]["firm"]["series"],
            "{text}"
        );
    }
}

/// A firm, and two crowds that buy from it: one of a fixed size, and one at a rate.
fn queue(random: &mut Xoshiro256PlusPlus, crowd_keys: &str) -> String {
    let service = ["1ms", "exp(1ms)", "1ms..1.001ms", "lognormal(500us, 5ms)"];
    let crowd = format!("steps = ['buy']\n{crowd_keys}");
    format!(
        "seed = {}\nduration = '300ms'\nfirm = {{ shards = {}, service = '{}' }}
        [[buyers]]\nname = 'few'\ncount = {}\nrepeat = 'forever'\nthink = 'exp(9ms)'\n{crowd}
        [[buyers]]\nname = 'many'\nrate = '{}/s'\n{crowd}\n",
        random.random::<u32>(),
        random.random_range(1..=3),
        service.choose(random).unwrap(),
        random.random_range(1..=9),
        random.random_range(100..1500),
    )
}

/// The mean number of requests at the firm is their rate times their mean latency.
#[test]
fn littles_law_holds() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for _ in 0..100 {
        // The law is exact only if the span holds all the work, so the load lasts to its last visit.
        let text = queue(&mut random, "")
            .replace("duration = '300ms'", "")
            .replace("'forever'", "30")
            .replace("name = 'many'", "name = 'many'\ncount = 100\nrepeat = 2");
        let report = simulate(&text);
        let metric = |name| report.metric(name).unwrap();
        let shards = toml(&text)["firm"]["shards"].as_f64().unwrap();
        let present = shards * (metric("firm.mailbox.mean") + metric("firm.utilization"));
        let expected = metric("firm.throughput") * metric("firm.buy.latency.mean");
        assert!(
            (present / expected - 1.0).abs() < 1e-9,
            "{present}, {expected}\n\n{text}"
        );
    }
}

/// From the log alone: how many requests were sent, and the latencies in nanoseconds, in order.
fn raw_latencies(scenario: &str) -> (usize, Vec<u64>) {
    let log = run(scenario, &["-vv", "--log-format", "json"])
        .exits(0)
        .stderr;
    let (mut sent, mut latencies) = (HashMap::new(), Vec::new());
    for event in log.lines().map(|line| line.parse::<Value>().unwrap()) {
        let request = (event["task"].to_string(), event["request"].as_u64());
        let time = (event["time"].as_f64().unwrap() * 1e9).round() as u64;
        match event["message"].as_str().unwrap() {
            "sends: buy" => _ = sent.entry(request).or_insert(time),
            text if text.starts_with("receives: sold") => latencies.push(time - sent[&request]),
            _ => {}
        }
    }
    latencies.sort_unstable();
    (sent.len(), latencies)
}

#[test]
fn a_verdict_is_that_of_the_raw_samples() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    for _ in 0..30 {
        let scenario = queue(&mut random, "timeout = '8ms'\nretries = 1");
        let (sent, latencies) = raw_latencies(&scenario);
        let (mut text, mut expected) = (scenario + "[thresholds]\n", Vec::new());
        let mut shares = BTreeMap::new();
        for (name, thousandths) in PERCENTILES {
            let truth = latencies[(latencies.len() * thousandths).div_ceil(1000).max(1) - 1];
            let mut bounds = Vec::new();
            for limit in [truth - 1, truth, truth + 1] {
                for (sign, holds) in [
                    ("<", truth < limit),
                    ("==", truth == limit),
                    (">=", truth >= limit),
                ] {
                    bounds.push(format!("{sign} {limit}ns"));
                    expected.push(holds);
                }
                shares.insert(
                    limit,
                    latencies.partition_point(|&it| it <= limit) as f64 / sent as f64,
                );
            }
            text += &format!("firm.buy.latency.{name} = {bounds:?}\n");
        }
        for (limit, share) in shares {
            text += &format!("firm.buy.within.{limit}ns = '== {share}'\n");
            expected.push(true);
        }
        let report = report(&text).unwrap();
        let thresholds = report["thresholds"].as_array().unwrap().iter();
        let verdicts = Vec::from_iter(thresholds.map(|it| it["status"] == "passed"));
        assert_eq!(verdicts, expected, "{text}");
    }
}
