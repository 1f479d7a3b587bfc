//! Chooses among the replicas of a target.

use rand::RngExt;

use super::Route;
use super::candidates::Candidates;
use super::weights::{WeightedTurns, draw_weighted};
use crate::engine::RandomStream;

/// What a choice depends on, besides what the balancer remembers.
pub(crate) struct Routing<'a> {
    pub route: Route,
    pub candidates: Candidates<'a>,
    /// The replicas' shares under `random` and `round-robin`, unless those are equal.
    pub weights: Option<&'a [f64]>,
    /// The caller's number in its crowd or group.
    pub caller: u64,
    /// The caller's own replica.
    pub home: u16,
    pub random: &'a mut RandomStream,
}

impl Routing<'_> {
    /// The place of the caller's home among the candidates, or else of the one that stands in for it.
    fn home_place(&self) -> u16 {
        let place = self.candidates.place_from(self.home);
        if self.candidates.contain(self.home) {
            return place;
        }
        // The callers that share a home spread out, or the next replica would get twice its load.
        let nth_at_home = self.caller / u64::from(self.candidates.replicas);
        ((u64::from(place) + nth_at_home) % u64::from(self.candidates.count())) as u16
    }

    /// Gives the candidate whose turn it is, by the weights if there are any.
    fn take_turn(&mut self, turns: &mut Turns) -> u16 {
        let weighted = self
            .weights
            .and_then(|weights| turns.weighted.next(self.candidates, weights));
        weighted.unwrap_or_else(|| self.take_equal_turn(turns))
    }

    fn take_equal_turn(&mut self, turns: &mut Turns) -> u16 {
        let place = match turns.next {
            Some(replica) => self.candidates.place_from(replica),
            // Callers begin at different replicas, or they would move in step.
            None => self.random.random_range(0..self.candidates.count()),
        };
        let replica = self.candidates.at(place);
        turns.next = Some(replica + 1);
        replica
    }
}

/// Where round robin goes on.
#[derive(Debug, Default)]
struct Turns {
    /// `None` until it has begun.
    next: Option<u16>,
    weighted: WeightedTurns,
}

#[derive(Debug, Default)]
pub(crate) struct Balancer {
    /// The attempts under way at each replica. Empty unless a route goes by them.
    loads: Vec<u32>,
    first_turns: Turns,
    /// If retries and hedges took the turns of first attempts, a replica that fails would get more than
    /// its share of those.
    retry_turns: Turns,
    /// The candidates of the last fan-out, in some order.
    order: Vec<u16>,
    /// The replicas that `order` leaves out.
    not_in_order: Vec<u16>,
}

impl Balancer {
    pub fn counting_loads(replicas: u16) -> Self {
        Self {
            loads: vec![0; replicas.into()],
            ..Self::default()
        }
    }

    pub fn attempt_began(&mut self, replica: u16) {
        if let Some(load) = self.loads.get_mut(usize::from(replica)) {
            *load += 1;
        }
    }

    pub fn attempt_ended(&mut self, replica: u16) {
        if let Some(load) = self.loads.get_mut(usize::from(replica)) {
            *load -= 1;
        }
    }

    /// The replica for a call's first attempt.
    pub fn choose(&mut self, routing: &mut Routing) -> u16 {
        let candidates = routing.candidates;
        match routing.route {
            Route::Home => candidates.at(routing.home_place()),
            Route::RoundRobin => routing.take_turn(&mut self.first_turns),
            _ => {
                let replica = |place| candidates.at(place);
                replica(self.draw(routing, candidates.count(), replica))
            }
        }
    }

    /// The replica for a retry or a hedge.
    pub fn choose_again(&mut self, routing: &mut Routing) -> u16 {
        match routing.route {
            Route::RoundRobin => routing.take_turn(&mut self.retry_turns),
            _ => self.choose(routing),
        }
    }

    /// The replicas for a fan-out of `count` calls.
    ///
    /// They all differ if the target has that many, even if it then takes some that are no candidates:
    /// one replica must not answer twice for a quorum. A larger fan-out spreads over the candidates.
    pub fn choose_many(&mut self, routing: &mut Routing, count: usize) -> Vec<u16> {
        let candidates = routing.candidates;
        if count > usize::from(candidates.replicas) {
            return self.spread(routing, count);
        }
        let mut chosen = self.spread(routing, count.min(candidates.count().into()));
        chosen.extend(&candidates.excluded[..count - chosen.len()]);
        chosen
    }

    /// This many candidates, different ones as far as there are.
    fn spread(&mut self, routing: &mut Routing, count: usize) -> Vec<u16> {
        let candidates = routing.candidates;
        if self.order.len() != usize::from(candidates.count())
            || self.not_in_order != candidates.excluded
        {
            self.order = Vec::from_iter((0..candidates.count()).map(|place| candidates.at(place)));
            self.not_in_order = candidates.excluded.to_vec();
        }
        let round = self.order.len();
        let choose = |nth: usize| match routing.route {
            Route::Home => {
                candidates.at(((usize::from(routing.home_place()) + nth) % round) as u16)
            }
            // By the weights, one replica could have two turns in a row.
            Route::RoundRobin => routing.take_equal_turn(&mut self.first_turns),
            // Every candidate gets one of this round, so there is nothing to choose.
            _ if nth < count - count % round => candidates.at((nth % round) as u16),
            _ => {
                let taken = nth % round;
                let rest = &self.order[taken..];
                let place = self.draw(routing, rest.len() as u16, |place| rest[usize::from(place)]);
                self.order.swap(taken, taken + usize::from(place));
                self.order[taken]
            }
        };
        (0..count).map(choose).collect()
    }

    /// The place of the chosen one among `count` candidates. `replica` tells which is at a place.
    fn draw(&self, routing: &mut Routing, count: u16, replica: impl Fn(u16) -> u16) -> u16 {
        let load = |place| self.loads[usize::from(replica(place))];
        let random = &mut *routing.random;
        match routing.route {
            Route::TwoChoices if count > 1 => {
                let first = random.random_range(0..count);
                let second = (first + random.random_range(1..count)) % count;
                std::cmp::min_by_key(first, second, |&place| load(place))
            }
            Route::LeastLoaded => {
                let least = (0..count).map(load).min();
                let mut ties = (0..count).filter(|&place| Some(load(place)) == least);
                let nth = random.random_range(0..ties.clone().count() as u16);
                ties.nth(nth.into()).unwrap_or_default()
            }
            _ => {
                let weighted = routing
                    .weights
                    .filter(|_| routing.route == Route::Random)
                    .and_then(|weights| {
                        let weights = (0..count).map(|place| weights[usize::from(replica(place))]);
                        draw_weighted(weights, random)
                    });
                weighted.map_or_else(|| random.random_range(0..count), |place| place as u16)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::engine::stream;

    const ROUTES: [Route; 5] = [
        Route::Random,
        Route::Home,
        Route::RoundRobin,
        Route::LeastLoaded,
        Route::TwoChoices,
    ];

    /// What `choose` gives in many tries, among five replicas with the loads 2, 0, 1, 0 and 3.
    fn outcomes<T: Ord>(
        route: Route,
        excluded: &[u16],
        choose: impl Fn(&mut Balancer, &mut Routing) -> T,
    ) -> Vec<T> {
        let mut balancer = Balancer::counting_loads(5);
        balancer.loads = vec![2, 0, 1, 0, 3];
        let mut routing = Routing {
            route,
            candidates: Candidates {
                replicas: 5,
                excluded,
            },
            weights: None,
            caller: 2,
            home: 2,
            random: &mut stream(1, "routes"),
        };
        let all = BTreeSet::from_iter((0..500).map(|_| choose(&mut balancer, &mut routing)));
        all.into_iter().collect()
    }

    #[test]
    fn each_route_reaches_the_replicas_that_its_rule_allows() {
        let reached = ROUTES.map(|route| outcomes(route, &[], Balancer::choose));
        let all = &[0, 1, 2, 3, 4][..];
        assert_eq!(reached, [all, &[2], all, &[1, 3], &[0, 1, 2, 3]]);
    }

    #[test]
    fn each_route_keeps_to_the_candidates() {
        for choose in [Balancer::choose, Balancer::choose_again] {
            let reached = ROUTES.map(|route| outcomes(route, &[1, 2], choose));
            let others = &[0, 3, 4][..];
            assert_eq!(reached, [others, &[3], others, &[3], &[0, 3]]);
        }
    }

    /// How many of a fan-out's calls each replica gets.
    fn shares(balancer: &mut Balancer, routing: &mut Routing, count: usize) -> [u8; 5] {
        let mut shares = [0; 5];
        for replica in balancer.choose_many(routing, count) {
            shares[usize::from(replica)] += 1;
        }
        shares
    }

    #[test]
    fn a_fan_out_spreads_as_evenly_as_it_can() {
        for route in ROUTES {
            for (count, even) in [(3, [0, 0, 1, 1, 1]), (5, [1; 5]), (12, [2, 2, 2, 3, 3])] {
                let seen = outcomes(route, &[], |balancer, routing| {
                    let mut shares = shares(balancer, routing, count);
                    shares.sort_unstable();
                    shares
                });
                assert_eq!(seen, [even], "{route:?}");
            }
        }
    }

    #[test]
    fn a_fan_out_leaves_the_candidates_only_to_keep_its_replicas_different() {
        for route in ROUTES {
            for (count, right) in [
                (3, [1, 0, 0, 1, 1]),
                (4, [1, 1, 0, 1, 1]),
                (6, [2, 0, 0, 2, 2]),
            ] {
                let seen = outcomes(route, &[1, 2], |balancer, routing| {
                    shares(balancer, routing, count)
                });
                assert_eq!(seen, [right], "{route:?}");
            }
        }
    }
}
