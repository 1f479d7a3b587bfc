//! Which percentile is meant: `min`, `p50`, `p99.9`, `max`.

use std::fmt;
use std::str::FromStr;

use crate::value::decimal::{Decimal, with_point};
use crate::value::{ValueError, nearest};

const HELP: &str = "name a percentile like `p50` or `p99.9`, or write `min` or `max`";

/// The share of all draws that lie at or below a percentile, in trillionths.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank(pub u64);

impl Rank {
    pub const MIN: Self = Self(0);
    pub const MAX: Self = Self::percent(100);

    pub const fn percent(percent: u64) -> Self {
        Self(percent * 10_000_000_000)
    }

    pub fn share(self) -> f64 {
        self.0 as f64 / Self::MAX.0 as f64
    }

    /// The cumulative hazard, which is this percentile of the exponential distribution with mean 1.
    pub fn hazard(self) -> f64 {
        -libm::log(Self(Self::MAX.0 - self.0).share())
    }
}

impl FromStr for Rank {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let refuse = |why, help: &str| Err(ValueError::quoting(text, why, help));
        let is_number = |number: &&str| {
            number.starts_with(|c: char| c.is_ascii_digit()) && number.parse::<f64>().is_ok()
        };
        let name = text.to_ascii_lowercase();
        let Some(number) = name.strip_prefix('p').filter(is_number) else {
            return match name.as_str() {
                "min" => Ok(Self::MIN),
                "median" => Ok(Self::percent(50)),
                "max" => Ok(Self::MAX),
                "mean" | "avg" | "average" => refuse(
                    "is not a percentile",
                    "the mean follows from the percentiles",
                ),
                _ => match nearest(text, ["min", "median", "max"]) {
                    Some(known) => {
                        refuse("is not a percentile", &format!("did you mean `{known}`?"))
                    }
                    None => refuse("is not a percentile", HELP),
                },
            };
        };
        let lacks_point = number.len() > 2 && !number.contains('.') && number != "100";
        let number = match number.strip_prefix("99") {
            // As metrics spell it: `p999` is `p99.9`.
            Some(decimals) if lacks_point => format!("99.{decimals}"),
            None if lacks_point => return refuse("needs a point, or is above p100", HELP),
            _ => number.to_owned(),
        };
        match Decimal::split(&number, HELP)?.0.times(Self::percent(1).0) {
            (rank, _) if rank > Self::MAX.0.into() => refuse("is above p100", HELP),
            (_, false) => refuse("has too many decimals", "use at most 10"),
            (rank, true) => Ok(Self(rank as u64)),
        }
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::MIN => f.write_str("min"),
            Self::MAX => f.write_str("max"),
            Self(rank) => write!(f, "p{}", with_point(rank, Self::percent(1).0)),
        }
    }
}
