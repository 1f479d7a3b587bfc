//! `--follow`, and the commands that a failed run suggests.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{command, finish, parlor, run};

/// Task 1 is a prefix of tasks 10 and 11, and one crowd's name is a prefix of the other's.
const TOWN: &str = "seed = 1\nlog = 'off'\nfirm.shards = 2
    [[buyers]]\nname = 'a'\ncount = 12
    [[buyers]]\nname = 'ab'\ncount = 2
    [[bingo]]\nplayers = 2
    [[clients]]\ncount = 12\ncall = 'api'
    [[services]]\nname = 'api'\nsteps = [{ call = 'db' }]
    [[services]]\nname = 'db'";

fn events(flags: &[&str]) -> Vec<Value> {
    let log = run(TOWN, &[&["--log-format", "json"], flags].concat())
        .exits(0)
        .stderr;
    let parse = |line| serde_json::from_str(line).expect(line);
    log.lines().map(parse).collect()
}

/// The arguments of the command that a summary offers under `label`.
fn offered(summary: &str, label: &str) -> Option<Vec<String>> {
    let start = format!("{label}: parlor ");
    shlex::split(summary.lines().find_map(|line| line.strip_prefix(&start))?)
}

#[test]
fn it_selects_a_tasks_events_and_the_actors_events_for_it() {
    let all = events(&["-vv"]);
    for task in ["buyers.a.1", "firm.1", "bingo.main", "bingo.main.1"] {
        let mut expected = all.clone();
        expected.retain(|event| event["task"] == task || event["client"] == task);
        assert!(!expected.is_empty(), "{task}");
        assert_eq!(events(&["--follow", task]), expected, "{task}");
    }
}

#[test]
fn the_manuals_jq_recipe_selects_the_same() {
    let manual = include_str!("../../docs/logs.md");
    let (_, recipe) = manual.split_once("jq 'select(").unwrap();
    let terms = recipe.split_once(")'").unwrap().0.split(" or ");
    let fields = Vec::from_iter(terms.map(|term| &term.split_once(" == ").unwrap().0[1..]));
    for task in ["buyers.a.1", "clients.main.1"] {
        let mut selected = events(&["-vv"]);
        selected.retain(|event| fields.iter().any(|&field| event[field] == task));
        assert_eq!(selected, events(&["--follow", task]));
    }
}

#[test]
fn a_level_flag_overrides_the_level_that_it_implies() {
    for level in ["-v", "--log=info"] {
        let story = events(&["--follow", "buyers.a.1", level]);
        assert!(story.iter().all(|event| event["level"] == "INFO"));
        assert!(story.iter().any(|event| event["client"] == "buyers.a.1"));
    }
    assert!(events(&["--follow", "buyers.a.1", "-q"]).is_empty());
}

#[test]
fn a_name_of_no_task_is_refused_with_the_valid_forms() {
    let forms = "`firm.0` to `firm.1`, `bingo.main`, `bingo.main.0` to `bingo.main.1`, \
        `services.api.0`, `services.db.0`, `buyers.a.0` to `buyers.a.11`";
    for task in [
        "buyers.a.12",
        "buyers.a.01",
        "buyers.a",
        "firm",
        "bingo",
        "",
    ] {
        let finished = run(TOWN, &["--follow", task]).exits(2);
        assert!(finished.stderr.contains(forms), "{}", finished.stderr);
        assert_eq!(finished.stdout, "");
    }
}

#[test]
fn the_offered_command_follows_the_first_violation() {
    let rename = "buyers.main.name=it's \"odd\"";
    let failed = parlor(&["run", "scenarios/double-sale.toml", "--set", rename]).exits(1);
    let follow = offered(&failed.stdout, "Follow").unwrap();
    let args = Vec::from_iter(follow.iter().map(String::as_str));
    let log = finish(command(&args), "").exits(1).stderr;
    assert_eq!(log.matches("sells lock").count(), 2, "{log}");
    assert!(log.contains("the reply is lost") && log.contains("violation"));
}

#[test]
fn only_a_virtual_failure_is_offered_a_shrink() {
    let failed = parlor(&[
        "run",
        "scenarios/double-sale.toml",
        "--set",
        "firm.shards=2",
    ]);
    assert_eq!(
        offered(&failed.stdout, "Shrink").unwrap().join(" "),
        "shrink scenarios/double-sale.toml --seed 1 --set firm.shards=2"
    );
    let offers = |scenario, flags: &[&str]| {
        let summary = run(scenario, flags).stdout;
        ["Follow", "Shrink"].map(|label| offered(&summary, label).is_some())
    };
    let violation = "buyers = [{ steps = ['buy', { expect = 'unlocked' }] }]";
    let threshold = "buyers = [{}]\nthresholds.firm.sold = '> 1'";
    assert_eq!(offers(violation, &[]), [true, true]);
    assert_eq!(offers(violation, &["--clock", "real"]), [true, false]);
    assert_eq!(offers(threshold, &[]), [false, true]);
    assert_eq!(offers("[[buyers]]", &[]), [false, false]);
}

#[test]
fn a_client_is_followed_through_every_service_that_it_reaches() {
    for (task, tasks) in [
        (
            "clients.main.1",
            ["clients.main.1", "services.api.0", "services.db.0"].as_slice(),
        ),
        ("services.api.0", &["services.api.0", "services.db.0"]),
    ] {
        let followed = events(&["--follow", task]);
        let seen = BTreeSet::from_iter(followed.iter().map(|it| it["task"].as_str().unwrap()));
        assert_eq!(Vec::from_iter(seen), tasks);
        // Each of the twelve visits makes one call to `db`, which receives it and answers.
        let at_db = followed.iter().filter(|it| it["task"] == "services.db.0");
        assert_eq!(at_db.count(), if tasks.len() == 3 { 2 } else { 24 });
    }
}
