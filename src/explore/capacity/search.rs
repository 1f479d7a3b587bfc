//! Chooses the values to try, from whether the earlier ones held.
//!
//! From a low end that holds, it doubles until a value fails, so that no run is loaded far past the
//! limit. It then bisects, and last tries a few values around the limit, which show noise.

use super::SearchRange;

/// How many steps before and beyond the limit are tried in the end.
const CONFIRMATIONS: [f64; 2] = [1.0, 3.0];
/// A value that fails there moves the limit, and so needs more. This many end it.
const MOST_CONFIRMATIONS: usize = 8;

#[derive(Debug)]
pub(super) struct LimitSearch {
    range: SearchRange,
    precision: f64,
    /// The values tried so far, from the lowest, each with whether it held.
    tried: Vec<(f64, bool)>,
    /// The first value that held. The limit is looked for from there on.
    anchor: Option<f64>,
    /// Which limit is wanted where there is one on either side of the anchor.
    prefers_maximum: bool,
    confirmations: usize,
}

/// The last value that holds, and the first that fails, on the way from the anchor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Bracket {
    pub holds: f64,
    pub fails: f64,
}

impl LimitSearch {
    pub fn new(range: SearchRange, precision: f64, prefers_maximum: bool) -> Self {
        Self {
            range,
            precision,
            tried: Vec::new(),
            anchor: None,
            prefers_maximum,
            confirmations: 0,
        }
    }

    pub fn record(&mut self, value: f64, holds: bool) {
        self.confirmations += usize::from(
            self.bracket()
                .is_some_and(|bracket| self.middle(bracket).is_none()),
        );
        let place = self.tried.partition_point(|&(tried, _)| tried < value);
        self.tried.insert(place, (value, holds));
        self.anchor = self.anchor.or(holds.then_some(value));
    }

    /// `None` once the search is over.
    pub fn next(&self) -> Option<f64> {
        let SearchRange { low, high, .. } = self.range;
        match (self.anchor, self.bracket()) {
            (_, Some(bracket)) => self.middle(bracket).or_else(|| self.confirmation(bracket)),
            (Some(_), None) => Some(self.range.beyond(self.tried.last()?.0))
                .filter(|&candidate| self.is_new(candidate)),
            // Both ends can fail, as a timeout can be too short or too long.
            (None, None) => {
                let middle = self.range.between(low, high);
                let quarters = middle
                    .into_iter()
                    .flat_map(|middle| [(low, middle), (middle, high)]);
                let quarters = quarters.filter_map(|(from, to)| self.range.between(from, to));
                [low, high]
                    .into_iter()
                    .chain(middle)
                    .chain(quarters)
                    .find(|&candidate| self.is_new(candidate))
            }
        }
    }

    /// `None` while all values have held, or none has.
    pub fn bracket(&self) -> Option<Bracket> {
        let anchor = self.anchor?;
        let pairs = self.tried.windows(2).map(|pair| (pair[0], pair[1]));
        let above = pairs
            .clone()
            .find(|(lower, upper)| lower.0 >= anchor && !upper.1);
        let above = above.map(|(lower, upper)| Bracket {
            holds: lower.0,
            fails: upper.0,
        });
        let below = pairs
            .rev()
            .find(|(lower, upper)| upper.0 <= anchor && !lower.1);
        let below = below.map(|(lower, upper)| Bracket {
            holds: upper.0,
            fails: lower.0,
        });
        if self.prefers_maximum {
            above.or(below)
        } else {
            below.or(above)
        }
    }

    fn middle(&self, Bracket { holds, fails }: Bracket) -> Option<f64> {
        let (low, high) = (holds.min(fails), holds.max(fails));
        let is_wide = high - low > self.range.step(low, self.precision);
        self.range.between(low, high).filter(|_| is_wide)
    }

    fn confirmation(&self, Bracket { holds, fails }: Bracket) -> Option<f64> {
        let step = self
            .range
            .step(holds, self.precision)
            .copysign(fails - holds);
        let leeway = step.abs() / 2.0;
        let around = CONFIRMATIONS
            .into_iter()
            .flat_map(|steps| [holds - steps * step, fails + steps * step]);
        let around = around.filter(|value| (self.range.low..=self.range.high).contains(value));
        let mut untried = around.filter(|&value| {
            self.tried
                .iter()
                .all(|&(tried, _)| (tried - value).abs() >= leeway)
        });
        let next = untried.find_map(|value| {
            Some(self.range.near(value, leeway / 2.0)).filter(|&candidate| self.is_new(candidate))
        });
        next.filter(|_| self.confirmations < MOST_CONFIRMATIONS)
    }

    fn is_new(&self, value: f64) -> bool {
        self.tried.iter().all(|&(tried, _)| tried != value)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn searched(range: &str, holds: impl Fn(f64) -> bool) -> LimitSearch {
        let mut search = LimitSearch::new(range.parse().unwrap(), 0.01, true);
        while let Some(value) = search.next() {
            assert!(
                search.tried.len() < 60 && search.is_new(value),
                "{search:?}"
            );
            search.record(value, holds(value));
        }
        search
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_maximum_is_narrowed_down_with_no_value_far_past_it(limit in 1.0..1e6_f64) {
            let search = searched("1/s..10000000/s", |value| value <= limit);
            let Bracket { holds, fails } = search.bracket().unwrap();
            prop_assert!(holds <= limit && limit < fails && fails <= holds * 1.01);
            prop_assert!(search.tried.iter().all(|&(tried, _)| tried <= limit * 2.2));
        }

        #[test]
        fn a_least_count_ends_between_neighbors(limit in 1..900_u32) {
            let limit = f64::from(limit);
            let found = searched("0..5000", |value| value >= limit).bracket();
            prop_assert_eq!(found, Some(Bracket { holds: limit, fails: limit - 1.0 }));
        }

        #[test]
        fn it_ends_whatever_holds(salt: u64, range in "0%\\.\\.50%|0\\.\\.1s|1\\.\\.3|0\\.\\.100000") {
            let holds = |value: f64| !(value.to_bits() ^ salt).count_ones().is_multiple_of(3);
            if let Some(bracket) = searched(&range, holds).bracket() {
                prop_assert!(holds(bracket.holds) && !holds(bracket.fails));
            }
        }
    }

    #[test]
    fn a_band_between_two_failing_ends_is_found() {
        let found = searched("1..1000", |value| (20.0..=50.0).contains(&value)).bracket();
        assert_eq!(
            found,
            Some(Bracket {
                holds: 50.0,
                fails: 51.0
            })
        );
    }

    #[test]
    fn a_failure_just_before_the_limit_moves_it() {
        let found = searched("1..100", |value| value <= 32.0 && value != 29.0).bracket();
        assert_eq!(
            found,
            Some(Bracket {
                holds: 28.0,
                fails: 29.0
            })
        );
    }
}
