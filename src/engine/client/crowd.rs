//! What the members of a crowd have in common.

use std::rc::Rc;

use crate::engine::stats::Presence;
use crate::engine::{Behavior, CallSite, CrowdConfig, Route, Router};
use crate::value::Delay;

pub(in crate::engine) struct Crowd<A: Behavior> {
    pub(super) site: CallSite<A>,
    pub(super) start: Delay,
    pub(super) think: Delay,
    pub presence: Rc<Presence>,
    /// Whether its requests are never put off, digested or observed, and have no policy, as in a
    /// stress test. Both sides then skip those decisions.
    pub(super) is_plain: bool,
}

impl<A: Behavior> Crowd<A> {
    /// Unless it `asks`, it has no say in how long its actor's metrics last.
    pub fn new(router: &Rc<Router<A>>, config: &CrowdConfig, route: Route, asks: bool) -> Rc<Self> {
        let site = CallSite::new(router, route, &config.calls, Rc::default(), Vec::new());
        let is_plain = router.thread.handle.stopwatch.is_some()
            && !(site.repeatable || site.follows_attempts() || config.calls.gives_up())
            && config.think == Delay::Fixed(0);
        router.is_plain.update(|so_far| so_far && is_plain);
        Rc::new(Self {
            site,
            start: config.start.clone(),
            think: config.think.clone(),
            presence: Presence::new(asks.then(|| Rc::clone(&router.meter))),
            is_plain,
        })
    }
}
