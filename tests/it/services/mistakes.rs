//! Mistakes in a file. Each is refused at its line, which is marked with `#!` here.

use super::fault;
use super::size::{chain, numbered};
use crate::support::{run, simulate};

const FILE: &str = "\
[[services]]
name = 'api'
API
[[services]]
name = 'store'
endpoints = [{ name = 'read' }]
STORE
[[clients]]
CROWD
";

fn file(api: &str, store: &str, crowd: &str) -> String {
    FILE.replace("API", api)
        .replace("STORE", store)
        .replace("CROWD", crowd)
}

#[track_caller]
fn assert_refused(text: &str, words: &[&str]) {
    let stderr = run(text, &[]).exits(2).stderr;
    let line = text.lines().position(|it| it.ends_with("#!"));
    let place = line.map_or("<stdin>:".to_owned(), |it| format!("<stdin>:{}:", it + 1));
    for word in words.iter().chain([&place.as_str()]) {
        assert!(stderr.contains(word), "no {word} in\n{stderr}");
    }
}

/// Asserts that a step is refused in a service, in an endpoint, within `all` and in a crowd.
#[track_caller]
fn assert_step_refused(step: &str, words: &[&str]) {
    let steps = format!("steps = [\n{{ wait = '1ms' }},\n{{ {step} }}, #!\n]");
    let endpoint = format!("[[services.endpoints]]\nname = 'x'\n{steps}");
    let nested = steps.replace("steps", "steps = [{ all") + " }]";
    for api in [&steps, &endpoint, &nested] {
        assert_refused(&file(api, "", "call = 'api'"), words);
    }
    assert_refused(&file("", "", &steps), words);
}

#[test]
fn an_unknown_target_gets_the_nearest_name() {
    assert_step_refused(
        "call = 'stoer'",
        &["no service `stoer`", "did you mean `store`?"],
    );
    assert_step_refused("call = 'services.store'", &["did you mean `store`?"]);
    assert_step_refused(
        "call = 'store.raed'",
        &["no endpoint `raed`", "`store.read`"],
    );
    assert_step_refused("call = ''", &["no service", "`store`"]);
    assert_refused(&file("", "", "call = 'apj' #!"), &["did you mean `api`?"]);
    assert_refused("[[clients]]\ncall = 'api' #!", &["`[[services]]`"]);
}

#[test]
fn a_cycle_is_shown() {
    let calls = |target| format!("steps = [{{ call = '{target}' }}] #!");
    assert_refused(
        &file(&calls("api"), "", "call = 'api'"),
        &["cycle: api → api"],
    );
    assert_refused(
        &file("", &calls("store.read"), "call = 'api'"),
        &["cycle: store → store"],
    );
    assert_refused(
        &file(
            "steps = [{ call = 'store', chance = 0.1 }]",
            &calls("api"),
            "call = 'api'",
        ),
        &["cycle: api → store → api"],
    );
    let next = |nth| format!("steps = [{{ call = 's{}' }}]", (nth + 1) % 1000);
    assert_refused(
        &numbered(1000, next, "call = 's0'"),
        &["s0 → s1", "…", "s999 → s0"],
    );
}

#[test]
fn a_step_does_one_thing_that_can_succeed() {
    for (step, words) in [
        ("", "exactly one of"),
        ("call = 'store', work = '1ms'", "exactly one of"),
        ("all = []", "at least one step"),
        (
            "call = 'store', fanout = 3, need = 4",
            "`need` is 4, but `fanout` is only 3",
        ),
        ("call = 'store', need = 2", "`fanout` is only 1"),
        ("all = [{ call = 'store' }], need = 2", "in `all` is only 1"),
        ("call = 'store', fanout = 3, need = 0", "at least 1"),
        ("call = 'store', fan_out = 3", "did you mean `fanout`?"),
        ("one_of = []", "at least one step"),
        ("one_of = [{ wait = 0, weight = 0 }]", "above zero"),
        ("one_of = [{ wait = 0, weight = -1 }]", "from 0 to"),
        ("wait = 0, weight = 2", "outside `one_of`"),
        ("wait = 0, parallel = 2", "without `repeat`"),
        ("wait = 0, repeat = 100001", "at most 100,000"),
        ("wait = 0, repeat = '5..2'", "lower count"),
        ("wait = 0, repeat = 2, parallel = 0", "at least 1"),
        ("wait = 0, on_miss = []", "without `call`"),
        ("call = 'store', on_miss = []", "needs a cache"),
        ("call = 'store', fall_back = []", "did you mean `fallback`?"),
        ("send = 'stoer'", "did you mean `store`?"),
        ("send = 'store', retries = 1", "without `call`"),
    ] {
        assert_step_refused(step, &[words]);
    }
}

#[test]
fn a_key_without_effect_is_refused() {
    for key in [
        "timeout = '1s'",
        "retries = 1",
        "backoff = '1s'",
        "max_backoff = '1s'",
        "deadline = '1s'",
        "retry_budget = 0.1",
        "breaker = {}",
        "hedge = '1s'",
        "route = 'home'",
        "fanout = 2",
    ] {
        let why = format!("`{}` has no effect", key.split(' ').next().unwrap());
        assert_step_refused(&format!("all = [{{ call = 'store' }}], {key}"), &[&why]);
    }
    assert_step_refused("work = '1ms', need = 1", &["`need` has no effect"]);
}

#[test]
fn a_callers_keys_are_checked_wherever_they_are() {
    for (key, words) in [
        ("timeout = 0", "timeout of zero"),
        ("deadline = 0", "deadline of zero"),
        ("retries = 1001", "at most 1,000"),
        ("retry_budget = '150%'", "at most 1, or 100%"),
        ("route = 'fastest'", "`two-choices`"),
        ("breaker = { failures = 0 }", "though nothing fails"),
        ("breaker = { window = 0 }", "at least 1"),
        ("breaker = { probes = 1000001 }", "at most 1,000,000"),
        ("breaker = { open = '1s' }", "did you mean `open_for`?"),
        ("breaker = { per = 'host' }", "`replica`"),
        ("pool = 0", "at least 1"),
        ("pool = { sise = 2 }", "did you mean `size`?"),
        ("retry_on = ['timeouts']", "`timeout`"),
        ("total_timeout = 0", "total_timeout of zero"),
        ("backoff_factor = 0.5", "from 1 to"),
        ("priority = 1001", "from -1000 to 1000"),
    ] {
        assert_step_refused(&format!("call = 'store', {key}"), &[words]);
        let marked = format!("steps = [{{ call = 'store' }}]\n{key} #!");
        assert_refused(&file(&marked, "", "call = 'api'"), &[words]);
        assert_refused(&file("", "", &marked), &[words]);
    }
}

#[test]
fn a_services_keys_are_checked() {
    for (key, words) in [
        ("workers = 0", "at least 1"),
        ("workers = 'many'", "\"unlimited\""),
        ("workers = 100000001", "at most 100,000,000"),
        ("replicas = 0", "at least 1"),
        ("replicas = 4097", "at most 4,096"),
        ("queue = 'stack'", "`lifo`"),
        ("max_wait = '1ms..2ms'", "one fixed time"),
        ("errors = 2", "\"2%\""),
        ("health_check = '2s'", "true, false or a table"),
        ("health_check = 3", "true, false or a table"),
        ("health_check = { every = 0 }", "cannot be zero"),
        ("health_check = { every = '1s..2s' }", "one fixed time"),
        ("health_check = { failures = 0 }", "at least 1"),
        (
            "health_check = { successes = 1000001 }",
            "at most 1,000,000",
        ),
        ("health_check = { evrey = '1s' }", "did you mean `every`?"),
        ("shards = 2", "`replicas`"),
        ("cores = 0", "from 0.001 to"),
        ("cores = nan", "cores"),
        ("rate_limit = '0/s'", "lets no request through"),
        ("rate_limit = { rate = '1/s', burst = 0 }", "at least 1"),
        ("weights = [1, 2]", "there must be 1"),
        ("cache = { hits = 0.9 }", "`size` is required"),
        ("cache = { hits = 0.9, size = 0 }", "at least 1"),
        ("autoscale = { min = 3, max = 2 }", "at least 3"),
        (
            "autoscale = { max = 2, startup = '1s' }",
            "did you mean `start_up`?",
        ),
        ("autoscale = { max = 2 }\nreplicas = 3", "from 1 to 2"),
        (
            "workers = 'unlimited'\nautoscale = { max = 2 }",
            "unlimited workers have none",
        ),
        (
            "autoscale = { max = 2 }\nweights = [1, 1]",
            "fixed number of replicas",
        ),
        (
            "cache = { hits = 1, size = 1 }\nautoscale = { max = 2 }",
            "cannot have `autoscale`",
        ),
        (
            "queue = 'priority'\nwhen_full = 'wait'",
            "rejects the lowest",
        ),
        ("redeliveries = 1001", "at most 1,000"),
        ("cost = -1", "from 0 to"),
        ("zones = ['a', 'a']", "named twice"),
        ("steps = ['store']", "must be a table"),
        (
            "endpoints = [{ name = 'x', workers = 2 }]",
            "unknown key `workers`",
        ),
    ] {
        assert_refused(&file(&format!("{key} #!"), "", "call = 'api'"), &[words]);
    }
}

#[test]
fn names_are_required_and_distinct() {
    for (lines, words) in [
        ("[[services]] #!", "`name` is required"),
        ("[[services]]\nname = '' #!", "empty"),
        ("[[services]]\nname = 'api.1' #!", "a replica of `api`"),
        (
            "[[services]]\nname = 'api.calls.x' #!",
            "the calls of `api`",
        ),
        ("[[services]]\nname = 'api' #!", "another `api`"),
        (
            "endpoints = [{ name = 'x' },\n{ name = 'x' }] #!",
            "another `api.x`",
        ),
        (
            "endpoints = [{ name = 'x' }]\n[[services]]\nname = 'api.x' #!",
            "another `api.x`",
        ),
    ] {
        assert_refused(&file(lines, "", "call = 'api'"), &[words]);
    }
    let twins = "name = 'web'\ncall = 'api'\n[[clients]]\ncall = 'api'\nname = 'web' #!";
    assert_refused(&file("", "", twins), &["has this name"]);
}

#[test]
fn a_crowd_has_a_call_or_steps() {
    assert_refused(
        &file("", "", "steps = [{ wait = 0 }]\ncall = 'api' #!"),
        &["not both"],
    );
    for crowd in ["", "steps = []"] {
        let text = file("", "", crowd).replace("[[clients]]", "[[clients]] #!");
        assert_refused(&text, &["nothing to do", "call = "]);
    }
}

#[test]
fn faults_and_thresholds_name_what_there_is() {
    for (lines, words) in [
        (
            "[[faults]]\nkind = 'crash'\nat = 0\nfor = 0\ntarget = 'services.api.2' #!",
            "`services.api.1`",
        ),
        (
            "[[faults]]\nkind = 'crash'\nat = 0\nfor = 0\ntarget = 'api' #!",
            "`services.api`",
        ),
        (
            "[thresholds]\nclients.main.calls.apj.ok = '> 0' #!",
            "`clients.main.calls.api.ok`",
        ),
        (
            "[[faults]]\nkind = 'crash'\nat = 0\nfor = 0\ntarget = 'zones.a' #!",
            "no zone `a`",
        ),
        (
            "[[faults]]\nkind = 'crash'\nat = 0\nfor = 0\ntarget = [\n'services.api',\n'services.apj', #!\n]",
            "no actor `services.apj`",
        ),
    ] {
        assert_refused(
            &(file("replicas = 2", "", "call = 'api'") + lines),
            &[words],
        );
    }
}

#[test]
fn a_call_that_could_wait_forever_is_refused_unless_a_deadline_always_reaches_it() {
    let api = "steps = [{ call = 'store' }] #!";
    let careless = "[[clients]]\nname = 'careless'\ncall = 'api'\ntimeout = '1s'\n";
    for trouble in [
        "[network]\nloss = 0.5".to_owned(),
        fault("partition", "api", 0, 1),
        fault("partition", "store", 0, 1),
    ] {
        let strict = file(api, "", "name = 'strict'\ncall = 'api'\ndeadline = '1s'");
        run(&(strict.clone() + &trouble), &[]).exits(0);
        assert_refused(
            &(strict + careless + &trouble),
            &["wait forever", "timeout"],
        );
    }
    let unrelated = file("", "", "call = 'api'") + &fault("partition", "store", 0, 1);
    run(&unrelated, &[]).exits(0);
}

#[test]
fn a_graph_has_limits() {
    let crowd = "call = 's0'";
    assert_step_refused("call = 'store', fanout = 100001", &["at most 100,000"]);
    assert_refused(
        &numbered(10_001, |_| String::new(), crowd),
        &["10,000 services"],
    );
    assert_refused(
        &numbered(25, |_| "replicas = 4096".to_owned(), crowd),
        &["100,000 replicas"],
    );
    assert_refused(
        &file(
            "",
            "",
            "steps = [{ repeat = 100000, steps = [{ repeat = 101, wait = 0 }] }]",
        ),
        &["ten million times"],
    );
    assert_refused(
        &file("steps = [{ send = 'api' }] #!", "", "call = 'api'"),
        &["cycle: api → api"],
    );
    assert_refused(&chain(2001, ""), &["2,000 deep"]);
    assert_refused(&chain(4, "fanout = 101"), &["a million calls"]);
    let erring = chain(15, "retries = 2").replace("'s14'\n", "'s14'\nerrors = 1\n");
    assert_refused(&erring, &["a million calls", "retries"]);
}

/// Layers that each call the next with these keys, over a service that always errs.
fn erring_layers(layers: usize, call: &str, bottom: &str, crowd: &str) -> String {
    let keys = |nth: usize| {
        if nth < layers {
            format!("steps = [{{ call = 's{}', {call} }}]", nth + 1)
        } else {
            format!("errors = 1\n{bottom}")
        }
    };
    numbered(layers + 1, keys, &format!("call = 's0'\n{crowd}\n"))
}

#[test]
fn retries_that_their_policy_does_not_stop_in_time_are_refused() {
    let timed = "retries = 1000, deadline = '1s'";
    for (layers, call, bottom) in [
        (4, timed, ""),
        (4, timed, "service = '1ns'"),
        (4, timed, "steps = [{ wait = '1ms', chance = 0.000001 }]"),
        (4, &format!("{timed}, backoff = '1s', max_backoff = 0"), ""),
        (4, "retries = 1000, breaker = { open_for = 0 }", ""),
        (40, "retries = 1000, retry_budget = '100%'", ""),
    ] {
        let text = erring_layers(layers, call, bottom, "");
        assert_refused(&text, &["a million calls", "only retries that take time"]);
    }
}

#[test]
fn retries_that_their_policy_stops_in_time_are_run() {
    let timed = "retries = 1000, deadline = '1s'";
    for (call, bottom, crowd) in [
        (timed, "service = '1ms'", ""),
        (timed, "", "[network]\ndelay = '1ms'"),
        (&format!("{timed}, backoff = '1ms'"), "", ""),
        // The deadline that comes down is the one that counts.
        (timed, "service = '1ns'", "deadline = '1us'"),
        ("retries = 1000", "service = '1ms'", "deadline = '1s'"),
        ("retries = 1000, breaker = { window = 5 }", "", ""),
        ("retries = 1000, retry_budget = '10%'", "", ""),
    ] {
        let report = simulate(&erring_layers(4, call, bottom, crowd));
        let requests = report.metric("services.s4.requests").unwrap();
        assert!((1.0..=1000.0).contains(&requests), "{call}: {requests}");
    }
}
