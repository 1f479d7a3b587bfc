//! Faults, the network and retries, in cases small enough to work out by hand.

mod repeats;
mod retry_storm;

use serde_json::{Value, json};

use crate::support::{assert_metrics, check, run, simulate};

const BUY: &str = "[[buyers]]\nsteps = ['buy']";

/// A `[[faults]]` table, open for more keys. Its target is the firm unless one is added.
fn fault(kind: &str, at: &str, lasts: &str) -> String {
    format!("\n[[faults]]\nkind = '{kind}'\nat = '{at}'\nfor = '{lasts}'\n")
}

/// Asserts that a scenario passes, with these metrics.
#[track_caller]
fn passes(scenario: &str, metrics: &[(&str, f64)]) {
    let report = simulate(scenario);
    assert!(report.passed(), "{}", report.to_json());
    assert_metrics(&report, metrics);
}

/// The task, request and time of each violation of a check that must fail.
#[track_caller]
fn violations(scenario: &str, name: &str) -> Value {
    let flags = ["-q", "--json", "-", "--seed", "1"];
    let report = run(scenario, &flags).exits(1).json();
    let examples = check(&report, name)["examples"].as_array().unwrap().iter();
    examples
        .map(|it| json!([it["task"], it["request"], it["at"]]))
        .collect()
}

#[test]
fn the_network_delays_each_way() {
    passes(
        &format!("network.delay = '10ms'\nfirm.service = '1ms'\n{BUY}"),
        &[("firm.buy.latency.max", 0.021)],
    );
}

#[test]
fn the_network_loses_each_way() {
    let report = simulate(&format!(
        "network.loss = '10%'\n{BUY}\ncount = 10000\ntimeout = '1s'"
    ));
    // 90% arrive, and 81% are answered. The margin is four standard deviations.
    for (name, expected) in [("firm.requests", 9000.0), ("firm.sold", 8100.0)] {
        let value = report.metric(name).unwrap();
        assert!((value - expected).abs() < 160.0, "{name} is {value}");
    }
    assert!(report.passed());
}

#[test]
fn a_copy_is_served_but_sells_only_without_dedupe() {
    let scenario = format!("network.duplicate = 1\n{BUY}");
    passes(&scenario, &[("firm.requests", 2.0), ("firm.sold", 1.0)]);
    assert_eq!(
        violations(
            &format!("firm.dedupe = false\n{scenario}"),
            "no-double-sale"
        ),
        json!([["buyers.main.0", 1, 0.0]])
    );
}

#[test]
fn a_copy_never_waits_for_room() {
    passes(
        &format!(
            "network.duplicate = 1\n[firm]\nmailbox = 0\nservice = '1ms'\ndedupe = false\n{BUY}\ncount = 3"
        ),
        &[("firm.requests", 3.0), ("firm.buy.latency.max", 0.003)],
    );
}

#[test]
fn a_pause_suspends_the_request_in_service() {
    let pause = fault("pause", "50ms", "1s");
    passes(
        &format!("firm.service = '100ms'\n{BUY}{pause}"),
        &[("firm.buy.latency.max", 1.1)],
    );
}

#[test]
fn a_paused_mailbox_fills() {
    let pause = fault("pause", "0", "1s");
    passes(
        &format!(
            "[firm]\nmailbox = 2\nwhen_full = 'reject'\n{BUY}\ncount = 5\nstart = '1ms'{pause}"
        ),
        &[
            ("firm.sold", 2.0),
            ("firm.rejected", 3.0),
            ("firm.buy.latency.min", 0.999),
        ],
    );
}

#[test]
fn a_crash_in_a_pause_leaves_no_request_in_service() {
    let faults = fault("pause", "1ms", "1s") + &fault("crash", "2ms", "0");
    let firm = "[firm]\nservice = '10ms'\nmailbox = 2\nwhen_full = 'reject'";
    // The crash takes the first buyer's request, so the later five find room for just two.
    passes(
        &format!(
            "{firm}\n{BUY}\nname = 'early'\n{BUY}\nname = 'late'\ncount = 5\nstart = '3ms'{faults}"
        ),
        &[("firm.sold", 2.0), ("firm.rejected", 3.0)],
    );
}

#[test]
fn requests_wait_behind_a_service_that_outlasts_the_run() {
    let slow = fault("slow", "0", "1ms");
    let (early, late) = ("name = 'early'", "name = 'late'\ncount = 5\nstart = '10ms'");
    let buy = format!("{BUY}\ntimeout = '1s'");
    passes(
        &format!("firm.service = '5h'\n{buy}\n{early}\n{buy}\n{late}{slow}factor = 1000000"),
        // Five wait from 10ms until the last timeout, at 1.01s.
        &[("firm.mailbox.max", 5.0), ("firm.mailbox.mean", 5.0 / 1.01)],
    );
}

#[test]
fn a_slowdown_stretches_the_services_that_begin_in_it() {
    let slow = fault("slow", "0", "25ms");
    // Services begin at 0, 10, 20, 30 and 31ms.
    passes(
        &format!("firm.service = '1ms'\n{BUY}\nrepeat = 5{slow}factor = 10"),
        &[("firm.buy.latency.mean", 0.032 / 5.0)],
    );
    passes(
        &format!("firm.service = '1ms'\n{BUY}{slow}factor = 2{slow}factor = 3"),
        &[("firm.buy.latency.max", 0.006)],
    );
}

#[test]
fn a_crash_fails_requests_until_backoff_outlasts_it() {
    let crash = fault("crash", "25ms", "1s");
    let scenario = |retries| {
        format!(
            "firm.service = '10ms'\n{BUY}\ncount = 5\nbackoff = '200ms'\nretries = {retries}{crash}"
        )
    };
    // Two are served in time. The other three try again at 225, 625 and 1,425ms.
    passes(
        &scenario(2),
        &[
            ("firm.sold", 2.0),
            ("firm.buy.failed", 3.0),
            ("firm.buy.retries", 6.0),
        ],
    );
    passes(
        &scenario(3),
        &[
            ("firm.sold", 5.0),
            ("firm.buy.retries", 9.0),
            ("firm.buy.latency.max", 1.455),
        ],
    );
}

#[test]
fn overlapping_faults_last_until_the_last_ends() {
    let pauses = fault("pause", "0", "2s") + &fault("pause", "1s", "2s");
    passes(&format!("{BUY}{pauses}"), &[("firm.buy.latency.max", 3.0)]);
}

#[test]
fn a_partition_is_felt_as_timeouts() {
    let partition = fault("partition", "0", "250ms");
    passes(
        &format!("{BUY}\ntimeout = '100ms'\nretries = 5{partition}"),
        &[
            ("firm.buy.timeouts", 3.0),
            ("firm.requests", 1.0),
            ("firm.buy.latency.max", 0.3),
        ],
    );
}

#[test]
fn a_fault_on_one_shard_spares_the_others() {
    let crash = fault("crash", "0", "1s");
    passes(
        &format!("firm.shards = 2\n{BUY}\ncount = 10\nroute = 'home'{crash}target = 'firm.1'"),
        &[("firm.sold", 5.0), ("firm.buy.failed", 5.0)],
    );
}

#[test]
fn a_timeout_withdraws_only_an_attempt_that_waits_for_room() {
    let hasty = format!("{BUY}\nname = 'hasty'\ncount = 5\ntimeout = '50ms'");
    let patient = format!("{BUY}\nname = 'patient'\nstart = '60ms'");
    // One in service and one in the mailbox are served in vain. The patient buyer is next.
    passes(
        &format!("[firm]\nservice = '100ms'\nmailbox = 1\n{hasty}\n{patient}"),
        &[
            ("firm.requests", 3.0),
            ("firm.buy.timeouts", 5.0),
            ("firm.buy.latency.max", 0.24),
        ],
    );
}

#[test]
fn a_retry_costs_a_service_and_without_dedupe_a_second_sale() {
    let pause = fault("pause", "0", "150ms");
    // The first attempt is answered at 170ms, too late, and the second at 190ms.
    let scenario = format!("firm.service = '20ms'\n{BUY}\ntimeout = '100ms'\nretries = 1{pause}");
    passes(
        &scenario,
        &[
            ("firm.requests", 2.0),
            ("firm.sold", 1.0),
            ("firm.buy.latency.max", 0.19),
        ],
    );
    assert_eq!(
        violations(
            &format!("firm.dedupe = false\n{scenario}"),
            "no-double-sale"
        ),
        json!([["buyers.main.0", 1, 0.19]])
    );
}

/// Sales at 1, 2 and 3ms make two syncs: one until 11ms for the first, one until 21ms for the rest.
const SYNCING: &str = "[firm]\nservice = '1ms'\nsync = '10ms'";

#[test]
fn sales_made_during_a_sync_share_the_next() {
    passes(
        &format!("{SYNCING}\n{BUY}\ncount = 3"),
        &[
            ("firm.buy.latency.min", 0.011),
            ("firm.buy.latency.mean", 0.053 / 3.0),
        ],
    );
    passes(
        &format!("{SYNCING}\nreply = 'before-sync'\n{BUY}\ncount = 3"),
        &[("firm.buy.latency.max", 0.003)],
    );
}

#[test]
fn a_crash_loses_confirmed_sales_only_if_replies_come_before_the_sync() {
    let crash = fault("crash", "15ms", "1ms");
    passes(
        &format!("{SYNCING}\n{BUY}\ncount = 3{crash}"),
        &[("firm.sold", 1.0), ("firm.buy.failed", 2.0)],
    );
    let hasty = format!("{SYNCING}\nreply = 'before-sync'\n{BUY}\nrepeat = 3{crash}");
    assert_eq!(
        violations(&hasty, "no-lost-sale"),
        json!([["buyers.main.0", 2, 0.015], ["buyers.main.0", 3, 0.015]])
    );
}

#[test]
fn dedupe_remembers_a_synced_sale_through_a_crash() {
    // The answer of 11ms is lost, and the retry of 100ms meets a restarted firm.
    let faults = fault("partition", "5ms", "10ms") + &fault("crash", "50ms", "1ms");
    passes(
        &format!("{SYNCING}\n{BUY}\ntimeout = '100ms'\nretries = 1{faults}"),
        &[("firm.sold", 1.0), ("firm.buy.latency.max", 0.101)],
    );
}

/// A game of two guesses. Each request takes 22ms, and the board answers the first guess at 34ms.
const GAME: &str = "network.delay = '10ms'
    [[mastermind]]
    players = 1
    colors = 4
    secret = [1, 2, 3, 4]
    guesses = [[1, 1, 1, 1], [1, 2, 3, 4]]
    service = '2ms'
    timeout = '100ms'
    retries = 1";

#[test]
fn a_guess_whose_answer_is_lost_counts_twice_only_without_dedupe() {
    let partition = fault("partition", "33ms", "5ms") + "target = 'mastermind.main'";
    passes(
        &format!("{GAME}{partition}"),
        &[("mastermind.main.guesses.total", 2.0)],
    );
    assert_eq!(
        violations(
            &format!("{GAME}\ndedupe = false{partition}"),
            "true-guess-count"
        ),
        json!([["mastermind.main.0", 2, 0.144]])
    );
}

#[test]
fn a_crash_of_the_board_uses_up_the_game_under_way() {
    let crash = fault("crash", "40ms", "0") + "target = 'mastermind.main'";
    passes(
        &format!("{GAME}\ngames = 3{crash}"),
        &[
            ("mastermind.main.abandoned", 1.0),
            ("mastermind.main.guesses.total", 4.0),
        ],
    );
}

#[test]
fn players_hear_the_calls_though_their_timeout_is_below_the_round_trip() {
    for delay in ["10ms", "2h"] {
        // Their claims do arrive, though they give up on the verdict.
        passes(
            &format!("network.delay = '{delay}'\n[[bingo]]\nplayers = 2\ntimeout = '1ms'"),
            &[("bingo.main.games", 1.0), ("bingo.main.unwon", 0.0)],
        );
    }
}

#[test]
fn trouble_that_cannot_work_is_refused_with_the_cause() {
    let hall = |name| format!("[[bingo]]\nname = '{name}'\nplayers = 1000\ncards = 10001\n");
    let crash = fault("crash", "0", "1s");
    for (scenario, cause) in [
        (
            format!("network.loss = 1\n{BUY}"),
            "no message would ever arrive",
        ),
        (format!("network.loss = 0.1\n{BUY}"), "give it a timeout"),
        (
            format!("{BUY}{}", fault("partition", "0", "1s")),
            "give it a timeout",
        ),
        (
            format!("{BUY}{}", fault("slow", "0", "1s")),
            "needs a `factor`",
        ),
        (format!("{BUY}{crash}factor = 2"), "only a slow fault"),
        (format!("{BUY}{crash}target = 'firm.1'"), "`firm`, `firm.0`"),
        (hall("a") + &hall("b"), "20 million cards"),
    ] {
        let stderr = run(&scenario, &[]).exits(2).stderr;
        assert!(stderr.contains(cause), "{scenario}\n{stderr}");
    }
}

const TWO_THREADS: [&str; 6] = ["--json", "-", "--clock", "real", "--threads", "2"];

#[test]
fn no_fault_fails_a_check_on_real_threads() {
    let patience = "timeout = '10ms'\nretries = 1000\nbackoff = '100us'";
    let mut scenario = format!(
        "network = {{ delay = '0..200us', loss = 0.05, duplicate = 0.1 }}
        firm = {{ shards = 2, service = '50us', sync = '1ms', mailbox = 2 }}
        [[buyers]]\ncount = 20\nrepeat = 20\n{patience}
        [[bingo]]\nplayers = 3\ngames = 2\n{patience}
        [[mastermind]]\nplayers = 3\ngames = 10\n{patience}"
    );
    for target in ["firm", "bingo.main", "mastermind.main"] {
        for kind in ["crash", "pause", "partition", "slow"] {
            let factor = if kind == "slow" { "factor = 5" } else { "" };
            scenario +=
                &(fault(kind, "0..60ms", "15ms") + &format!("target = '{target}'\n{factor}"));
        }
    }
    let finished = run(&scenario, &TWO_THREADS).exits(0);
    let metrics = &finished.json()["metrics"];
    assert_eq!(metrics["buyers.main.ok"], 400);
    assert_eq!(metrics["bingo.main.games"], 2);
    assert!(metrics["firm.buy.timeouts"].as_u64() > Some(0));
    // Four faults for each of two shards, a caller and a board.
    assert_eq!(finished.stderr.matches(" begins").count(), 16);
}

#[test]
fn the_checks_find_harm_on_real_threads() {
    // Faults and syncs that are still to come when the last buyer leaves take no real time.
    let crash = fault("crash", "30m", "1s");
    let buyers = format!("firm.shards = 2\n{BUY}\ncount = 20");
    for (flaw, faults, name) in [
        (
            "firm.sync = '1h'\nfirm.reply = 'before-sync'",
            &*crash,
            "no-lost-sale",
        ),
        (
            "firm.dedupe = false\nnetwork.duplicate = 1",
            "",
            "no-double-sale",
        ),
    ] {
        let report = run(&format!("{flaw}\n{buyers}{faults}"), &TWO_THREADS)
            .exits(1)
            .json();
        assert_eq!(check(&report, name)["violations"], 20, "{name}");
    }
}
