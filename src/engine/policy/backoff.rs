//! How long a call waits before a retry.

use std::f64::consts::LN_10;

use crate::engine::RandomStream;
use crate::value::{Delay, HOUR, NEVER, Nanos, Time};

/// The standard normal distribution's p90, divided by its p99.
const Z_90_BY_Z_99: f64 = 0.550_885_609;

/// The keys of a caller that decide its waits.
pub(crate) struct Backoff<'a> {
    pub first: &'a Delay,
    pub factor: f64,
    pub max: Option<Time>,
}

impl Backoff<'_> {
    /// Draws the wait before the `retry`th retry, from 1.
    ///
    /// The range of `first` grows by the factor with each retry, until its top reaches the cap. It is the
    /// range that is capped and not the draw, or most late retries would wait for exactly the cap and come
    /// in a herd.
    pub fn draw(&self, retry: u32, random: &mut RandomStream) -> Nanos {
        let top = top_of(self.first);
        let cap = self.max.map_or(HOUR.max(top), |cap| cap.0);
        let growth = libm::pow(self.factor, f64::from(retry - 1));
        let grown = |time: Nanos| (time as f64 * growth).round() as Nanos;
        loop {
            let drawn = self.first.draw(random);
            let wait = if grown(top) <= cap {
                grown(drawn)
            } else {
                let scaled = u128::from(drawn) * u128::from(cap) / u128::from(top);
                Nanos::try_from(scaled).unwrap_or(NEVER)
            };
            // Only a draw above the top can pass the cap, and at most one in ten is.
            if self.max.is_none() || wait <= cap {
                return wait;
            }
        }
    }
}

/// The upper end of a delay's range. For a delay with a tail, its p90 stands in for that.
fn top_of(delay: &Delay) -> Nanos {
    match *delay {
        Delay::Fixed(top) | Delay::Uniform { high: top, .. } => top,
        Delay::Exp { mean } => (mean as f64 * LN_10).ceil() as Nanos,
        Delay::LogNormal(ref shape) => {
            let spread = libm::pow(shape.p99 as f64 / shape.median as f64, Z_90_BY_Z_99);
            (shape.median as f64 * spread).ceil() as Nanos
        }
        // Nearly all of these draws may be zero, which no growth would bring to the cap.
        Delay::Percentiles(ref percentiles) => percentiles.at(LN_10).max(delay.mean()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::stream;
    use crate::value::SECOND;

    /// The shortest, mean and longest of many waits in seconds, and the share of the most common wait.
    fn waits(backoff: &str, cap: Option<u64>, retry: u32) -> ([f64; 3], f64) {
        const DRAWS: usize = 20_000;
        let backoff = Backoff {
            first: &backoff.parse().unwrap(),
            factor: 2.0,
            max: cap.map(|seconds| Time(seconds * SECOND)),
        };
        let mut random = stream(1, "backoff");
        let mut waits = Vec::from_iter((0..DRAWS).map(|_| backoff.draw(retry, &mut random)));
        waits.sort_unstable();
        let mean = waits.iter().sum::<Nanos>() / DRAWS as Nanos;
        let herds = waits.chunk_by(|one, other| one == other).map(<[_]>::len);
        (
            [waits[0], mean, waits[DRAWS - 1]].map(|wait| wait as f64 / SECOND as f64),
            herds.max().unwrap() as f64 / DRAWS as f64,
        )
    }

    #[test]
    fn a_fixed_backoff_doubles_up_to_an_hour_unless_it_begins_longer() {
        for (retry, seconds) in [(1, 1.0), (2, 2.0), (3, 4.0), (13, 3600.0), (1000, 3600.0)] {
            assert_eq!(waits("1s", None, retry).0, [seconds; 3]);
        }
        assert_eq!(waits("2h", None, 5).0, [7200.0; 3]);
        assert_eq!(waits("0", None, 1000).0, [0.0; 3]);
        assert_eq!(waits("5s", Some(3), 1).0, [3.0; 3]);
    }

    #[test]
    fn a_range_keeps_its_shape_under_the_cap() {
        for (backoff, cap, retry, expected) in [
            ("0s..1s", Some(20), 3, [0.0, 2.0, 4.0]),
            ("0s..1s", Some(20), 8, [0.0, 10.0, 20.0]),
            ("1s..2s", Some(20), 1000, [10.0, 15.0, 20.0]),
            ("0s..1m", Some(20), 1, [0.0, 10.0, 20.0]),
            ("0s..1s", None, 1000, [0.0, 1800.0, 3600.0]),
        ] {
            let (seen, _) = waits(backoff, cap, retry);
            for (seen, right) in seen.into_iter().zip(expected) {
                assert!(
                    (seen - right).abs() < expected[2] / 100.0,
                    "{backoff}: {seen}"
                );
            }
        }
    }

    #[test]
    fn a_delay_with_a_tail_fills_the_range_without_a_herd_at_the_cap() {
        for backoff in [
            "exp(1s)",
            "lognormal(1s, 5s)",
            "percentiles(p50 = 1s, p99 = 5s)",
        ] {
            let ([_, _, longest], herd) = waits(backoff, Some(20), 30);
            assert!((19.9..=20.0).contains(&longest), "{backoff}: {longest}");
            assert!(herd < 0.001, "{backoff}: {herd}");
        }
        // An exponential that is cut at its p90 has a mean of (1 / ln 10 - 1 / 9) times that.
        let ([_, mean, _], _) = waits("exp(1s)", Some(20), 30);
        assert!((mean - 6.464).abs() < 0.15, "{mean}");
    }
}
