//! A place from which calls are made: their target, their policy, and where they are counted.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use rand::RngExt;

use super::balancer::Routing;
use super::candidates::{Candidates, Tried};
use super::upstream::{Upstream, Upstreams};
use super::{CallConfig, Health, Route};
use crate::engine::jobs::Instance;
use crate::engine::stats::{CallMeter, CallStats};
use crate::engine::{Behavior, JobContext, RandomStream, Router, TaskId, ThreadState};
use crate::value::Nanos;

pub(crate) struct CallSite<A: Behavior> {
    pub(in crate::engine) router: Rc<Router<A>>,
    pub(in crate::engine) config: CallConfig,
    route: Route,
    upstreams: Rc<Upstreams>,
    /// `None` unless health checks may take one of the target's replicas out in this run.
    health: Option<Rc<RefCell<Health>>>,
    /// Where its calls count, besides in their actor's own metrics.
    meters: Box<[Rc<CallMeter>]>,
    /// Whether a request may reach its actor more than once.
    pub(in crate::engine) repeatable: bool,
}

impl<A: Behavior> CallSite<A> {
    pub fn new(
        router: &Rc<Router<A>>,
        route: Route,
        config: &CallConfig,
        upstreams: Rc<Upstreams>,
        meters: Vec<Rc<CallMeter>>,
    ) -> Self {
        let is_copied = !router.thread.setup.config.network.duplicate.is_zero();
        (upstreams.counts_loads).update(|so_far| so_far || route.goes_by_load());
        Self {
            router: Rc::clone(router),
            config: config.clone(),
            route,
            upstreams,
            health: None,
            meters: meters.into(),
            repeatable: is_copied || config.retries > Some(0) || config.hedge.is_some(),
        }
    }

    /// Has its calls go by the target's health checks.
    pub fn with_health(self, health: Option<Rc<RefCell<Health>>>) -> Self {
        Self { health, ..self }
    }

    #[inline]
    pub(in crate::engine) fn thread(&self) -> &ThreadState {
        &self.router.thread
    }

    /// The task of one of its target's replicas.
    pub fn task_of(&self, replica: u16) -> TaskId {
        self.router.group.member(replica.into())
    }

    /// Whether loads, a breaker, the log or an observer must know how each attempt ends.
    #[inline]
    pub(in crate::engine) fn follows_attempts(&self) -> bool {
        self.has_upstream() || self.thread().is_observed()
    }

    /// Whether attempts change what their caller remembers.
    #[inline]
    pub(super) fn has_upstream(&self) -> bool {
        let config = &self.config;
        self.upstreams.counts_loads.get() | config.breaker.is_some() | config.retry_budget.is_some()
    }

    pub(super) fn upstream(&self, instance: Instance) -> RefMut<'_, Upstream> {
        self.upstreams.of(instance, self.router.shards())
    }

    /// The home of the caller with this number. It is on that caller's thread wherever the numbers
    /// allow.
    pub(in crate::engine) fn home_of(&self, number: u64) -> u16 {
        let shards = usize::from(self.router.shards());
        (self.thread().partition(number, shards) % shards) as u16
    }

    /// The replica for a first attempt, at a target without health checks.
    #[inline(always)]
    pub(in crate::engine) fn choose(
        &self,
        instance: Instance,
        home: impl FnOnce() -> u16,
        random: &mut RandomStream,
    ) -> u16 {
        match (self.route, self.router.shards()) {
            (_, 1) => 0,
            (Route::Home, _) => home(),
            (Route::Random, replicas) => random.random_range(0..replicas),
            _ => self.balance(instance, random),
        }
    }

    /// For the routes that go by turns or by loads, and so need not know the caller.
    #[inline(never)]
    fn balance(&self, instance: Instance, random: &mut RandomStream) -> u16 {
        self.upstream(instance).balancer.choose(&mut Routing {
            route: self.route,
            candidates: self.candidates(&[]),
            caller: 0,
            home: 0,
            random,
        })
    }

    /// The replica for a first attempt, at any target.
    #[inline(always)]
    pub(super) fn choose_healthy(
        &self,
        caller: TaskId,
        instance: Instance,
        random: &mut RandomStream,
    ) -> u16 {
        match self.unhealthy(caller) {
            None => self.choose(instance, || self.home_of(caller.index()), random),
            Some(unhealthy) => {
                let mut routing = self.routing(caller, &unhealthy, random);
                self.upstream(instance).balancer.choose(&mut routing)
            }
        }
    }

    /// The replica for a retry or a hedge of a call whose `last` primary attempt went there.
    pub(super) fn choose_untried(
        &self,
        caller: TaskId,
        instance: Instance,
        (tried, last): (&mut Tried, u16),
        random: &mut RandomStream,
    ) -> u16 {
        let replicas = self.router.shards();
        if replicas == 1 {
            return last;
        }
        let unhealthy = self.unhealthy(caller);
        let excluded = tried.excluded(last, unhealthy.as_deref().unwrap_or_default(), replicas);
        let mut routing = self.routing(caller, &excluded, random);
        let replica = self.upstream(instance).balancer.choose_again(&mut routing);
        tried.add(replica);
        replica
    }

    /// The replicas for a job's fan-out: different ones, as far as there are.
    pub fn choose_many(&self, caller: &JobContext, count: usize) -> Vec<u16> {
        let identity = &*caller.identity;
        let unhealthy = self.unhealthy(identity.id);
        let excluded = unhealthy.as_deref().unwrap_or_default();
        let random = &mut identity.random.borrow_mut();
        let mut routing = self.routing(identity.id, excluded, random);
        let mut upstream = self.upstream(identity.instance.get());
        upstream.balancer.choose_many(&mut routing, count)
    }

    /// The replicas that health checks keep this caller from now, if there are any.
    #[inline]
    fn unhealthy(&self, caller: TaskId) -> Option<Rc<[u16]>> {
        let mut health = self.health.as_ref()?.borrow_mut();
        health.unhealthy(caller, self.thread().now())
    }

    fn routing<'a>(
        &self,
        caller: TaskId,
        excluded: &'a [u16],
        random: &'a mut RandomStream,
    ) -> Routing<'a> {
        Routing {
            route: self.route,
            candidates: self.candidates(excluded),
            caller: caller.index(),
            home: self.home_of(caller.index()),
            random,
        }
    }

    fn candidates<'a>(&self, excluded: &'a [u16]) -> Candidates<'a> {
        Candidates {
            replicas: self.router.shards(),
            excluded,
        }
    }

    /// Counts something about a call that began at this time.
    #[inline(always)]
    pub(super) fn count(&self, kind: u16, began: Nanos, count: impl Fn(&mut CallStats) + Copy) {
        if !A::KINDS.is_empty() {
            self.router.meter.kinds[usize::from(kind)].count(began, count);
        }
        self.meters.iter().for_each(|it| it.count(began, count));
    }

    /// Whether what happens at this time still counts. An actor's calls may outlast the run.
    #[inline(always)]
    pub(super) fn is_measuring(&self, now: Nanos) -> bool {
        !self.router.hosting.is_service() || self.router.meter.activity.clip(now) == now
    }
}
