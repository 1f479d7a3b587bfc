//! `parlor schema`, judged by an independent validator.

use boon::{Compiler, Schemas};
use serde_json::Value;

use crate::support::{files, parlor, toml};

/// Validates the text of a scenario against the printed schema.
fn validator() -> impl Fn(&str) -> Result<(), String> {
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    let schema = parlor(&["schema"]).exits(0).json();
    compiler.add_resource("urn:parlor", schema).unwrap();
    let index = compiler.compile("urn:parlor", &mut schemas).unwrap();
    move |text| (schemas.validate(&toml(text), index)).map_err(|error| format!("{error:#}"))
}

#[test]
fn it_accepts_every_shipped_scenario() {
    let validate = validator();
    for (name, text) in files("scenarios", "toml") {
        assert_eq!(validate(&text), Ok(()), "{name}");
    }
}

#[test]
fn it_rejects_a_misspelled_key_in_any_table_and_a_wrong_value() {
    let validate = validator();
    for (text, culprit) in [
        ("sede = 1", "sede"),
        ("[firm]\nservise = '1ms'", "servise"),
        ("[[buyers]]\ncuont = 1", "cuont"),
        (
            "[[buyers]]\nstages = [{ for = '1s', ramp = '1/s' }]",
            "ramp",
        ),
        ("[[buyers]]\nsteps = [{ wiat = '1s' }]", "wiat"),
        ("[[bingo]]\nplayers = 1\ncrads = 2", "crads"),
        ("[[mastermind]]\nplayers = 1\ncolours = 6", "colours"),
        ("[network]\nlos = 0", "los"),
        ("[[services]]\nname = 'a'\nreplcias = 2", "replcias"),
        (
            "[[services]]\nname = 'a'\nendpoints = [{ name = 'b', workers = 2 }]",
            "workers",
        ),
        ("[[clients]]\nsteps = [{ all = [{ clal = 'a' }] }]", "clal"),
        ("[[clients]]\nbreaker = { windwo = 5 }", "windwo"),
        ("[[services]]", "name"),
        (
            "[[faults]]\nkind = 'crash'\nat = 0\nfor = 0\nto = 0",
            "'to'",
        ),
        ("[[bingo]]", "players"),
        ("[[buyers]]\nthink = 5", "think"),
        ("[network]\nloss = 5", "loss"),
        ("clock = 'wall'", "clock"),
        ("[thresholds]\nfirm.sold = '100'", "sold"),
    ] {
        let error = validate(text).expect_err(text);
        assert!(error.contains(culprit), "{text}\n{error}");
    }
}

/// The limits are those of the manual. Each row has a value just inside one, then those outside.
#[test]
fn it_has_the_bounds_that_the_reader_puts_on_a_single_key() {
    let validate = validator();
    let (top, firm, buyers) = ("@\n[[buyers]]", "[[buyers]]\n[firm]\n@", "[[buyers]]\n@");
    let (hall, table) = (
        "[[bingo]]\nplayers = 1\n@",
        "[[mastermind]]\nplayers = 1\n@",
    );
    let games = &["[[bingo]]\n@", "[[mastermind]]\n@"][..];
    let service = "clients = [{ call = 'db' }]\n[[services]]\nname = 'db'\n@";
    let clients = "services = [{ name = 'db' }]\n[[clients]]\ncall = 'db'\n@";
    let visit = "services = [{ name = 'db' }]\n[[clients]]\n@";
    let call = "services = [{ name = 'db' }]\n[[clients]]\n[[clients.steps]]\ncall = 'db'\n@";
    let endpoint = &service.replace('@', "[[services.endpoints]]\n@")[..];
    let named = "[[buyers]]\n[[services]]\n@";
    let breaker = "[[buyers]]\n[buyers.breaker]\n@";
    let actors = &[firm, hall, table, service][..];
    let crowds = &[buyers, hall, table, clients][..];
    let callers = &[crowds, &[service, call]].concat()[..];
    let arrivals = "[[buyers]]\nrate = '1/s'\ncount = 1\n@";
    let network = "[[buyers]]\ntimeout = '1s'\n[network]\n@";
    let fault = "[[buyers]]\n[[faults]]\nkind = 'slow'\nat = 0\nfor = 0\n@";
    let scanned = "[[mastermind]]\nplayers = 1\ncolors = 2\n@";
    let rows: &[(&[&str], &str, &str, &[&str])] = &[
        (&[top], "version", "1", &["0", "2"]),
        (&[top], "duration", "'0.1s'", &["0", "'0s'"]),
        (&[firm], "shards", "1", &["0"]),
        (&[firm], "shards", "4096", &["4097"]),
        (&[firm], "dial_size", "2", &["1"]),
        (&[firm], "dial_size", "65536", &["65537"]),
        (actors, "mailbox", "100_000_000", &["-1", "100_000_001"]),
        (actors, "max_wait", "0", &["5"]),
        (
            &[firm, table, service],
            "workers",
            "100_000_000",
            &["0", "100_000_001"],
        ),
        (
            &[firm, table, service],
            "workers",
            "'unlimited'",
            &["'all'"],
        ),
        (&[firm, table, service], "queue", "'lifo'", &["'random'"]),
        (&[hall], "workers", "1", &["2", "'unlimited'"]),
        (&[hall], "queue", "'fifo'", &["'lifo'"]),
        (callers, "retries", "1000", &["-1", "1001"]),
        (callers, "timeout", "'1ns'", &["0", "'0.0 ms'"]),
        (callers, "deadline", "'1ns'", &["0", "'0s'"]),
        (callers, "max_backoff", "0", &["5"]),
        (callers, "retry_budget", "'100%'", &["2", "'101%'"]),
        (callers, "hedge", "'1ms..2ms'", &["5"]),
        (
            &[buyers, clients, service, call],
            "route",
            "'two-choices'",
            &["'best'"],
        ),
        (&[breaker], "failures", "'100%'", &["0", "'0%'", "'101%'"]),
        (&[breaker], "window", "1_000_000", &["0", "1_000_001"]),
        (&[breaker], "probes", "1_000_000", &["0", "1_000_001"]),
        (&[breaker], "open_for", "0", &["5"]),
        (&[named, endpoint], "name", "'a.b'", &["''"]),
        (&[top], "load", "0.5", &["0", "1_000_001"]),
        (&[firm, service], "cores", "0.001", &["0", "100_001"]),
        (
            actors,
            "rate_limit",
            "'5/s'",
            &["{ rate = '5/s', burst = 0 }", "{ burst = 1 }"],
        ),
        (actors, "cost", "0", &["-1"]),
        (callers, "pool", "1", &["0", "{ size = 0 }"]),
        (callers, "priority", "-1000", &["-1001", "0.5"]),
        (callers, "backoff_factor", "1", &["0.9", "101"]),
        (callers, "total_timeout", "'1ns'", &["0"]),
        (callers, "retry_on", "['crash']", &["['oops']"]),
        (
            &[service],
            "cache",
            "{ hits = 1, size = 1 }",
            &["{ hits = 1, size = 0 }", "{ size = 1 }"],
        ),
        (
            &[service],
            "autoscale",
            "{ max = 4096 }",
            &["{ max = 4097 }", "{}", "{ max = 2, target = 0 }"],
        ),
        (&[service], "redeliveries", "1000", &["1001"]),
        (&[call], "repeat", "'0..2'", &["-1"]),
        (&[service], "replicas", "4096", &["0", "4097"]),
        (
            &[service],
            "health_check",
            "false",
            &["0", "'off'", "{ evrey = '1s' }"],
        ),
        (
            &[service],
            "health_check",
            "{ every = '1ns', failures = 1, successes = 1_000_000 }",
            &[
                "{ every = 0 }",
                "{ failures = 0 }",
                "{ successes = 1_000_001 }",
            ],
        ),
        (&[service], "errors", "'100%'", &["2", "'101%'"]),
        (&[service], "steps", "[]", &["[{ all = [] }]"]),
        (&[visit], "steps", "[{ all = [{ wait = 0 }] }]", &["[]"]),
        (&[call], "fanout", "100_000", &["0", "100_001"]),
        (&[call], "need", "1", &["0"]),
        (&[call], "chance", "0", &["-0.1", "'101%'"]),
        (crowds, "name", "'a b'", &["''", "'a.b'"]),
        (&[buyers, clients], "count", "1", &["0"]),
        (&[buyers, clients], "repeat", "1", &["0"]),
        (
            &[buyers],
            "steps",
            "[{ make = [1, 2, 2147483647] }]",
            &["[]", "[{ make = [1, 2, 2147483648] }]"],
        ),
        (&[buyers], "stages", "[{ for = '1s', rate = 0 }]", &["[]"]),
        (
            &["[[buyers]]\ncount = 1\n@"],
            "rate",
            "'0.5/s'",
            &["0", "'0/s'"],
        ),
        (
            &[arrivals],
            "max_active",
            "20_000_000",
            &["0", "20_000_001"],
        ),
        (games, "players", "20_000_000", &["0", "20_000_001"]),
        (games, "players", "['a']", &["[]", "['a', 'a']", "['a.b']"]),
        (&[hall, table], "games", "1", &["0"]),
        (&[hall], "cards", "20_000_000", &["0", "20_000_001"]),
        (&[hall], "call_every", "'0..1s'", &["0", "'0s'"]),
        (&[hall], "false_claims", "'100%'", &["2", "'101%'"]),
        (&[hall], "miscalls", "0.99", &["1", "'100%'"]),
        (&[scanned], "pegs", "12", &["0", "13"]),
        (
            &["[[mastermind]]\nplayers = 1\npegs = 1\n@"],
            "colors",
            "32",
            &["0", "33", "[]"],
        ),
        (&[table], "typos", "'99.9%'", &["1.0", "'100 %'"]),
        (
            &[network],
            "loss",
            "'0.5'",
            &["-0.1", "1", "2", "'2'", "'100%'", "'200%'"],
        ),
        (&[network], "duplicate", "1", &["1.1", "'100.1%'"]),
        (&[fault], "factor", "1", &["0"]),
        (&[fault], "factor", "1e6", &["1_000_001"]),
    ];
    for &(hosts, key, inside, outside) in rows {
        for host in hosts {
            for &value in outside.iter().chain([&inside]) {
                let text = host.replace('@', &format!("{key} = {value}"));
                let is_read = text.parse::<parlor::Scenario>().is_ok();
                assert_eq!(is_read, value == inside, "the reader:\n{text}");
                assert_eq!(validate(&text).is_ok(), is_read, "the schema:\n{text}");
            }
        }
    }
}

#[test]
fn it_speaks_of_toml_and_not_of_rust() {
    let text = parlor(&["schema"]).exits(0).stdout;
    for word in ["null", "uint", "int32", "\"double\"", "Spec", "[`", "::"] {
        assert!(!text.contains(word), "{word}");
    }
}

#[test]
fn every_key_has_a_description_to_show() {
    let schema = parlor(&["schema"]).exits(0).json();
    let described = |it: &Value| it["description"].is_string();
    let definitions = schema["definitions"].as_object().unwrap();
    let tables = definitions.values().chain([&schema]);
    let keys = tables.filter_map(|table| table["properties"].as_object());
    let keys = Vec::from_iter(keys.flatten());
    assert!(keys.len() > 50);
    for (key, about) in keys {
        let target = about["$ref"]
            .as_str()
            .or(about["allOf"][0]["$ref"].as_str());
        let target = target.and_then(|target| schema.pointer(&target[1..]));
        assert!(described(about) || target.is_some_and(described), "{key}");
    }
}
