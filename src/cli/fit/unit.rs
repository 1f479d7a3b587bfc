//! The unit that a column's heading states.

use crate::value::{Nanos, SECOND, time_unit};

/// The unit that ends a heading, as in `latency_ms`, `time (s)` or `durationMs`, if that can mean
/// nothing else. `latency_min` may be a minimum, and `requests/s` is a rate.
pub(super) fn stated_in(heading: &str) -> Option<Nanos> {
    let mut spaced = String::new();
    for c in heading.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) && !spaced.ends_with(" m") {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphabetic() || "/'’".contains(c) {
            c
        } else {
            ' '
        });
    }
    let words = Vec::from_iter(spaced.split_whitespace());
    let (last, others) = words.split_last()?;
    let unit = |word| time_unit(word).ok().filter(|&nanos| nanos <= SECOND);
    // The prefixes would make `milli_seconds` read as seconds.
    let casts_doubt = |word: &&str| {
        let doubtful = ["per", "/", "m", "u", "milli", "micro", "nano"];
        doubtful
            .iter()
            .any(|other| word.eq_ignore_ascii_case(other))
            || time_unit(word).is_ok_and(|nanos| nanos <= SECOND && Some(nanos) != unit(last))
    };
    // A number before the unit scales it, as in `ticks (100 ns)`.
    let before = heading[..heading.rfind(last)?].trim_end();
    let number = before.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_scaled = number.len() < before.len() && !number.ends_with(char::is_alphabetic);
    unit(last).filter(|_| !is_scaled && !others.iter().any(casts_doubt))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_unit_counts() {
        for heading in [
            "ms",
            "latency_ms",
            "Time (ms)",
            "t [mS]",
            "durationMs",
            "p99 ms",
        ] {
            assert_eq!(stated_in(heading), Some(1_000_000), "{heading}");
        }
        assert_eq!(stated_in("time (s)"), Some(SECOND));
        assert_eq!(stated_in("wait, µs"), Some(1000));
        for heading in [
            "",
            "items",
            "latency_min",
            "requests/s",
            "bytes per second",
            "milliSeconds",
            "ms_or_s",
            "ticks (100 ns)",
            "user's",
        ] {
            assert_eq!(stated_in(heading), None, "{heading}");
        }
    }
}
