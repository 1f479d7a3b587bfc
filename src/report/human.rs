//! Numbers as people read them. Displaying one allocates nothing, since logs do it for every line.

use std::fmt::{self, Display};

pub(crate) use crate::value::Count;
use crate::value::{HOUR, MICROSECOND, MILLISECOND, Nanos, SECOND, Unit};

/// A length of time to three digits (`4.21ms`), or from a minute on to two units (`1m 30s`).
pub(crate) struct Span(pub Nanos);

impl Span {
    pub fn from_seconds(seconds: f64) -> Self {
        Self((seconds * SECOND as f64).round() as Nanos)
    }

    /// The time rounded to three digits, or to the second if that is finer.
    pub fn rounded(&self) -> Nanos {
        let step = 10_u64
            .pow(self.0.max(1).ilog10().saturating_sub(2))
            .min(SECOND);
        self.0.saturating_add(step / 2) / step * step
    }
}

impl Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [(Nanos, &str); 7] = [
            (24 * HOUR, "d"),
            (HOUR, "h"),
            (60 * SECOND, "m"),
            (SECOND, "s"),
            (MILLISECOND, "ms"),
            (MICROSECOND, "us"),
            (1, "ns"),
        ];
        // Rounding comes before the choice of unit, so that 999.9us is 1ms.
        let nanos = self.rounded();
        if nanos == 0 {
            return f.write_str("0s");
        }
        let index = UNITS.iter().take_while(|unit| nanos < unit.0).count();
        let (length, name) = UNITS[index];
        if length <= SECOND {
            return write!(f, "{}{name}", nanos as f64 / length as f64);
        }
        write!(f, "{}{name}", nanos / length)?;
        let (smaller, name) = UNITS[index + 1];
        match nanos % length / smaller {
            0 => Ok(()),
            rest => write!(f, " {rest}{name}"),
        }
    }
}

/// A count with its noun: `1 violation`, `2 violations`.
pub(crate) struct Counted(pub u64, pub &'static str);

impl Display for Counted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.0 == 1 { "" } else { "s" };
        write!(f, "{} {}{plural}", Count(self.0), self.1)
    }
}

/// A few names in a sentence: `a and b`, or `a, b and 7 more`.
pub(crate) fn listed(names: &[impl Display]) -> String {
    match names {
        [] => String::new(),
        [only] => only.to_string(),
        [first, second] => format!("{first} and {second}"),
        [first, second, third] => format!("{first}, {second} and {third}"),
        [first, second, rest @ ..] => {
            format!("{first}, {second} and {} more", Count(rest.len() as u64))
        }
    }
}

/// A metric's value in its unit, rounded to about three digits.
pub(crate) struct Quantity(pub f64, pub Unit);

impl Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, suffix) = match *self {
            Self(seconds, Unit::Seconds) => return Span::from_seconds(seconds).fmt(f),
            Self(number, Unit::Number) => (number, ""),
            Self(share, Unit::Share) => (share * 100.0, "%"),
            Self(rate, Unit::PerSecond) => (rate, "/s"),
        };
        if number >= 100.0 || number == 0.0 {
            return write!(f, "{}{suffix}", Count(number.round() as u64));
        }
        // Below 1, two digits say enough.
        let digits = if number < 1.0 { 2 } else { 3 };
        let scale = 10_f64.powi(digits - 1 - number.log10().floor() as i32);
        write!(f, "{}{suffix}", (number * scale).round() / scale)
    }
}

/// Like [`Quantity`], but short enough for the margin of a chart: `12.5k/s`.
pub(crate) struct Brief(pub f64, pub Unit);

impl Display for Brief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(value, unit) = *self;
        let (divisor, prefix) = match value {
            _ if unit == Unit::Seconds || value < 1e4 => return Quantity(value, unit).fmt(f),
            ..1e6 => (1e3, "k"),
            ..1e9 => (1e6, "M"),
            _ => (1e9, "G"),
        };
        let suffix = if unit == Unit::PerSecond { "/s" } else { "" };
        write!(
            f,
            "{}{prefix}{suffix}",
            Quantity(value / divisor, Unit::Number)
        )
    }
}

/// Writes both ends with `joint` between them, or only one end if they read the same.
pub(super) fn range(from: impl Display, to: impl Display, joint: &str) -> String {
    match (from.to_string(), to.to_string()) {
        (from, to) if from == to => from,
        (from, to) => [from, to].join(joint),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_rounded_before_their_unit_is_chosen() {
        for (nanos, text) in [
            (0, "0s"),
            (999, "999ns"),
            (50_000, "50us"),
            (999_900, "1ms"),
            (4_214_999, "4.21ms"),
            (59_970_000_000, "1m"),
            (90 * SECOND, "1m 30s"),
            (3_725 * SECOND, "1h 2m"),
            (u64::MAX, "213503d 23h"),
        ] {
            assert_eq!(Span(nanos).to_string(), text);
        }
    }

    #[test]
    fn quantities_carry_their_unit() {
        for (value, unit, text) in [
            (1_002_003.0, Unit::Number, "1,002,003"),
            (4.476, Unit::Number, "4.48"),
            (0.0, Unit::Share, "0%"),
            (0.000_012_3, Unit::Share, "0.0012%"),
            (0.1926, Unit::Share, "19.3%"),
            (998.1, Unit::PerSecond, "998/s"),
            (0.02303, Unit::Seconds, "23ms"),
        ] {
            assert_eq!(Quantity(value, unit).to_string(), text);
        }
    }
}
