//! Lengths of time that may be drawn anew each time they are used.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use rand::Rng;

use super::chance::fraction;
use super::logarithm::ln;
use super::text::text_value;
use super::time::delay_part;
use super::{Nanos, Percentiles, Time, ValueError, YEAR, nearest};

/// The 99th percentile of the standard normal distribution.
const Z_99: f64 = 2.326_347_874_040_841;

const HELP: &str = concat!(
    r#"write a delay like "5ms", "1ms..5ms", "exp(5ms)", "lognormal(5ms, 40ms)" "#,
    r#"or "percentiles(p50 = 2ms, p99 = 40ms)""#
);

/// A fixed time, or a distribution of times. No draw is longer than a year.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Delay {
    Fixed(Nanos),
    /// Both ends are included.
    Uniform {
        low: Nanos,
        high: Nanos,
    },
    Exp {
        mean: Nanos,
    },
    LogNormal(Arc<LogNormal>),
    Percentiles(Arc<Percentiles>),
}

/// A distribution whose logarithm is normal.
#[derive(Debug, PartialEq)]
pub(crate) struct LogNormal {
    pub median: Nanos,
    pub p99: Nanos,
    /// The standard deviation of the logarithm.
    sigma: f64,
}

/// `sigma` follows from the two times, and is never NaN.
impl Eq for LogNormal {}

// Delays lie among the settings that every request reads.
const _: () = assert!(size_of::<Delay>() <= 24);

text_value!(
    Delay,
    "a delay such as \"5ms\", \"1ms..5ms\", \"exp(5ms)\", \"lognormal(5ms, 40ms)\" or \
     \"percentiles(p50 = 2ms, p99 = 40ms)\"",
    [{ "type": "string" }, { "const": 0 }]
);

impl Delay {
    /// The lognormal distribution with this median and p99. It is a fixed time unless the median lies
    /// between zero and the p99.
    pub fn lognormal(median: Nanos, p99: Nanos) -> Self {
        if median == 0 || median >= p99 {
            return Self::Fixed(median);
        }
        let sigma = -ln(median as f64 / p99 as f64) / Z_99;
        Self::LogNormal(Arc::new(LogNormal { median, p99, sigma }))
    }

    /// Draws a time. A fixed delay leaves `rng` untouched.
    #[inline]
    pub fn draw(&self, rng: &mut impl Rng) -> Nanos {
        match *self {
            Self::Fixed(nanos) => nanos,
            _ => self.sample(rng),
        }
    }

    /// Uses raw bits and `libm` alone, so that a seed gives the same times on every platform.
    #[inline(never)]
    fn sample(&self, rng: &mut impl Rng) -> Nanos {
        match *self {
            Self::Fixed(nanos) => nanos,
            Self::Uniform { low, high } => {
                let choices = u128::from(high - low) + 1;
                low + ((u128::from(rng.next_u64()) * choices) >> 64) as Nanos
            }
            Self::Exp { mean } => rounded(mean.cast_signed() as f64 * exponential(rng)),
            Self::LogNormal(ref shape) => {
                rounded(shape.median as f64 * libm::exp(shape.sigma * normal(rng)))
            }
            Self::Percentiles(ref percentiles) => percentiles.at(exponential(rng)),
        }
    }

    /// Whether every draw is zero.
    pub fn is_zero(&self) -> bool {
        matches!(
            self,
            Self::Fixed(0) | Self::Uniform { high: 0, .. } | Self::Exp { mean: 0 }
        )
    }

    /// No draw is shorter than this.
    pub fn least(&self) -> Nanos {
        match *self {
            Self::Fixed(least) | Self::Uniform { low: least, .. } => least,
            _ => 0,
        }
    }

    pub fn mean(&self) -> Nanos {
        match *self {
            Self::Fixed(mean) | Self::Exp { mean } => mean,
            Self::Uniform { low, high } => (low + high).div_ceil(2),
            Self::LogNormal(ref shape) => {
                rounded(shape.median as f64 * libm::exp(shape.sigma * shape.sigma / 2.0))
            }
            Self::Percentiles(ref percentiles) => rounded(percentiles.mean()),
        }
    }
}

fn exponential(rng: &mut impl Rng) -> f64 {
    -ln(1.0 - fraction(rng))
}

/// By Marsaglia's polar method, which needs no cosine.
fn normal(rng: &mut impl Rng) -> f64 {
    loop {
        let [x, y] = [(); 2].map(|()| 2.0 * fraction(rng) - 1.0);
        let square = x * x + y * y;
        if (f64::EPSILON..1.0).contains(&square) {
            return x * libm::sqrt(-2.0 * ln(square) / square);
        }
    }
}

fn rounded(nanos: f64) -> Nanos {
    // By way of a signed number, which takes the processor one step.
    ((nanos + 0.5).min(YEAR as f64) as i64).cast_unsigned()
}

impl Default for Delay {
    fn default() -> Self {
        Self::Fixed(0)
    }
}

/// Percentiles that leave nothing to chance are a fixed delay, which is how `is_zero` knows them.
impl From<Percentiles> for Delay {
    fn from(percentiles: Percentiles) -> Self {
        match percentiles.constant() {
            Some(nanos) => Self::Fixed(nanos),
            None => Self::Percentiles(Arc::new(percentiles)),
        }
    }
}

impl FromStr for Delay {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let text = text.trim();
        if let Some((name, arguments)) = text.split_once('(') {
            return match arguments.strip_suffix(')') {
                Some(arguments) => distribution(name.trim(), arguments),
                None => Err(ValueError::quoting(text, "must end with `)`", HELP)),
            };
        }
        let Some((low, high)) = text.split_once("..") else {
            return delay_part(text).map(Self::Fixed);
        };
        if high.starts_with('.') {
            return Err(ValueError::new("a range has exactly two dots", HELP));
        }
        match (delay_part(low)?, delay_part(high)?) {
            (low, high) if low == high => Ok(Self::Fixed(low)),
            (low, high) if low < high => Ok(Self::Uniform { low, high }),
            (low, high) => Err(ValueError::new(
                format!("the range `{text}` runs backward"),
                format!(r#"write "{}..{}""#, Time(high), Time(low)),
            )),
        }
    }
}

fn distribution(name: &str, list: &str) -> Result<Delay, ValueError> {
    let refuse = |why: &str| Err(ValueError::new(why, HELP));
    let arguments: Vec<_> = list.split(',').collect();
    match (name.to_ascii_lowercase().as_str(), arguments.as_slice()) {
        ("exp", [mean]) => Ok(match delay_part(mean)? {
            0 => Delay::Fixed(0),
            mean => Delay::Exp { mean },
        }),
        ("lognormal", [median, p99]) => match (delay_part(median)?, delay_part(p99)?) {
            (median, p99) if median == p99 => Ok(Delay::Fixed(median)),
            (median, p99) if 0 < median && median < p99 => Ok(Delay::lognormal(median, p99)),
            _ => Err(ValueError::new(
                "the median of `lognormal` must lie between zero and its p99",
                r#"write the median first: "lognormal(5ms, 40ms)""#,
            )),
        },
        ("percentiles", _) => Percentiles::parse(list).map(Delay::from),
        ("exp", _) => refuse("`exp` takes one time, its mean, and no comma"),
        ("lognormal", _) => refuse("`lognormal` takes two times, its median and p99"),
        _ => Err(ValueError::new(
            format!("`{name}` is not a known distribution"),
            nearest(name, ["exp", "lognormal", "percentiles"])
                .map_or(HELP.to_owned(), |known| format!("did you mean `{known}`?")),
        )),
    }
}

impl fmt::Display for Delay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Fixed(nanos) => Time(nanos).fmt(f),
            Self::Uniform { low, high } => write!(f, "{}..{}", Time(low), Time(high)),
            Self::Exp { mean } => write!(f, "exp({})", Time(mean)),
            Self::LogNormal(ref shape) => {
                write!(f, "lognormal({}, {})", Time(shape.median), Time(shape.p99))
            }
            Self::Percentiles(ref percentiles) => percentiles.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::super::text::assert_refused;
    use super::*;

    fn sorted_draws(text: &str) -> Vec<Nanos> {
        let delay: Delay = text.parse().unwrap();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut draws: Vec<_> = (0..200_000).map(|_| delay.draw(&mut rng)).collect();
        draws.sort_unstable();
        draws
    }

    #[test]
    fn draws_follow_their_distribution() {
        // Median, p99 and mean in milliseconds, from each distribution's formulas.
        for (text, median, p99, mean) in [
            ("1ms..5ms", 3.0, 4.96, 3.0),
            ("exp(5ms)", 3.466, 23.03, 5.0),
            ("lognormal(5ms, 40ms)", 5.0, 40.0, 7.455),
        ] {
            let draws = sorted_draws(text);
            let near = |nanos: Nanos, millis: f64| (nanos as f64 / 1e6 / millis - 1.0).abs() < 0.03;
            assert!(near(draws[100_000], median), "{text}");
            assert!(near(draws[198_000], p99), "{text}");
            assert!(near(draws.iter().sum::<Nanos>() / 200_000, mean), "{text}");
            assert!(near(text.parse::<Delay>().unwrap().mean(), mean), "{text}");
        }
    }

    #[test]
    fn draws_reach_their_bounds_and_stay_inside() {
        let mut draws = sorted_draws("1ns..3ns");
        draws.dedup();
        assert_eq!(draws, [1, 2, 3]);
        assert_eq!(sorted_draws("lognormal(1ns, 1y)").last(), Some(&YEAR));
    }

    #[test]
    fn a_fixed_delay_draws_nothing() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        assert_eq!(
            "1s..1s".parse::<Delay>().unwrap().draw(&mut rng),
            1_000_000_000
        );
        assert_eq!(rng, Xoshiro256PlusPlus::seed_from_u64(1));
    }

    #[test]
    fn mistakes_name_their_cause() {
        assert_refused::<Delay>(&[
            ("2s..1s", "\"1s..2s\""),
            ("1..5ms", "needs a unit"),
            ("1s...5s", "two dots"),
            ("exp(5ms", "`)`"),
            ("exp(1,5s)", "comma"),
            ("lognorml(1s, 2s)", "`lognormal`?"),
            ("lognormal(2s, 1s)", "median first"),
            ("366d", "1 year"),
        ]);
    }
}
