//! The values that a search may try: counts, rates, times, shares or other numbers.

use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::value::{Chance, Rate, SECOND, Time, Unit, ValueError, seconds, whole_number};

/// Below this, whole numbers are narrowed down to neighbors, whatever the precision.
const FEW: f64 = 1000.0;
/// The least step of a value that is not a whole number, such as a nanosecond.
const FINEST: f64 = 1e-9;
const HELP: &str = "write two counts, rates, times or shares, as in `1..64`, `100/s..5000/s`, `1ms..1s` or `0%..20%`";

/// The values to search, including both ends. Times are in seconds, and rates are per second.
#[derive(Debug, Clone)]
pub(crate) struct SearchRange {
    pub low: f64,
    pub high: f64,
    pub unit: Unit,
    /// Whether only whole numbers may be tried.
    pub(super) is_whole: bool,
    /// The low and the high end, as the user typed them.
    ends: [String; 2],
}

impl FromStr for SearchRange {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let refuse = |why| ValueError::quoting(text, why, HELP);
        let (low, high) = text
            .split_once("..")
            .ok_or_else(|| refuse("is not a range"))?;
        let ends = [low, high.strip_prefix('=').unwrap_or(high)].map(str::trim);
        let is_number = |end: &&str| end.parse::<f64>().is_ok() || whole_number(end, "").is_ok();
        let unit = match ends.iter().rfind(|end| !is_number(end)) {
            None => Unit::Number,
            Some(end) if end.ends_with('%') => Unit::Share,
            Some(end) if end.contains('/') || end.contains(" per ") => Unit::PerSecond,
            Some(_) => Unit::Seconds,
        };
        let is_whole = ends.iter().all(|end| whole_number(end, "").is_ok());
        let read = |end: &str| match unit {
            Unit::Number if is_whole => Ok(whole_number(end, HELP)? as f64),
            Unit::Number => {
                let number = end
                    .parse()
                    .ok()
                    .filter(|number: &f64| number.is_finite() && *number >= 0.0);
                number.ok_or_else(|| refuse("must have ends of zero or more"))
            }
            Unit::Share => Ok(end.parse::<Chance>()?.get()),
            Unit::PerSecond => Ok(end.parse::<Rate>()?.per_second()),
            Unit::Seconds => Ok(seconds(end.parse::<Time>()?.0)),
        };
        let (low, high) = (read(ends[0])?, read(ends[1])?);
        if low >= high {
            return Err(refuse("must go from a lower value to a higher one"));
        }
        Ok(Self {
            low,
            high,
            unit,
            is_whole,
            ends: ends.map(str::to_owned),
        })
    }
}

impl SearchRange {
    /// `None` unless both ends are whole numbers.
    pub(super) fn counts(&self) -> Option<RangeInclusive<u64>> {
        self.is_whole.then_some(self.low as u64..=self.high as u64)
    }

    /// A value between two whole numbers that is not whole itself. Other ranges give `None`.
    pub(super) fn fraction_within(&self) -> Option<f64> {
        let has_whole_ends = self.low.fract() == 0.0 && self.high.fract() == 0.0;
        let fraction = self.low + 0.5;
        // From 2^52 on, an `f64` has no fractional part.
        (self.unit == Unit::Number && has_whole_ends && fraction.fract() > 0.0).then_some(fraction)
    }

    /// A value as a scenario would have it.
    pub fn text(&self, value: f64) -> String {
        match self.unit {
            _ if value == self.low => self.ends[0].clone(),
            _ if value == self.high => self.ends[1].clone(),
            Unit::Number => value.to_string(),
            Unit::Share => format!("{}%", rounded(value * 100.0, 12)),
            Unit::PerSecond => format!("{value}/s"),
            Unit::Seconds => Time((value * SECOND as f64).round() as u64).to_string(),
        }
    }

    /// How far apart two values near this one must be to be worth telling apart.
    pub fn step(&self, value: f64, precision: f64) -> f64 {
        if self.is_whole && value < FEW {
            1.0
        } else if self.is_whole {
            (value * precision).floor().max(1.0)
        } else if value == 0.0 {
            // No share of zero is ever reached, so there the range must give the scale.
            self.high * precision * precision
        } else {
            (value * precision).max(FINEST)
        }
    }

    /// The roundest value that is within `leeway` of `value`, and in the range.
    pub fn near(&self, value: f64, leeway: f64) -> f64 {
        let mut candidates = (1..=12).map(|digits| rounded(value, digits));
        let value = candidates
            .find(|candidate| (candidate - value).abs() <= leeway)
            .unwrap_or(value);
        let value = if self.is_whole { value.round() } else { value };
        value.clamp(self.low, self.high)
    }

    /// A value about halfway between two, by their ratio, if there is any between them.
    pub fn between(&self, low: f64, high: f64) -> Option<f64> {
        let middle = if low > 0.0 {
            (low * high).sqrt()
        } else {
            high / 2.0
        };
        let middle = self.near(middle, (middle - low) / 5.0);
        let middle = if self.is_whole {
            middle.max(low + 1.0)
        } else {
            middle
        };
        (low < middle && middle < high).then_some(middle)
    }

    /// About twice a value, or the end of the range.
    pub fn beyond(&self, value: f64) -> f64 {
        let next = if value > 0.0 {
            value * 2.0
        } else {
            self.high / 64.0
        };
        self.near(next, next / 10.0)
            .max(value + f64::from(self.is_whole))
            .min(self.high)
    }
}

/// Rounds to this many significant digits, so that the value prints without stray digits.
fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
