//! What the members of a crowd have in common.

use std::rc::Rc;

use crate::engine::stats::RequestMeter;
use crate::engine::{Actor, CrowdConfig, Router};
use crate::value::{Delay, Nanos};

pub(crate) struct Crowd<A: Actor> {
    pub(super) router: Rc<Router<A>>,
    pub(super) meter: Rc<RequestMeter>,
    pub(super) config: CrowdConfig,
    /// Whether its members make requests. If not, they have no say in their actor's metrics.
    asks: bool,
    /// Whether a request may reach its actor more than once.
    pub(super) repeatable: bool,
    /// Whether its requests are plain, as the router means it, and go out without a thought.
    pub(super) is_prompt: bool,
}

impl<A: Actor> Crowd<A> {
    /// Also tells the router if its requests are not plain.
    pub fn new(router: &Rc<Router<A>>, config: CrowdConfig) -> Rc<Self> {
        Self::build(router, config, true)
    }

    /// A crowd whose members never make a request.
    pub fn without_requests(router: &Rc<Router<A>>, config: CrowdConfig) -> Rc<Self> {
        Self::build(router, config, false)
    }

    fn build(router: &Rc<Router<A>>, config: CrowdConfig, asks: bool) -> Rc<Self> {
        let copied = !router.thread.setup.config.network.duplicate.is_zero();
        let repeatable = copied || config.retries > 0;
        let thinks = config.think != Delay::Fixed(0);
        let is_patient = !repeatable && config.timeout.is_none();
        router.is_plain.update(|so_far| so_far && is_patient);
        Rc::new(Self {
            router: Rc::clone(router),
            meter: Rc::clone(&router.meter),
            config,
            asks,
            repeatable,
            is_prompt: is_patient && !thinks && router.thread.is_unrecorded(),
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

    /// Makes room for this many members, on all threads together.
    pub fn expect(&self, members: usize) {
        self.router.expect(members);
    }
}
