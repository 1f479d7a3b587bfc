//! Traces of what overlaps: pools, hedges, and a visit's tree of calls.

use std::collections::{BTreeMap, BTreeSet};

use super::{Slice, of, times, traced};

const CLOCKS: [&[&str]; 2] = [&[], &["--clock", "real", "--threads", "3"]];

/// Rebuilds what is under `id` from the arguments alone, with times in milliseconds from `start`.
fn outline(slices: &[Slice], id: &str, start: u64, depth: usize) -> String {
    let mut text = String::new();
    for kind in ["visit", "request", "queue", "handler", "service", "work"] {
        for it in of(slices, kind).filter(|it| it.arg("id") == id) {
            let [from, to] = [it.from, it.to].map(|at| at / 1_000_000 - start);
            text += format!("{:depth$}{kind} {from}-{to} {}", "", it.arg("outcome")).trim_end();
            text += "\n";
        }
    }
    let calls = of(slices, "request").filter(|it| it.arg("parent") == id);
    calls.fold(text, |text, it| {
        text + &outline(slices, it.arg("id"), start, depth + 2)
    })
}

#[test]
fn a_visits_tree_has_the_times_worked_by_hand() {
    let slices = traced(
        "network.delay = '1ms'
        clients = [{ name = 'web', repeat = 2, call = 'api' }]
        [[services]]
        name = 'api'
        service = '2ms'
        steps = [
            { call = 'db', fanout = 2 },
            { work = '3ms' },
            { call = 'db', timeout = '2ms', optional = true },
        ]
        [[services]]
        name = 'db'
        service = '4ms'",
        &[],
    );
    let expected = "\
visit 0-19 ok
  request 0-19 ok
  handler 1-18 ok
  service 1-3
  work 13-16
    request 3-9 ok
    handler 4-8 ok
    service 4-8
    request 3-13 ok
    queue 4-8
    handler 8-12 ok
    service 8-12
    request 16-18 timed out
    handler 17-21 ok
    service 17-21
";
    for (visit, start) in [("clients.web.0/v1", 0), ("clients.web.0/v2", 19)] {
        assert_eq!(outline(&slices, visit, start, 0), expected);
        let its_own = slices.iter().filter(|it| it.arg("visit") == visit);
        assert_eq!(its_own.count(), expected.lines().count());
    }
    // The second call of the fan-out has no room in its handler, so its arrow begins there.
    let second = of(&slices, "request").nth(2).unwrap();
    let chain = (slices.iter()).filter(|it| it.event["bind_id"] == second.event["bind_id"]);
    let (api, calls) = ("services.api.0", "services.api.0 calls #1");
    let tracks = Vec::from_iter(chain.map(|it| &*it.track));
    assert_eq!(tracks, [api, calls, "services.db.0", calls]);
}

#[test]
fn a_pool_and_a_hedge_take_a_row_for_each_thing_at_once() {
    let slices = traced(
        "firm = { workers = 2, service = '10ns' }
        buyers = [{ hedge = '4ns', steps = ['buy'] }]",
        &[],
    );
    assert_eq!(times(&slices, "request"), [(0, 10), (4, 10)]);
    assert_eq!(times(&slices, "service"), [(0, 10), (4, 14)]);
    let tracks = |kind| Vec::from_iter(of(&slices, kind).map(|it| &*it.track));
    assert_eq!(tracks("request"), ["buyers.main.0", "buyers.main.0 #2"]);
    assert_eq!(tracks("service"), ["firm.0", "firm.0 #2"]);
    assert!(of(&slices, "reply").any(|it| it.event["name"] == "canceled"));
}

const TANGLE: &str = "seed = 3
    network = { delay = '0..1ms', loss = 0.05, duplicate = 0.1 }
    firm = { workers = 3, service = 'exp(2ms)' }
    buyers = [{ count = 5, hedge = '1ms', timeout = '20ms', retries = 9 }]
    clients = [{ name = 'web', count = 8, repeat = 4, call = 'api', timeout = '25ms', retries = 1, hedge = '9ms' }]
    faults = [
        { kind = 'crash', target = 'services.api.0', at = '15ms', for = '3ms' },
        { kind = 'pause', target = 'services.db.1', at = '20ms', for = '5ms' },
    ]
    [[services]]
    name = 'api'
    replicas = 2
    workers = 3
    blocking = false
    service = 'exp(1ms)'
    timeout = '8ms'
    steps = [
        { all = [{ call = 'db', fanout = 3, need = 2 }, { work = 'exp(1ms)' }] },
        { call = 'db', retries = 2, hedge = '2ms' },
    ]
    [[services]]
    name = 'db'
    replicas = 3
    workers = 2
    dedupe = true
    errors = 0.1
    service = 'exp(1ms)'";

#[test]
fn every_call_of_a_rough_run_hangs_from_its_visit_under_both_clocks() {
    for flags in CLOCKS {
        let slices = traced(TANGLE, flags);
        assert_eq!(of(&slices, "visit").count(), 32);
        let nodes = of(&slices, "visit").chain(of(&slices, "request"));
        let nodes = BTreeMap::from_iter(nodes.map(|it| (it.arg("id"), it)));
        for call in of(&slices, "request").filter(|it| !it.track.starts_with("buyers")) {
            let parent = nodes[call.arg("parent")];
            assert!(parent.from <= call.from, "{call:?}");
            assert!(!call.arg("visit").is_empty() && call.arg("visit") == parent.arg("visit"));
        }
        for handler in of(&slices, "handler") {
            assert_eq!(handler.arg("visit"), nodes[handler.arg("id")].arg("visit"));
            // The real clock does not wait for the work that clients leave behind.
            assert!(
                !flags.is_empty() || !handler.arg("outcome").is_empty(),
                "{handler:?}"
            );
        }
    }
}

#[test]
fn rows_do_not_grow_with_the_run() {
    let slices = traced(
        "services = [{ name = 'db', workers = 3, service = '1ms' }]
        clients = [{ count = 6, repeat = 50, call = 'db' }]",
        &[],
    );
    let rows = BTreeSet::from_iter(of(&slices, "handler").map(|it| &it.track));
    assert_eq!(rows.len(), 3);
}

#[test]
fn following_keeps_a_clients_trees_or_a_replicas_side() {
    let all = traced(TANGLE, &[]);
    let kept = |slices: &[Slice], keep: &dyn Fn(&Slice) -> bool| {
        let kept = slices
            .iter()
            .filter(|it| !it.arg("id").is_empty() && keep(it));
        let kept = kept.filter(|it| it.event["cat"] != "network");
        Vec::from_iter(kept.map(|it| {
            let args = ["id", "parent", "outcome"].map(|name| it.arg(name).to_owned());
            (it.event["name"].clone(), it.from, it.to, args)
        }))
    };
    let client = traced(TANGLE, &["--follow", "clients.web.3"]);
    let is_its_visit = |it: &Slice| it.arg("visit").starts_with("clients.web.3/");
    assert!(of(&client, "handler").any(|it| it.track.starts_with("services.db")));
    assert_eq!(kept(&client, &|_| true), kept(&all, &is_its_visit));

    let name = "services.api.0";
    let replica = traced(TANGLE, &["--follow", name]);
    let is_its_side = |it: &Slice| it.track.starts_with(name) || it.arg("client") == name;
    assert!(of(&replica, "request").count() > 0);
    assert_eq!(kept(&replica, &|_| true), kept(&all, &is_its_side));
}
