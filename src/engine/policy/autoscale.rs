//! The key `autoscale`, and the rule of Kubernetes' horizontal pod autoscaler.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::MAX_SHARDS;
use crate::value::{Chance, KeyPath, MILLISECOND, Nanos, Problem, SECOND, Time, schema, within};

/// Nothing changes while the busy share is within this share of its target.
const TOLERANCE: f64 = 0.1;
/// Keeps the rounding of floats from deciding a case that lies exactly on a limit.
const SLACK: f64 = 1e-9;

/// Adds and removes replicas, to keep their busy share near a target.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AutoscaleConfig {
    /// The fewest replicas; 1 by default.
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = MAX_SHARDS))]
    pub min: u64,
    /// The most replicas.
    #[schemars(range(min = 1, max = MAX_SHARDS))]
    pub max: u64,
    /// The busy share to aim for: of the cores if there are `cores`, or else of the workers; "60%" by default.
    #[serde(default = "Chance::percent::<60>")]
    #[schemars(transform = schema::not_zero)]
    pub target: Chance,
    /// The time between two decisions; "15s" by default.
    #[serde(default = "seconds::<15>")]
    #[schemars(transform = schema::not_zero)]
    pub every: Time,
    /// How long a new replica takes until it serves; "60s" by default.
    #[serde(default = "seconds::<60>")]
    pub start_up: Time,
    /// It scales down only to the highest number that it wished for in this time; "5m" by default.
    #[serde(default = "seconds::<300>")]
    pub cool_down: Time,
}

fn one() -> u64 {
    1
}

fn seconds<const COUNT: u64>() -> Time {
    Time(COUNT * SECOND)
}

impl AutoscaleConfig {
    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        within(at.key("min"), self.min, 1..=MAX_SHARDS)?;
        within(at.key("max"), self.max, self.min..=MAX_SHARDS)?;
        if self.target.is_zero() {
            let why = "no number of replicas brings the busy share down to zero";
            return Err(Problem::new(at.key("target"), why).help("give a share such as \"60%\""));
        }
        if self.every < Time(MILLISECOND) {
            let why = "the time between two decisions must be at least 1ms";
            return Err(Problem::new(at.key("every"), why).help("Kubernetes has \"15s\""));
        }
        Ok(())
    }
}

/// Decides how many replicas there should be.
#[derive(Debug)]
pub(crate) struct ScalingRule {
    pub config: AutoscaleConfig,
    /// The wishes within `cool_down` that no later one has reached, with their times. The first is the highest.
    wishes: VecDeque<(Nanos, u16)>,
}

impl ScalingRule {
    /// The number at the start counts as a wish, so nothing is removed within the first `cool_down`.
    pub fn new(config: AutoscaleConfig, replicas: u16) -> Self {
        Self {
            config,
            wishes: VecDeque::from([(0, replicas)]),
        }
    }

    /// The number to have from now on. Of the `current` replicas, only the `ready` ones serve, and they have
    /// been this `busy` on average. The others are starting, or down.
    pub fn decide(&mut self, now: Nanos, current: u16, ready: u16, busy: f64) -> u16 {
        let wish = self.wish(current, ready, busy);
        let cool_down = self.config.cool_down.0;
        while self
            .wishes
            .pop_back_if(|(_, earlier)| *earlier <= wish)
            .is_some()
        {}
        while self
            .wishes
            .pop_front_if(|(at, _)| now - *at >= cool_down)
            .is_some()
        {}
        self.wishes.push_back((now, wish));
        wish.max(current.min(self.wishes[0].1))
    }

    fn wish(&self, current: u16, ready: u16, busy: f64) -> u16 {
        // Kubernetes measures in whole percent, rounded down.
        let ratio = (busy * 100.0 + SLACK).floor() / 100.0 / self.config.target.get();
        let needed = f64::from(ready) * ratio;
        // On the way up, replicas that do not serve yet count as idle, so that they are not ordered twice.
        let is_enough = ratio > 1.0 && needed <= f64::from(current) * (1.0 + TOLERANCE + SLACK);
        if ready == 0 || is_enough || (ratio - 1.0).abs() <= TOLERANCE + SLACK {
            return current;
        }
        ((needed - SLACK).ceil() as u64).clamp(self.config.min, self.config.max) as u16
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(replicas: u16) -> ScalingRule {
        let config = toml_edit::de::from_str("min = 2\nmax = 20\ncool_down = '60s'").unwrap();
        ScalingRule::new(config, replicas)
    }

    #[test]
    fn it_scales_up_by_the_ratio_to_the_target_unless_that_is_within_a_tenth() {
        for (busy, replicas) in [(0.66, 10), (0.669, 10), (0.67, 12), (0.9, 15), (1.0, 17)] {
            assert_eq!(rule(10).decide(SECOND, 10, 10, busy), replicas, "{busy}");
        }
        assert_eq!(rule(15).decide(SECOND, 15, 15, 1.0), 20);
    }

    #[test]
    fn replicas_that_are_starting_are_not_ordered_again() {
        assert_eq!(rule(4).decide(SECOND, 6, 4, 0.95), 6);
        assert_eq!(rule(4).decide(SECOND, 6, 4, 1.0), 7);
    }

    #[test]
    fn it_scales_down_to_the_highest_wish_within_the_cool_down() {
        let (mut rule, mut current) = (rule(10), 10);
        let decisions =
            [(20, 0.3), (40, 0.42), (60, 0.0), (80, 0.0), (100, 0.0)].map(|(second, busy)| {
                current = rule.decide(second * SECOND, current, current, busy);
                current
            });
        assert_eq!(decisions, [10, 10, 7, 7, 2]);
    }
}
