//! Chooses among the replicas of a target.

use rand::RngExt;

use super::Route;
use crate::engine::RandomStream;

/// What a choice depends on, besides what the balancer remembers.
pub(super) struct Routing<'a> {
    pub route: Route,
    pub replicas: u16,
    /// The caller's own replica.
    pub home: u16,
    pub random: &'a mut RandomStream,
}

#[derive(Debug, Default)]
pub(super) struct Balancer {
    /// The attempts under way at each replica. Empty unless a route goes by them.
    loads: Vec<u32>,
    /// Whose turn it is, once a round has begun.
    turn: Option<u16>,
    /// All replicas in some order, once there has been a fan-out.
    order: Vec<u16>,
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

    pub fn choose(&mut self, routing: &mut Routing) -> u16 {
        match routing.route {
            Route::Home => routing.home,
            Route::RoundRobin => {
                // Callers begin at different places, or they would move in step.
                let turn = self.turn.unwrap_or(routing.home);
                self.turn = Some((turn + 1) % routing.replicas);
                turn
            }
            _ => self.draw(routing, routing.replicas, |nth| nth),
        }
    }

    /// Another replica than `other`, if there is one.
    pub fn choose_besides(&mut self, routing: &mut Routing, other: u16) -> u16 {
        match routing.route {
            _ if routing.replicas == 1 => other,
            Route::Home | Route::RoundRobin => match self.choose(routing) {
                same if same == other => (other + 1) % routing.replicas,
                choice => choice,
            },
            _ => {
                let skipping = |nth| nth + u16::from(nth >= other);
                skipping(self.draw(routing, routing.replicas - 1, skipping))
            }
        }
    }

    /// This many replicas, different ones as far as there are.
    pub fn choose_many(&mut self, routing: &mut Routing, count: usize) -> Vec<u16> {
        let replicas = usize::from(routing.replicas);
        if self.order.is_empty() {
            self.order.extend(0..routing.replicas);
        }
        let choose = |nth: usize| match routing.route {
            Route::Home => ((usize::from(routing.home) + nth) % replicas) as u16,
            Route::RoundRobin => self.choose(routing),
            // Every replica gets one of this round, so there is nothing to choose.
            _ if nth < count - count % replicas => (nth % replicas) as u16,
            _ => {
                let (taken, rest) = (nth % replicas, &self.order[nth % replicas..]);
                let place = self.draw(routing, rest.len() as u16, |it| rest[usize::from(it)]);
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
            _ => random.random_range(0..count),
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
    fn outcomes<T: Ord>(route: Route, choose: impl Fn(&mut Balancer, &mut Routing) -> T) -> Vec<T> {
        let mut balancer = Balancer::counting_loads(5);
        balancer.loads = vec![2, 0, 1, 0, 3];
        let mut routing = Routing {
            route,
            replicas: 5,
            home: 2,
            random: &mut stream(1, "routes"),
        };
        let all = BTreeSet::from_iter((0..500).map(|_| choose(&mut balancer, &mut routing)));
        all.into_iter().collect()
    }

    #[test]
    fn each_route_reaches_the_replicas_that_its_rule_allows() {
        let reached = ROUTES.map(|route| outcomes(route, Balancer::choose));
        let all = &[0, 1, 2, 3, 4][..];
        assert_eq!(reached, [all, &[2], all, &[1, 3], &[0, 1, 2, 3]]);
    }

    #[test]
    fn a_hedge_goes_elsewhere() {
        let besides =
            |route, other| outcomes(route, |it, routing| it.choose_besides(routing, other));
        let others = &[0, 1, 3, 4][..];
        let reached = ROUTES.map(|route| besides(route, 2));
        assert_eq!(reached, [others, &[3], others, &[1, 3], &[0, 1, 3]]);
        assert_eq!(besides(Route::LeastLoaded, 1), [3]);
    }

    #[test]
    fn a_fan_out_spreads_as_evenly_as_it_can() {
        for route in ROUTES {
            for (count, shares) in [(3, [0, 0, 1, 1, 1]), (5, [1; 5]), (12, [2, 2, 2, 3, 3])] {
                let seen = outcomes(route, |balancer, routing| {
                    let mut shares = [0; 5];
                    for replica in balancer.choose_many(routing, count) {
                        shares[usize::from(replica)] += 1;
                    }
                    shares.sort_unstable();
                    shares
                });
                assert_eq!(seen, [shares], "{route:?}");
            }
        }
    }
}
