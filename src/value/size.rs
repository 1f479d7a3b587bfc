//! Amounts of memory.

use std::fmt;
use std::str::FromStr;

use super::ValueError;
use super::decimal::Decimal;

const HELP: &str = r#"write a size like "512MB" or "2GiB""#;

/// From the largest to the smallest.
const UNITS: [(&str, u64); 9] = [
    ("TiB", 1 << 40),
    ("TB", 1_000_000_000_000),
    ("GiB", 1 << 30),
    ("GB", 1_000_000_000),
    ("MiB", 1 << 20),
    ("MB", 1_000_000),
    ("KiB", 1 << 10),
    ("kB", 1_000),
    ("B", 1),
];

/// A number of bytes: `"512MB"`, `"2GiB"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Size(pub u64);

impl FromStr for Size {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let refuse = |why: &str| ValueError::quoting(text, why, HELP);
        let (number, unit) = Decimal::split(text, HELP)?;
        match unit {
            "" if number.is_zero() => return Ok(Self(0)),
            "" => return Err(refuse("needs a unit")),
            _ => {}
        }
        // `512M` and `2Gi` are common too.
        let is_meant = |name: &str| name.eq_ignore_ascii_case(unit);
        let mut units = UNITS.into_iter();
        let found = units.find(|(name, _)| is_meant(name) || is_meant(name.trim_end_matches('B')));
        let (_, bytes) = found.ok_or_else(|| refuse("has an unknown unit"))?;
        let (total, _) = number.times(bytes);
        u64::try_from(total)
            .map(Self)
            .map_err(|_| refuse("is too large"))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, bytes) = UNITS
            .into_iter()
            .find(|&(_, bytes)| self.0 >= bytes && self.0.is_multiple_of(bytes))
            .unwrap_or(("B", 1));
        write!(f, "{}{name}", self.0 / bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::super::text::assert_refused;
    use super::*;

    #[test]
    fn units_are_decimal_or_binary() {
        assert_eq!("512MB".parse(), Ok(Size(512_000_000)));
        assert_eq!("1.5 gi".parse(), Ok(Size(1_610_612_736)));
        assert_eq!(Size(2_147_483_648).to_string(), "2GiB");
        assert_refused::<Size>(&[
            ("512", "needs a unit"),
            ("1XB", "unit"),
            ("1e9TB", "too large"),
        ]);
    }
}
