//! The limit that a threshold holds a metric to.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt;

use super::decimal::Decimal;
use super::rate::parse_per_second;
use super::time::parse_seconds;
use super::{Chance, Metric, Unit, ValueError};

/// Each sign and the outcomes it allows. A sign comes before any that it starts with.
const SIGNS: [(&str, &[Ordering]); 7] = [
    ("<=", &[Less, Equal]),
    ("≤", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("≥", &[Greater, Equal]),
    ("==", &[Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

/// A comparison and a limit: `"< 50ms"`, `"<= 0.1%"`, `"== 0"`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Bound {
    allowed: &'static [Ordering],
    limit: f64,
    text: String,
}

impl Bound {
    /// Reads a bound for a metric that is measured in `unit`.
    pub fn parse(text: &str, unit: Unit) -> Result<Self, ValueError> {
        let text = text.trim();
        let (kind, example) = match unit {
            Unit::Number => ("a plain number", ">= 100"),
            Unit::Seconds => ("a time", "< 50ms"),
            Unit::Share => ("a share", "<= 0.1%"),
            Unit::PerSecond => ("a rate", "> 500/s"),
        };
        let help = format!(r#"this metric is {kind}, so write a bound like "{example}""#);
        let refuse = |why: &str| ValueError::quoting(text, why, &help);
        let (allowed, limit) = SIGNS
            .into_iter()
            .find_map(|(sign, allowed)| Some((allowed, text.strip_prefix(sign)?.trim_start())))
            .ok_or_else(|| refuse("must start with <, <=, ==, >= or >"))?;
        let (number, suffix) = Decimal::split(limit, &help)?;
        let limit = match (unit, suffix) {
            (Unit::Number | Unit::PerSecond, "") => number.to_f64(0),
            (Unit::Share, "" | "%") => limit.parse::<Chance>()?.get(),
            (Unit::PerSecond, _) if suffix.starts_with('/') || suffix.starts_with("per ") => {
                parse_per_second(limit)?
            }
            (Unit::Seconds, _) if !suffix.starts_with(['/', '%']) => parse_seconds(limit)?,
            _ => return Err(refuse("has a unit that does not fit the metric")),
        };
        Ok(Self {
            allowed,
            limit,
            text: text.to_owned(),
        })
    }

    pub fn limit(&self) -> f64 {
        self.limit
    }

    /// Whether it holds for no value of this one's kind but zero.
    pub fn admits_only_zero(&self, like: Metric) -> bool {
        let least = match like {
            Metric::Count(_) => 1.0,
            Metric::Real(_) => f64::MIN_POSITIVE,
        };
        self.holds(0.0) && !self.holds(least)
    }

    pub fn holds(&self, value: f64) -> bool {
        let outcome = value.partial_cmp(&self.limit);
        outcome.is_some_and(|outcome| self.allowed.contains(&outcome))
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sign_judges_below_at_and_above() {
        for (text, unit, limit, expected) in [
            ("< 50ms", Unit::Seconds, 0.05, [true, false, false]),
            ("<= 0.1%", Unit::Share, 0.001, [true, true, false]),
            ("==1,000", Unit::Number, 1000.0, [false, true, false]),
            (">= 30/min", Unit::PerSecond, 0.5, [false, true, true]),
            (
                "<= 0.0788660213s",
                Unit::Seconds,
                0.078_866_021_3,
                [true, true, false],
            ),
            (
                "< 78.8660213ms",
                Unit::Seconds,
                0.078_866_021_3,
                [true, false, false],
            ),
            (
                ">= 799.1234567890123/s",
                Unit::PerSecond,
                799.123_456_789_012_3,
                [false, true, true],
            ),
            ("> 16.3", Unit::Number, 16.3, [false, false, true]),
        ] {
            let bound = Bound::parse(text, unit).unwrap();
            let values = [f64::next_down(limit), limit, f64::next_up(limit)];
            assert_eq!(values.map(|value| bound.holds(value)), expected, "{text}");
            assert!(!bound.holds(f64::NAN));
            assert_eq!(bound.to_string(), text);
        }
    }

    #[test]
    fn mistakes_name_their_cause() {
        for (text, unit, words) in [
            ("50ms", Unit::Seconds, "must start with"),
            ("< 50", Unit::Seconds, "needs a unit"),
            ("< 5%", Unit::Seconds, "is a time"),
            ("< 5ms", Unit::Number, "plain number"),
            ("< 5", Unit::Share, "\"5%\""),
        ] {
            let message = Bound::parse(text, unit).unwrap_err().to_string();
            assert!(message.contains(words), "{text}: {message}");
        }
    }
}
