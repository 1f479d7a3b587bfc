//! The most that a comparison lets a metric rise or fall.

use std::fmt;
use std::str::FromStr;

use super::own_metrics::is_own;
use crate::value::{percentile_of, within_of};

/// How the names of metrics end that are better the higher they are.
const HIGHER_IS_BETTER: [&str; 3] = ["ok", "throughput", "achieved_rate"];
/// How the names of metrics end that are better the lower they are. A distribution goes by its own name, such as `latency`.
const LOWER_IS_BETTER: [&str; 17] = [
    "latency",
    "visit_time",
    "wait",
    "time",
    "mailbox",
    "recovery",
    "failed",
    "failed_share",
    "errors",
    "timeouts",
    "rejected",
    "expired",
    "refused",
    "dropped",
    "dropped_rate",
    "short_circuited",
    "wasted",
];

/// `METRIC=+10%`, or `METRIC=-10%`.
#[derive(Debug, Clone)]
pub(crate) struct ChangeLimit {
    pub metric: String,
    /// The allowed change, as a share of the baseline. Its sign tells the direction, even at zero.
    pub change: f64,
    text: String,
}

impl ChangeLimit {
    /// Refuses a limit that bounds only how much better a metric may get, since any change for the
    /// worse would pass it. Beside a limit in the other direction it makes a band, which is fine.
    pub fn check_direction(&self, all: &[Self]) -> Result<(), String> {
        let bounds_rise = self.change.is_sign_positive();
        let is_band = (all.iter()).any(|other| {
            other.metric == self.metric && other.change.is_sign_positive() != bounds_rise
        });
        if is_band || is_higher_better(&self.metric) != Some(bounds_rise) {
            return Ok(());
        }
        let (better, worse, sign) = if bounds_rise {
            ("higher", "fall", '-')
        } else {
            ("lower", "rise", '+')
        };
        let (_, change) = self.text.rsplit_once('=').unwrap_or_default();
        let size = change.trim().trim_start_matches(['+', '-', '−']);
        Err(format!(
            "--limit {self} would pass any {worse}, but for this metric {better} is better; write \
             `{}={sign}{size}`, or give both limits to bound it on both sides",
            self.metric
        ))
    }
}

/// `None` where that depends on the design, as for `utilization` or a user's own metric.
pub(crate) fn is_higher_better(metric: &str) -> Option<bool> {
    let in_window = metric
        .strip_prefix("windows.")
        .and_then(|rest| rest.split_once('.'));
    let metric = in_window.map_or(metric, |(_, metric)| metric);
    if is_own(metric) {
        return None;
    }
    let distribution = percentile_of(metric).map(|(name, _)| name);
    let name = distribution
        .or(metric.strip_suffix(".mean"))
        .unwrap_or(metric);
    let (_, last_word) = name.rsplit_once('.')?;
    if within_of(metric).is_some() || HIGHER_IS_BETTER.contains(&last_word) {
        Some(true)
    } else {
        LOWER_IS_BETTER.contains(&last_word).then_some(false)
    }
}

impl FromStr for ChangeLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let read = || {
            let (metric, change) = text.rsplit_once('=')?;
            let number = change
                .trim()
                .strip_suffix('%')?
                .trim_end()
                .replace('−', "-");
            let percent: f64 = number
                .parse()
                .ok()
                .filter(|_| number.starts_with(['+', '-']))?;
            (percent.is_finite() && percent > -100.0).then(|| Self {
                metric: metric.trim().to_owned(),
                change: percent / 100.0,
                text: text.to_owned(),
            })
        };
        read().ok_or("write METRIC=+10% for the most that it may rise, or METRIC=-10% for a fall of under 100%")
    }
}

impl fmt::Display for ChangeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
