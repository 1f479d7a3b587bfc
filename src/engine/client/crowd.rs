//! What the members of a crowd have in common.

use std::rc::Rc;

use crate::engine::tally::Meters;
use crate::engine::{Actor, CrowdConfig, Exchange};
use crate::value::{Delay, Nanos};

pub(crate) struct Crowd<A: Actor> {
    pub(super) exchange: Rc<Exchange<A>>,
    pub(super) meters: Rc<Meters>,
    pub(super) config: CrowdConfig,
    /// Whether its members make requests. If not, they have no part in their actor's metrics.
    asks: bool,
    /// Whether a request may reach its actor more than once.
    pub(super) repeatable: bool,
    /// Whether its requests are plain, as the exchange means it, and go out without a thought.
    pub(super) is_prompt: bool,
}

impl<A: Actor> Crowd<A> {
    /// Also tells the exchange if its requests are not plain.
    pub fn new(exchange: &Rc<Exchange<A>>, config: CrowdConfig) -> Rc<Self> {
        Self::build(exchange, config, true)
    }

    /// A crowd whose members never make a request.
    pub fn without_requests(exchange: &Rc<Exchange<A>>, config: CrowdConfig) -> Rc<Self> {
        Self::build(exchange, config, false)
    }

    fn build(exchange: &Rc<Exchange<A>>, config: CrowdConfig, asks: bool) -> Rc<Self> {
        let copied = !exchange.stage.setting.plan.network.duplicate.is_zero();
        let repeatable = copied || config.retries > 0;
        let thinks = config.think != Delay::Fixed(0);
        let is_patient = !repeatable && config.timeout.is_none();
        exchange.is_plain.update(|so_far| so_far && is_patient);
        Rc::new(Self {
            exchange: Rc::clone(exchange),
            meters: Rc::clone(&exchange.meters),
            config,
            asks,
            repeatable,
            is_prompt: is_patient && !thinks && exchange.stage.is_unrecorded(),
        })
    }

    /// Keeps the actor's metrics going until [`leave`](Self::leave), for a member or a schedule.
    pub fn join(&self) {
        if self.asks {
            self.meters.activity.client_began();
        }
    }

    pub fn leave(&self, at: Nanos) {
        if self.asks {
            self.meters.activity.client_ended(at);
        }
    }

    /// Makes room for this many members, on all parts together.
    pub fn expect(&self, members: usize) {
        self.exchange.expect(members);
    }
}
