//! Lengths of time, in whole nanoseconds.

use std::fmt;
use std::str::FromStr;

use super::ValueError;
use super::decimal::{Decimal, ambiguous_comma, with_point};
use super::text::text_value;

/// A length of time, or an instant counted from the start of the run.
pub(crate) type Nanos = u64;

/// Later than every instant of a run.
pub(crate) const NEVER: Nanos = u64::MAX;
pub(crate) const MICROSECOND: Nanos = 1_000;
pub(crate) const MILLISECOND: Nanos = 1_000_000;
pub(crate) const SECOND: Nanos = 1_000_000_000;
pub(super) const MINUTE: Nanos = 60 * SECOND;
pub(crate) const HOUR: Nanos = 60 * MINUTE;
const DAY: Nanos = 24 * HOUR;
pub(crate) const YEAR: Nanos = 365 * DAY;
/// The longest run. It leaves room to add delays to any instant without overflow.
pub(crate) const MAX_RUN: Nanos = 500 * YEAR;

const HELP: &str = r#"write a time like "250us", "5ms", "1.5s" or "1m 30s""#;

pub(crate) fn seconds(nanos: Nanos) -> f64 {
    nanos as f64 / SECOND as f64
}

/// A length of time as users write it: `"250us"`, `"1.5s"`, `"1m 30s"`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(pub Nanos);

text_value!(Time, "a time such as \"5ms\" or \"1m 30s\"", [{ "type": "string" }, { "const": 0 }]);

/// The length of the unit with this name.
pub(crate) fn unit(name: &str) -> Result<Nanos, ValueError> {
    if name == "M" {
        let cause = "the unit `M` could mean minutes or months";
        let help = "write `m` for minutes, or `d` for days";
        return Err(ValueError::new(cause, help));
    }
    Ok(match name.to_ascii_lowercase().as_str() {
        "ns" | "nsec" | "nanosecond" | "nanoseconds" => 1,
        // The micro sign and the Greek letter look alike.
        "us" | "\u{b5}s" | "\u{3bc}s" | "usec" | "microsecond" | "microseconds" => MICROSECOND,
        "ms" | "msec" | "millis" | "millisecond" | "milliseconds" => MILLISECOND,
        "s" | "sec" | "secs" | "second" | "seconds" => SECOND,
        "m" | "min" | "mins" | "minute" | "minutes" => MINUTE,
        "h" | "hr" | "hrs" | "hour" | "hours" => HOUR,
        "d" | "day" | "days" => DAY,
        "w" | "week" | "weeks" => 7 * DAY,
        "y" | "yr" | "year" | "years" => YEAR,
        _ => {
            let help = "the units are ns, us, ms, s, m, h, d, w and y";
            return Err(ValueError::quoting(name, "is not a unit of time", help));
        }
    })
}

/// Reads a time that may be finer than a nanosecond: its whole nanoseconds, and if those are not
/// all of it, its seconds.
fn parse(text: &str) -> Result<(Nanos, Option<f64>), ValueError> {
    let refuse = |why: &str, help: &str| Err(ValueError::quoting(text, why, help));
    if text.contains("..") {
        return refuse("is a range, but one fixed time is needed here", HELP);
    }
    let mut rest = text;
    let mut total = 0_u128;
    let mut previous = NEVER;
    let mut in_seconds = 0.0;
    let mut is_whole = true;
    loop {
        let (number, after) = Decimal::split(rest, HELP)?;
        // Even `1,500s` is refused: half the world reads it as a second and a half.
        if text.contains(',') {
            return Err(ambiguous_comma(text));
        }
        let next = after.trim_start_matches(char::is_alphabetic);
        let length = match &after[..after.len() - next.len()] {
            "" if rest.len() < text.len() || !next.is_empty() => {
                return refuse("has a number without a unit", HELP);
            }
            "" if number.is_zero() => return Ok((0, None)),
            "" => return refuse("needs a unit", &format!(r#"write "{text}ms" or "{text}s""#)),
            name => unit(name)?,
        };
        if length >= previous {
            return refuse("must go from larger units to smaller ones", HELP);
        }
        let (nanos, exact) = number.times(length);
        is_whole &= exact;
        in_seconds += match length {
            ..=SECOND => number.to_f64(length.ilog10() as i32 - SECOND.ilog10() as i32),
            _ => number.to_f64(0) * seconds(length),
        };
        rest = next.trim_start();
        total = total.saturating_add(nanos);
        previous = length;
        if total > MAX_RUN.into() {
            return refuse("is too long", "a time is at most 500 years");
        }
        if rest.is_empty() {
            return Ok((total as Nanos, (!is_whole).then_some(in_seconds)));
        }
    }
}

/// Reads a time in seconds, however fine it is.
pub(crate) fn parse_seconds(text: &str) -> Result<f64, ValueError> {
    let (nanos, finer) = parse(text.trim())?;
    Ok(finer.unwrap_or(seconds(nanos)))
}

/// Reads one of the times that a delay is written with.
pub(super) fn delay_part(text: &str) -> Result<Nanos, ValueError> {
    let help = "a delay is at most 1 year";
    match text.parse()? {
        Time(nanos @ ..=YEAR) => Ok(nanos),
        _ => Err(ValueError::quoting(text.trim(), "is too long", help)),
    }
}

impl FromStr for Time {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let text = text.trim();
        let (nanos, None) = parse(text)? else {
            let why = "is finer than a nanosecond";
            return Err(ValueError::quoting(text, why, "use fewer decimals"));
        };
        Ok(Self(nanos))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        let mut rest = self.0;
        for (length, name) in [(YEAR, "y"), (DAY, "d"), (HOUR, "h"), (MINUTE, "m")] {
            if rest >= length {
                parts.push(format!("{}{name}", rest / length));
                rest %= length;
            }
        }
        let small = [
            (SECOND, "s"),
            (MILLISECOND, "ms"),
            (MICROSECOND, "us"),
            (1, "ns"),
        ];
        match small.into_iter().find(|&(length, _)| rest >= length) {
            Some((length, name)) => parts.push(with_point(rest, length) + name),
            None if parts.is_empty() => parts.push("0s".to_owned()),
            None => {}
        }
        f.pad(&parts.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::super::text::assert_refused;
    use super::*;

    #[test]
    fn times_are_read_exactly() {
        for (text, nanos) in [
            ("0", 0),
            ("5 ms", 5_000_000),
            ("5µs", 5_000),
            ("1m 30s", 90_000_000_000),
            ("1h30m", 5_400_000_000_000),
            ("1e-3s", 1_000_000),
            ("9007199254.740993001s", 9_007_199_254_740_993_001),
        ] {
            assert_eq!(text.parse(), Ok(Time(nanos)), "{text}");
        }
    }

    #[test]
    fn mistakes_name_their_cause() {
        assert_refused::<Time>(&[
            ("5", "\"5ms\""),
            ("5M", "minutes or months"),
            ("1,5s", "comma"),
            ("1,500s", "comma"),
            ("1m 30", "without a unit"),
            ("5ms 5ms", "larger units"),
            ("-1s", "negative"),
            ("0.5ns", "nanosecond"),
            ("500y 1ns", "500 years"),
            ("1e300s", "500 years"),
            ("", "missing"),
        ]);
    }

    #[test]
    fn times_print_short() {
        for text in ["0s", "10ns", "250us", "1.5s", "10s", "1m 30s", "2h", "500y"] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), text);
        }
    }
}
