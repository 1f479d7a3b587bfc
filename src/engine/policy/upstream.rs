//! What a caller remembers of one target from call to call.

use super::balancer::Balancer;
use super::breaker::Breakers;
use super::budget::{Budget, BudgetConfig};
use super::config::BreakerConfig;

#[derive(Debug, Default)]
pub(crate) struct Upstream {
    pub balancer: Balancer,
    budgets: Vec<(BudgetConfig, Budget)>,
    breakers: Vec<(BreakerConfig, Breakers)>,
}

impl Upstream {
    /// The budget of the calls that have this `retry_budget`.
    pub fn budget(&mut self, config: BudgetConfig) -> &mut Budget {
        state_for(&mut self.budgets, config, Budget::new)
    }

    /// The breakers of the calls that have these settings.
    pub fn breakers(&mut self, config: BreakerConfig) -> &mut Breakers {
        state_for(&mut self.breakers, config, Breakers::new)
    }
}

/// Finds the state that goes with these settings, or adds a `fresh` one. There is seldom more than one.
fn state_for<S: PartialEq + Copy, T>(
    states: &mut Vec<(S, T)>,
    settings: S,
    fresh: fn(S) -> T,
) -> &mut T {
    let known = states.iter().position(|(other, _)| *other == settings);
    let index = known.unwrap_or_else(|| {
        states.push((settings, fresh(settings)));
        states.len() - 1
    });
    &mut states[index].1
}

/// One replica of a calling group, between two crashes. A crowd is a single one.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Instance {
    pub replica: u16,
    pub crashes: u32,
}

/// What each instance of one caller remembers of one target, on one thread. All its calls to that
/// target share this.
#[derive(Debug)]
pub(crate) struct Upstreams {
    /// Whether any of those calls is routed by load.
    counts_loads: bool,
    /// By replica, each with the number of crashes after which it was made.
    known: Vec<Option<(u32, Upstream)>>,
}

impl Upstreams {
    pub fn new(counts_loads: bool) -> Self {
        Self {
            counts_loads,
            known: Vec::new(),
        }
    }

    /// `replicas` are those of the target.
    pub fn of(&mut self, instance: Instance, replicas: u16) -> &mut Upstream {
        let index = usize::from(instance.replica);
        if index >= self.known.len() {
            self.known.resize_with(index + 1, || None);
        }
        self.known[index].take_if(|(crashes, _)| *crashes != instance.crashes);
        let fresh = || {
            let mut upstream = Upstream::default();
            if self.counts_loads {
                upstream.balancer = Balancer::counting_loads(replicas);
            }
            (instance.crashes, upstream)
        };
        &mut self.known[index].get_or_insert_with(fresh).1
    }
}
