//! `parlor play`, driven through a pipe or a terminal.

use std::collections::BTreeSet;

use crate::support::{command, finish};

fn play(input: impl Into<Vec<u8>>) -> String {
    finish(command(&["play", "--seed", "7"]), input)
        .exits(0)
        .stdout
}

/// Every code of `pegs` pegs, one to a line.
fn every_code(pegs: usize) -> String {
    let extend = |codes: Vec<String>, _| {
        let longer = codes
            .iter()
            .flat_map(|code| "RGBY".chars().map(move |peg| format!("{code}{peg}")));
        longer.collect()
    };
    (0..pegs).fold(vec![String::new()], extend).join("\n")
}

/// The first secret of the seed, found by trying every code.
fn secret(choice: u8, pegs: usize) -> String {
    let output = play(format!("1\nAda\n{choice}\n{}\n", every_code(pegs)));
    let win = format!("including {pegs} in the right place");
    let line = output.lines().find(|line| line.ends_with(&win)).unwrap();
    line.split(':').next().unwrap().trim().to_owned()
}

#[test]
fn a_seed_repeats_its_secret_and_only_valid_guesses_count() {
    let secret = secret(2, 4);
    let wrong = if secret == "Red Red Red Red" {
        "g g g g"
    } else {
        "r r r r"
    };
    let output = play(format!(
        "1\nAda\n4\n2\nRed, Purple, Blue, Blue\nRGB\n{wrong}\n{secret}\n4\n5\n"
    ));
    for expected in [
        "Ada has played no games, so there is no average yet.",
        "\"Purple\" is not one of the colors: Red, Green, Blue, Yellow",
        "expected 4 pegs, found 3",
        "You found the secret in 2 guesses!",
        "Ada has played 1 game, with an average of 2.00 guesses.",
    ] {
        assert!(output.contains(expected), "{expected}\n{output}");
    }
}

#[test]
fn the_hard_game_has_six_pegs() {
    assert_eq!(secret(3, 6).split(' ').count(), 6);
}

#[test]
fn a_game_without_a_player_asks_for_a_name() {
    for (choice, pegs) in [(2, "4 pegs"), (3, "6 pegs")] {
        let output = play(format!("{choice}\nAda\ngive up\n4\n"));
        let (_, game) = output.split_once("Welcome, Ada.").expect(&output);
        let (game, _) = game.split_once("Create a new player").expect(&output);
        assert!(game.contains(pegs), "{output}");
        assert!(output.contains("Ada has played no games"), "{output}");
    }
}

#[test]
fn a_bad_choice_or_statistics_without_a_player_get_a_prompt() {
    let output = play(b"9\n\xff\n4\n1\n\nAda\n5\n1\n");
    assert_eq!(output.matches("a number from 1 to 5").count(), 2);
    assert_eq!(output.matches("no player yet").count(), 1);
    assert_eq!(output.matches("Name:").count(), 2);
}

#[test]
fn the_end_of_input_quits_at_any_prompt() {
    for input in ["", "1\n", "1\r\nAda\r\n2\r\nRGBY"] {
        assert!(play(input).ends_with("\nGoodbye.\n"), "{input:?}");
    }
}

#[test]
fn pegs_are_colored_only_where_color_is_wanted() {
    let input = "1\n\u{1b}[2J\n2\nRGBY\n";
    assert!(!play(input).contains('\u{1b}'));
    let mut colored = command(&["play"]);
    colored.env("CLICOLOR_FORCE", "1");
    assert!(finish(colored, input).stdout.contains("\u{1b}[31mRed"));
}

#[test]
fn an_endless_line_is_refused() {
    let run = finish(command(&["play"]), "1".repeat(5000)).exits(2);
    assert!(run.stderr.contains("longer than 4096 bytes"));
}

#[test]
fn giving_up_shows_the_secret_and_is_no_win() {
    let output = play("1\nAda\n2\nGive  Up\n4\n");
    assert!(
        output.contains(&format!("The secret was {}.", secret(2, 4))),
        "{output}"
    );
    assert!(output.contains("Ada has played no games"));
}

#[test]
fn following_the_hints_takes_as_many_guesses_as_the_solver() {
    let mut input = "1\nAda\n2\nhint\n".to_owned();
    assert!(play(&*input).contains("256 codes are still possible. Try Red Red Green Blue."));
    // Knuth's strategy needs four guesses at most.
    for guesses in 1..=4 {
        let output = play(&*input);
        let (_, hint) = output.rsplit_once("Try ").unwrap();
        input += &format!("{}\nhint\n", hint.split('.').next().unwrap());
        if let Some((_, win)) = play(&*input).split_once("You found the secret in ") {
            assert!(win.starts_with(&format!("{guesses} guess")), "{win}");
            assert!(win.contains(&format!("The solver would have needed {guesses}.")));
            return;
        }
    }
    panic!("the hints did not find the secret:\n{input}");
}

#[test]
fn the_guesses_so_far_are_those_that_counted() {
    let output = play("1\nAda\n3\nguesses\nrrrrrr\nrgb\nhint\ngggggg\nguesses\n");
    for expected in [
        "no guess yet",
        "  1. Red Red Red Red Red Red: ",
        "  2. Green Green ",
    ] {
        assert!(output.contains(expected), "{expected}\n{output}");
    }
    assert!(!output.contains("  3. "));
}

#[test]
fn a_player_who_is_created_again_keeps_the_statistics() {
    let secret = secret(2, 4);
    let output = play(format!("1\nAda\n2\n{secret}\n1\nLin\n4\n1\nada\n4\n"));
    for expected in [
        "Lin has played no games",
        "Welcome back, Ada.",
        "Ada has played 1 game, with an average of 1.00",
    ] {
        assert!(output.contains(expected), "{expected}\n{output}");
    }
}

#[test]
fn quit_works_at_any_prompt() {
    for before in ["", "1\n", "1\nAda\n2\n", "1\nAda\n3\nRRRRRR\n"] {
        let output = play(format!("{before}Quit\n4\n"));
        assert!(output.ends_with(": Quit\nGoodbye.\n"), "{output}");
    }
}

/// Right colors and right places.
fn score(secret: &str, guess: &str) -> (usize, usize) {
    let shared = |color| {
        secret
            .matches(color)
            .count()
            .min(guess.matches(color).count())
    };
    let places = secret.chars().zip(guess.chars()).filter(|(a, b)| a == b);
    ("RGBY".chars().map(shared).sum(), places.count())
}

#[test]
fn a_hint_tells_what_it_narrows_the_codes_to() {
    let initials = |pegs: &str| String::from_iter(pegs.chars().filter(char::is_ascii_uppercase));
    let (codes, secret) = (every_code(4), initials(&secret(2, 4)));
    let mut kinds = BTreeSet::new();
    for opening in codes.lines().step_by(13).filter(|&code| code != secret) {
        let fits = |code: &&str| score(code, opening) == score(&secret, opening);
        let possible = Vec::from_iter(codes.lines().filter(fits));
        if possible.len() == 1 {
            continue;
        }
        let output = play(format!("1\nAda\n2\n{opening}\nhint\n"));
        let start = format!("{} codes are still possible. Try ", possible.len());
        let (_, rest) = output.split_once(&start).expect(&output);
        let (hint, reason) = rest.split_once('.').unwrap();
        let hint = initials(hint);
        let alike = |one| {
            possible
                .iter()
                .filter(|it| score(it, &hint) == score(one, &hint))
                .count()
        };
        let most = possible.iter().copied().map(alike).max().unwrap();
        assert!(
            reason.contains(&format!("narrows them to {most} at most")),
            "{output}"
        );
        let may_win = possible.contains(&&*hint);
        assert_eq!(
            reason.contains("cannot be the secret"),
            !may_win,
            "{output}"
        );
        kinds.insert(may_win);
    }
    assert_eq!(kinds.len(), 2);
}

#[cfg(unix)]
mod terminal {
    use std::fs::File;
    use std::io::{Read, Write};

    use crate::support::command;

    /// Types each text once its prompt has come. Returns the exit code and all that was shown.
    fn type_in(turns: &[(&str, &str)]) -> (Option<i32>, String) {
        let pty = nix::pty::openpty(None, None).unwrap();
        let mut child = command(&["play", "--seed", "7"])
            .envs([("TERM", "xterm"), ("NO_COLOR", "1")])
            .stdin(pty.slave.try_clone().unwrap())
            .stdout(pty.slave)
            .spawn()
            .unwrap();
        let (mut terminal, mut shown) = (File::from(pty.master), Vec::new());
        for (prompt, keys) in turns {
            let start = shown.len();
            while !shown[start..].ends_with(prompt.as_bytes()) {
                let mut byte = [0];
                terminal.read_exact(&mut byte).expect(prompt);
                shown.extend(byte);
            }
            terminal.write_all(keys.as_bytes()).unwrap();
        }
        // Linux ends a terminal whose program has left with an error.
        let _ = terminal.read_to_end(&mut shown);
        (
            child.wait().unwrap().code(),
            String::from_utf8(shown).unwrap(),
        )
    }

    #[test]
    fn arrows_edit_a_line_and_recall_an_earlier_one() {
        let (code, shown) = type_in(&[
            ("choice:", "1\r"),
            ("Name:", "Aa\u{1b}[Dd\r"),
            ("Quit", ""),
            ("choice:", "\u{1b}[A\u{1b}[A\rLin\r5\r"),
        ]);
        assert!(
            shown.contains("Welcome, Ada.") && shown.contains("Welcome, Lin."),
            "{shown}"
        );
        assert_eq!(code, Some(0));
    }

    #[test]
    fn control_keys_leave() {
        assert_eq!(type_in(&[("choice:", "\u{3}")]).0, Some(130));
        assert_eq!(type_in(&[("choice:", "\u{4}")]).0, Some(0));
    }
}
