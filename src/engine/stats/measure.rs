//! The kinds of thing that are counted: how each merges, and which metrics it gives.

use serde::{Deserialize, Serialize};

use super::Distribution;
use crate::value::{Metric, Nanos, PERCENTILES, Unit, seconds};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Measure {
    Count(u64),
    Peak(u64),
    Ratio {
        part: u64,
        whole: u64,
    },
    /// An amount over `span`, or else over the time that its window covers.
    PerSecond {
        amount: f64,
        span: Option<Nanos>,
    },
    /// A level, integrated over time and summed over this many actors. One that was there for only
    /// a part of the time counts in proportion.
    TimeAverage(u128, f64),
    /// The time average of the one actor whose mean is highest.
    HighestAverage(u128, f64),
    Distribution(Box<Distribution>),
}

impl Measure {
    pub fn merge(&mut self, other: Self) {
        match (self, other) {
            (Self::Count(a), Self::Count(b)) => *a += b,
            (Self::Peak(a), Self::Peak(b)) => *a = b.max(*a),
            (Self::Ratio { part, whole }, Self::Ratio { part: p, whole: w }) => {
                *part += p;
                *whole += w;
            }
            (Self::PerSecond { amount, span }, Self::PerSecond { amount: a, span: s }) => {
                *amount += a;
                *span = s.max(*span);
            }
            (Self::TimeAverage(integral, actors), Self::TimeAverage(i, a)) => {
                *integral += i;
                *actors += a;
            }
            (Self::HighestAverage(integral, actors), Self::HighestAverage(i, a)) => {
                if a > 0.0 && (*actors == 0.0 || i as f64 / a > *integral as f64 / *actors) {
                    *integral = i;
                    *actors = a;
                }
            }
            (Self::Distribution(a), Self::Distribution(b)) => a.merge(*b),
            (a, b) => unreachable!("one name was tallied as both {a:?} and {b:?}"),
        }
    }

    /// Whether anything was counted.
    pub fn is_positive(&self) -> bool {
        match *self {
            Self::Count(amount) | Self::Peak(amount) => amount > 0,
            Self::Ratio { part, .. } => part > 0,
            Self::PerSecond { amount, .. } => amount > 0.0,
            Self::TimeAverage(integral, _) | Self::HighestAverage(integral, _) => integral > 0,
            Self::Distribution(ref samples) => samples.count() > 0,
        }
    }

    /// The metrics of the measure called `name`, whose window covers the time `covered`.
    pub fn read(&self, name: String, unit: Unit, covered: Nanos) -> Vec<(String, Option<Metric>)> {
        let divide = |part: f64, whole: f64| (whole > 0.0).then(|| Metric::Real(part / whole));
        let value = match *self {
            Self::Peak(time) if unit == Unit::Seconds => Some(Metric::Real(seconds(time))),
            Self::Count(count) | Self::Peak(count) => Some(Metric::Count(count)),
            Self::Ratio { part, whole } => divide(part as f64, whole as f64),
            Self::PerSecond { amount, span } => divide(amount, seconds(span.unwrap_or(covered))),
            Self::TimeAverage(integral, actors) | Self::HighestAverage(integral, actors) => {
                divide(integral as f64, covered as f64 * actors)
            }
            Self::Distribution(ref samples) => return figures(&name, unit, samples),
        };
        vec![(name, value)]
    }
}

fn figures(name: &str, unit: Unit, samples: &Distribution) -> Vec<(String, Option<Metric>)> {
    let real = |value: f64| Metric::Real(value / unit.scale());
    let whole = |value: u64| match unit {
        Unit::Number => Metric::Count(value),
        _ => real(value as f64),
    };
    let moments = [("mean", samples.mean()), ("sd", samples.sd())];
    let moments = moments.map(|(key, value)| (key, value.map(real)));
    let percentiles = PERCENTILES.map(|(key, rank)| (key, samples.percentile(rank).map(whole)));
    let all = moments.into_iter().chain(percentiles);
    all.map(|(key, value)| ([name, ".", key].concat(), value))
        .collect()
}
