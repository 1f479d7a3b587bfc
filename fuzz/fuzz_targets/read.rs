//! Feeds text to everything that reads what a user typed. The first byte picks the reader.

#![no_main]

use std::fmt::Display;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use parlor::Scenario;
use parlor::mastermind::Board;

/// A place for each kind of value. `@` stands for the input.
const TEMPLATES: &[&str] = &[
    "duration = '@'\n[[buyers]]",
    "[[buyers]]\nthink = '@'",
    "[[buyers]]\ncount = 1\nrate = '@'",
    "[[buyers]]\ntimeout = '1s'\n[network]\nloss = '@'",
    "[[buyers]]\n[thresholds]\nfirm.buy.latency.p99 = '@'",
    "[[buyers]]\n[thresholds]\nfirm.buy.failed_share = '@'",
    "[[buyers]]\ncount = '@'",
    "[[buyers]]\nsteps = [@]",
    "[[buyers]]\nstages = [{ @ }]",
    "[[mastermind]]\nplayers = 1\n@",
    "[[bingo]]\nplayers = 1\n@",
];

static BASE: LazyLock<Scenario> = LazyLock::new(|| {
    let text = "[[buyers]]\n[[bingo]]\nplayers = 1\n[[mastermind]]\nplayers = 1";
    text.parse().unwrap()
});

fuzz_target!(|data: &[u8]| {
    let Some((&reader, rest)) = data.split_first() else {
        return;
    };
    let text = String::from_utf8_lossy(rest);
    match usize::from(reader) % (3 + TEMPLATES.len()) {
        0 => read(&text),
        1 => set(&text),
        2 => guess(&text),
        n => read(&TEMPLATES[n - 3].replace('@', &text)),
    }
});

fn read(text: &str) {
    if let Err(error) = text.parse::<Scenario>() {
        assert!(error.line() <= Some(text.split('\n').count()));
        assert_readable(error);
    }
}

/// After an override, accepted or refused, the scenario is still sound.
fn set(text: &str) {
    let (key, value) = text.split_once('=').unwrap_or((text, "1"));
    let mut scenario = BASE.clone();
    scenario.set(key, value).unwrap_or_else(assert_readable);
    scenario.set("seed", "1").unwrap();
}

/// A guess counts if and only if it is accepted.
fn guess(text: &str) {
    let mut board = Board::new(4, 1).unwrap();
    let accepted = board.guess(text).map_err(assert_readable).is_ok();
    assert_eq!(board.guesses(), u64::from(accepted));
}

/// A message has something to say, and nothing that a terminal would obey.
fn assert_readable(error: impl Display) {
    let message = error.to_string();
    assert!(!message.is_empty());
    assert!(
        !message.contains(|c: char| c.is_control() && c != '\n'),
        "{message:?}"
    );
}
