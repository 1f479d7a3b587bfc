//! Sets up a thread's core from the topology of its scenario.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use rand::Rng;
use slab::Slab;
use tracing::level_filters::LevelFilter;

use super::Core;
use super::agenda::Agenda;
use super::crowd::CrowdState;
use super::event::{Event, TieBreak, TiePhase, salt};
use super::faults::Faults;
use super::health::Health;
use super::hooks::{Actors, Messages};
use super::keys::{CrowdKey, GroupKey, ProcessKey, ReplicaKey, TaskKey, Wakeup};
use super::lanes::Lanes;
use super::mailbox::Mailbox;
use super::metrics::ThreadCounts;
use super::records::Records;
use super::state::{
    CallSite, GroupState, Membership, Outages, Replica, SpawnState, TaskState, WorkerPool,
};
use crate::engine::partitions::Partitions;
use crate::engine::policy::Upstreams;
use crate::engine::stats::{CallMeter, GroupMeter, WorkMeter};
use crate::engine::topology::{ActorSpec, SiteSpec};
use crate::engine::{GroupKind, RandomStream, RunSetup, TaskId, ThreadHandle};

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
            is_over: false,
            counts: ThreadCounts::new(setup.outcomes),
        };
        topology.actors.iter().for_each(|spec| core.add_group(spec));
        topology.sites.iter().for_each(|spec| core.add_site(spec));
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
        let (name, group) = (&spec.origin.name, setup.names.group(&spec.origin.name));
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
        let is_hit = || setup.config.faults.iter().any(|fault| fault.hits(name));
        if setup.outcomes && !spec.kind.is_service() && is_hit() {
            meter.keep_outcomes();
        }
        let replicas = spec.replicas as u16;
        self.groups.push(GroupState {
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
        }
    }

    fn add_replica(&mut self, group: GroupKey, id: TaskId, number: u16, thread: u16) {
        let task = self.add_task(id, self.setup.stream(id, "task"), CrowdKey::new(0), 0);
        let (setup, config) = (&self.setup, &self.groups[group].config);
        let (key, salt) = (ReplicaKey::new(task.index()), self.tasks[task].salt);
        let network = || Box::new(["requests", "replies"].map(|purpose| setup.stream(id, purpose)));
        let outages = |faults| {
            Box::new(Outages {
                faults,
                is_started: false,
                is_crashing: false,
                stopped: 0,
                services: Slab::new(),
                jobs: Slab::new(),
                postponed: Vec::new(),
                long_polls: Vec::new(),
            })
        };
        let outages = Faults::new(setup, id).map(outages);
        let takes_time = self.groups[group].kind.is_service() || !config.service.is_zero();
        self.replicas.push(Replica {
            is_instant: !takes_time && outages.is_none(),
            group,
            number,
            thread,
            is_running: false,
            crashes: 0,
            salt,
            workers: WorkerPool {
                size: config
                    .workers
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
            has_wait_limit: false,
            idle_waiters: Vec::new(),
            network: (!setup.config.network.is_perfect()).then(network),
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

    fn add_site(&mut self, spec: &SiteSpec) {
        let (setup, config) = (&self.setup, &spec.config);
        let target = &setup.topology.actors[spec.target];
        let group = GroupKey::new(spec.target);
        let is_copied = !setup.config.network.duplicate.is_zero();
        let has_state = config.breaker.is_some() || config.retry_budget.is_some();
        let has_upstream = has_state || setup.topology.links[spec.link];
        let has_timer = config.timeout.or(config.deadline).is_some() || config.hedge.is_some();
        let is_undisturbed = setup.config.network.is_perfect() && self.partitions.is_empty();
        self.sites.push(CallSite {
            drops_messages: false,
            is_plain: !has_upstream && !has_timer && is_undisturbed && !self.is_observed,
            group,
            first_replica: ReplicaKey::new(target.first_replica),
            replicas: target.replicas as u16,
            route: spec.route,
            has_health: self.groups[group].health.is_some(),
            has_upstream,
            is_repeatable: is_copied || config.retries > Some(0) || config.hedge.is_some(),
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
