//! How likely something is.

use std::fmt;
use std::str::FromStr;

use rand::Rng;

use super::ValueError;
use super::decimal::Decimal;
use super::text::text_value;

const HELP: &str = r#"write a number from 0 to 1, like 0.01, or a percentage, like "1%""#;

/// A probability: `0.01` or `"1%"`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Chance(f64);

text_value!(
    Chance,
    "a chance such as 0.01 or \"1%\"",
    [
        { "type": "number", "minimum": 0, "maximum": 1 },
        { "type": "string", "pattern": r"^\s*(100(\.0*)?|[0-9]{0,2}(\.[0-9]+)?)\s*%\s*$" },
        { "type": "string", "pattern": r"^\s*(1(\.0*)?|0(\.[0-9]+)?)\s*$" },
    ]
);

impl Chance {
    pub const HALF: Self = Self(0.5);
    pub const CERTAIN: Self = Self(1.0);

    /// For the default of a key.
    pub fn percent<const PERCENT: u8>() -> Self {
        Self(f64::from(PERCENT) / 100.0)
    }

    /// The nearest chance to any number.
    pub fn clamped(probability: f64) -> Self {
        Self(if probability > 0.0 {
            probability.min(1.0)
        } else {
            0.0
        })
    }

    pub fn halved(self) -> Self {
        Self(self.0 / 2.0)
    }

    /// Decides one case. A chance of 0% or 100% leaves `rng` untouched.
    #[inline]
    pub fn happens(&self, rng: &mut impl Rng) -> bool {
        self.is_certain() || (!self.is_zero() && fraction(rng) < self.0)
    }

    pub fn is_zero(&self) -> bool {
        self.0 == 0.0
    }

    pub fn is_certain(&self) -> bool {
        self.0 == 1.0
    }

    /// The probability, from 0 to 1.
    pub fn get(&self) -> f64 {
        self.0
    }
}

/// A uniform draw from 0 up to, but not including, 1.
pub(super) fn fraction(rng: &mut impl Rng) -> f64 {
    (rng.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
}

impl FromStr for Chance {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let text = text.trim();
        let (number, unit) = Decimal::split(text, HELP)?;
        let chance = match unit {
            "" => number.to_f64(0),
            "%" => number.to_f64(-2),
            _ => return Err(ValueError::quoting(text, "is not a chance", HELP)),
        };
        if chance <= 1.0 {
            return Ok(Self(chance));
        }
        let help = match unit {
            "" if chance <= 100.0 => format!(r#"for {text} percent, write "{text}%""#),
            _ => HELP.to_owned(),
        };
        let cause = format!("a chance is at most 1, or 100%, but this is `{text}`");
        Err(ValueError::new(cause, help))
    }
}

impl fmt::Display for Chance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::super::text::assert_refused;
    use super::*;

    #[test]
    fn a_percentage_equals_its_fraction() {
        assert_eq!("0.7 %".parse(), Ok(Chance(0.007)));
        assert!("100%".parse::<Chance>().unwrap().is_certain());
    }

    #[test]
    fn it_happens_as_often_as_it_says() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        assert!(!Chance(0.0).happens(&mut rng));
        assert_eq!(rng, Xoshiro256PlusPlus::seed_from_u64(1));
        let hits = (0..100_000)
            .filter(|_| Chance(0.1).happens(&mut rng))
            .count();
        assert!((9_600..10_400).contains(&hits), "{hits}");
    }

    #[test]
    fn mistakes_name_their_cause() {
        assert_refused::<Chance>(&[
            ("5", "\"5%\""),
            ("101%", "at most"),
            ("0,5", "comma"),
            ("NaN", "number"),
        ]);
    }
}
