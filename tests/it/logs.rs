//! Logs: what selects them, what they hold, and that they repeat.

use std::fs;

use serde_json::Value;

use crate::support::{check, command, finish, parlor, run};

/// The town's log, and its report without the part that depends on the machine.
fn town(flags: &[&str]) -> (String, Value) {
    let args = [&["run", "scenarios/town.toml", "--json", "-"], flags].concat();
    let finished = parlor(&args).exits(0);
    let mut report = finished.json();
    report.as_object_mut().unwrap().remove("host").unwrap();
    (finished.stderr, report)
}

fn events(log: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).expect(line);
    log.lines().map(parse).collect()
}

#[test]
fn a_seed_gives_the_same_log_and_report_in_every_process() {
    for format in ["text", "json"] {
        let flags = ["-vv", "--log-format", format];
        assert_eq!(town(&flags), town(&flags));
    }
    let (one, other) = (town(&["--seed", "1"]), town(&["--seed", "2"]));
    assert_ne!(one.0, other.0);
    assert_ne!(one.1["digest"], other.1["digest"]);
}

#[test]
fn the_log_level_does_not_change_the_report() {
    let (quiet, story, all) = (town(&["-q"]), town(&["-v"]), town(&["-vv"]));
    assert_eq!(quiet.0, "");
    assert!(!story.0.is_empty() && story.0.len() < all.0.len());
    assert_eq!(quiet.1, story.1);
    assert_eq!(quiet.1, all.1);
}

#[test]
fn every_event_has_its_time_and_task() {
    let (log, report) = town(&["-vv", "--log-format", "json"]);
    let events = events(&log);
    let times = Vec::from_iter(events.iter().map(|event| event["time"].as_f64().unwrap()));
    assert!(times.is_sorted());
    assert!(times.last().copied() <= report["elapsed"].as_f64());
    assert!(events.iter().all(|event| event["task"].is_string()));
}

#[test]
fn flags_override_the_environment_which_overrides_the_file() {
    let logs = |file: &str, variable: &str, flags: &[&str]| {
        let mut command = command(&[&["run", "-"], flags].concat());
        command.env("RUST_LOG", variable);
        let finished = finish(command, format!("{file}\n[[buyers]]")).exits(0);
        !finished.stderr.is_empty()
    };
    assert!(!logs("", "", &[]));
    assert!(logs("log = 'info'", "", &[]));
    assert!(!logs("log = 'info'", "warn", &[]));
    assert!(logs("log = 'info'", "warn", &["--log", "parlor=info"]));
    assert!(!logs("", "info", &["-q"]));
}

/// What a run with a fault logs under this `RUST_LOG`.
fn logged_under(variable: &str, keys: &str) -> String {
    let fault = "faults = [{ kind = 'pause', at = '0', for = '1s' }]\n[[buyers]]";
    let mut command = command(&["run", "-", "--seed", "1"]);
    command.env("RUST_LOG", variable);
    finish(command, format!("{keys}\n{fault}")).exits(0).stderr
}

#[test]
fn directives_for_other_programs_change_nothing() {
    for keys in ["", "log = 'info'"] {
        let plain = logged_under("", keys);
        assert!(plain.contains("pause begins"));
        for variable in [
            "myapp=debug",
            "myapp",
            "myapp=loud",
            "a=b=c,[",
            "parlor_web=off",
            "[span]=info",
            " é=info",
        ] {
            assert_eq!(logged_under(variable, keys), plain, "{variable}");
        }
    }
    assert_eq!(
        logged_under("myapp=loud, info", ""),
        logged_under("info", "")
    );
    assert_eq!(logged_under("myapp=debug,parlor=off", ""), "");
}

#[test]
fn a_slip_in_the_variable_gets_a_warning_and_hides_none() {
    for variable in ["inof", "parlor=inof"] {
        let log = logged_under(variable, "");
        let (warning, rest) = log.split_once('\n').unwrap();
        assert!(
            warning.starts_with("warning") && warning.contains("RUST_LOG"),
            "{log}"
        );
        assert_eq!(rest, logged_under("", ""));
    }
}

#[test]
fn a_filter_that_matches_nothing_gets_a_hint() {
    let hint = "matches nothing; did you mean `parlor::bingo`?";
    for log in [
        run("[[buyers]]", &["--log", "bingo=info"]).exits(0).stderr,
        logged_under("", "log = 'warn,bingo=info'"),
        logged_under("parlor::bnigo=info", ""),
    ] {
        assert!(log.contains(hint), "{log}");
    }
    let listed = run("[[buyers]]", &["--log", "firm=info"]).exits(0).stderr;
    let modules = Vec::from_iter(listed.split('`').filter(|it| it.starts_with("parlor::")));
    // Between them, the modules that it lists log everything, and each logs something.
    let lines = |module| {
        let (service, client) = ("services=[{ name = 'db' }]", "clients=[{ call = 'db' }]");
        town(&[
            "--set",
            service,
            "--set",
            client,
            "--log",
            &format!("{module}=debug"),
        ])
        .0
        .lines()
        .count()
    };
    let counts = Vec::from_iter(modules.into_iter().map(lines));
    assert!(!counts.contains(&0));
    assert_eq!(counts.iter().sum::<usize>(), lines("parlor"));
}

#[test]
fn what_the_audit_finds_is_logged_in_order_with_when_it_happened() {
    let lost_sale = "firm = { sync = '10ms', reply = 'before-sync' }
        buyers = [{ steps = ['buy'] }]
        faults = [{ kind = 'crash', at = '1ms', for = '1ms' }]";
    for scenario in [include_str!("../../scenarios/double-sale.toml"), lost_sale] {
        let finished = run(scenario, &["-vv", "--log-format", "json", "--json", "-"]).exits(1);
        let events = events(&finished.stderr);
        assert!(events.is_sorted_by_key(|event| event["time"].as_f64()));
        let logged = events.iter().find(|it| it["check"].is_string()).unwrap();
        let report = finished.json();
        let check = check(&report, logged["check"].as_str().unwrap());
        assert_eq!(logged["at"], check["examples"][0]["at"]);
    }
}

#[test]
fn a_misspelled_level_is_refused() {
    let error = run("[[buyers]]", &["--log", "inof"]).exits(2).stderr;
    assert!(error.contains("info"), "{error}");
}

#[test]
fn a_long_log_reaches_its_file_whole_and_plain() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let flags = ["-v", "--log-file", path.to_str().unwrap()];
    let finished = run(
        "[[buyers]]\ncount = 5000\nsteps = [{ make = [1, 2, 3] }, 'show']",
        &flags,
    );
    assert_eq!(finished.exits(0).stderr, "");
    let log = fs::read_to_string(path).unwrap();
    for owner in [0, 2500, 4999] {
        let task = format!("buyers.main.{owner} ");
        assert!(
            log.lines()
                .any(|line| line.contains(&task) && line.contains("0-0-0 locked"))
        );
    }
    let count = |task| log.matches(task).count();
    assert_eq!(log.lines().count(), 5000 * count("buyers.main.0 "));
    assert!(log.ends_with('\n') && !log.contains('\u{1b}'));
}

#[test]
fn no_color_wins_over_forced_color() {
    for (no_color, colored) in [("", true), ("1", false)] {
        let mut command = command(&["run", "scenarios/lock.toml"]);
        command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color);
        let finished = finish(command, "").exits(0);
        assert_eq!(finished.stdout.contains('\u{1b}'), colored);
        assert_eq!(finished.stderr.contains('\u{1b}'), colored);
    }
}

#[test]
fn a_name_stays_text_in_every_output() {
    let scenario = r#"buyers = [{ name = "\"a\", <b>é\n\u001b[2J" }]"#;
    let name = "buyers.\"a\", <b>é\n\u{1b}[2J";

    let text = run(scenario, &["-vv"]).exits(0);
    for output in [text.stdout, text.stderr] {
        assert!(
            output.contains(r#"buyers."a", <b>é\n\u{1b}[2J"#),
            "{output}"
        );
        assert!(!output.contains('\u{1b}'));
    }

    let json = run(scenario, &["-vv", "--log-format", "json", "--json", "-"]).exits(0);
    assert_eq!(json.json()["metrics"][format!("{name}.ok")], 1);
    let task = format!("{name}.0");
    assert!(
        events(&json.stderr)
            .iter()
            .any(|event| event["task"] == task)
    );
}

const LAYERS: &str = "seed = 1
    clients = [{ name = 'web', call = 'api' }]
    services = [
        { name = 'api', service = '2ms', steps = [{ call = 'db', retries = 1 }] },
        { name = 'db', service = '3ms', errors = 1 },
    ]";

#[test]
fn the_story_of_services_tells_who_gave_up_and_how_long_a_visit_took() {
    let log = |flags: &[&str]| run(LAYERS, flags).exits(0).stderr;
    let story = log(&["-v"]);
    assert_eq!(story, log(&["--log", "parlor::services=info"]));
    assert!(story.ends_with("fails its visit took=8ms\n"), "{story}");
    let story = events(&log(&["-v", "--log-format", "json"]));
    assert_eq!(story[0]["task"], "services.api.0");
    assert_eq!(story[0]["origin"], "clients.web.0");
    assert_eq!(story[2]["took"], 0.008);
}

#[test]
fn observing_services_does_not_change_the_report() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.json");
    let report = |flags: &[&str]| {
        let load = "--json - --set clients.web.count=20 --set services.db.errors=0.5";
        let flags = Vec::from_iter(load.split(' ').chain(flags.iter().copied()));
        let report = run(LAYERS, &flags).exits(0).json();
        (report["digest"].clone(), report["metrics"].clone())
    };
    for flags in [&["-vv"][..], &["--trace", trace.to_str().unwrap()]] {
        assert_eq!(report(flags), report(&["-q"]));
    }
}
