//! How often something happens.

use std::fmt;
use std::str::FromStr;

use super::decimal::{Decimal, with_point};
use super::text::text_value;
use super::time::{MINUTE, unit};
use super::{HOUR, NEVER, Nanos, SECOND, ValueError, seconds};

const MILLION: u64 = 1_000_000;
const ONE_PER_SECOND: u64 = MILLION * (HOUR / SECOND);
const FASTEST: u64 = 100 * MILLION * ONE_PER_SECOND;
const HELP: &str = r#"write a rate like "500/s", "30/min" or "2/h""#;

/// Events in a unit of time: `"500/s"`, `"30/min"`, `"2/h"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rate {
    /// A whole number, so that a schedule never drifts. It holds six decimals of any unit.
    per_million_hours: u64,
}

text_value!(Rate, "a rate such as \"500/s\" or \"30/min\"", [{ "type": "string" }, { "const": 0 }]);

impl Rate {
    pub fn per_second(&self) -> f64 {
        self.per_million_hours as f64 / ONE_PER_SECOND as f64
    }

    /// When event `k`, counted from 0, is due if events are evenly spaced.
    pub fn due(&self, k: u64) -> Nanos {
        (u128::from(k) * u128::from(MILLION * HOUR))
            .checked_div(self.per_million_hours.into())
            .and_then(|nanos| nanos.try_into().ok())
            .unwrap_or(NEVER)
    }

    /// This rate times a factor, unless that is more than a rate may be.
    pub fn times(self, factor: f64) -> Option<Self> {
        let least = u64::from(!self.is_zero());
        let per_million_hours =
            ((self.per_million_hours as f64 * factor).round() as u64).max(least);
        (per_million_hours <= FASTEST).then_some(Self { per_million_hours })
    }

    pub fn is_zero(&self) -> bool {
        self.per_million_hours == 0
    }
}

/// Reads a count, and the period that it is for.
fn parse(text: &str) -> Result<(Decimal, Nanos), ValueError> {
    let refuse = |why: &str, help: &str| Err(ValueError::quoting(text, why, help));
    let (count, rest) = Decimal::split(text, HELP)?;
    let per = rest.strip_prefix('/').or(rest.strip_prefix("per "));
    let period = match per.map(str::trim_start) {
        Some(name) if !name.is_empty() => unit(name)?,
        None if rest.is_empty() && count.is_zero() => SECOND,
        None if rest.is_empty() => {
            let help = format!(r#"write "{text}/s" or "{text}/min""#);
            return refuse("needs a unit", &help);
        }
        _ => return refuse("is not a rate", HELP),
    };
    if !(SECOND..=HOUR).contains(&period) {
        return refuse("must be per second, minute or hour", HELP);
    }
    Ok((count, period))
}

/// Reads a rate as a number for each second, however fine it is.
pub(super) fn parse_per_second(text: &str) -> Result<f64, ValueError> {
    let (count, period) = parse(text.trim())?;
    Ok(count.to_f64(0) / seconds(period))
}

impl FromStr for Rate {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let text = text.trim();
        let refuse = |why: &str, help: &str| Err(ValueError::quoting(text, why, help));
        let (count, period) = parse(text)?;
        let (scaled, _) = count.times(MILLION * (HOUR / period));
        if scaled > u128::from(FASTEST) {
            return refuse("is too fast", "a rate is at most 100,000,000/s");
        }
        if scaled == 0 && !count.is_zero() {
            return refuse("is too slow", "a rate is at least 0.000001/h");
        }
        Ok(Self {
            per_million_hours: scaled as u64,
        })
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The shortest period that shows the rate exactly, and as one or more.
        let scaled = self.per_million_hours;
        let (periods, name) = [(HOUR / SECOND, "s"), (HOUR / MINUTE, "min")]
            .into_iter()
            .find(|&(periods, _)| {
                scaled.is_multiple_of(periods) && !(1..MILLION).contains(&(scaled / periods))
            })
            .unwrap_or((1, "h"));
        write!(f, "{}/{name}", with_point(scaled / periods, MILLION))
    }
}

#[cfg(test)]
mod tests {
    use super::super::text::assert_refused;
    use super::*;

    fn rate(text: &str) -> Rate {
        text.parse().unwrap()
    }

    #[test]
    fn a_schedule_does_not_drift() {
        assert_eq!(rate("30/s").due(899), 29_966_666_666);
        assert_eq!(rate("30/s").due(900), 30 * SECOND);
        assert_eq!(rate("0.7/min").due(7), 600 * SECOND);
        assert_eq!(rate("2/h").due(u64::MAX), NEVER);
        assert_eq!(rate("0/s").due(0), NEVER);
    }

    #[test]
    fn rates_read_and_print() {
        assert_eq!(rate("1,000 / sec").per_second(), 1000.0);
        for text in [
            "0/s",
            "500/s",
            "1.5/s",
            "30/min",
            "100/min",
            "2/h",
            "100000000/s",
        ] {
            assert_eq!(rate(text).to_string(), text);
        }
    }

    #[test]
    fn mistakes_name_their_cause() {
        assert_refused::<Rate>(&[
            ("1,5/s", "comma"),
            ("500", "\"500/s\""),
            ("5k/s", "not a rate"),
            ("5/ms", "per second"),
            ("100000001/s", "too fast"),
            ("1e-9/h", "too slow"),
        ]);
    }
}
