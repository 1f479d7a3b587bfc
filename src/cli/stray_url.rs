//! Refuses a URL with a secret that no flag takes, as in `--nats URL1 URL2`.
//!
//! Such a URL would be taken for a file or an unknown argument, and either error would repeat it.

use std::env;
use std::path::Path;

use super::Error;

/// The flags whose errors never repeat their value.
const DISCREET_FLAGS: [&str; 4] = ["--nats", "--nats-password", "--nats-token", "--otlp"];

pub(super) fn refuse() -> Result<(), Error> {
    let words = Vec::from_iter(env::args_os().map(|word| word.to_string_lossy().into_owned()));
    let words = Vec::from_iter(words.iter().map(String::as_str));
    match (1..words.len()).find(|&index| is_stray(words[index], &words[..index])) {
        None => Ok(()),
        Some(index) => Err(Error::Usage(format!(
            "argument {index} is a URL that follows neither --nats nor --otlp; --nats takes several \
             URLs with commas between them, and no spaces"
        ))),
    }
}

/// This parses no URL, since one with a mistake holds its secret too.
fn is_stray(word: &str, before: &[&str]) -> bool {
    let is_value = before
        .last()
        .is_some_and(|flag| DISCREET_FLAGS.contains(flag));
    if is_value || word.starts_with('-') || !word.contains(['@', '?']) {
        return false;
    }
    let is_scheme = |text: &str| text.chars().all(|c| c.is_ascii_alphabetic() || c == ',');
    let has_scheme = word
        .split_once("://")
        .is_some_and(|(start, _)| is_scheme(start));
    // A NATS URL needs no scheme, so `ada:secret@host` is one if it follows another.
    let follows_nats_url = match before {
        [.., "--nats", _] => true,
        [.., last] => last.starts_with("--nats="),
        [] => false,
    };
    has_scheme || (follows_nats_url && !Path::new(word).exists())
}
