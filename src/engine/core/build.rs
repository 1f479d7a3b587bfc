//! Sets up a thread's core from the topology of its scenario.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use rand::Rng;
use slab::Slab;
use tracing::level_filters::LevelFilter;

use super::Core;
use super::agenda::Agenda;
use super::autoscaler::Autoscaler;
use super::broker::Broker;
use super::crowd::CrowdState;
use super::event::{Event, TieBreak, TiePhase, salt};
use super::health::Health;
use super::hooks::{Actors, Messages};
use super::keys::{CrowdKey, GroupKey, ProcessKey, ReplicaKey, TaskKey, Wakeup};
use super::lanes::Lanes;
use super::lookups::CacheState;
use super::mailbox::Mailbox;
use super::metrics::ThreadCounts;
use super::pools::CallerPools;
use super::processor::Processor;
use super::records::Records;
use super::roster::Roster;
use super::state::{
    CallSite, GroupState, Membership, Outages, Replica, SpawnState, TaskState, WorkerPool,
};
use super::strikes::Strikes;
use crate::engine::cache::CacheContents;
use crate::engine::partitions::Partitions;
use crate::engine::policy::{BreakerScope, TokenBucket, Upstreams};
use crate::engine::stats::{CacheMeter, CallMeter, GroupMeter, MessageMeter, PartMeter, WorkMeter};
use crate::engine::topology::{ActorSpec, SiteSpec};
use crate::engine::{FaultKind, GroupKind, RandomStream, RunSetup, TaskId, ThreadHandle};
use crate::value::Shorthand;

/// How many of a run's groups keep a time series. Each takes some 50 kB, and as much in a report.
const MAX_SERIES: usize = 100;

impl Core {
    /// A core with every group, call site and crowd, but no member yet. Each group must then be
    /// [given its actors](Self::add_actors).
    pub(in crate::engine) fn new(setup: &Arc<RunSetup>, handle: &ThreadHandle) -> Self {
        let topology = &*setup.topology;
        let mut core = Self {
            setup: Arc::clone(setup),
            now: 0,
            clock: 0,
            stopwatch: handle.stopwatch.clone(),
            agenda: Agenda::new(setup.seed),
            lanes: Lanes::default(),
            groups: Vec::new(),
            actors: Vec::new(),
            messages: Vec::new(),
            replicas: Vec::new(),
            stopped_replicas: 0,
            crowds: Vec::new(),
            sites: Vec::new(),
            upstreams: Vec::from_iter(
                topology
                    .links
                    .iter()
                    .map(|&counts_loads| Upstreams::new(counts_loads)),
            ),
            pools: topology.pools.iter().map(CallerPools::new).collect(),
            strikes: Strikes::new(setup),
            rollouts: Slab::new(),
            autoscaler_timers: 0,
            call_meters: Vec::new(),
            partitions: Partitions::new(setup),
            tasks: Records::default(),
            calls: Records::default(),
            requests: Records::default(),
            steps: Slab::new(),
            remote_calls: Default::default(),
            instant_failures: Default::default(),
            thread: handle.index as u16,
            threads: handle.threads,
            awaited: 0,
            last_exit: 0,
            closing_time: setup.config.closing_time(),
            is_observed: setup.observer.is_some() || LevelFilter::current() >= LevelFilter::DEBUG,
            has_stretch: topology
                .visitors
                .iter()
                .any(|crowd| crowd.load.stretch.is_some()),
            has_wrong_clocks: false,
            is_over: false,
            counts: ThreadCounts::new(setup.outcomes),
        };
        topology.actors.iter().for_each(|spec| core.add_group(spec));
        topology.sites.iter().for_each(|spec| core.add_site(spec));
        core.plan_faults();
        for crowd in CrowdState::all(setup, handle) {
            for &group in &crowd.reaches {
                core.groups[group].meter.activity.load_began();
            }
            core.crowds.push(crowd);
        }
        core
    }

    /// Gives the next group its actors and their messages.
    pub(in crate::engine) fn add_actors(
        &mut self,
        actors: Rc<dyn Actors>,
        messages: Rc<dyn Messages>,
    ) {
        let group = GroupKey::new(self.actors.len());
        if self.groups[group].kind == GroupKind::Actors && messages.need_drop() {
            let sites = self.sites.iter_mut().filter(|site| site.group == group);
            sites.for_each(|site| site.drops_messages = true);
        }
        self.actors.push(actors);
        self.messages.push(messages);
    }

    /// Gives them back, since they refer to the core in their turn.
    pub(in crate::engine) fn remove_actors(&mut self) -> impl Sized + use<> {
        (
            std::mem::take(&mut self.actors),
            std::mem::take(&mut self.messages),
        )
    }

    /// Makes room for this many more members at once, since growing would copy and waste.
    pub(super) fn reserve_members(&mut self, members: usize) {
        if self.setup.reserves {
            self.tasks.reserve(members);
            let tasks = self.tasks.next_place() + members;
            self.calls.reserve(tasks);
            self.requests.reserve(tasks);
        }
    }

    fn add_group(&mut self, spec: &ActorSpec) {
        let setup = Arc::clone(&self.setup);
        let key = GroupKey::new(self.groups.len());
        let name = &spec.origin.name;
        let group = setup.names.group(&spec.origin.name);
        let is_shared = self.threads > 1 && spec.kind != GroupKind::Game;
        let keeps_series = setup.series && key.index() < MAX_SERIES;
        let mut meter = GroupMeter::new(
            name,
            spec.kind.is_service(),
            &setup.measurement,
            is_shared,
            keeps_series,
        );
        meter.activity.end_load_by(self.closing_time);
        let is_hit = || setup.config.faults.iter().any(|fault| fault.may_hit(name));
        if setup.outcomes && !spec.kind.is_service() && is_hit() {
            meter.keep_outcomes();
        }
        let replicas = spec.replicas as u16;
        let may_restart = setup.topology.has_nemesis
            || (setup.config.faults.iter())
                .any(|fault| fault.kind == FaultKind::Restart && fault.may_hit(name));
        let serving = spec
            .autoscale
            .map(|(_, at_start)| at_start)
            .or(may_restart.then_some(replicas));
        let first_replica = ReplicaKey::new(spec.first_replica);
        let measurement = &*setup.measurement;
        let endpoint_meter =
            |endpoint| PartMeter::of_endpoint(format!("{name}.{endpoint}"), measurement);
        self.groups.push(GroupState {
            roster: serving.map(|serving| Box::new(Roster::new(serving, replicas))),
            autoscaler: (spec.autoscale).map(|(config, at_start)| {
                Box::new(Autoscaler::new(config, at_start, first_replica))
            }),
            broker: spec.redeliveries.map(|redeliveries| {
                Box::new(Broker::new(
                    replicas,
                    redeliveries,
                    MessageMeter::new(name, measurement, keeps_series),
                ))
            }),
            cache: spec.cache.map(|config| {
                let contents = CacheContents::new(config, replicas);
                let meter = CacheMeter::new(measurement, keeps_series);
                Box::new(CacheState { contents, meter })
            }),
            endpoints: spec.endpoints.iter().map(endpoint_meter).collect(),
            has_parts: !spec.endpoints.is_empty(),
            kind: spec.kind,
            config: spec.config.clone(),
            dedupes: spec.config.dedupe.unwrap_or(!spec.kind.is_service()),
            meter,
            health: (spec.health_check)
                .and_then(|config| Health::new(config, group, replicas, &setup)),
        });
        for number in 0..replicas {
            let thread = spec.thread_of(number, self.threads) as u16;
            self.add_replica(key, spec.task(group, number), number, thread);
            if spec.kind.is_service() && !measurement.replicas.is_empty() {
                self.add_part_if_named(spec.replica_name(number));
            }
        }
        self.set_autoscaler_timer(key);
    }

    /// Has the last replica, which has this name, keep its own times if they are asked for.
    fn add_part_if_named(&mut self, name: String) {
        let measurement = &self.setup.measurement;
        if let Some(replica) = self
            .replicas
            .last_mut()
            .filter(|_| measurement.replicas.contains(&name))
        {
            replica.part = Some(Box::new(PartMeter::of_replica(name, measurement)));
            self.groups[replica.group].has_parts = true;
        }
    }

    fn add_replica(&mut self, group: GroupKey, id: TaskId, number: u16, thread: u16) {
        let task = self.add_task(id, self.setup.stream(id, "task"), CrowdKey::new(0), 0);
        let setup = &self.setup;
        let config = &self.groups[group].config;
        let key = ReplicaKey::new(task.index());
        let salt = self.tasks[task].salt;
        let network = || Box::new(["requests", "replies"].map(|purpose| setup.stream(id, purpose)));
        let is_hit = setup.topology.has_nemesis
            || setup
                .config
                .faults
                .iter()
                .any(|fault| setup.hits(fault, id));
        // The event that starts the replica takes in its first faults too.
        let outages = is_hit.then(|| {
            Box::new(Outages {
                is_change_due: true,
                ..Outages::default()
            })
        });
        let takes_time = self.groups[group].kind.is_service() || !config.service.is_zero();
        self.replicas.push(Replica {
            is_instant: !takes_time && outages.is_none() && config.rate_limit.is_none(),
            group,
            number,
            thread,
            is_running: false,
            crashes: 0,
            salt,
            workers: WorkerPool {
                size: config
                    .workers()
                    .limit()
                    .map_or(usize::MAX, |size| size as usize),
                serving: 0,
                held: 0,
                steps_on_held: 0,
            },
            freed: 0,
            mailbox: Mailbox::new(config.mailbox as usize, config.queue),
            steps: VecDeque::new(),
            service_times: setup.stream(id, "service"),
            processor: config
                .cores
                .map(|cores| Box::new(Processor::new(cores, &setup.measurement))),
            rate_limit: config
                .rate_limit
                .map(|Shorthand(limit)| Box::new(TokenBucket::new(limit))),
            takes_messages: self.groups[group].broker.is_some(),
            messages_in_hand: 0,
            part: None,
            has_wait_limit: false,
            idle_waiters: Vec::new(),
            network: (!self.is_network_perfect()).then(network),
            outages,
            meter: WorkMeter::new(&setup.measurement),
        });
        if thread == self.thread {
            self.stopped_replicas += 1;
            let tie_break = TieBreak::new(TiePhase::Faults, salt);
            self.agenda.schedule(0, tie_break, Event::Lifecycle(key));
        }
    }

    #[inline]
    pub(super) fn add_task(
        &mut self,
        id: TaskId,
        mut random: RandomStream,
        crowd: CrowdKey,
        place: u64,
    ) -> TaskKey {
        TaskKey::new(self.tasks.insert(TaskState {
            id,
            salt: salt(random.next_u32(), place),
            random,
            calls: 0,
            last_failure: None,
            has_left: false,
            member: Membership {
                crowd,
                // A member gets its own when it is admitted.
                wakeup: Wakeup {
                    process: ProcessKey::new(0),
                    token: 0,
                },
                visits: 0,
                visit_due: 0,
                is_visiting: false,
                instant_visits: 0,
                timer: None,
            },
            spawn: SpawnState::default(),
        }))
    }

    fn is_network_perfect(&self) -> bool {
        self.setup.config.network.is_perfect() && !self.strikes.may_hit_network
    }

    fn add_site(&mut self, spec: &SiteSpec) {
        let setup = &self.setup;
        let config = &spec.config;
        let target = &setup.topology.actors[spec.target];
        let group = GroupKey::new(spec.target);
        let is_copied = !setup.config.network.duplicate.is_zero();
        let state = &self.groups[group];
        let has_state =
            config.breaker.is_some() || config.retry_budget.is_some() || spec.pool.is_some();
        let has_upstream = has_state || state.roster.is_some() || setup.topology.links[spec.link];
        let has_timer = config.gives_up() || config.hedge.is_some();
        let ejects = config
            .breaker
            .is_some_and(|breaker| breaker.per == BreakerScope::Replica);
        let may_leave_out = ejects || state.health.is_some() || state.roster.is_some();
        let may_repeat = is_copied || config.retries > Some(0) || config.hedge.is_some();
        let is_undisturbed = self.is_network_perfect() && !self.strikes.may_cut_links;
        self.sites.push(CallSite {
            drops_messages: false,
            is_plain: !has_upstream && !has_timer && is_undisturbed && !self.is_observed,
            group,
            first_replica: ReplicaKey::new(target.first_replica),
            replicas: target.replicas as u16,
            route: spec.route,
            has_equal_replicas: !may_leave_out && state.config.weights.is_none(),
            sends_messages: spec.sends_messages,
            pool: spec.pool.map(|place| place as u32),
            endpoint: spec.endpoint.map(|place| place as u32),
            has_upstream,
            is_repeatable: may_repeat && !spec.sends_messages,
            upstreams: spec.link as u32,
            first_meter: self.call_meters.len() as u32,
            config: config.clone(),
        });
        for scopes in &spec.scopes {
            self.call_meters
                .push(CallMeter::new(scopes, &setup.measurement));
        }
    }
}
