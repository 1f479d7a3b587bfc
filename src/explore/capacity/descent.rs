//! Chooses the counts to try in a search for the cheapest set-up.
//!
//! To show that a set-up holds takes nearly all seeds, and to show that it fails often takes two. So the
//! search comes from below. It finds the least that each count could be if all others were ample, and adds
//! to those until they hold together. It then lowers each count as far as it will go, and last tries to
//! trade one more of some count for a greater saving on others.

use std::ops::RangeInclusive;

/// A climb's first step adds this share to each count, and each further step twice as much.
const FIRST_CLIMB: f64 = 0.125;
/// How many set-ups are tried in trades, for each count. There are too many trades to try them all.
const TRADES_PER_COUNT: usize = 4;

/// One of the counts that are searched.
#[derive(Debug, Clone)]
pub(super) struct SearchedCount {
    pub range: RangeInclusive<u64>,
    /// What one more costs.
    pub unit_cost: f64,
}

/// Tries set-ups. An error ends the search.
pub(super) trait SetUpJudge {
    type Error;

    fn holds(&mut self, counts: &[u64]) -> Result<bool, Self::Error>;

    /// A quick test. Returns false only for a set-up that does not hold.
    fn may_hold(&mut self, counts: &[u64]) -> Result<bool, Self::Error>;
}

pub(super) fn cost(searched: &[SearchedCount], counts: &[u64]) -> f64 {
    searched
        .iter()
        .zip(counts)
        .map(|(searched, &count)| searched.unit_cost * count as f64)
        .sum()
}

/// A set-up that holds, and in which no count can be lowered by one. It sets out from the first of `starts`
/// that holds, and there is none if none does.
pub(super) fn find_cheapest<J: SetUpJudge>(
    searched: &[SearchedCount],
    starts: &[Vec<u64>],
    judge: &mut J,
) -> Result<Option<Vec<u64>>, J::Error> {
    let mut costliest_first = Vec::from_iter(0..searched.len());
    costliest_first.sort_by(|&one, &other| {
        searched[other]
            .unit_cost
            .total_cmp(&searched[one].unit_cost)
    });
    let mut descent = Descent {
        searched,
        costliest_first,
        judge,
    };
    for start in starts {
        if descent.judge.may_hold(start)? {
            let floors = descent.floors(start)?;
            if let Some(holding) = descent.climb(&floors, start)? {
                let lowest = descent.descend(holding)?;
                return descent.trade(lowest, &floors).map(Some);
            }
        }
    }
    Ok(None)
}

struct Descent<'a, J> {
    searched: &'a [SearchedCount],
    costliest_first: Vec<usize>,
    judge: &'a mut J,
}

impl<J: SetUpJudge> Descent<'_, J> {
    /// Finds the lowest value of each count that may hold while the other counts are `ample`.
    fn floors(&mut self, ample: &[u64]) -> Result<Vec<u64>, J::Error> {
        let mut floors = Vec::new();
        for (place, searched) in self.searched.iter().enumerate() {
            let (mut low, mut high) = (*searched.range.start(), ample[place]);
            while low < high {
                // Most counts need far less than the end of their range.
                let middle = low.midpoint(high).min(low.saturating_mul(2));
                if self.judge.may_hold(&with(ample, place, middle))? {
                    high = middle;
                } else {
                    low = middle + 1;
                }
            }
            floors.push(high);
        }
        Ok(floors)
    }

    /// The first set-up that holds on the way from the `floors` to the `ample` counts.
    fn climb(&mut self, floors: &[u64], ample: &[u64]) -> Result<Option<Vec<u64>>, J::Error> {
        let mut counts = floors.to_vec();
        let mut share = FIRST_CLIMB;
        while !self.judge.holds(&counts)? {
            if counts == ample {
                return Ok(None);
            }
            let raised = |(&floor, &most): (&u64, &u64)| {
                floor
                    .saturating_add((floor.max(1) as f64 * share).ceil() as u64)
                    .min(most)
            };
            counts = floors.iter().zip(ample).map(raised).collect();
            share *= 2.0;
        }
        Ok(Some(counts))
    }

    /// Lowers the counts in turn until none can be lowered by one. Taking turns keeps one count from using
    /// up the room that all share.
    fn descend(&mut self, mut counts: Vec<u64>) -> Result<Vec<u64>, J::Error> {
        let mut strides = vec![1_u64; counts.len()];
        loop {
            let mut is_lowest = true;
            for &place in &self.costliest_first {
                let stride = strides[place].min(counts[place] - self.searched[place].range.start());
                let lower = with(&counts, place, counts[place] - stride);
                let holds = stride > 0 && self.judge.holds(&lower)?;
                is_lowest &= !holds && stride <= 1;
                strides[place] = if holds { stride.saturating_mul(2) } else { 1 };
                if holds {
                    counts = lower;
                }
            }
            if is_lowest {
                return Ok(counts);
            }
        }
    }

    fn trade(&mut self, mut counts: Vec<u64>, floors: &[u64]) -> Result<Vec<u64>, J::Error> {
        let mut tries_left = TRADES_PER_COUNT * counts.len().max(TRADES_PER_COUNT);
        'from_the_cheapest: loop {
            for place in self.costliest_first.clone().into_iter().rev() {
                if let Some(cheaper) = self.trade_for(place, &counts, floors, &mut tries_left)? {
                    counts = self.descend(cheaper)?;
                    continue 'from_the_cheapest;
                }
            }
            return Ok(counts);
        }
    }

    /// A cheaper set-up that holds with one more of the count at `raised`.
    fn trade_for(
        &mut self,
        raised: usize,
        counts: &[u64],
        floors: &[u64],
        tries_left: &mut usize,
    ) -> Result<Option<Vec<u64>>, J::Error> {
        let to_beat = cost(self.searched, counts);
        let mut traded = with(counts, raised, counts[raised].saturating_add(1));
        let at_best = with(floors, raised, traded[raised]);
        if !self.searched[raised].range.contains(&traded[raised])
            || cost(self.searched, &at_best) >= to_beat
        {
            return Ok(None);
        }
        for &place in self
            .costliest_first
            .iter()
            .filter(|&&place| place != raised)
        {
            while traded[place] > floors[place] && *tries_left > 0 {
                *tries_left -= 1;
                let lower = with(&traded, place, traded[place] - 1);
                let is_cheaper = cost(self.searched, &lower) < to_beat;
                if is_cheaper && self.judge.holds(&lower)? {
                    return Ok(Some(lower));
                } else if is_cheaper || !self.judge.may_hold(&lower)? {
                    break;
                }
                traded = lower;
            }
        }
        Ok(None)
    }
}

/// Returns `counts` with the count at `place` changed.
pub(super) fn with(counts: &[u64], place: usize, count: u64) -> Vec<u64> {
    let mut changed = counts.to_vec();
    changed[place] = count;
    changed
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Tiers of M/M/1 replicas in a row, each with its load in replicas. Their mean times must stay within a limit.
    struct Tiers(Vec<f64>, f64);

    impl SetUpJudge for Tiers {
        type Error = Infallible;

        fn holds(&mut self, counts: &[u64]) -> Result<bool, Infallible> {
            let time = |(load, &count): (&f64, &u64)| load / (1.0 - load / count as f64).max(0.0);
            Ok(self.0.iter().zip(counts).map(time).sum::<f64>() < self.1)
        }

        fn may_hold(&mut self, counts: &[u64]) -> Result<bool, Infallible> {
            self.holds(counts)
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_count_can_be_lowered_and_trying_them_all_saves_little(
            tiers in prop::collection::vec((0.3..6.0, 1..5_u8), 3),
            slowdown in 1.5..6.0,
        ) {
            let searched = Vec::from_iter(tiers.iter().map(|&(_, cost)| SearchedCount { range: 1..=24, unit_cost: cost.into() }));
            let loads = Vec::from_iter(tiers.iter().map(|&(load, _)| load));
            let mut judge = Tiers(loads.clone(), loads.iter().sum::<f64>() * slowdown);
            let Ok(found) = find_cheapest(&searched, &[vec![24; 3]], &mut judge);
            let found = found.unwrap();
            let mut holds = |counts: &[u64]| judge.holds(counts) == Ok(true);
            prop_assert!(holds(&found));
            prop_assert!((0..3).all(|place| !holds(&with(&found, place, found[place] - 1))));
            let all = (0..24 * 24 * 24).map(|nth| [nth / 576 + 1, nth / 24 % 24 + 1, nth % 24 + 1]);
            let least = all.filter(|counts| holds(counts)).map(|counts| cost(&searched, &counts)).fold(f64::MAX, f64::min);
            prop_assert!(cost(&searched, &found) <= least * 1.12, "{found:?} against {least}");
        }
    }

    #[test]
    fn there_is_none_if_no_start_holds() {
        let searched = [SearchedCount {
            range: 1..=4,
            unit_cost: 1.0,
        }];
        assert_eq!(
            find_cheapest(&searched, &[vec![4]], &mut Tiers(vec![5.0], 100.0)),
            Ok(None)
        );
    }
}
