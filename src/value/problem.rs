//! A mistake in a scenario, located by its keys rather than by its place in a file.

use std::fmt;
use std::ops::RangeInclusive;

use super::{Count, ValueError};

/// The key of the override that applies a named variant. No file has it.
pub(crate) const VARIANT: &str = "variant";

/// One step down from a table or a list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Segment {
    Key(String),
    Index(usize),
}

/// The way from the top of a scenario to one value. It displays as `--set` takes it:
/// `buyers.0.count`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct KeyPath(Vec<Segment>);

impl KeyPath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Segment::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Segment::Index(index))
    }

    fn then(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The value at this path in a document.
    pub fn find_in<'a>(&self, root: &'a toml_edit::Item) -> Option<&'a toml_edit::Item> {
        self.0.iter().try_fold(root, |item, segment| match segment {
            Segment::Key(key) => item.get(key),
            Segment::Index(index) => item.get(index),
        })
    }

    /// The innermost key, which is what users call the value.
    pub fn last_key(&self) -> Option<&str> {
        self.0.iter().rev().find_map(|segment| match segment {
            Segment::Key(key) => Some(key.as_str()),
            Segment::Index(_) => None,
        })
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.iter().map(|segment| match segment {
            Segment::Key(key) => toml_edit::Key::new(key).to_string(),
            Segment::Index(index) => index.to_string(),
        });
        f.pad(&parts.collect::<Vec<_>>().join("."))
    }
}

/// What is wrong at a key path, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {message}")]
pub(crate) struct Problem {
    pub path: KeyPath,
    pub message: String,
    pub help: Option<String>,
    /// Whether the key is at fault, rather than its value.
    pub at_key: bool,
}

impl Problem {
    pub fn new(path: KeyPath, message: impl Into<String>) -> Self {
        Self {
            path,
            message: message.into(),
            help: None,
            at_key: false,
        }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Points at the key rather than its value.
    pub fn at_key(mut self) -> Self {
        self.at_key = true;
        self
    }
}

impl ValueError {
    /// This error as the problem of the value at `path`.
    pub fn at(self, path: KeyPath) -> Problem {
        Problem::new(path, self.cause).help(self.help)
    }
}

/// Refuses a number outside `range`.
pub(crate) fn within(path: KeyPath, value: u64, range: RangeInclusive<u64>) -> Result<(), Problem> {
    if range.contains(&value) {
        return Ok(());
    }
    let [low, high, found] = [*range.start(), *range.end(), value].map(Count);
    let limit = if value < low.0 {
        format!("least {low}")
    } else {
        format!("most {high}")
    };
    let name = path.last_key().unwrap_or("value");
    let message = format!("`{name}` must be at {limit}, but is {found}");
    let help = match *range.end() {
        u64::MAX => format!("use {low} or more"),
        _ => format!("use a number from {low} to {high}"),
    };
    Err(Problem::new(path, message).help(help))
}

/// Refuses a number outside `range`, for a key that takes fractions or negative numbers.
pub(crate) fn number_within(
    path: KeyPath,
    value: f64,
    range: RangeInclusive<f64>,
) -> Result<(), Problem> {
    if range.contains(&value) {
        return Ok(());
    }
    let name = path.last_key().unwrap_or("value");
    let low = range.start();
    let high = range.end();
    let message = format!("`{name}` must be from {low} to {high}, but is {value}");
    Err(Problem::new(path, message))
}

/// The words that other tools use, each with parlor's word for the same thing.
const SYNONYMS: [(&str, &str); 16] = [
    ("times", "repeat"),
    ("loop", "repeat"),
    ("instances", "replicas"),
    ("pods", "replicas"),
    ("threads", "workers"),
    ("concurrency", "workers"),
    ("cpu", "cores"),
    ("cpus", "cores"),
    ("latency", "service"),
    ("rps", "rate"),
    ("qps", "rate"),
    ("probability", "chance"),
    ("attempts", "retries"),
    ("max_retries", "retries"),
    ("connections", "pool"),
    ("error_rate", "errors"),
];

/// The option that `word` is most likely a slip or another word for, if any is close.
pub(crate) fn nearest<'a>(
    word: &str,
    options: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word = word.to_lowercase();
    let length = word.chars().count();
    let distance = |option: &str| {
        let option = option.to_lowercase();
        if SYNONYMS.contains(&(&word, &option)) {
            return Some((0, 1));
        }
        let other = option.chars().count();
        let (shorter, longer) = (length.min(other), length.max(other));
        // Comparing takes quadratic time, and a word can be as long as a file.
        if longer > 256 {
            return (word == option).then_some((0, 0));
        }
        let edits = strsim::osa_distance(&word, &option);
        let same_stem = shorter >= 3 && (word.starts_with(&option) || option.starts_with(&word));
        // An ending that was left off or added is one slip, however long it is.
        let slips = if same_stem { edits.min(1) } else { edits };
        (edits <= longer.div_ceil(3) && edits < longer || same_stem).then_some((slips, edits))
    };
    options
        .into_iter()
        .filter_map(|option| Some((distance(option)?, option)))
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, option)| option)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_quotes_keys_that_need_it() {
        let path = KeyPath::root().key("buyers").index(3).key("a.b");
        assert_eq!(path.to_string(), r#"buyers.3."a.b""#);
    }

    #[test]
    fn within_names_the_limit_that_was_passed() {
        let check = |value| within(KeyPath::root().key("shards"), value, 1..=4096);
        assert_eq!((check(1), check(4096)), (Ok(()), Ok(())));
        assert_eq!(
            check(0).unwrap_err().message,
            "`shards` must be at least 1, but is 0"
        );
        assert_eq!(
            check(5000).unwrap_err().message,
            "`shards` must be at most 4,096, but is 5,000"
        );
    }

    #[test]
    fn nearest_suggests_only_close_words() {
        let suggest = |word| nearest(word, ["colors", "count", "retries", "exp"]);
        assert_eq!(suggest("colours"), Some("colors"));
        assert_eq!(suggest("CUONT"), Some("count"));
        assert_eq!(suggest("retry"), Some("retries"));
        assert_eq!(suggest("exponential"), Some("exp"));
        assert_eq!(suggest("banana"), None);
        assert_eq!(nearest("times", ["timeout", "repeat"]), Some("repeat"));
    }
}
