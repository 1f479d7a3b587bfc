//! Which replica gets an attempt.

use rand::RngExt;

use super::Core;
use super::keys::{CallKey, ReplicaKey, SiteKey, TaskKey};
use super::state::AttemptRole;
use crate::engine::policy::{Balancer, BreakerScope, Candidates, Instance, Routing, Upstream};
use crate::engine::{Route, TaskId};

/// Which replica gets a call, by its number in its group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReplicaChoice {
    /// The route chooses one for each attempt.
    Routed,
    /// This one gets the first attempt, and the route chooses for the others.
    First(u16),
    Only(u16),
}

impl Core {
    /// The replica for a call's first attempt.
    #[inline]
    pub fn first_replica(&mut self, task: TaskKey, key: SiteKey, choice: ReplicaChoice) -> u16 {
        let site = &self.sites[key];
        match choice {
            ReplicaChoice::First(replica) | ReplicaChoice::Only(replica) => replica,
            ReplicaChoice::Routed => match site.route {
                _ if site.replicas == 1 => 0,
                Route::Random if site.has_equal_replicas => {
                    self.tasks[task].random.random_range(0..site.replicas)
                }
                Route::Home if site.has_equal_replicas => self.home(task, site.replicas),
                _ => self.choose_healthy(task, key),
            },
        }
    }

    fn choose_healthy(&mut self, task: TaskKey, site: SiteKey) -> u16 {
        let unfit = self.unfit_replicas(task, site);
        self.balance(task, site, &unfit, Balancer::choose)
    }

    /// The replica for a retry or a hedge: one that the call has not tried, if there is any.
    pub(super) fn next_replica(&mut self, key: CallKey) -> u16 {
        let call = &self.calls[key];
        let task = call.task();
        let site = call.site;
        let last = call.attempts[AttemptRole::Primary as usize].replica;
        let replicas = self.sites[site].replicas;
        if call.is_pinned || replicas == 1 {
            return last;
        }
        // A long poll that has no news yet says nothing against its replica.
        if call.kind.is_none() {
            return self.choose_healthy(task, site);
        }
        let unfit = self.unfit_replicas(task, site);
        let serving = self.serving_replicas(site);
        let tried = &mut self.calls[key].details.get_or_insert_default().tried;
        let excluded = tried.excluded(last, &unfit, serving);
        let replica = self.balance(task, site, &excluded, Balancer::choose_again);
        self.calls[key]
            .details
            .get_or_insert_default()
            .tried
            .add(replica);
        replica
    }

    /// The replicas for a fan-out: different ones, as far as there are.
    pub fn choose_many(&mut self, task: TaskKey, site: SiteKey, count: usize) -> Vec<u16> {
        let unfit = self.unfit_replicas(task, site);
        self.balance(task, site, &unfit, |balancer, routing| {
            balancer.choose_many(routing, count)
        })
    }

    /// Whether a site's calls have no timeout and no deadline of their own.
    pub fn never_gives_up(&self, site: SiteKey) -> bool {
        !self.sites[site].config.gives_up()
    }

    /// The task of one of the replicas that a site calls.
    pub fn target_id(&self, site: SiteKey, number: u16) -> TaskId {
        self.tasks[self.target(site, number).task()].id
    }

    #[inline]
    pub(super) fn target(&self, site: SiteKey, number: u16) -> ReplicaKey {
        ReplicaKey::new(self.sites[site].first_replica.index() + usize::from(number))
    }

    /// A caller's own replica. It is on that caller's thread wherever the numbers allow.
    #[inline]
    fn home(&self, task: TaskKey, replicas: u16) -> u16 {
        let number = self.tasks[task].id.index();
        let replicas = u64::from(replicas);
        if self.threads as u64 > replicas {
            return (number % self.threads as u64 % replicas) as u16;
        }
        (number % replicas) as u16
    }

    /// The number from which on no replica of a site's target serves now.
    #[inline]
    fn serving_replicas(&self, key: SiteKey) -> u16 {
        let site = &self.sites[key];
        self.groups[site.group]
            .roster
            .as_ref()
            .map_or(site.replicas, |roster| roster.end)
    }

    /// The replicas that this caller passes over now, in ascending order: those that are removed or restart, those that
    /// fail their health checks, and those that it has ejected. A reason that would leave none is ignored.
    fn unfit_replicas(&mut self, task: TaskKey, key: SiteKey) -> Vec<u16> {
        let site = &self.sites[key];
        let mut unfit = Vec::new();
        if site.has_equal_replicas {
            return unfit;
        }
        let serving = self.serving_replicas(key);
        let now = self.clock;
        let group = &mut self.groups[site.group];
        if let Some(roster) = &group.roster {
            exclude(&mut unfit, &roster.removed, serving);
            exclude(&mut unfit, &roster.restarting, serving);
        }
        if let Some(health) = &mut group.health
            && let Some(unhealthy) = health.unhealthy(&self.setup, self.tasks[task].id, now)
        {
            exclude(&mut unfit, &unhealthy, serving);
        }
        if let Some(breaker) = site
            .config
            .breaker
            .filter(|breaker| breaker.per == BreakerScope::Replica)
        {
            let ejected = Vec::from_iter(self.upstream(task, key).breakers(breaker).ejected(now));
            exclude(&mut unfit, &ejected, serving);
        }
        unfit
    }

    /// Has the caller's balancer `choose` among the replicas that are not `excluded`.
    fn balance<T>(
        &mut self,
        task: TaskKey,
        key: SiteKey,
        excluded: &[u16],
        choose: impl FnOnce(&mut Balancer, &mut Routing) -> T,
    ) -> T {
        let site = &self.sites[key];
        let instance = self.instance(task);
        let replicas = self.serving_replicas(key);
        let mut routing = Routing {
            route: site.route,
            candidates: Candidates { replicas, excluded },
            weights: self.groups[site.group].config.weights.as_deref(),
            caller: self.tasks[task].id.index(),
            home: self.home(task, replicas),
            random: &mut self.tasks[task].random,
        };
        let upstream = self.upstreams[site.upstreams as usize].of(instance, site.replicas);
        choose(&mut upstream.balancer, &mut routing)
    }

    /// What a task remembers of a site's target. The members of a crowd share that.
    pub(super) fn upstream(&mut self, task: TaskKey, site: SiteKey) -> &mut Upstream {
        let site = &self.sites[site];
        let instance = self.instance(task);
        self.upstreams[site.upstreams as usize].of(instance, site.replicas)
    }

    pub(super) fn instance(&self, task: TaskKey) -> Instance {
        self.replica_of(task)
            .map_or(Instance::default(), |replica| Instance {
                replica: self.replicas[replica].number,
                crashes: self.replicas[replica].crashes,
            })
    }
}

/// Adds `more` to the `unfit` replicas, unless that leaves none of those that are `serving`.
fn exclude(unfit: &mut Vec<u16>, more: &[u16], serving: u16) {
    if !more.is_empty()
        && let Some(all) = Candidates::excluding([unfit, more], serving)
    {
        *unfit = all;
    }
}
