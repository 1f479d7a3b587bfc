//! `parlor capacity`, against limits that queueing theory knows.

use serde_json::{Value, json};

use crate::support::{Finished, piped};

/// Its mean latency is 1 / (1000 - rate) seconds.
const MM1: &str = "duration = '40s'
    firm = { service = 'exp(1ms)', mailbox = 100000 }
    buyers = [{ rate = '500/s', steps = ['buy'] }]
    thresholds.firm.buy.latency.mean = '< 4ms'";

/// Nothing is drawn. A request takes 10 ms of a worker, and 450 come in a second.
const EVEN: &str = "duration = '1s'
    services = [{ name = 'db', workers = 5, service = '10ms' }]
    clients = [{ rate = '450/s', arrivals = 'even', call = 'db' }]
    thresholds.'clients.main.within.10ms' = '== 1'";

fn capacity(scenario: &str, flags: &str) -> Finished {
    piped("capacity", scenario, flags)
}

fn results(scenario: &str, flags: &str) -> Value {
    capacity(scenario, &format!("--json - {flags}"))
        .exits(0)
        .json()["results"]
        .take()
}

fn limit(scenario: &str, flags: &str) -> (f64, f64) {
    let row = &results(scenario, flags)[0];
    (
        row["holds"].as_f64().unwrap(),
        row["fails"].as_f64().unwrap(),
    )
}

#[test]
fn it_finds_the_highest_rate_and_the_longest_service_of_mm1() {
    // The median seed is at the theory's limit, where a share of 95% would be below it.
    let seeds = "--seeds 0..5 --pass 50%";
    let (holds, fails) = limit(
        MM1,
        &format!("{seeds} --vary buyers.main.rate=300/s..100000/s"),
    );
    assert!(
        (735.0..765.0).contains(&holds) && holds < fails && fails <= holds * 1.01,
        "{holds} {fails}"
    );
    // M/D/1 at 500/s has a mean of S + 250·S² / (1 - 500·S), which is 4 ms at S = 1.528 ms.
    let (holds, _) = limit(MM1, &format!("{seeds} --vary firm.service=1ms..5ms"));
    assert!((1.49e-3..1.57e-3).contains(&holds), "{holds}");
}

#[test]
fn it_finds_the_fewest_workers_and_the_shortest_timeout() {
    assert_eq!(
        limit(EVEN, "--seeds 0..2 --vary services.db.workers=1..64"),
        (5.0, 4.0)
    );
    assert_eq!(
        limit(EVEN, "--seeds 0..2 --vary services.db.workers=1..=64"),
        (5.0, 4.0)
    );
    let (holds, fails) = limit(EVEN, "--seeds 0..2 --vary clients.main.timeout=1ms..1s");
    assert!(
        fails <= 0.01 && (0.01..=fails * 1.01).contains(&holds),
        "{holds} {fails}"
    );
}

#[test]
fn it_finds_the_highest_share() {
    let scenario = "services = [{ name = 'db' }]
        clients = [{ count = 4000, call = 'db', retries = 1 }]
        thresholds.clients.main.failed_share = '<= 9%'";
    // Ends that are whole numbers do not make the key a count.
    for range in ["0..90%", "0..1"] {
        let flags = format!("--seeds 0..3 --pass 50% --vary services.db.errors={range}");
        let (holds, fails) = limit(scenario, &flags);
        assert!(0.28 < holds && fails < 0.32, "{holds} {fails}");
    }
}

#[test]
fn each_further_value_and_variant_gets_a_row() {
    let scenario =
        format!("{EVEN}\n[variants.as-is]\n[variants.quick]\nservices.db.service = '5ms'");
    let flags = "--seeds 0..1 --variants --vary services.db.workers=2..=3 --vary clients.main.rate=10/s..5000/s";
    let rows = results(&scenario, flags);
    let expected = [
        ("as-is", 2, 200.0),
        ("as-is", 3, 300.0),
        ("quick", 2, 400.0),
        ("quick", 3, 600.0),
    ];
    assert_eq!(rows.as_array().unwrap().len(), expected.len());
    for (row, (variant, workers, rate)) in rows.as_array().unwrap().iter().zip(expected) {
        assert_eq!(
            row["vary"],
            json!({ "variant": variant, "services.db.workers": workers })
        );
        assert!(
            (rate * 0.99..rate * 1.01).contains(&row["holds"].as_f64().unwrap()),
            "{row}"
        );
    }
}

#[test]
fn past_the_range_there_is_null() {
    for (vary, code, holds, fails) in [
        (
            "clients.main.rate=10/s..400/s",
            0,
            json!(400.0),
            json!(null),
        ),
        ("services.db.workers=6..9", 0, json!(6), json!(null)),
        (
            "clients.main.rate=600/s..900/s",
            1,
            json!(null),
            json!(600.0),
        ),
        ("services.db.workers=1..4", 1, json!(null), json!(4)),
    ] {
        let output = capacity(EVEN, &format!("--seeds 0..2 --json - --vary {vary}"))
            .exits(code)
            .json();
        let row = &output["results"][0];
        assert_eq!((&row["holds"], &row["fails"]), (&holds, &fails), "{vary}");
    }
}

#[test]
fn a_value_is_tried_only_until_its_verdict_is_sure() {
    let runs = |flags| {
        let tried = results(EVEN, flags)[0]["tried"].take();
        Vec::from_iter(
            tried
                .as_array()
                .unwrap()
                .iter()
                .map(|value| value["runs"].clone()),
        )
    };
    // Of 20 seeds, 19 must pass.
    assert_eq!(
        runs("--vary services.db.service=10ms..11ms --precision 50%"),
        [19, 2]
    );
    // One run with a growing queue is enough.
    assert_eq!(runs("--vary services.db.workers=4..5"), [1, 19]);
}

#[test]
fn the_summary_and_the_page_name_the_limit_and_what_gives_way() {
    let flags = "--seeds 0..2 --vary services.db.workers=1..8";
    capacity(EVEN, flags).exits(0).says(&[
        "PASSED  services.db.workers holds down to 5, and fails at 4",
        "What gives way: clients.main.within.10ms == 1",
        "Replay: parlor run piped.toml --seed 0 --set 'services.db.workers=4'",
    ]);
    capacity(EVEN, &format!("{flags} --html -")).says(&[
        "limit 5</text>",
        "clients.main.latency.p99",
        "clients.main.failed_share",
    ]);
}

#[test]
fn it_says_when_results_are_not_monotonic() {
    let scenario = "buyers = [{}]\nthresholds.firm.sold = ['>= 20', '<= 50']";
    let output = capacity(scenario, "--seeds 0..1 --vary buyers.main.count=1..1000").exits(0);
    output.says(&["holds up to 50, and fails at 51", "not monotonic: 1 fails"]);
}

#[test]
fn a_value_whose_queue_keeps_growing_never_holds() {
    // It can serve 1,000 a second, and no queue of these runs gets long enough to miss the threshold.
    let scenario = "duration = '4s'
        services = [{ name = 'api', service = '1ms' }]
        clients = [{ rate = '500/s', arrivals = 'even', call = 'api' }]
        thresholds.clients.main.latency.max = '< 1m'";
    let flags = "--seeds 0..2 --pass 50% --precision 5% --vary clients.main.rate=600/s..3000/s";
    let row = &results(scenario, flags)[0];
    let holds = row["holds"].as_f64().unwrap();
    assert!((940.0..=1030.0).contains(&holds), "{row}");
    assert_eq!(
        row["gives_way"],
        json!(["a queue that keeps growing at services.api"])
    );
    capacity(
        scenario,
        "--seeds 0..2 --vary clients.main.rate=1500/s..1501/s",
    )
    .exits(1)
    .says(&[
        "What gives way: a queue that keeps growing",
        "was still growing",
    ]);
}

#[test]
fn a_hopeless_backlog_fails_at_once() {
    // Run to its end, one seed would be four billion arrivals.
    let flags = "--seeds 0..1 --vary buyers.main.rate=99999999/s..100000000/s --precision 50% --max-memory 1GB";
    capacity(MM1, flags).exits(1).says(&[
        "holds at no value",
        "an overload, with over 100,000 requests waiting",
    ]);
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    for form in ["", "--json -", "--csv -"] {
        let flags =
            "--set duration=1s --seeds 0..6 --pass 80% --vary buyers.main.rate=200/s..2000/s";
        let on = |threads| {
            capacity(MM1, &format!("{flags} {form} --threads {threads}"))
                .exits(0)
                .stdout
        };
        assert_eq!(on(1), on(5));
    }
}

#[test]
fn it_runs_on_the_real_clock() {
    let scenario = "clock = 'real'\nbuyers = [{}]\nthresholds.firm.sold = '<= 6'";
    assert_eq!(
        limit(scenario, "--seeds 0..1 --vary buyers.main.count=1..20"),
        (6.0, 7.0)
    );
}

#[test]
fn mistakes_are_refused_before_any_run() {
    for (flags, cause) in [
        ("--vary firm.shards=1,2", "must be a range"),
        (
            "--vary firm.shards=1..4 --vary firm.service=1ms..2ms",
            "not one of counts",
        ),
        ("--vary firm.shards=4..1", "lower value to a higher"),
        ("--vary firm.shards=0..4", "firm.shards=0"),
        ("--vary firm.shards=1..4 --vary firm.shards=1,2", "twice"),
        ("--vary firm.shard=1..4", "`shards`"),
        ("--vary buyers.main.rate=100..900/s", "needs a unit"),
        ("--vary buyers.main.rate=1ms..900/s", "not a rate"),
        ("--vary firm.shards=1..4 --pass 0", "above 0%"),
        ("--vary firm.shards=1..4 --seed 1", "--seeds"),
        ("--vary firm.shards=1..4 --variants", "no variants"),
    ] {
        assert_eq!(capacity(MM1, flags).exits(2).says(&[cause]).stdout, "");
    }
}

const TWO_TIERS: &str = "duration = '20s'
    services = [{ name = 'a', service = 'exp(1ms)' }, { name = 'b', service = 'exp(2ms)' }]
    clients = [{ rate = '2000/s', steps = [{ call = 'a' }, { call = 'b' }] }]
    thresholds.clients.main.visit_time.mean = '< 8.3ms'";

/// Each replica is an M/M/1 queue. Three and seven take 7.67 ms, four and six 8 ms, and any nine over 9 ms.
#[test]
fn the_cheapest_replicas_are_those_of_queueing_theory() {
    let search = "-q --seeds 0..3 --pass 60% --vary 'services.*.replicas=1..64' --json -";
    let cheapest = |flags: &str| {
        let found = &piped("capacity", TWO_TIERS, &format!("{search} {flags}"))
            .exits(0)
            .json()["cheapest"];
        let counts = ["a", "b"].map(|name| {
            found["values"][format!("services.{name}.replicas")]
                .as_u64()
                .unwrap()
        });
        (counts, found["cost"].as_u64().unwrap())
    };
    assert!(matches!(cheapest(""), ([3, 7] | [4, 6], 10)));
    assert_eq!(cheapest("--set services.a.cost=5"), ([3, 7], 22));
    assert_eq!(cheapest("--set services.b.cost=5"), ([4, 6], 34));
}

#[test]
fn a_search_for_the_cheapest_tells_what_it_found_and_why() {
    let short = "--set duration=2s --seeds 0..2 --vary services.a.replicas=1..9";
    let found = piped(
        "capacity",
        TWO_TIERS,
        &format!("{short} --vary services.b.replicas=1..20"),
    )
    .exits(0);
    found.says(&[
        "Cheapest set-up",
        "services.b.replicas",
        "visit_time.mean < 8.3ms",
        "--set 'services.a.replicas=",
    ]);
    let none = piped(
        "capacity",
        TWO_TIERS,
        &format!("{short} --vary services.b.replicas=1..3"),
    )
    .exits(1);
    none.says(&["no set-up that was tried holds", "at services.b"]);
    piped(
        "capacity",
        TWO_TIERS,
        &format!("{short} --vary clients.main.rate=1/s..9/s"),
    )
    .exits(2)
    .says(&["not one of counts"]);
    piped("capacity", TWO_TIERS, "--vary 'service.*.replicas=1..9'")
        .exits(2)
        .says(&["stands for no count"]);
}

#[test]
fn load_is_searched_with_the_mix_kept() {
    let flags = "-q --seeds 0..2 --set duration=5s --set services.a.replicas=3 --set services.b.replicas=7 --vary load=0.1..4 --precision 5% --json -";
    let holds = piped("capacity", TWO_TIERS, flags).exits(0).json()["results"][0]["holds"]
        .as_f64()
        .unwrap();
    // At a load of 1.04, the two tiers take 3.26 ms and 4.93 ms.
    assert!((0.9..1.12).contains(&holds), "{holds}");
}
