//! `parlor solve`.

use serde_json::{Value, json};

use crate::mastermind::{FOUR_BY_FOUR, FOUR_BY_SIX, Known, SIX_BY_FOUR};
use crate::support::{Finished, parlor};

fn solve(flags: &str) -> Finished {
    parlor(&Vec::from_iter(
        ["solve"].into_iter().chain(flags.split_whitespace()),
    ))
}

fn json(flags: &str) -> Value {
    solve(&format!("{flags} --json -")).exits(0).json()
}

fn assert_totals(Known { pegs, colors, rows }: Known) {
    for (strategy, opening, total, worst) in rows {
        let found = json(&format!(
            "--pegs {pegs} --colors {colors} --strategy {strategy}"
        ));
        assert_eq!(found["opening"], opening, "{strategy}");
        assert_eq!(found["total"], total, "{strategy}");
        assert_eq!(found["worst"], worst, "{strategy}");
        assert_eq!(found["mean"], total as f64 / colors.pow(pegs) as f64);
    }
}

#[test]
fn totals_for_the_standard_game() {
    assert_totals(FOUR_BY_FOUR);
}

#[test]
fn totals_for_the_hard_game() {
    assert_totals(SIX_BY_FOUR);
}

#[test]
fn totals_for_six_colors() {
    assert_totals(FOUR_BY_SIX);
}

/// The counts are from Kooi, "Yet Another Mastermind Strategy" (2005).
#[test]
fn the_summary_and_the_file_show_the_published_histogram() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("knuth.json");
    let run = parlor(&["solve", "--colors", "6", "--json", path.to_str().unwrap()]).exits(0);
    let words = Vec::from_iter(run.stdout.split_whitespace()).join(" ");
    for expected in [
        "opening 1 1 2 2",
        "total guesses 5,801",
        "mean 4.4761",
        "worst game 5",
        "4 533 █",
    ] {
        assert!(words.contains(expected), "{expected}\n{}", run.stdout);
    }
    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(
        file["histogram"],
        json!({ "1": 1, "2": 6, "3": 62, "4": 533, "5": 694 })
    );
}

#[test]
fn one_secret_shows_the_game_in_knuths_paper() {
    let game = json("--colors 6 --secret 3632");
    let column = |key| {
        Value::from_iter(
            game["guesses"]
                .as_array()
                .unwrap()
                .iter()
                .map(|turn: &Value| turn[key].clone()),
        )
    };
    assert_eq!(
        column("guess"),
        json!(["1122", "1344", "3526", "1462", "3632"])
    );
    assert_eq!(column("possible"), json!([256, 44, 7, 1, 1]));
    assert!(
        solve("--secret yyyy")
            .exits(0)
            .stdout
            .contains("Yellow Yellow Yellow Yellow")
    );
}

#[test]
fn random_guesses_depend_on_the_seed_and_not_on_the_threads() {
    let random = |flags| json(&format!("--colors 6 --strategy random-consistent {flags}"));
    let first = random("--seed 1 --threads 1");
    assert_eq!(first, random("--seed 1 --threads 3"));
    assert_ne!(first["histogram"], random("--seed 2")["histogram"]);
}

/// The total is the one that mikemag/Mastermind publishes for this opening.
#[test]
fn a_given_opening_replaces_the_strategys_own() {
    assert_eq!(json("--pegs 5 --colors 4 --opening 11223")["total"], 4078);
    // One peg: the second guess is then the first color.
    let found = json("--pegs 1 --colors 3 --opening 3");
    assert_eq!(
        (&found["opening"], &found["total"]),
        (&json!("3"), &json!(6))
    );
}

#[test]
fn a_list_of_strategies_is_compared_in_its_order() {
    let flags = "--colors 6 --strategy entropy,knuth";
    let table = solve(flags).exits(0).stdout;
    let words = Vec::from_iter(table.split_whitespace()).join(" ");
    let rows = "entropy 1 2 3 4 5,722 4.4151 6 knuth 1 1 2 2 5,801 4.4761 5";
    assert!(words.ends_with(rows), "{table}");

    let mut knuth = json("--colors 6");
    knuth["strategy"] = "knuth".into();
    assert_eq!(json(flags)[1], knuth);

    let games = solve(&format!("{flags} --secret 3632")).exits(0).stdout;
    let words = Vec::from_iter(games.split_whitespace()).join(" ");
    assert!(words.ends_with("knuth 1 1 2 2 5"), "{games}");
}

#[test]
fn one_peg_is_found_by_trying_each_color() {
    for colors in [1, 2, 32] {
        assert_eq!(
            json(&format!("--pegs 1 --colors {colors}"))["total"],
            colors * (colors + 1) / 2
        );
    }
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    for (flags, cause) in [
        ("--pegs 13", "1 to 12 pegs, not 13"),
        ("--colors 0", "1 to 32 colors, not 0"),
        ("--colors six", "write a number of colors"),
        ("--colors Red,red", "listed twice"),
        ("--pegs 12 --colors 32", "262,144 at most"),
        ("--strategy knut", "knuth"),
        ("--strategy knuth,entropy,knuth", "knuth is listed twice"),
        ("--secret RGB", "expected 4 pegs, found 3"),
        ("--colors 6 --secret 1237", "\"7\" is not one of the colors"),
    ] {
        let stderr = solve(flags).exits(2).stderr;
        assert!(stderr.contains(cause), "{flags}: {stderr}");
    }
}
