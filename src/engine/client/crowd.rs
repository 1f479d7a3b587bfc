//! What the members of a crowd have in common.

use std::rc::Rc;

use crate::engine::stats::RequestMeter;
use crate::engine::{Actor, CrowdConfig, Router};
use crate::value::{Delay, Nanos};

pub(in crate::engine) struct Crowd<A: Actor> {
    pub(super) router: Rc<Router<A>>,
    pub(super) meter: Rc<RequestMeter>,
    pub(super) config: CrowdConfig,
    /// Whether its members make requests. If not, they have no say in their actor's metrics.
    asks: bool,
    /// Whether a request may reach its actor more than once.
    pub(super) repeatable: bool,
    /// Whether its requests are never put off, timed out, repeated, digested or observed, as in a
    /// stress test. Both sides then skip those decisions.
    pub(super) is_plain: bool,
}

impl<A: Actor> Crowd<A> {
    pub fn new(router: &Rc<Router<A>>, config: &CrowdConfig, asks: bool) -> Rc<Self> {
        let copied = !router.thread.setup.config.network.duplicate.is_zero();
        let repeatable = copied || config.retries > 0;
        let is_recorded = router.thread.handle.stopwatch.is_none() || router.thread.is_observed();
        let is_plain = !repeatable
            && !is_recorded
            && config.timeout.is_none()
            && config.think == Delay::Fixed(0);
        router.is_plain.update(|so_far| so_far && is_plain);
        Rc::new(Self {
            router: Rc::clone(router),
            meter: Rc::clone(&router.meter),
            config: config.clone(),
            asks,
            repeatable,
            is_plain,
        })
    }

    /// Keeps the actor's metrics going until [`leave`](Self::leave), for a member or a schedule.
    pub fn join(&self) {
        if self.asks {
            self.meter.activity.client_began();
        }
    }

    pub fn leave(&self, at: Nanos) {
        if self.asks {
            self.meter.activity.client_ended(at);
        }
    }
}
