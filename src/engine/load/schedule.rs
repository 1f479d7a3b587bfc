//! When each member arrives.
//!
//! Arrivals are first laid out at a rate of one, evenly or at random. Arrival `u` is then due when
//! the integral of the real rate reaches `u`, which serves steady rates and ramps alike.

use std::sync::Arc;

use super::config::{LoadConfig, Spacing};
use crate::engine::RandomStream;
use crate::value::{Delay, NEVER, Nanos, Rate, SECOND, seconds};

/// A stretch over which the rate changes linearly.
#[derive(Debug, Clone, Copy, Default)]
struct Ramp {
    begins: Nanos,
    ends: Nanos,
    /// Arrivals expected before it.
    before: f64,
    /// Arrivals a second at its beginning.
    rate: f64,
    /// The change of that in a second.
    slope: f64,
}

impl Ramp {
    /// Arrivals expected from the schedule's start until `time`.
    fn expected(&self, time: Nanos) -> f64 {
        let span = seconds(time.min(self.ends) - self.begins);
        self.before + (self.rate + self.slope * span / 2.0) * span
    }

    /// When `position` arrivals are expected, if that is within this ramp.
    fn due(&self, position: f64) -> Option<Nanos> {
        let ahead = (position - self.before).max(0.0);
        let span = if self.slope == 0.0 {
            ahead / self.rate
        } else if ahead == 0.0 {
            0.0
        } else {
            // The root of the quadratic, in the form that does not cancel.
            2.0 * ahead / (self.rate + (self.rate * self.rate + 2.0 * self.slope * ahead).sqrt())
        };
        let nanos = (span * SECOND as f64).round() as Nanos;
        let due = self.begins.saturating_add(nanos);
        (span.is_finite() && due < self.ends).then_some(due)
    }
}

/// Arrivals that take the place of a crowd's rate or stages.
#[derive(Debug, Clone)]
pub(crate) struct RecordedArrivals {
    pub crowd: String,
    /// In order.
    pub times: Arc<[Nanos]>,
}

/// The due times of arrivals, in order, from the schedule's own start.
#[derive(Debug)]
pub(crate) struct Schedule {
    ramps: Vec<Ramp>,
    current: usize,
    /// Set for even arrivals at a steady rate, which are exact in integers.
    even: Option<Rate>,
    /// Set for random arrivals.
    random: Option<RandomStream>,
    /// Set for arrivals that are replayed.
    recorded: Option<Arc<[Nanos]>>,
    position: f64,
    given: u64,
}

impl Schedule {
    pub fn new(config: &LoadConfig, random: RandomStream) -> Self {
        let mut ramps = Vec::new();
        let mut last = Ramp::default();
        if let Some(rate) = config.rate {
            ramps.push(Ramp {
                ends: NEVER,
                rate: rate.per_second(),
                ..last
            });
        }
        let mut reached = 0.0;
        for stage in config.stages.iter().flatten() {
            let rate = stage.rate.map_or(reached, |rate| rate.per_second());
            reached = stage.ramp_to.map_or(rate, |rate| rate.per_second());
            if stage.lasts.0 > 0 {
                let begins = last.ends;
                let slope = (reached - rate) / seconds(stage.lasts.0);
                last = Ramp {
                    begins,
                    ends: begins + stage.lasts.0,
                    before: last.expected(begins),
                    rate,
                    slope,
                };
                ramps.push(last);
            }
        }
        let random = (config.arrivals.unwrap_or_default() == Spacing::Poisson).then_some(random);
        let even = config.rate.filter(|_| random.is_none());
        Self {
            ramps,
            current: 0,
            even,
            random,
            recorded: None,
            position: 0.0,
            given: 0,
        }
    }

    pub fn replay(&mut self, arrivals: &RecordedArrivals) {
        self.recorded = Some(Arc::clone(&arrivals.times));
    }

    pub fn end(&self) -> Nanos {
        match self.recorded {
            Some(_) => NEVER,
            None => self.ramps.last().map_or(0, |ramp| ramp.ends),
        }
    }

    /// When one more arrival would be due, if arrivals are evenly spaced. After the last of all
    /// stages, that is their end.
    pub fn next_if_even(&mut self) -> Option<Nanos> {
        let is_even = self.random.is_none();
        is_even.then(|| self.next().unwrap_or(self.end()))
    }

    /// About how many arrivals are due from `from` to `to`.
    pub fn expected(&self, from: Nanos, to: Nanos) -> u64 {
        let until = |time| {
            let ramp = self.ramps.iter().rfind(|ramp| ramp.begins <= time);
            ramp.map_or(0.0, |ramp| ramp.expected(time))
        };
        (until(to) - until(from)).round() as u64
    }
}

impl Iterator for Schedule {
    type Item = Nanos;

    fn next(&mut self) -> Option<Nanos> {
        let index = self.given;
        self.given += 1;
        if let Some(times) = &self.recorded {
            return times.get(index as usize).copied();
        }
        if let Some(rate) = self.even {
            return Some(rate.due(index));
        }
        self.position = match &mut self.random {
            Some(random) => self.position + seconds(Delay::Exp { mean: SECOND }.draw(random)),
            None => index as f64,
        };
        loop {
            match self.ramps.get(self.current)?.due(self.position) {
                None => self.current += 1,
                due => return due,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::config::RateStage;
    use super::*;
    use crate::engine::stream;
    use crate::value::Time;

    fn even(stages: &[(u64, Option<&str>, Option<&str>)]) -> Vec<Nanos> {
        let rate = |text: Option<&str>| text.map(|text| text.parse().unwrap());
        let stage = |&(lasts, steady, ramp)| RateStage {
            lasts: Time(lasts * SECOND),
            rate: rate(steady),
            ramp_to: rate(ramp),
        };
        let stages = Some(stages.iter().map(stage).collect());
        let config = LoadConfig {
            stages,
            arrivals: Some(Spacing::Even),
            ..LoadConfig::default()
        };
        Schedule::new(&config, stream(0, ())).collect()
    }

    #[test]
    fn a_ramp_from_zero_follows_the_square_root() {
        // The rate is 2t, so t² arrivals are due by t.
        let times = even(&[(10, None, Some("20/s"))]);
        assert_eq!(times.len(), 100);
        assert_eq!(
            [times[1], times[4], times[81]],
            [SECOND, 2 * SECOND, 9 * SECOND]
        );
    }

    #[test]
    fn stages_give_the_area_under_their_rates() {
        let times = even(&[
            (10, Some("30/s"), None),
            (5, Some("0/s"), None),
            (4, Some("10/s"), None),
            (2, None, Some("0/s")),
        ]);
        assert_eq!(times.len(), 300 + 40 + 10);
        assert_eq!(times[300], 15 * SECOND);
        assert!(times.is_sorted());
    }
}
