//! Mistakes that load testers and simulators are known for, where no feature's own tests cover them.

use std::io;

use crate::support::{assert_metrics, command, parlor, report, run, simulate};

#[test]
fn a_bare_number_is_not_taken_for_a_time() {
    let message = run("[[buyers]]\nthink = 5", &[]).exits(2).stderr;
    assert!(message.contains("`5` needs a unit"), "{message}");
    assert!(message.contains(r#"write "5ms" or "5s""#), "{message}");
}

#[test]
fn a_range_may_be_a_point_but_not_backward() {
    let firm = |service| format!("[firm]\nservice = '{service}'\n[[buyers]]\nsteps = ['buy']");
    assert_metrics(&simulate(&firm("1s..1s")), &[("firm.buy.latency.max", 1.0)]);
    let message = run(&firm("2s..1s"), &[]).exits(2).stderr;
    assert!(message.contains("1s..2s"), "{message}");
}

/// The keys come from the schema, so a new one is tried too.
#[test]
fn zero_for_any_key_gives_a_run_or_a_placed_error() {
    let scenario = "seed = 1
        buyers = [{ timeout = '1s' }]
        bingo = [{ players = 2, timeout = '1s' }]
        mastermind = [{ players = 1, timeout = '1s' }]
        faults = [{ kind = 'slow', at = 0, for = '1s', factor = 2 }]";
    let schema = parlor(&["schema"]).exits(0).json();
    for (table, definition) in [
        ("firm", "FirmConfig"),
        ("buyers.0", "BuyersConfig"),
        ("bingo.0", "HallConfig"),
        ("mastermind.0", "TableConfig"),
        ("network", "Network"),
        ("faults.0", "Fault"),
    ] {
        let keys = schema["definitions"][definition]["properties"].as_object();
        for key in keys.expect(definition).keys() {
            let set = format!("{table}.{key}=0");
            let ended = run(scenario, &["--set", &set]);
            let placed = ended.code == 2 && ended.stderr.contains('^');
            assert!(ended.code == 0 || placed, "{set}\n{ended:?}");
        }
    }
}

#[test]
fn a_seed_above_the_integers_of_toml_replays_exactly() {
    let crowd = "[[buyers]]\ncount = 5\nthink = 'exp(1s)'";
    let seed = (1_u64 << 63) + 1;
    let first = report(&format!("seed = {seed}\n{crowd}"));
    assert_eq!(first["seed"], seed.to_string());

    let digest = |seed: u64| {
        let flags = ["--seed", &seed.to_string(), "--json", "-"];
        run(crowd, &flags).exits(0).json()["digest"].take()
    };
    assert_eq!(digest(seed), first["digest"]);
    // A float could not tell these two apart.
    assert_ne!(digest(seed - 1), first["digest"]);
}

#[test]
fn a_run_ten_times_as_long_needs_no_more_memory() {
    // Few sales for many requests, since the ledger must grow with the sales.
    let steps = ", 'recover'".repeat(199);
    let [short, long] = [1000, 10_000].map(|visits| {
        report(&format!(
            "seed = 1\n[firm]\nservice = 'exp(1ms)'
            [[buyers]]\nrepeat = {visits}\nsteps = ['buy'{steps}]"
        ))
    });
    assert_eq!(long["metrics"]["firm.requests"], 2_000_000);
    assert!(long["actors"]["firm"]["series"].as_array().unwrap().len() <= 1000);
    let [short, long] = [short, long].map(|it| it["host"]["peak_memory"].as_u64().unwrap());
    // One number kept for each further request would take 14.4 MB.
    assert!(long < short + 10_000_000, "{short} bytes, then {long}");
}

#[test]
fn generated_files_end_quietly_in_a_closed_pipe() {
    for args in [&["schema"][..], &["completions", "bash"]] {
        let (_, writer) = io::pipe().unwrap();
        let output = command(args).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    }
}
