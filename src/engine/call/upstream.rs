//! What a caller remembers of one target from call to call.

use std::cell::{Cell, RefCell, RefMut};

use super::balancer::Balancer;
use super::breaker::Breaker;
use super::budget::Budget;
use super::config::BreakerConfig;
use crate::engine::jobs::Instance;
use crate::value::Chance;

#[derive(Debug, Default)]
pub(super) struct Upstream {
    pub balancer: Balancer,
    budgets: Vec<(Chance, Budget)>,
    breakers: Vec<(BreakerConfig, Breaker)>,
}

impl Upstream {
    /// The budget of the calls that have this `retry_budget`.
    pub fn budget(&mut self, share: Chance) -> &mut Budget {
        state_for(&mut self.budgets, share)
    }

    /// The breaker of the calls that have these settings.
    pub fn breaker(&mut self, config: BreakerConfig) -> &mut Breaker {
        state_for(&mut self.breakers, config)
    }
}

/// Finds the state that goes with these settings, or adds a fresh one. There is seldom more than one.
fn state_for<S: PartialEq, T: Default>(states: &mut Vec<(S, T)>, settings: S) -> &mut T {
    let known = states.iter().position(|(other, _)| *other == settings);
    let index = known.unwrap_or_else(|| {
        states.push((settings, T::default()));
        states.len() - 1
    });
    &mut states[index].1
}

/// What each instance of one caller remembers of one target, on one thread. All its calls to that
/// target share this.
#[derive(Debug, Default)]
pub(crate) struct Upstreams {
    /// Whether any of those calls is routed by load.
    pub(super) counts_loads: Cell<bool>,
    /// By replica, each with the number of crashes after which it was made.
    known: RefCell<Vec<Option<(u32, Upstream)>>>,
}

impl Upstreams {
    /// `replicas` are those of the target.
    pub(super) fn of(&self, instance: Instance, replicas: u16) -> RefMut<'_, Upstream> {
        RefMut::map(self.known.borrow_mut(), |known| {
            let index = usize::from(instance.replica);
            if index >= known.len() {
                known.resize_with(index + 1, || None);
            }
            known[index].take_if(|(crashes, _)| *crashes != instance.crashes);
            let fresh = || {
                let mut upstream = Upstream::default();
                if self.counts_loads.get() {
                    upstream.balancer = Balancer::counting_loads(replicas);
                }
                (instance.crashes, upstream)
            };
            &mut known[index].get_or_insert_with(fresh).1
        })
    }
}
