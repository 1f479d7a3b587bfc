//! Choices among unequal shares.

use rand::RngExt;

use super::candidates::Candidates;
use crate::engine::RandomStream;

/// Draws a place, each as often as its weight says. There is none if all weights are zero.
pub(crate) fn draw_weighted(
    weights: impl Iterator<Item = f64> + Clone,
    random: &mut RandomStream,
) -> Option<usize> {
    let mut left = weights.clone().sum::<f64>() * random.random::<f64>();
    let mut chosen = None;
    for (place, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        chosen = Some(place);
        left -= weight;
        if left < 0.0 {
            break;
        }
    }
    chosen
}

/// The smooth weighted round robin of nginx: the weights 5, 1 and 1 give the turns a a b a c a a.
#[derive(Debug, Default)]
pub(super) struct WeightedTurns {
    /// By replica: what it has earned by its weight, less the turns that it has had.
    credits: Vec<f64>,
}

impl WeightedTurns {
    /// The candidate whose turn it is. There is none if all their weights are zero.
    pub fn next(&mut self, candidates: Candidates, weights: &[f64]) -> Option<u16> {
        self.credits.resize(weights.len(), 0.0);
        let mut total = 0.0;
        let mut chosen = None::<usize>;
        let replicas = (0..candidates.count()).map(|place| usize::from(candidates.at(place)));
        for replica in replicas.filter(|&replica| weights[replica] > 0.0) {
            self.credits[replica] += weights[replica];
            total += weights[replica];
            if chosen.is_none_or(|other| self.credits[replica] > self.credits[other]) {
                chosen = Some(replica);
            }
        }
        self.credits[chosen?] -= total;
        chosen.map(|replica| replica as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_are_spread_as_nginx_spreads_them() {
        let (mut turns, all) = (
            WeightedTurns::default(),
            Candidates {
                replicas: 3,
                excluded: &[],
            },
        );
        let order = [(); 7].map(|()| turns.next(all, &[5.0, 1.0, 1.0]).unwrap());
        assert_eq!(order, [0, 0, 1, 0, 2, 0, 0]);
    }
}
