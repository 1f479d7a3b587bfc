//! What the manual, `--help` and the shell completions tell users is true.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{command, files, finish, parlor, report, run, toml};

/// The page and text of each `toml` block in the README and the manual, but for Cargo manifests.
fn printed_scenarios() -> Vec<(String, String)> {
    let mut blocks = Vec::new();
    for (page, text) in [files(".", "md"), files("docs", "md")].concat() {
        for rest in text.replace('\r', "").split("```toml\n").skip(1) {
            let (block, _) = rest.split_once("```").expect("the block ends");
            // A user's model has other keys, so its tutorial has a test of its own.
            if !block.contains("dependencies]") && page != "models" {
                blocks.push((page.clone(), block.to_owned()));
            }
        }
    }
    blocks
}

fn has_crowd(keys: &Value) -> bool {
    let kinds = ["buyers", "bingo", "mastermind", "clients"];
    kinds.iter().any(|kind| keys.get(kind).is_some())
}

/// A virtual run must pass, unless its first line says otherwise. A real one is cut short, so
/// only its checks are judged.
fn assert_runs(text: &str, keys: &Value) {
    let mut flags = vec!["-q", "--json", "-"];
    if keys.get("seed").is_none() {
        flags.extend(["--seed", "1"]);
    }
    if keys["clock"] == "real" {
        flags.extend(["--set", "duration=100ms", "--set", "measure_from=0"]);
        flags.extend(["--set", "thresholds={}"]);
    }
    run(text, &flags).exits(text.starts_with("# Meant to fail.").into());
}

/// A fragment must be valid beside some crowd, or as keys of one.
fn assert_fits(fragment: &str) {
    let hosts = [
        "@\n[[buyers]]\ntimeout = '1s'",
        "duration = '1h'\n[[buyers]]\n@",
        "[[bingo]]\nplayers = 1\n@",
        "[[mastermind]]\nplayers = 1\n@",
        "@\n[[services]]\nname = 'api'\n[[clients]]\ncall = 'api'",
    ];
    let checks = hosts.map(|host| finish(command(&["check", "-"]), host.replace('@', fragment)));
    assert!(checks.iter().any(|it| it.code == 0), "{}", checks[0].stderr);
}

#[test]
fn every_printed_scenario_runs_and_every_fragment_is_valid() {
    let blocks = printed_scenarios();
    assert!(blocks.len() >= 5);
    for (page, text) in blocks {
        println!("{page}.md:\n{text}");
        match toml(&text) {
            keys if has_crowd(&keys) => assert_runs(&text, &keys),
            _ => assert_fits(&text),
        }
    }
}

#[test]
fn the_tutorial_prints_its_example_as_it_is() {
    let page = include_str!("../../docs/models.md");
    let (_, code) = include_str!("../../examples/counter.rs")
        .split_once("\n\n")
        .unwrap();
    assert!(page.contains(code));
    assert!(page.contains(include_str!("../../examples/scenarios/counter/crash.toml")));
}

/// The words in backticks.
fn code(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// The first two cells of each row, in the manual's tables that have this first heading.
fn rows(heading: &str) -> Vec<(String, String)> {
    let (start, mut rows) = (format!("\n| {heading} |"), Vec::new());
    for (_, page) in files("docs", "md") {
        for table in page.split(&start).skip(1) {
            for row in table.lines().skip(2).take_while(|it| it.starts_with('|')) {
                let mut cells = row.split('|').skip(1).map(str::to_owned);
                rows.extend(cells.next().zip(cells.next()));
            }
        }
    }
    rows
}

#[test]
fn the_manual_lists_exactly_the_metrics_that_there_are() {
    let mut listed = BTreeSet::new();
    for (prefixes, names) in rows("prefix") {
        for prefix in code(&prefixes) {
            let prefix = prefix.replace("NAME", "main").replace("PLAYER", "Ada");
            let prefix = prefix.replace("TARGET", "db").replace("ENDPOINT", "read");
            for end in "mean sd min p50 p90 p95 p99 p999 max".split(' ') {
                listed.extend(code(&names).map(|name| prefix.clone() + &name.replace('*', end)));
            }
        }
    }
    let report = report(
        "buyers = [{ count = 1, rate = '1/s' }]
        bingo = [{ players = 1 }]
        mastermind = [{ players = ['Ada'] }]
        clients = [{ count = 1, rate = '1/s', steps = [{ call = 'db', pool = 1 }, { send = 'db' }] }]
        services = [
          { name = 'main', cores = 1, autoscale = { max = 2 }, steps = [{ call = 'db.read', pool = 1 }, { send = 'db' }] },
          { name = 'db', rate_limit = '9/s', cache = { hits = 1, size = 1 }, endpoints = [{ name = 'read' }] },
        ]",
    );
    // All services have the same metrics, and so do all targets.
    let real = report["metrics"].as_object().unwrap().keys();
    let real = real.map(|name| name.replace("services.db.", "services.main."));
    let real = real.map(|name| name.replace(".db.read.", ".db."));
    let odd = Vec::from_iter(listed.symmetric_difference(&real.collect()).cloned());
    assert_eq!(odd, [""; 0]);
}

/// The keys that a schema allows, at any depth.
fn keys(schema: &Value) -> BTreeSet<String> {
    match schema {
        Value::Array(all) => all.iter().flat_map(keys).collect(),
        Value::Object(all) => {
            let own = all.get("properties").and_then(Value::as_object);
            let own = own.into_iter().flat_map(|it| it.keys().cloned());
            own.chain(all.values().flat_map(keys)).collect()
        }
        _ => BTreeSet::new(),
    }
}

#[test]
fn the_manual_lists_exactly_the_keys_that_there_are() {
    let real = keys(&parlor(&["schema"]).exits(0).json());
    let cells = rows("key | default");
    let listed = BTreeSet::from_iter(cells.iter().flat_map(|(cell, _)| code(cell)));
    assert!(listed.len() > 40);
    for key in &listed {
        assert!(real.contains(*key), "there is no key `{key}`");
    }
    let pages = files("docs", "md").into_iter().map(|(_, page)| page);
    let manual = String::from_iter(pages);
    for key in real {
        let forms = [format!("`{key}`"), format!("[{key}]"), format!(" {key} = ")];
        assert!(
            forms.iter().any(|it| manual.contains(it)),
            "`{key}` is missing"
        );
    }
}

#[test]
fn the_manual_names_every_built_in_scenario_of_services() {
    let manual = include_str!("../../docs/services.md");
    for (name, text) in files("scenarios", "toml") {
        let is_named = manual.contains(&format!("`{name}`"));
        assert_eq!(is_named, toml(&text).get("services").is_some(), "{name}");
    }
}

/// The commands that `parlor --help` lists.
fn commands() -> Vec<String> {
    let help = parlor(&["--help"]).exits(0).stdout;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = lines.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    let names = Vec::from_iter(names.filter(|name| !["", "help"].contains(name)));
    assert!(names.contains(&"run") && names.contains(&"completions"));
    Vec::from_iter(names.into_iter().map(String::from))
}

#[test]
fn every_command_has_an_example_whose_flags_exist() {
    for name in commands() {
        let help = parlor(&[&name, "--help"]).exits(0).stdout;
        let (_, examples) = help.split_once("\nExample").expect(&name);
        let start = format!("  parlor {name}");
        let examples = Vec::from_iter(examples.lines().filter(|line| line.starts_with(&start)));
        assert!(!examples.is_empty(), "{help}");
        for example in examples {
            let words = shlex::split(example).unwrap();
            let args = words[1..].iter().map(String::as_str);
            let args = args.take_while(|word| ![">", "|", "&"].contains(word));
            // Help is shown only if the arguments before it are sound.
            parlor(&Vec::from_iter(args.chain(["--help"]))).exits(0);
        }
    }
}

#[test]
fn every_shell_is_told_of_every_command() {
    let commands = commands();
    for shell in ["bash", "elvish", "fish", "PowerShell", "zsh"] {
        let script = parlor(&["completions", shell]).exits(0).stdout;
        for word in commands.iter().map(String::as_str).chain(["max-memory"]) {
            assert!(script.contains(word), "{shell}: {word}");
        }
    }
    let refusal = parlor(&["completions", "csh"]).exits(2).stderr;
    assert!(refusal.contains("bash"), "{refusal}");
}

/// `transcripts` cannot run these, since they need a server, a terminal or a file of the reader's.
#[test]
fn every_command_in_a_shell_block_has_flags_that_exist() {
    let mut checked = 0;
    for (_, page) in [files(".", "md"), files("docs", "md")].concat() {
        for block in page.split("```sh\n").skip(1) {
            let block = block.split_once("```").unwrap().0.replace("\\\n", "");
            for line in block.lines() {
                let words = shlex::split(line).expect(line);
                for command in words.split(|word| [">", "|", "&"].contains(&word.as_str())) {
                    let start = command.iter().position(|word| !word.contains('='));
                    if let Some(start) = start.filter(|&start| command[start] == "parlor") {
                        let args = command[start + 1..].iter().map(String::as_str);
                        // Help is shown only if the arguments before it are sound.
                        parlor(&Vec::from_iter(args.chain(["--help"]))).exits(0);
                        checked += 1;
                    }
                }
            }
        }
    }
    assert!(checked > 5);
}
