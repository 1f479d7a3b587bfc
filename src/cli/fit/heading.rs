//! What a column's heading, or a row's label, says about the numbers that go with it.

use super::{ranks, unit};
use crate::value::{Rank, time_unit};

/// Words that do not tell one set of latencies from another.
const FILLER: [&str; 11] = [
    "response",
    "time",
    "latency",
    "duration",
    "line",
    "percentile",
    "pct",
    "th",
    "st",
    "nd",
    "in",
];

/// A heading without its case, spaces and punctuation.
pub(super) fn simplified(heading: &str) -> String {
    let letters = heading.chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

/// The words and numbers of a heading, in lower case: `p99.9Latency` has `p`, `99.9` and `latency`.
pub(super) fn words(heading: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in heading.chars() {
        let is_in_number = previous.is_ascii_digit() && matches!(c, '.' | ',');
        let starts_word = (c.is_uppercase() && previous.is_lowercase())
            || (c.is_alphabetic() && !previous.is_alphabetic())
            || (c.is_ascii_digit() && previous.is_alphabetic());
        match c {
            '%' => spaced.push_str(" % "),
            _ if is_in_number => spaced.push('.'),
            _ if !c.is_alphanumeric() => spaced.push(' '),
            _ if starts_word => spaced.extend([' ', c]),
            _ => spaced.push(c),
        }
        previous = c;
    }
    let words = spaced.split_whitespace();
    words
        .map(|word| word.trim_end_matches('.').to_lowercase())
        .collect()
}

/// A figure that sums up many latencies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Statistic {
    Percentile(Rank),
    Mean,
}

impl Statistic {
    /// Reads a name such as `p99`, `p(99)`, `99% Line`, `99th pct` or `db_max_ms`. Also gives the
    /// series that it belongs to, which is the rest of the name: here `db`, and otherwise nothing.
    pub fn named_by(name: &str) -> Option<(Self, String)> {
        let mut words = words(name);
        if unit::stated_in(name).is_some() {
            words.pop_if(|word| time_unit(word).is_ok());
        }
        // `latency_p99_min` is a percentile in minutes, so the first statistic counts.
        let (start, (statistic, length)) =
            (0..words.len()).find_map(|start| Some((start, Self::leading(&words[start..])?)))?;
        words.drain(start..start + length);
        words.retain(|word| !FILLER.contains(&word.as_str()));
        Some((statistic, words.join(" ")))
    }

    /// Like [`named_by`](Self::named_by), but a usual percentile may be marked in any way, as in
    /// `TP99`, `q0.99` or `upper_90`. Use this for headings only: among labels, `host99` is more
    /// likely a name.
    pub fn suggested_by(name: &str) -> Option<(Self, String)> {
        Self::named_by(name).or_else(|| {
            let mut words = words(name);
            let (place, statistic) = words.iter().enumerate().find_map(|(place, word)| {
                let rank = match word.parse() {
                    Ok(quantile @ ..1.0) => ranks::rank(quantile, 1.0),
                    _ => format!("p{word}").parse().ok(),
                };
                let statistic = Self::Percentile(rank?);
                statistic
                    .is_usual_percentile()
                    .then_some((place, statistic))
            })?;
            words.remove(place);
            // The mark is a letter or two, such as `tp`, and names no series.
            words.retain(|word| word.len() > 2 && !FILLER.contains(&word.as_str()));
            Some((statistic, words.join(" ")))
        })
    }

    /// The statistic that some words begin with, and how many of them name it.
    fn leading(words: &[String]) -> Option<(Self, usize)> {
        let percentile = |number: &str| format!("p{number}").parse().ok().map(Self::Percentile);
        let second = words.get(1).map_or("", String::as_str);
        match (words.first()?.as_str(), second) {
            ("mean" | "avg" | "average", _) => Some((Self::Mean, 1)),
            ("min" | "minimum", _) => Some((Self::Percentile(Rank::MIN), 1)),
            ("med" | "median", _) => Some((Self::Percentile(Rank::percent(50)), 1)),
            ("max" | "maximum", _) => Some((Self::Percentile(Rank::MAX), 1)),
            ("p" | "percentile" | "pct", number) | (number, "%" | "th" | "percentile" | "pct") => {
                Some((percentile(number)?, 2))
            }
            _ => None,
        }
    }

    /// Whether it is one that summaries give. `p1` and `p2` are more likely names of something else.
    pub fn is_usual_percentile(self) -> bool {
        let usual = [50, 75, 90, 95].map(Rank::percent);
        let tail = Rank::percent(99)..Rank::MAX;
        matches!(self, Self::Percentile(rank) if usual.contains(&rank) || tail.contains(&rank))
    }
}

/// Whether a column says which percentile each row is.
pub(super) fn is_rank(heading: &str) -> bool {
    let names = [
        "percentile",
        "percentiles",
        "quantile",
        "quantiles",
        "percentageserved",
    ];
    names.contains(&simplified(heading).as_str())
}

/// Whether a column holds the upper bounds of buckets, as Prometheus's `le` does.
pub(super) fn is_upper_bound(heading: &str) -> bool {
    match &words(heading)[..] {
        [le] => le == "le",
        [le, unit] => le == "le" && time_unit(unit).is_ok(),
        _ => false,
    }
}

/// Whether a column says how many requests each row stands for.
pub(super) fn is_count(heading: &str) -> bool {
    let mut words = words(heading);
    let qualifiers = [
        "request",
        "sample",
        "num",
        "number",
        "of",
        "total",
        "cumulative",
    ];
    words.retain(|word| !qualifiers.contains(&word.as_str()));
    let names = [
        "count",
        "counts",
        "frequency",
        "freq",
        "occurrences",
        "requests",
        "samples",
    ];
    matches!(&words[..], [word] if names.contains(&word.as_str()))
}

/// How a column tells a request's outcome.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OutcomeKind {
    /// True or false.
    Success,
    /// An HTTP status, or a word.
    Status,
    /// Numbers that look like HTTP statuses, but may be sizes or counts.
    PerhapsStatus,
    /// Empty or false, unless the request failed.
    Error,
}

impl OutcomeKind {
    pub fn of(heading: &str) -> Option<Self> {
        let mut words = words(heading);
        words.retain(|word| !["is", "has", "was", "message", "msg"].contains(&word.as_str()));
        match words.concat().as_str() {
            "success" | "successful" | "succeeded" | "passed" | "ok" | "expectedresponse" => {
                Some(Self::Success)
            }
            "status" | "statuscode" | "responsecode" | "httpstatus" | "httpcode" => {
                Some(Self::Status)
            }
            "error" | "err" | "failed" | "failure" | "exception" => Some(Self::Error),
            _ => None,
        }
    }
}

/// Whether a column tells how each request ended.
pub(super) fn is_outcome(heading: &str) -> bool {
    OutcomeKind::of(heading).is_some()
}
