//! The kinds of thing that are tallied: how each merges, and which metrics it gives.

use serde::{Deserialize, Serialize};

use super::Distribution;
use crate::value::{Metric, Nanos, SECOND, Unit, seconds};

const QUANTILES: [(&str, f64); 7] = [
    ("min", 0.0),
    ("p50", 0.5),
    ("p90", 0.9),
    ("p95", 0.95),
    ("p99", 0.99),
    ("p999", 0.999),
    ("max", 1.0),
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Measure {
    Count(u64),
    Peak(u64),
    Seconds(Nanos),
    Ratio {
        part: u64,
        whole: u64,
    },
    /// A count over `span`, or else over the measured time.
    PerSecond {
        count: u64,
        span: Option<Nanos>,
    },
    /// A level, integrated over time and summed over actors.
    TimeAverage {
        integral: u128,
        actors: u64,
    },
    Spread(Distribution),
}

impl Measure {
    pub fn merge(&mut self, other: Self) {
        match (self, other) {
            (Self::Count(a), Self::Count(b)) => *a += b,
            (Self::Peak(a), Self::Peak(b)) | (Self::Seconds(a), Self::Seconds(b)) => *a = b.max(*a),
            (Self::Ratio { part, whole }, Self::Ratio { part: p, whole: w }) => {
                (*part, *whole) = (*part + p, *whole + w);
            }
            (Self::PerSecond { count, span }, Self::PerSecond { count: c, span: s }) => {
                (*count, *span) = (*count + c, s.max(*span));
            }
            (
                Self::TimeAverage { integral, actors },
                Self::TimeAverage {
                    integral: i,
                    actors: a,
                },
            ) => {
                (*integral, *actors) = (*integral + i, *actors + a);
            }
            (Self::Spread(a), Self::Spread(b)) => a.merge(b),
            (a, b) => unreachable!("one name was tallied as both {a:?} and {b:?}"),
        }
    }

    /// The metrics of the measure called `name`, over a run that measured for `window`.
    pub fn metrics(&self, name: &str, window: Nanos) -> Vec<(String, Option<Metric>)> {
        let divide = |part: f64, whole: f64| (whole > 0.0).then(|| Metric::Real(part / whole));
        let value = match *self {
            Self::Count(count) | Self::Peak(count) => Some(Metric::Count(count)),
            Self::Seconds(time) => Some(Metric::Real(seconds(time))),
            Self::Ratio { part, whole } => divide(part as f64, whole as f64),
            Self::PerSecond { count, span } => {
                divide(count as f64, seconds(span.unwrap_or(window)))
            }
            Self::TimeAverage { integral, actors } => {
                divide(integral as f64, window as f64 * actors as f64)
            }
            Self::Spread(ref samples) => return spread(name, samples),
        };
        vec![(name.to_owned(), value)]
    }
}

/// How many of a distribution's samples make one unit of its metrics.
pub(super) fn scale(name: &str) -> f64 {
    if Unit::of(&format!("{name}.mean")) == Unit::Seconds {
        SECOND as f64
    } else {
        1.0
    }
}

fn spread(name: &str, samples: &Distribution) -> Vec<(String, Option<Metric>)> {
    let scale = scale(name);
    let real = |value: f64| Metric::Real(value / scale);
    let whole = |value: u64| {
        if scale == 1.0 {
            Metric::Count(value)
        } else {
            real(value as f64)
        }
    };
    [
        ("mean", samples.mean().map(real)),
        ("sd", samples.sd().map(real)),
    ]
    .into_iter()
    .chain(QUANTILES.map(|(key, share)| (key, samples.quantile(share).map(whole))))
    .map(|(key, value)| (format!("{name}.{key}"), value))
    .collect()
}
