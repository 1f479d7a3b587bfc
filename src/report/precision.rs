//! Rounds a value no further than lets it be told from its bound.

use super::human::Count;
use crate::value::{Nanos, SECOND, Time, Unit};

/// `value` to three digits, or as many more as keep it on its side of `limit`.
pub(super) fn beside(value: f64, limit: f64, unit: Unit) -> String {
    let (shift, suffix) = match unit {
        Unit::Number => (0, ""),
        Unit::Seconds => (0, "s"),
        Unit::Share => (2, "%"),
        Unit::PerSecond => (0, "/s"),
    };
    let shown = shifted(value, shift);
    let leading = shown.max(f64::MIN_POSITIVE).log10().floor() as i32;
    let mut rounded = (3..=f64::DIGITS as i32).map(|digits| {
        let decimals = (digits - 1 - leading).max(0) as usize;
        format!("{shown:.decimals$}").parse().unwrap_or(shown)
    });
    let tells = |&candidate: &f64| {
        shifted(candidate, -shift).partial_cmp(&limit) == value.partial_cmp(&limit)
    };
    let shown = rounded.find(tells).unwrap_or(shown);

    let text = shown.to_string();
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    match (unit, whole.parse()) {
        (Unit::Seconds, _) if fraction.len() <= ".123456789".len() => {
            Time((shown * SECOND as f64).round() as Nanos).to_string()
        }
        (_, Ok(whole)) => format!("{}{fraction}{suffix}", Count(whole)),
        (_, Err(_)) => format!("{text}{suffix}"),
    }
}

/// Moves the decimal point. Multiplying would round a second time.
fn shifted(value: f64, places: i32) -> f64 {
    format!("{value}e{places}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_has_as_few_digits_as_tell_it_from_its_bound() {
        for (value, limit, unit, text) in [
            (0.9998, 1.0, Unit::Share, "99.98%"),
            (0.830_952_7, 0.01, Unit::Share, "83.1%"),
            (0.001_000_04, 0.001, Unit::Share, "0.100004%"),
            (0.07, 0.07, Unit::Share, "7%"),
            (0.0, 0.0, Unit::Number, "0"),
            (120_450.0, 5.0, Unit::Number, "120,450"),
            (1_000.4, 1_000.0, Unit::PerSecond, "1,000.4/s"),
            (0.023_03, 0.023, Unit::Seconds, "23.03ms"),
            (0.023_03, 1.0, Unit::Seconds, "23ms"),
            (90.000_000_001, 90.0, Unit::Seconds, "1m 30.000000001s"),
            (0.010_000_000_4, 0.01, Unit::Seconds, "0.0100000004s"),
        ] {
            assert_eq!(beside(value, limit, unit), text);
        }
    }
}
