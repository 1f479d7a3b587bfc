//! `[[services]]` and `[[clients]]`. Times are fixed and worked out by hand, or else drawn, and held
//! to queueing theory.

mod autoscale;
mod breakers;
mod caches;
mod circles;
mod cores;
mod crowds;
mod deadlines;
mod dedupe;
mod faults;
mod games;
mod generated;
mod health;
mod hedges;
mod loops;
mod messages;
mod mistakes;
mod nesting;
mod parts;
mod pools;
mod priorities;
mod rate_limits;
mod real_clock;
mod restarts;
mod retries;
mod routes;
mod size;
mod steps;
mod theory;
mod ties;
mod workers;
mod zones;

use parlor::Report;
use serde_json::Value;

use crate::support::{assert_metrics, simulate};

const MS: f64 = 1e-3;

/// A scenario of services, each with its name and keys, and one crowd. Keys are as in an inline
/// table.
fn scenario(services: &[(&str, &str)], crowd: &str) -> String {
    let tables = services
        .iter()
        .map(|(name, keys)| format!("{{ name = '{name}', {keys} }},\n"));
    let tables = String::from_iter(tables);
    format!("services = [\n{tables}]\nclients = [{{ {crowd} }}]\n")
}

/// One `[[faults]]` table, for a span in milliseconds.
fn fault(kind: &str, target: &str, from: u32, until: u32) -> String {
    let lasts = until - from;
    format!(
        "[[faults]]\nkind = '{kind}'\ntarget = 'services.{target}'\nat = '{from}ms'\nfor = '{lasts}ms'\n"
    )
}

/// The keys of a crowd whose members arrive this many milliseconds apart, the first at once.
fn spaced(count: u32, gap: u32) -> String {
    format!(
        "count = {count}, rate = '{}/s', arrivals = 'even'",
        1000 / gap
    )
}

/// Runs a scenario whose checks must hold, and whose metrics must have these values.
#[track_caller]
fn expect(scenario: &str, metrics: &[(&str, f64)]) -> Report {
    println!("{scenario}");
    let report = simulate(scenario);
    assert!(report.passed());
    assert_metrics(&report, metrics);
    report
}

/// Runs a scenario with drawn times, whose metrics must be within this share of these values.
#[track_caller]
fn expect_near(scenario: &str, tolerance: f64, metrics: &[(&str, f64)]) -> Report {
    let report = expect(scenario, &[]);
    for &(name, expected) in metrics {
        let value = report.metric(name).expect(name);
        assert!(
            (value - expected).abs() <= expected * tolerance,
            "{name} is {value}, not {expected}"
        );
    }
    report
}

fn json(report: &Report) -> Value {
    report.to_json().parse().unwrap()
}

/// The service that limits a run, and how.
fn bottleneck(report: &Report) -> [String; 2] {
    ["service", "state"].map(|key| json(report)["bottleneck"][key].as_str().unwrap().to_owned())
}

/// Several crowds, each with its keys as in an inline table, as those of [`scenario`]'s one crowd.
fn crowds(each: &[&str]) -> String {
    each.join(" }, { ")
}
