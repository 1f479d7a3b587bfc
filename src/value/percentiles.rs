//! A distribution of times that is given by some of its percentiles.

mod curve;
mod rank;

use std::fmt;

use super::decimal::ambiguous_comma;
use super::time::delay_part;
use super::{Nanos, Time, ValueError, YEAR};
use curve::QuantileCurve;
pub(crate) use rank::Rank;

const HELP: &str = r#"write percentiles like "percentiles(p50 = 2ms, p99 = 40ms, max = 200ms)""#;

/// Times at rising ranks, and the curve through them.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Percentiles {
    points: Vec<(Rank, Nanos)>,
    curve: QuantileCurve,
    min: Nanos,
    max: Nanos,
}

// The curve follows from the points, and holds no NaN.
impl Eq for Percentiles {}

impl Percentiles {
    /// The most points that one delay may name, `min` and `max` among them.
    pub const MAX_POINTS: usize = 128;
    /// How far the mean of a fitted delay may be from that of its data. At 90% load, an error in the
    /// mean service time makes one of ten times that share in the wait.
    #[cfg(feature = "cli")]
    pub const MEAN_TOLERANCE: f64 = 0.0025;

    /// Ranks must rise and times must not fall, and one point must be neither `min` nor `max`.
    pub fn new(points: Vec<(Rank, Nanos)>) -> Self {
        let time_at = |rank| {
            points
                .iter()
                .find(|point| point.0 == rank)
                .map(|point| point.1)
        };
        Self {
            curve: QuantileCurve::through(&points),
            min: time_at(Rank::MIN).unwrap_or(0),
            max: time_at(Rank::MAX).unwrap_or(YEAR),
            points,
        }
    }

    /// Reads what stands between the parentheses. The points may come in any order.
    pub(super) fn parse(list: &str) -> Result<Self, ValueError> {
        let list = list.trim();
        let is_digit = |byte: &u8| byte.is_ascii_digit();
        let splits_number = |[a, b, c]: &[u8; 3]| is_digit(a) && *b == b',' && is_digit(c);
        if list.as_bytes().array_windows().any(splits_number) {
            return Err(ambiguous_comma(list));
        }
        let items = list.split_terminator(',').take(Self::MAX_POINTS + 1);
        let mut points = items.map(point).collect::<Result<Vec<_>, _>>()?;
        if points.len() > Self::MAX_POINTS {
            let help = format!("name at most {}", Self::MAX_POINTS);
            return Err(ValueError::new("`percentiles` has too many points", help));
        }
        points.sort_unstable();
        for &[(low, low_time), (high, high_time)] in points.array_windows() {
            if low == high {
                let cause = format!("`{low}` is given twice");
                return Err(ValueError::new(cause, "give each percentile one time"));
            }
            if high_time < low_time {
                let (low_time, high_time) = (Time(low_time), Time(high_time));
                let cause = format!("`{high} = {high_time}` is less than `{low} = {low_time}`");
                return Err(ValueError::new(
                    cause,
                    "a higher percentile cannot be shorter",
                ));
            }
        }
        if points
            .iter()
            .all(|point| [Rank::MIN, Rank::MAX].contains(&point.0))
        {
            let cause = "`percentiles` needs a percentile besides `min` and `max`";
            return Err(ValueError::new(cause, HELP));
        }
        Ok(Self::new(points))
    }

    pub fn points(&self) -> &[(Rank, Nanos)] {
        &self.points
    }

    /// The time at a [cumulative hazard](Rank::hazard). An exponential draw makes it a draw of this.
    #[inline]
    pub fn at(&self, hazard: f64) -> Nanos {
        // Floats cannot hold the longest times exactly, and so may pass a bound.
        let nanos = (self.curve.at(hazard) + 0.5) as i64;
        nanos.cast_unsigned().min(self.max).max(self.min)
    }

    /// In nanoseconds.
    pub fn mean(&self) -> f64 {
        self.curve.mean()
    }

    /// The one time that every draw gives, if there is one.
    pub(super) fn constant(&self) -> Option<Nanos> {
        Some(self.at(0.0)).filter(|&least| least == self.at(f64::MAX))
    }
}

/// Reads `p99 = 40ms`.
fn point(text: &str) -> Result<(Rank, Nanos), ValueError> {
    let text = text.trim();
    let Some((rank, time)) = text.split_once('=') else {
        return Err(match text {
            "" => ValueError::new("`percentiles` has a comma too many", HELP),
            _ => ValueError::quoting(text, "needs a percentile, `=` and a time", HELP),
        });
    };
    Ok((rank.trim().parse()?, delay_part(time)?))
}

impl fmt::Display for Percentiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let points = self.points.iter();
        let points = points.map(|&(rank, time)| format!("{rank} = {}", Time(time)));
        write!(f, "percentiles({})", Vec::from_iter(points).join(", "))
    }
}

#[cfg(test)]
mod tests;
