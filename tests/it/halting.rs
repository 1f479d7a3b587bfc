//! Long work in one task heeds the order to halt, which Ctrl-C and the memory limit both give.

use crate::support::run;

/// Each of these takes 500 MB or more if its work is not cut short.
#[test]
fn set_up_and_play_stop_near_the_memory_limit() {
    let wide = "pegs = 12, strategy = 'first-consistent'";
    let tables = Vec::from_iter((0..8).map(|n| format!("{{ name = '{n}', players = 1, {wide} }}")));
    for scenario in [
        "bingo = [{ players = 1, cards = 20_000_000 }]".to_owned(),
        "bingo = [{ players = 2_000, cards = 10_000 }]".to_owned(),
        "bingo = [{ players = 10_000_000 }]".to_owned(),
        "mastermind = [{ players = 2_000_000 }]".to_owned(),
        format!("mastermind = [{}]", tables.join(", ")),
    ] {
        for clock in ["virtual", "real"] {
            let flags = ["--clock", clock, "--max-memory", "60MB", "--json", "-"];
            let report = run(&scenario, &flags).exits(3).json();
            assert_eq!(report["outcome"], "interrupted");
            let peak = report["host"]["peak_memory"].as_u64().unwrap();
            assert!(
                peak < 300_000_000,
                "{peak} on the {clock} clock: {scenario}"
            );
        }
    }
}

/// Three million calls are made before time moves at all, and would take about 2 GB.
#[test]
fn one_instant_stops_near_the_memory_limit() {
    let scenario = "clients = [{ count = 3000, call = 'root' }]
        services = [
            { name = 'root', workers = 'unlimited', steps = [{ call = 'leaf', fanout = 1000 }] },
            { name = 'leaf', service = '1ms' },
        ]";
    for clock in ["virtual", "real"] {
        let flags = ["--clock", clock, "--max-memory", "100MB", "--json", "-"];
        let report = run(scenario, &flags).exits(3).json();
        let peak = report["host"]["peak_memory"].as_u64().unwrap();
        // A slab that doubles just below the limit takes the run past it.
        assert!(peak < 200_000_000, "{peak} on the {clock} clock");
    }
}

/// Only the crash makes the bottom fail, so reading the file cannot tell that there will be 10^9 calls.
#[test]
fn layers_of_instant_retries_over_a_crash_are_stopped_with_the_cause() {
    let scenario = "services = [
            { name = 'a', retries = 1000, steps = [{ call = 'b' }] },
            { name = 'b', retries = 1000, steps = [{ call = 'c' }] },
            { name = 'c' },
        ]
        clients = [{ call = 'a', retries = 1000, deadline = '1s' }]
        faults = [{ kind = 'crash', target = 'services.c', at = '0s', for = '1s' }]";
    run(scenario, &["-q"])
        .exits(1)
        .says(&["time stands still", "`backoff`"]);
}
