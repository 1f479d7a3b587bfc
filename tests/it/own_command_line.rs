//! `sim::main`: the command line of a user's model, as `examples/counter.rs` has it.

use std::fs;

use crate::support::{Finished, example_command, finish};

const CRASH: &str = include_str!("../../examples/scenarios/counter/crash.toml");
const COMMANDS: [&str; 9] = [
    "run",
    "sweep",
    "shrink",
    "check",
    "example",
    "fit",
    "schema",
    "completions",
    "worker",
];

fn counter(line: &str, input: &str) -> Finished {
    let args = Vec::from_iter(line.split_whitespace());
    finish(example_command("counter", &args), input)
}

#[track_caller]
fn assert_is_its_own(text: &str) {
    let mut words = text.split(|c: char| !c.is_alphabetic());
    let foreign = ["parlor", "firm", "buyers", "bingo", "town"];
    assert_eq!(words.find(|word| foreign.contains(word)), None, "{text}");
}

#[test]
fn it_has_the_commands_that_belong_to_no_game() {
    let help = counter("--help", "").exits(0).stdout;
    assert!(
        help.contains("counter example crash | counter run -"),
        "{help}"
    );
    assert_is_its_own(&help);
    for command in COMMANDS {
        let help = counter(&format!("{command} --help"), "").exits(0).stdout;
        assert!(help.contains(&format!("\n  counter {command} ")), "{help}");
        assert_is_its_own(&help);
    }
    for command in ["stress", "play", "solve"] {
        counter(command, "").exits(2);
    }
    let script = counter("completions zsh", "").exits(0).stdout;
    assert!(script.starts_with("#compdef counter"));
    assert_is_its_own(&script);
}

#[test]
fn it_has_its_own_scenarios_and_schema() {
    assert_eq!(counter("example crash", "").exits(0).stdout, CRASH);
    assert_is_its_own(&counter("example", "").exits(0).stdout);
    counter("example town", "").exits(2);

    let schema = counter("schema", "").exits(0).json();
    assert_eq!(schema["title"], "counter scenario");
    assert!(schema["properties"]["model"].is_object());
    assert_is_its_own(&schema.to_string());
}

#[test]
fn its_errors_speak_of_nothing_built_in() {
    for (line, input, words) in [
        (
            "run -",
            "[[faults]]\nkind = 'crash'\nat = '1s'\nfor = '1s'",
            "`target = \"actors.store\"`",
        ),
        ("run -", "[model\n", "a table starts with"),
        (
            "run -",
            "[thresholds]\nzzzzzzzz = '< 1'",
            "`counter run FILE",
        ),
        ("run - --set x", "", "KEY=VALUE"),
        ("run - --set a..b=1", "", "not a valid key"),
        ("run - --log degub", "", "did you mean \"debug\""),
        ("sweep - --vary x", "", "KEY=A,B,C"),
        ("shrink - --seed 1", CRASH, "`counter sweep`"),
        ("worker", "", "`counter worker"),
        (
            "run - --clock real --nats nats://127.0.0.1:1",
            CRASH,
            "one thread",
        ),
    ] {
        let error = counter(line, input).exits(2).stderr;
        assert!(error.contains(words), "{error}");
        assert_is_its_own(&error);
    }
}

#[test]
fn set_and_vary_reach_its_keys() {
    let sets = "--set settle=2s --set actors.store.sync=50ms --set clients.users.rate=200/s";
    let line = format!("sweep - --seeds 0..3 {sets} --vary model.hasty=false,true --json -");
    let lines = counter(&line, CRASH).exits(1).stdout;
    let passed = Vec::from_iter(lines.lines().map(|it| it.contains(r#""outcome":"passed""#)));
    assert_eq!(passed, [true, true, true, false, false, false]);
}

#[test]
fn the_commands_that_it_offers_are_its_own_and_work() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    let flags = "--seed 1 --set model.hasty=true --set actors.store.sync=50ms";
    let mut run = example_command("counter", &["run", "-", "--html", page.to_str().unwrap()]);
    run.args(flags.split(' '));
    let summary = finish(run, CRASH).exits(1).stdout;
    assert_is_its_own(&summary);
    assert!(
        fs::read_to_string(page)
            .unwrap()
            .contains(" · counter</title>")
    );

    let offered = Vec::from_iter(
        summary
            .lines()
            .filter_map(|it| it.split_once(": counter example crash | counter ")),
    );
    assert!(offered.len() >= 2, "{summary}");
    for (_, line) in offered {
        let finished = counter(&line.replace('\'', ""), CRASH);
        if line.starts_with("shrink") {
            let small = finished.exits(0).stdout;
            assert!(
                small.contains("counter run FILE -vv") && small.lines().count() <= 40,
                "{small}"
            );
            counter("run -", &small).exits(1);
        } else {
            finished.exits(1);
        }
    }
}
