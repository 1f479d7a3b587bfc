//! Health checks. The seed draws when they are made, so each test holds for any such phase.

use super::{expect, fault, scenario, spaced};
use crate::support::{piped, run};

const FAILED: &str = "clients.main.failed";
const ROUTES: [&str; 5] = [
    "random",
    "home",
    "round-robin",
    "least-loaded",
    "two-choices",
];

/// Three replicas with these keys, and a crowd that calls them every 10 ms for `seconds`.
fn three(keys: &str, seconds: u32, crowd: &str) -> String {
    scenario(
        &[("api", &format!("replicas = 3, workers = 99, {keys}"))],
        &format!("{}, {crowd}", spaced(seconds * 100, 10)),
    )
}

/// A metric of a run that must pass.
#[track_caller]
fn metric(text: &str, name: &str) -> f64 {
    expect(text, &[]).metric(name).unwrap()
}

/// The calls of `three` that fail in each of these spans of time.
fn failed_during<const N: usize>(text: &str, spans: [&str; N]) -> [f64; N] {
    let window = |(nth, span)| format!("w{nth} = '{span}'\n");
    let windows = String::from_iter(spans.iter().enumerate().map(window));
    let report = expect(&format!("{text}\n[windows]\n{windows}"), &[]);
    std::array::from_fn(|nth| report.metric(&format!("windows.w{nth}.{FAILED}")).unwrap())
}

/// The third failed check comes 4 to 6 s after the crash, and until then 100 calls a second fail.
#[test]
fn a_replica_that_is_down_for_a_minute_fails_calls_for_four_to_six_seconds() {
    let text = |keys| {
        let load = "rate = '300/s', count = 4500, arrivals = 'even', route = 'round-robin'";
        let crowd = format!("call = 'api', {load}, {keys}");
        scenario(&[("api", "replicas = 3")], &crowd) + &fault("crash", "api.0", 1000, 61_000)
    };
    let with_seed = |seed| metric(&format!("seed = {seed}\n{}", text("")), FAILED);
    let failed = Vec::from_iter((0..10).map(with_seed));
    assert!(
        failed.iter().all(|count| (400.0..=600.0).contains(count)),
        "{failed:?}"
    );
    assert!(failed.iter().any(|&count| count < 480.0), "{failed:?}");
    assert!(failed.iter().any(|&count| count > 520.0), "{failed:?}");
    expect(&text("retries = 1"), &[(FAILED, 0.0)]);
}

#[test]
fn every_route_leaves_a_replica_that_is_crashed_paused_or_cut_off() {
    for route in ROUTES {
        for kind in ["crash", "pause", "partition"] {
            let crowd = format!("call = 'api', route = '{route}', timeout = '5ms'");
            let text = three("", 8, &crowd) + &fault(kind, "api.1", 0, 99_999);
            let [before, after] = failed_during(&text, ["0s..4s", "6s..8s"]);
            assert!(before > 80.0 && after == 0.0, "{before}, {after}");
        }
    }
}

#[test]
fn without_checks_a_dead_replica_keeps_its_share() {
    let text = three(
        "health_check = false",
        9,
        "call = 'api', route = 'round-robin'",
    );
    expect(
        &(text + &fault("crash", "api.1", 0, 99_999)),
        &[(FAILED, 300.0)],
    );
}

#[test]
fn a_slow_replica_passes_its_checks() {
    let crowd = "call = 'api', route = 'round-robin', timeout = '5ms'";
    let text = three("service = '1ms'", 9, crowd) + &fault("slow", "api.1", 0, 99_999);
    expect(&(text + "factor = 10"), &[(FAILED, 300.0)]);
}

/// The replica is slow too, so that each call to it fails and shows that it is in.
#[test]
fn a_replica_goes_and_returns_after_its_checks_in_a_row() {
    let keys = "service = '1ms', health_check = { every = '300ms', failures = 2, successes = 4 }";
    let text = three(
        keys,
        6,
        "call = 'api', route = 'round-robin', timeout = '5ms'",
    ) + &fault("crash", "api.2", 900, 3000)
        + &fault("slow", "api.2", 0, 99_999)
        + "factor = 10";
    for seed in 0..5 {
        let spans = ["900ms..1200ms", "1500ms..3900ms", "4200ms..6s"];
        let failed = failed_during(&format!("seed = {seed}\n{text}"), spans);
        assert_eq!(failed, [10.0, 0.0, 60.0]);
    }
}

#[test]
fn faults_in_a_row_count_together_and_short_ones_apart_do_not() {
    let keys = "health_check = { every = '300ms' }";
    let text = three(
        keys,
        5,
        "call = 'api', route = 'round-robin', timeout = '5ms'",
    );
    let outages = |gap: u32| {
        let kinds = ["crash", "partition", "crash", "partition"];
        let starts = (0..).map(|nth| nth * (600 + gap));
        let outage = |(kind, from)| fault(kind, "api.0", from, from + 600);
        text.clone() + &String::from_iter(kinds.into_iter().zip(starts).map(outage))
    };
    expect(&outages(300), &[(FAILED, 80.0)]);
    assert!((20.0..=30.0).contains(&metric(&outages(0), FAILED)));
}

#[test]
fn if_every_replica_is_out_callers_try_them_all() {
    // Two are back at 9 s, and still out until 11 s at the earliest.
    let text = three("", 15, "call = 'api', route = 'round-robin'")
        + &fault("crash", "api", 0, 9000)
        + &fault("crash", "api.0", 0, 99_999);
    let failed = failed_during(&text, ["9s..10800ms", "13s..15s"]);
    assert_eq!(failed, [60.0, 0.0]);
}

/// Each replica takes 25 ms over a request and gets one every 30 ms, so none waits if the load is even.
#[test]
fn replicas_that_recover_together_return_together() {
    let text = scenario(
        &[("api", "replicas = 3, service = '25ms'")],
        &format!("call = 'api', route = 'round-robin', {}", spaced(1500, 10)),
    );
    expect(
        &(text + &fault("crash", "api", 0, 9000)),
        &[("services.api.wait.max", 0.0), (FAILED, 900.0)],
    );
}

/// The others must share the load evenly: each takes as long over a request as its share allows.
#[test]
fn the_load_of_a_replica_that_is_out_spreads_over_the_others() {
    for route in ["home", "round-robin", "least-loaded"] {
        let text = scenario(
            &[("api", "replicas = 4, service = '1ms'")],
            &format!("call = 'api', route = '{route}', count = 120, start = '7s'"),
        );
        expect(
            &(text + &fault("crash", "api.1", 0, 99_999)),
            &[(FAILED, 0.0), ("clients.main.latency.max", 0.04)],
        );
    }
}

#[test]
fn retries_hedges_and_fan_outs_keep_to_healthy_replicas() {
    for route in ROUTES {
        for (call, requests) in [
            ("retries = 4, timeout = '1ms'", 5.0),
            ("hedge = '1ms'", 2.0),
            ("fanout = 2", 2.0),
            ("fanout = 6", 6.0),
        ] {
            let step = format!("{{ call = 'api', route = '{route}', {call} }}");
            let crowd = format!("start = '7s', steps = [{step}]");
            let text = three("service = '2ms'", 1, &crowd) + &fault("crash", "api.0", 0, 99_999);
            expect(
                &text,
                &[
                    ("clients.main.attempts", 100.0 * requests),
                    ("services.api.requests", 100.0 * requests),
                ],
            );
        }
    }
}

#[test]
fn one_replica_never_answers_twice_for_a_quorum() {
    let crowd = "start = '7s', steps = [{ call = 'api', fanout = 3, need = 2 }]";
    let one_down = three("", 1, crowd) + &fault("crash", "api.0", 0, 99_999);
    expect(&one_down, &[(FAILED, 0.0)]);
    expect(
        &(one_down + &fault("crash", "api.2", 0, 99_999)),
        &[(FAILED, 100.0)],
    );
}

/// `db.0` is slow too, so that each call that reaches it fails.
#[test]
fn a_partition_from_one_caller_takes_the_replica_out_for_that_caller_alone() {
    let api = "replicas = 2, route = 'round-robin', timeout = '5ms', steps = [{ call = 'db' }]";
    let text = scenario(
        &[("api", api), ("db", "replicas = 2, service = '1ms'")],
        "call = 'api', route = 'round-robin', timeout = '1s', start = '7s', repeat = 40, think = '20ms'",
    ) + &fault("slow", "db.0", 0, 99_999)
        + "factor = 10\n";
    for (target, keys, failed) in [
        ("db.0", "peer = 'services.api'", 0.0),
        ("api", "peer = 'services.db.0'", 0.0),
        ("db.0", "peer = 'services.api.1'", 10.0),
        ("api.1", "peer = 'services.db.0'\none_way = true", 10.0),
        ("db.0", "peer = 'clients.main'", 20.0),
    ] {
        let cut = fault("partition", target, 0, 99_999) + keys;
        expect(&(text.clone() + &cut), &[(FAILED, failed)]);
    }
}

#[test]
fn the_most_replicas_with_many_of_them_out() {
    let crashes = (0..4096).step_by(64);
    let crashes = crashes.map(|replica| fault("crash", &format!("api.{replica}"), 0, 99_999));
    let text = scenario(
        &[("api", "replicas = 4096")],
        "call = 'api', start = '7s', repeat = 2000",
    );
    expect(&(text + &String::from_iter(crashes)), &[(FAILED, 0.0)]);
}

#[test]
fn checks_hold_on_the_real_clock_on_any_number_of_threads() {
    let text = scenario(
        &[
            ("api", "replicas = 3, steps = [{ call = 'db' }]"),
            ("db", "replicas = 3"),
        ],
        "call = 'api', start = '20ms', count = 12, repeat = 10",
    ) + &fault("crash", "api.0", 0, 3_600_000)
        + &fault("crash", "db.1", 0, 3_600_000);
    for threads in [1, 2, 3] {
        let flags = format!(
            "-q --json - --clock real --threads {threads} \
             --set services.api.health_check.every=1ms --set services.db.health_check.every=1ms"
        );
        let report = piped("run", &text, &flags).exits(0).json();
        assert_eq!(report["metrics"]["clients.main.ok"], 120, "{threads}");
    }
}

#[test]
fn overrides_and_variants_reach_the_checks() {
    let text = three("", 1, "call = 'api', route = 'round-robin', start = '7s'")
        + &fault("crash", "api.0", 0, 99_999)
        + "[thresholds]\nclients.main.failed = '== 0'\n\
           [variants.blind]\nservices.api.health_check = false\n";
    for (flags, code) in [
        (["--set", "services.api.health_check=true"], 0),
        (["--set", "services.api.health_check=False"], 1),
        (["--set", "services.api.health_check.every=1h"], 1),
        (["--set", "services.api.health_check={ failures = 9 }"], 1),
        (["--variant", "blind"], 1),
    ] {
        run(&text, &flags).exits(code);
    }
    let vary = |values| format!("--seeds 0..3 --vary services.api.health_check.failures={values}");
    piped("sweep", &text, &vary("1,3")).exits(0);
    piped("sweep", &text, &vary("3,9")).exits(1);
}

/// Requests are rejected only once the checks have sent the load of two replicas to one.
#[test]
fn shrinking_keeps_the_checks_only_if_the_failure_needs_them() {
    let text = "seed = 1
        services = [{ name = 'api', replicas = 2, service = '10ms', mailbox = 70, when_full = 'reject', health_check = { every = '1ms' } }]
        clients = [{ call = 'api', count = 100, start = '1s' }]
        faults = [{ kind = 'crash', target = 'services.api.0', at = 0, for = '3s' }]";
    for (threshold, needs_checks) in [("rejected = '== 0'", true), ("requests = '== 0'", false)] {
        let text = format!("{text}\nthresholds.services.api.{threshold}");
        let shrunk = piped("shrink", &text, "-o -").exits(0).stdout;
        assert_eq!(shrunk.contains("health_check"), needs_checks, "{shrunk}");
    }
}
