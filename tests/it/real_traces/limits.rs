//! Workers, pools and replicas are found where the traces show them, and nowhere else.

use rand::RngExt;
use serde_json::json;

use super::{
    Node, Workers, assert_near, exponential, import, jaeger, leaf, on_input, server, service, span,
    visits,
};
use crate::support::{Finished, piped, run};

/// The mean time that a service of an imported scenario takes when nothing queues.
fn own_time(imported: &Finished, name: &str) -> serde_json::Value {
    let unlimited = format!("services.{name}.workers=unlimited");
    let report = run(
        &imported.stdout,
        &["--set", &unlimited, "--set", "duration=5m", "--json", "-"],
    )
    .json();
    report["metrics"][format!("services.{name}.time.mean")].clone()
}

/// An API that only waits for a database, whose span includes its queue. That is 60% busy.
fn queue_within_span(workers: usize) -> Vec<Node> {
    let mut db = Workers::new(workers);
    visits(3000, 20.0 / workers as f64 / 0.6, |now, random| {
        let (_, end) = db.serve(now + 1.0, exponential(20.0, random));
        server("api", now, end, vec![leaf("db", now + 1.0, end)])
    })
}

#[test]
fn a_queue_within_a_span_is_taken_out_and_its_caller_is_not_blamed() {
    for workers in [1, 3, 8] {
        let imported = import(&queue_within_span(workers));
        assert_eq!(service(&imported, "db")["workers"], workers);
        assert_eq!(service(&imported, "api")["unknown_limit"], true);
        assert_near(&own_time(&imported, "db"), 0.020, 0.05);
    }
}

#[test]
fn a_queue_between_the_spans_is_found_though_the_clocks_differ() {
    let mut db = Workers::new(2);
    let traces = visits(2000, 15.0, |now, random| {
        let (start, end) = db.serve(now + 2.0, random.random_range(10.0..30.0));
        let served = leaf("db", start - 5000.0, end - 5000.0);
        server(
            "api",
            now,
            end + 1.0,
            vec![span("client", "api", now + 1.0, end + 1.0, vec![served])],
        )
    });
    let imported = import(&traces);
    assert_eq!(service(&imported, "db")["workers"], 2);
    assert_eq!(
        service(&imported, "api")["steps"],
        json!([{ "wait": "2ms" }, { "call": "db" }])
    );
}

#[test]
fn a_pool_before_any_span_is_found() {
    let mut pool = Workers::new(4);
    let traces = visits(2000, 8.0, |now, random| {
        let (start, end) = pool.serve(now + 3.0, random.random_range(10.0..30.0));
        server(
            "api",
            now,
            end,
            vec![span(
                "client",
                "api",
                start,
                end,
                vec![leaf("db", start, end)],
            )],
        )
    });
    let imported = import(&traces).says(&["api has a pool of 4 for db"]);
    assert_eq!(
        service(&imported, "api")["steps"],
        json!([{ "call": "db", "pool": 4 }])
    );
    for name in ["api", "db"] {
        assert_eq!(service(&imported, name)["unknown_limit"], true);
    }
}

#[test]
fn a_timeout_is_the_callers_and_no_error_of_the_server() {
    let mut turn = 0;
    let traces = visits(200, 2000.0, |now, _| {
        turn += 1;
        let takes = if turn % 10 == 0 { 1000.0 } else { 20.0 };
        let end = now + f64::min(takes, 200.0);
        let call = span(
            "client",
            "api",
            now,
            end,
            vec![leaf("db", now, now + takes)],
        );
        match turn % 10 {
            0 => server("api", now, end, vec![call.failed()]).failed(),
            _ => server("api", now, end, vec![call]),
        }
    });
    let imported = import(&traces).says(&["api has a timeout for db: 20 calls"]);
    assert_eq!(
        service(&imported, "api")["steps"],
        json!([{ "call": "db", "timeout": "200ms" }])
    );
    assert!(service(&imported, "db")["errors"].is_null());
}

#[test]
fn a_pause_after_each_failure_is_the_backoff_of_a_retry() {
    let mut turn = 0;
    let traces = visits(200, 2000.0, |now, _| {
        turn += 1;
        let starts = [0.0, 110.0, 420.0].map(|offset| now + offset);
        let retries = [0, 0, 1, 2][turn % 4];
        let mut attempts = Vec::from_iter(
            starts[..retries]
                .iter()
                .map(|&start| leaf("db", start, start + 10.0).failed()),
        );
        attempts.push(leaf("db", starts[retries], starts[retries] + 10.0));
        server("api", now, starts[retries] + 10.0, attempts)
    });
    assert_eq!(
        service(&import(&traces), "api")["steps"],
        json!([{ "call": "db", "retries": 2, "backoff": "100ms", "backoff_factor": 3.0 }])
    );
}

#[test]
fn two_databases_of_one_kind_are_two_services_and_their_hosts_stay_secret() {
    let traces = visits(50, 500.0, |now, _| {
        let query = |host: &str, start, end| {
            let call = span("client", "api", start, end, Vec::new());
            call.tagged("db.system", "postgresql")
                .tagged("server.address", host)
        };
        server(
            "api",
            now,
            now + 55.0,
            vec![
                query("secret-a", now, now + 5.0),
                query("secret-b", now + 5.0, now + 55.0),
            ],
        )
    });
    let imported = import(&traces);
    for (name, time) in [("postgresql-1", "5ms"), ("postgresql-2", "50ms")] {
        assert_eq!(service(&imported, name)["endpoints"][0]["service"], time);
    }
    assert!(!imported.stdout.contains("secret"));
}

#[test]
fn a_trace_that_links_to_its_producer_is_a_message_and_no_visit() {
    let consumed = visits(50, 500.0, |now, _| {
        span("consumer", "mailer", now + 9.0, now + 90.0, Vec::new())
    });
    let mut traces = visits(50, 500.0, |now, _| leaf("api", now, now + 5.0));
    traces.extend(consumed);
    let mut export = jaeger(&traces);
    for number in 0..50 {
        let producer = format!("{:x}", number + 1);
        let consumer = &mut export["data"][50 + number]["spans"][0];
        consumer["spanID"] = json!("c");
        consumer["references"] =
            json!([{ "refType": "FOLLOWS_FROM", "traceID": producer, "spanID": "1" }]);
    }
    let imported = on_input(&["import", "-"], export.to_string()).says(&["Imported 50 traces"]);
    assert_eq!(
        service(&imported, "api")["steps"],
        json!([{ "send": "mailer" }])
    );
}

#[test]
fn without_a_queue_no_limit_is_found_and_capacity_promises_no_load() {
    let traces = visits(3000, 5.0, |now, random| {
        let end = now + 1.0 + exponential(20.0, random);
        server(
            "api",
            now,
            end,
            vec![span(
                "client",
                "api",
                now + 1.0,
                end,
                vec![leaf("db", now + 1.0, end)],
            )],
        )
    });
    let imported = import(&traces).says(&["The limit is unknown for api and db"]);
    assert!(!imported.stdout.contains("pool"));
    let search = |flags: &str| {
        piped(
            "capacity",
            &imported.stdout,
            &format!("--seeds 0..2 --vary load=1..8 --precision 20% {flags}"),
        )
    };
    search("").exits(1).says(&[
        "UNDECIDED",
        "the limit is unknown for services.api and services.db",
    ]);
    assert!(search("--json -").json()["results"][0]["holds"].is_null());
    search("--set services.db.workers=12")
        .exits(0)
        .says(&["holds up to 2", "the limit is unknown for services.api,"]);
}

#[test]
fn a_sample_multiplies_the_rate_and_shows_no_limit() {
    let traces = jaeger(&queue_within_span(1)).to_string();
    let imported = on_input(&["import", "-", "--sampled", "10%"], traces).exits(0);
    assert_eq!(service(&imported, "db")["workers"], "unlimited");
    assert_near(
        &run(&imported.stdout, &["--json", "-"]).json()["metrics"]["clients.main.offered_rate"],
        300.0,
        0.05,
    );
}

#[test]
fn replicas_and_their_route_are_found() {
    let mut turn = 0;
    let traces = visits(300, 100.0, |now, _| {
        turn += 1;
        // Half way through, a deploy replaces all three, and one old replica lingers.
        let release = if turn == 157 { 0 } else { turn / 151 };
        let host = format!("db-{release}-{}", turn % 3);
        server(
            "api",
            now,
            now + 2.0,
            vec![leaf("db", now + 1.0, now + 2.0).tagged("hostname", host)],
        )
    });
    let imported = import(&traces);
    assert_eq!(service(&imported, "db")["replicas"], 3);
    assert_eq!(
        service(&imported, "api")["steps"],
        json!([{ "call": "db", "route": "round-robin" }])
    );
}
