//! Numbers as people write them, read and written without rounding.

use std::fmt::{self, Display};

use super::ValueError;

/// With this many digits, a number times any unit still fits 128 bits.
const MAX_DIGITS: usize = 24;

/// A number that is not negative: `digits` times ten to the `exponent`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Decimal {
    digits: u128,
    exponent: i32,
}

impl Decimal {
    /// Reads the number that `text` starts with, and returns what follows it, trimmed.
    /// `help` shows a valid value, for errors that have nothing better to suggest.
    pub fn split<'a>(text: &'a str, help: &str) -> Result<(Self, &'a str), ValueError> {
        let text = text.trim();
        if text.starts_with(['-', '−']) {
            return Err(ValueError::quoting(text, "is negative", help));
        }
        let rest = text.trim_start_matches(|c| matches!(c, '0'..='9' | '.' | ',' | '_'));
        let number = &text[..text.len() - rest.len()];
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if !number.contains(|c: char| c.is_ascii_digit()) || fraction.contains('.') {
            let cause = match text {
                "" => "a number is missing".to_owned(),
                _ => format!("`{text}` does not start with a number"),
            };
            return Err(ValueError::new(cause, help));
        }
        if fraction.contains(',') || !commas_mark_thousands(whole) {
            return Err(ambiguous_comma(text));
        }
        let fraction = fraction.replace('_', "");
        let all = whole.replace([',', '_'], "") + &fraction;
        let significant = all.trim_start_matches('0');
        let kept = significant.trim_end_matches('0');
        if kept.len() > MAX_DIGITS {
            return Err(ValueError::quoting(text, "has too many digits", help));
        }
        // If the number is zero, no digit is kept.
        let digits = kept.parse().unwrap_or(0);
        let (power, rest) = split_power(rest).unwrap_or((0, rest));
        let zeros = (significant.len() - kept.len()) as i32;
        let exponent = power + zeros - fraction.len() as i32;
        Ok((Self { digits, exponent }, rest.trim_start()))
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0
    }

    /// The whole part of this many `unit`s, saturating, and whether nothing was cut off.
    pub fn times(self, unit: u64) -> (u128, bool) {
        let product = self.digits.saturating_mul(unit.into());
        let power = 10_u128.saturating_pow(self.exponent.unsigned_abs());
        if self.exponent >= 0 {
            (product.saturating_mul(power), true)
        } else {
            (product / power, product.is_multiple_of(power))
        }
    }

    /// The float nearest to this number times ten to the `shift`.
    pub fn to_f64(self, shift: i32) -> f64 {
        // The standard parser rounds once; multiplying floats would round twice.
        let text = format!("{}e{}", self.digits, self.exponent + shift);
        text.parse().expect("digits and an exponent make a float")
    }
}

/// Reads the `e-3` of `1e-3`.
fn split_power(text: &str) -> Option<(i32, &str)> {
    let signed = text.strip_prefix(['e', 'E'])?;
    let unsigned = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    let rest = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
    let power: i16 = signed[..signed.len() - rest.len()].parse().ok()?;
    Some((power.into(), rest))
}

fn commas_mark_thousands(whole: &str) -> bool {
    whole.split_once(',').is_none_or(|(first, rest)| {
        (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && rest.split(',').all(|group| group.len() == 3)
    })
}

pub(super) fn ambiguous_comma(text: &str) -> ValueError {
    ValueError::new(
        format!("the comma in `{text}` is ambiguous"),
        "write decimals with a point, as in 1.5, and leave out other commas",
    )
}

/// Reads a whole number, such as `1000`, `1,000` or `1e3`.
pub(crate) fn whole_number(text: &str, help: &str) -> Result<u64, ValueError> {
    let (number, rest) = Decimal::split(text, help)?;
    let (value, exact) = number.times(1);
    // Where a point marks thousands, `1.000` is not one.
    let dotted = text.contains('.') && !text.contains(['e', 'E']);
    if !rest.is_empty() || !exact || dotted {
        return Err(ValueError::quoting(text, "is not a whole number", help));
    }
    u64::try_from(value).map_err(|_| ValueError::quoting(text, "is too large", help))
}

/// A whole number with its thousands separated: `1,234,567`.
pub(crate) struct Count(pub u64);

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..1000 => write!(f, "{}", self.0),
            count => write!(f, "{},{:03}", Self(count / 1000), count % 1000),
        }
    }
}

/// Writes `value / unit` in full, where `unit` is a power of ten.
pub(super) fn with_point(value: u64, unit: u64) -> String {
    let width = unit.ilog10() as usize;
    let text = format!("{}.{:0width$}", value / unit, value % unit);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_numbers_take_separators_and_exponents() {
        for text in ["1200000", "1,200,000", "1_200_000", "1.2e6", " 1200000 "] {
            assert_eq!(whole_number(text, ""), Ok(1_200_000), "{text}");
        }
    }

    #[test]
    fn doubtful_whole_numbers_are_refused() {
        for text in [
            "", "1,5", "0,500", "1234,567", "1.000", "1.2.3", "1e-1", "1e99", "-1", "5k",
        ] {
            assert!(whole_number(text, "").is_err(), "{text}");
        }
    }
}
