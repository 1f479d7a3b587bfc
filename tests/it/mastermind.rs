//! MasterMind tables in scenarios, and the board's handle.

use parlor::mastermind::{BoardError, BoardHandle, GuessError};
use serde_json::Value;

use crate::support::{report, run};

fn table(keys: &str) -> String {
    format!("seed = 1\n[[mastermind]]\n{keys}\n")
}

fn metric<'a>(report: &'a Value, name: &str) -> &'a Value {
    &report["metrics"][format!("mastermind.main.{name}")]
}

/// For each strategy: its opening, its total of guesses over every secret, and its worst game.
pub struct Known {
    pub pegs: u32,
    pub colors: u64,
    pub rows: [(&'static str, &'static str, u64, u64); 5],
}

/// From Knuth, "The Computer as Master Mind" (1977), and Kooi, "Yet Another Mastermind Strategy"
/// (2005).
pub const FOUR_BY_SIX: Known = Known {
    pegs: 4,
    colors: 6,
    rows: [
        ("first-consistent", "1111", 7471, 9),
        ("knuth", "1122", 5801, 5),
        ("most-parts", "1123", 5668, 6),
        ("expected-size", "1123", 5696, 6),
        ("entropy", "1234", 5722, 6),
    ],
};

/// This and the next are from two independent programs that reproduce the published totals.
pub const FOUR_BY_FOUR: Known = Known {
    pegs: 4,
    colors: 4,
    rows: [
        ("first-consistent", "1111", 1150, 7),
        ("knuth", "1123", 919, 4),
        ("most-parts", "1123", 910, 5),
        ("expected-size", "1123", 916, 4),
        ("entropy", "1123", 912, 4),
    ],
};

pub const SIX_BY_FOUR: Known = Known {
    pegs: 6,
    colors: 4,
    rows: [
        ("first-consistent", "111111", 22719, 10),
        ("knuth", "111223", 17967, 6),
        ("most-parts", "111223", 17480, 6),
        ("expected-size", "111223", 17579, 6),
        ("entropy", "111223", 17435, 6),
    ],
};

fn assert_totals(Known { pegs, colors, rows }: Known) {
    for (strategy, _, total, worst) in rows {
        let report = report(&table(&format!(
            "players = 7\ngames = 'all'\npegs = {pegs}\ncolors = {colors}\nstrategy = '{strategy}'"
        )));
        assert_eq!(metric(&report, "games"), colors.pow(pegs));
        assert_eq!(metric(&report, "guesses.total"), total, "{strategy}");
        assert_eq!(metric(&report, "guesses.max"), worst, "{strategy}");
    }
}

#[test]
fn every_secret_of_the_standard_game_takes_the_known_total() {
    assert_totals(FOUR_BY_FOUR);
}

#[test]
fn every_secret_of_the_hard_game_takes_the_known_total() {
    assert_totals(SIX_BY_FOUR);
}

#[test]
fn every_secret_of_six_colors_takes_the_known_total() {
    assert_totals(FOUR_BY_SIX);
}

#[test]
fn the_log_tells_the_game_in_knuths_paper_and_keeps_its_secret() {
    let log = run(
        &table("players = 1\ncolors = 6\nsecret = [3, 6, 3, 2]"),
        &["-v"],
    )
    .exits(0)
    .stderr;
    let guesses: Vec<_> = log
        .lines()
        .filter_map(|line| line.split_once("guesses "))
        .map(|(_, rest)| rest)
        .collect();
    let expected = [
        "1 1 2 2: 1 right color, including 1 in the right place",
        "1 3 4 4: 1 right color, including 0 in the right place",
        "3 5 2 6: 3 right colors, including 1 in the right place",
        "1 4 6 2: 2 right colors, including 1 in the right place",
        "3 6 3 2: 4 right colors, including 4 in the right place",
    ];
    assert_eq!(guesses, expected);
    assert_eq!(log.matches("3 6 3 2").count(), 1);
}

#[test]
fn invalid_guesses_do_not_count() {
    let report = report(&table(
        "players = 300\ngames = 'all'\ntypos = '50%'\nguesses = [['Purple', 'r', 'g', 'b']]",
    ));
    assert_eq!(metric(&report, "guesses.total"), 919);
    // One scripted for each of 256 games, and one typo for each guess on average, with an sd of 43.
    let invalid = metric(&report, "invalid").as_u64().unwrap();
    assert!(invalid.abs_diff(256 + 919) < 200, "{invalid}");
}

#[test]
fn named_players_have_their_own_statistics() {
    // One peg: Ada is dealt Red and Blue, Lin Green and Yellow, and both try the colors in order.
    let report = report(&table("players = ['Ada', 'Lin']\ngames = 'all'\npegs = 1"));
    assert_eq!(metric(&report, "players.Ada.games"), 2);
    assert_eq!(metric(&report, "players.Ada.guesses.mean"), 2.0);
    assert_eq!(metric(&report, "players.Lin.guesses.mean"), 3.0);
}

#[test]
fn a_crash_abandons_the_game_under_way() {
    let keys = "players = 1\ngames = 2\nthink = '1s'\nsecret = ['y', 'y', 'y', 'y']\n\
                strategy = 'first-consistent'\n\
                [[faults]]\nkind = 'crash'\ntarget = 'mastermind.main'\nat = '2.2s'\nfor = '100ms'";
    let report = report(&table(keys));
    assert_eq!(metric(&report, "games"), 2);
    assert_eq!(metric(&report, "abandoned"), 1);
    assert_eq!(metric(&report, "guesses.total"), 4);
}

#[test]
fn a_bad_network_miscounts_guesses_only_without_dedupe() {
    let scenario = table(
        "players = 20\ngames = 50\ntimeout = '20ms'\nretries = 5\nstrategy = 'random-consistent'\n\
         [network]\ndelay = '1ms..15ms'\nloss = '5%'\nduplicate = '20%'\n\
         [[faults]]\nkind = 'crash'\ntarget = 'mastermind.main'\nat = '1s'\nfor = '1ms'",
    );
    assert_eq!(metric(&report(&scenario), "games"), 1000);
    let failed = run(&scenario, &["--set", "mastermind.0.dedupe=false"]).exits(1);
    assert!(failed.stderr.contains("true-guess-count"));
}

#[test]
fn tables_that_cannot_work_are_refused() {
    for (keys, cause) in [
        ("players = 0", "`players` must be at least 1"),
        ("players = ['Ada', 'Ada']", "two players are named"),
        ("players = ['A.da']", "dot"),
        ("players = 1\npegs = 13", "`pegs` must be at most 12"),
        ("players = 1\ncolors = 33", "`colors` must be at most 32"),
        ("players = 1\ncolors = ['Red', 'red']", "listed twice"),
        ("players = 1\npegs = 10", "1048576 codes"),
        ("players = 1\ntypos = 1", "every guess is a typo"),
        ("players = 1\nsecret = ['Red']", "expected 4 pegs, found 1"),
        (
            "players = 1\npegs = 1\nsecret = ['Red']\ngames = 'all'",
            "every secret",
        ),
        ("players = 1\ngames = 'forever'", "needs a duration"),
        ("players = 1\nstrategy = 'knut'", "knuth"),
    ] {
        let refused = run(&table(keys), &[]).exits(2);
        assert!(refused.stderr.contains(cause), "{}", refused.stderr);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn many_tasks_play_their_own_games_at_one_board() {
    let board = BoardHandle::spawn(1);
    let play = |board: BoardHandle| async move {
        let game = board.new_game(1).await.unwrap();
        for color in board.colors() {
            if board.guess(&game, color).await.unwrap().is_win() {
                break;
            }
        }
        board.guess(&game, "Red").await
    };
    let tasks: Vec<_> = (0..200)
        .map(|_| tokio::spawn(play(board.clone())))
        .collect();
    for task in tasks {
        assert_eq!(task.await.unwrap(), Err(GuessError::GameOver.into()));
    }
}

#[tokio::test]
async fn a_board_refuses_bad_sizes_and_the_games_of_others() {
    let (board, other) = (BoardHandle::spawn(1), BoardHandle::spawn(1));
    assert!(matches!(board.new_game(13).await, Err(BoardError::Size(_))));
    let game = other.new_game(4).await.unwrap();
    assert_eq!(
        board.guess(&game, "RGBY").await,
        Err(BoardError::UnknownGame)
    );
}

#[test]
fn a_board_has_latency_a_timeline_and_slowest_requests() {
    // Players who start together queue: their first requests take 10, 20 and 30 ms.
    let thresholds = "[thresholds]\nmastermind.main.new_game.within.25ms = '> 60%'";
    let report = report(&table(&format!(
        "players = 3\nservice = '10ms'\n{thresholds}"
    )));
    assert_eq!(metric(&report, "new_game.latency.max"), 0.03);
    assert_eq!(metric(&report, "new_game.within.25ms"), 2.0 / 3.0);
    let history = &report["actors"]["mastermind.main"];
    assert_eq!(history["slowest"][0]["latency"], 0.03);
    let points = history["series"].as_array().unwrap().iter();
    let answered: u64 = points.map(|it| it["ok"].as_u64().unwrap()).sum();
    assert_eq!(metric(&report, "guesses.total"), answered - 3);
}
