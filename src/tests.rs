//! What a model gets for its one line in the list. `models/raffle.rs` is all that these tests add.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::time::Duration;

use crate::explore::{self, Goal, Runner, Shrinker, Sweep, SweepPlan, SweepProgress, Variation};
use crate::report::{Commands, ScenarioSource, Summary};
use crate::run::{Options, execute, traced_events};
use crate::scenario::{Document, Program, schema};
use crate::{Report, Scenario, models};

fn run(text: &str) -> Report {
    crate::run(&text.parse().unwrap()).unwrap()
}

/// Each shard is busy for 0.3 of the time, and the crash comes when it has sold some tickets.
const CRASH: &str = "
    seed = 1
    duration = '4s'
    booth = { shards = 2, service = 'exp(2ms)', forgetful = true }
    entrants = [{ rate = '100/s', timeout = '1s', retries = 2, backoff = '100ms' }]
    faults = [{ kind = 'crash', target = 'booth.1', at = '1s..2s', for = '50ms' }]";

#[test]
fn it_gets_a_rate_latency_for_each_kind_and_thresholds() {
    let report = run("
        duration = '10s'
        booth.service = '2ms'
        entrants = [{ rate = '100/s', arrivals = 'even' }]
        [thresholds]
        booth.enter.latency.max = '== 2ms'
        booth.show.within.2ms = '== 100%'
        booth.count.within.1ms = '> 0'");
    assert_eq!(
        Vec::from_iter(report.failures()),
        ["booth.count.within.1ms > 0"]
    );
    for (metric, value) in [
        ("booth.count.sent", 1000.0),
        ("booth.show.ok", 1000.0),
        ("booth.utilization", 0.6),
        ("entrants.main.offered_rate", 100.0),
        ("entrants.main.visit_time.mean", 0.006),
    ] {
        assert_eq!(report.metric(metric), Some(value), "{metric}");
    }
}

#[test]
fn it_gets_the_real_clock_with_shards_on_threads_beside_another_sharded_model() {
    let text = "
        clock = 'real'
        booth.shards = 3
        firm.shards = 2
        entrants = [{ count = 50, repeat = 4 }]
        buyers = [{ count = 30, repeat = 2 }]";
    let options = Options {
        threads: NonZeroUsize::new(3),
        ..Options::default()
    };
    let report = execute(&text.parse().unwrap(), &options).unwrap();
    assert!(report.passed());
    assert_eq!(report.metric("booth.requests"), Some(600.0));
    assert_eq!(report.metric("firm.recovered"), Some(60.0));
}

#[test]
fn it_gets_faults_and_retries() {
    let report = run("
        entrants = [{ timeout = '300ms', retries = 5 }]
        faults = [{ kind = 'partition', target = 'booth', at = '0', for = '1s' }]");
    assert!(report.passed());
    // Attempts at 0, 300, 600 and 900 ms are lost.
    assert_eq!(report.metric("booth.count.timeouts"), Some(4.0));
    assert_eq!(report.metric("booth.count.retries"), Some(4.0));
    assert_eq!(report.metric("booth.count.latency.max"), Some(1.2));
}

#[test]
fn it_gets_a_timeline_in_every_form_of_report() {
    let report = run(CRASH);
    let history = &report.actors["booth"];
    let sent =
        ["count", "enter", "show"].map(|it| report.metric(&format!("booth.{it}.sent")).unwrap());
    let in_series: u64 = history.series.iter().map(|point| point.sent).sum();
    assert_eq!(in_series as f64, sent.iter().sum::<f64>());
    assert!(history.slowest[0].task.starts_with("entrants.main."));

    let (report, layouts, commands) = (&report, &models::layouts(), &Commands::default());
    let summary = Summary::new(report, layouts, commands)
        .outline()
        .for_terminal(80, true);
    let summary = anstream::adapter::strip_str(&summary).to_string();
    for part in [
        "booth p99 latency over time",
        "booth.enter",
        "entrants.main",
        "✗ unique-tickets",
    ] {
        assert!(summary.contains(part), "{part}: {summary}");
    }
    let sequence = explore::retrace(&CRASH.parse().unwrap(), report, Default::default());
    let summary = Summary {
        sequence: sequence.as_ref(),
        ..Summary::new(report, layouts, commands)
    };
    let page = summary.outline().to_html(&ScenarioSource {
        program: "parlor",
        description: "",
        text: "",
    });
    for part in [
        "booth over time",
        "Latency · booth.show",
        "Slowest requests",
        "Enter",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn it_gets_a_trace() {
    let scenario = "entrants = [{}]".parse().unwrap();
    let events = traced_events(&scenario, 1 << 20);
    let services = events
        .iter()
        .filter(|it| it["cat"] == "service" && it["ph"] != "E");
    assert_eq!(
        Vec::from_iter(services.map(|it| &it["name"])),
        ["Count", "Enter", "Show(1)"]
    );
}

#[test]
fn it_gets_a_sweep() {
    let plan = SweepPlan {
        seeds: 0..5,
        variations: vec![Variation {
            key: "booth.forgetful".into(),
            values: vec!["false".into(), "true".into()],
        }],
        ..SweepPlan::default()
    };
    let sweep = Sweep::new(
        Document::load(Program::built_in(), CRASH.as_bytes(), "", None, &[]).unwrap(),
        plan,
    )
    .unwrap();
    let mut progress = SweepProgress::new(&sweep);
    let take = |mut trials: Vec<_>| {
        trials.iter_mut().for_each(|trial| progress.take(trial));
        ControlFlow::Continue(())
    };
    explore::on_threads(&sweep, 0..sweep.len(), 2, take).unwrap();
    assert_eq!(
        Vec::from_iter(progress.finish().rows.iter().map(|row| row.passed)),
        [5, 0]
    );
}

#[test]
fn it_gets_a_shrink() {
    let (scenario, options): (Scenario, _) = (CRASH.parse().unwrap(), Options::default());
    let mut runner = Runner::new(&options, Duration::MAX, &|_, _| ());
    let first = runner.run(&scenario).unwrap();
    assert!(first.requests() > 1000);
    let goal = Goal::Check("unique-tickets".into());
    let mut shrinker = Shrinker::new(&scenario, first, goal.clone());
    shrinker.shrink(&mut runner).unwrap();
    // It takes two visits to sell a number twice.
    assert!(shrinker.best.requests() <= 9, "{}", shrinker.text());
    assert!(goal.is_met_by(&run(&shrinker.text())));
}

#[test]
fn it_gets_placed_errors_and_a_schema() {
    let error = |text: &str| text.parse::<Scenario>().unwrap_err().to_string();
    assert!(error("[[entrants]]\nretrys = 1").contains("did you mean `retries`?"));
    assert!(error("booth.shards = 0\n[[entrants]]").contains("scenario:1"));
    let schema = schema(Program::built_in()).to_value();
    assert_eq!(
        schema["definitions"]["BoothConfig"]["properties"]["mailbox"]["default"],
        1024
    );
}
