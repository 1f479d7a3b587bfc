//! The keys of every actor and caller, in Bingo and MasterMind. Those of the firm are in `firm`.

use super::{MS, expect};
use crate::support::run;

/// Six players who each win with their first guess, at a table that takes 10 ms for a request.
const TABLE: &str = "[[mastermind]]\nplayers = 6\npegs = 1\ncolors = 1\nservice = '10ms'\n";

#[test]
fn a_table_serves_as_many_players_at_once_as_it_has_workers() {
    for (workers, longest) in [("2", 30.0), ("'unlimited'", 10.0)] {
        expect(
            &format!("{TABLE}workers = {workers}"),
            &[
                ("mastermind.main.new_game.latency.max", longest * MS),
                ("mastermind.main.guesses.total", 6.0),
            ],
        );
    }
}

#[test]
fn a_table_turns_away_those_who_have_waited_too_long() {
    for (key, count) in [("max_wait", "rejected"), ("deadline", "expired")] {
        // Two begin a game, and then guess in turn.
        expect(
            &format!("{TABLE}{key} = '15ms'\n[windows]\nfirst = '0..21ms'"),
            &[(&format!("windows.first.mastermind.main.{count}"), 4.0)],
        );
    }
}

#[test]
fn a_hedged_guess_or_claim_counts_once() {
    expect(
        &format!("{TABLE}workers = 'unlimited'\nhedge = '1ms'"),
        &[
            ("mastermind.main.guess.hedges", 6.0),
            ("mastermind.main.guesses.total", 6.0),
        ],
    );
    expect(
        "[[bingo]]\nplayers = 1\ngames = 5\nservice = '10ms'\nhedge = '1ms'",
        &[
            ("bingo.main.claim.hedges", 5.0),
            ("bingo.main.claims.won", 5.0),
        ],
    );
}

#[test]
fn a_deadline_shorter_than_the_wait_for_a_ball_costs_no_game() {
    expect(
        "[[bingo]]\nplayers = 3\ngames = 5\ncall_every = '1s'\ndeadline = '1ms'\nbreaker.window = 1",
        &[("bingo.main.games", 5.0), ("bingo.main.unwon", 0.0)],
    );
}

#[test]
fn keys_that_make_no_sense_for_a_game_are_refused() {
    for (game, key) in [
        ("bingo", "workers = 2"),
        ("bingo", "queue = 'lifo'"),
        ("bingo", "route = 'home'"),
        ("mastermind", "route = 'home'"),
    ] {
        let stderr = run(&format!("[[{game}]]\nplayers = 1\n{key}"), &[])
            .exits(2)
            .stderr;
        assert!(stderr.contains("<stdin>:3:"), "{stderr}");
    }
}
