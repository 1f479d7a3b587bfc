//! The replicas that an attempt may go to.

/// All of a target's replicas but some. At least one is left.
///
/// A candidate's *place* is its position among the candidates, in the order of their numbers. Only
/// those that are left out are listed, so a large target costs no more than a small one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidates<'a> {
    pub replicas: u16,
    /// In ascending order, without repeats.
    pub excluded: &'a [u16],
}

impl Candidates<'_> {
    /// The two lists as one that can be `excluded` from this many replicas, unless that would leave none.
    pub fn excluding(lists: [&[u16]; 2], replicas: u16) -> Option<Vec<u16>> {
        let mut excluded = lists.concat();
        // An autoscaler may have removed a replica since it was listed.
        excluded.retain(|&replica| replica < replicas);
        excluded.sort();
        excluded.dedup();
        (excluded.len() < usize::from(replicas)).then_some(excluded)
    }

    pub fn count(self) -> u16 {
        self.replicas - self.excluded.len() as u16
    }

    pub fn contain(self, replica: u16) -> bool {
        self.excluded.binary_search(&replica).is_err()
    }

    /// The candidate at this place.
    #[inline]
    pub fn at(self, place: u16) -> u16 {
        // `excluded[index] - index` candidates come before that excluded replica. A binary search
        // over this tells how many excluded replicas come before the wanted candidate.
        let (mut low, mut high) = (0, self.excluded.len() as u16);
        while low < high {
            let middle = low.midpoint(high);
            if self.excluded[usize::from(middle)] - middle <= place {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        place + low
    }

    /// The place of `replica`, or else of the next candidate. After the last comes the first.
    #[inline]
    pub fn place_from(self, replica: u16) -> u16 {
        let skipped = self.excluded.partition_point(|&other| other < replica);
        let place = replica - skipped as u16;
        if place < self.count() { place } else { 0 }
    }
}

/// The replicas that one call has tried. It stays empty until the call's first retry or hedge.
#[derive(Debug, Default)]
pub(crate) struct Tried(Vec<u16>);

impl Tried {
    pub(crate) fn add(&mut self, replica: u16) {
        self.0.push(replica);
    }

    /// What a retry or a hedge must avoid: the replicas that have been tried, and the `unhealthy` ones.
    ///
    /// Once every healthy replica has been tried a new round begins, which avoids only the one that got
    /// the `last` attempt. If that is the only healthy one, it is tried again.
    pub(crate) fn excluded(&mut self, last: u16, unhealthy: &[u16], replicas: u16) -> Vec<u16> {
        let leaves_some = |tried: &[u16]| Candidates::excluding([unhealthy, tried], replicas);
        if !self.0.is_empty()
            && let Some(excluded) = leaves_some(&self.0)
        {
            return excluded;
        }
        self.0.clear();
        self.0.push(last);
        leaves_some(&self.0).unwrap_or_else(|| unhealthy.to_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_agree_with_a_plain_list_for_every_subset() {
        for subset in 0..63 {
            let (excluded, left): (Vec<u16>, Vec<u16>) =
                (0..6).partition(|replica| subset & (1 << replica) != 0);
            let candidates = Candidates {
                replicas: 6,
                excluded: &excluded,
            };
            let listed = (0..candidates.count()).map(|place| candidates.at(place));
            assert_eq!(Vec::from_iter(listed), left);
            for replica in 0..=6 {
                let next = left.iter().position(|&other| other >= replica);
                assert_eq!(
                    usize::from(candidates.place_from(replica)),
                    next.unwrap_or(0)
                );
            }
        }
    }

    #[test]
    fn a_call_goes_round_the_healthy_replicas() {
        let mut tried = Tried::default();
        assert_eq!(tried.excluded(3, &[1], 4), [1, 3]);
        tried.add(0);
        assert_eq!(tried.excluded(0, &[1], 4), [0, 1, 3]);
        tried.add(2);
        assert_eq!(tried.excluded(2, &[1], 4), [1, 2]);
        tried.add(3);
        assert_eq!(tried.excluded(3, &[0, 1, 2], 4), [0, 1, 2]);
    }
}
