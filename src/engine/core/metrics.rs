//! Reads the core's meters: for a snapshot while it runs, and for its stats once it has ended.

use std::hash::Hash;

use super::Core;
use super::crowd::ArrivalsState;
use super::keys::{CallKey, GroupKey, TaskKey};
use super::state::{CallStatus, Replica};
use crate::engine::hash::Digest;
use crate::engine::stats::VisitStats;
use crate::engine::stats::{CallMeter, CallScope, Coverage, Presence, ReplicaScope};
use crate::engine::{Check, Ending, Outcomes, Samples, Snapshot, Stats, Violation};
use crate::value::{NEVER, Nanos};

/// What is counted for a thread as a whole.
#[derive(Debug)]
pub(super) struct ThreadCounts {
    pub ended_calls: u64,
    pub failed_calls: u64,
    digest: Digest,
    /// How the visits to services went, where a recovery from a fault is to be judged.
    pub visit_outcomes: Option<Outcomes>,
    /// How long after their time timers fired, on the real clock.
    pub lateness: Samples,
    /// The requests that will never end.
    unanswered: Check,
}

impl ThreadCounts {
    pub fn new(keeps_outcomes: bool) -> Self {
        Self {
            ended_calls: 0,
            failed_calls: 0,
            digest: Digest::default(),
            visit_outcomes: keeps_outcomes.then(Outcomes::default),
            lateness: Samples::default(),
            unanswered: Check::new(Check::ALL_ANSWERED),
        }
    }
}

impl Core {
    /// Adds something to the digest. A run on the real clock does not repeat, so it has none.
    #[inline]
    pub(super) fn digest(&mut self, value: impl Hash) {
        if self.stopwatch.is_none() {
            self.counts.digest = self.counts.digest.with((self.now, value));
        }
    }

    /// How many requests, steps and messages wait for this thread's workers, cores and connections.
    pub(super) fn waiting(&self) -> u64 {
        let at_replicas = self.replicas.iter().map(Replica::waiting);
        let at_brokers = self
            .groups
            .iter()
            .filter_map(|group| Some(group.broker.as_ref()?.backlog()));
        let at_pools = self.pools.iter().map(|pools| pools.waiting());
        at_replicas.chain(at_brokers).chain(at_pools).sum::<usize>() as u64
    }

    /// Fails the check that all requests are answered.
    pub(in crate::engine) fn blame(&mut self, task: String, request: Option<u64>, message: &str) {
        self.counts.unanswered.fail(Violation {
            task,
            request,
            at: self.clock,
            message: message.to_owned(),
        });
    }

    /// Notes that the clients of all threads have ended, and tells when.
    pub(in crate::engine) fn end_clients(&mut self) -> Nanos {
        for group in &mut self.groups {
            group.meter.activity.run_ended(self.clock);
        }
        // A user's actors go on by themselves, and so do their faults.
        self.strikes.are_repeats_over = self.setup.topology.settle.is_none();
        self.clock
    }

    /// Ends the run, and counts what it has cut short. Gives the stats of the thread as a whole.
    pub(in crate::engine) fn close(&mut self, ending: Ending) -> Stats {
        self.now = self.clock;
        if self.setup.topology.may_deadlock
            && matches!(ending, Ending::Stalled | Ending::Finished)
            && self.next_time() == NEVER
        {
            self.blame_deadlock();
        }
        let open_calls = self
            .calls
            .last_records()
            .enumerate()
            .filter(|(_, call)| call.status != CallStatus::Over);
        for call in Vec::from_iter(open_calls.map(|(key, _)| CallKey::new(key))) {
            self.count_unfinished(call, false);
        }
        let tasks = self.tasks.last_records().enumerate();
        let members = tasks
            .skip(self.replicas.len())
            .filter(|(_, task)| !task.has_left);
        for member in Vec::from_iter(members.map(|(key, _)| TaskKey::new(key))) {
            self.cut_member_short(member, ending);
        }
        for crowd in self.crowds() {
            if let Some(arrivals) = &mut self.crowds[crowd].arrivals
                && arrivals.state != ArrivalsState::Ended
            {
                arrivals.end = arrivals.end.min(self.clock);
                self.close_arrivals(crowd);
            }
        }
        for replica in &mut self.replicas {
            replica.meter.set(
                &mut self.groups[replica.group].meter,
                self.clock,
                Default::default(),
            );
        }
        self.is_over = true;

        let mut stats = Stats::default();
        stats.ending = ending;
        stats.digest = self.counts.digest.finish();
        stats.elapsed = self.last_exit;
        stats.lateness = self.counts.lateness.distribution();
        stats
    }

    fn cut_member_short(&mut self, key: TaskKey, ending: Ending) {
        let id = self.tasks[key].id;
        let member = self.tasks[key].member;
        if let Some(stats) = self.crowds[member.crowd]
            .stats
            .as_mut()
            .filter(|_| member.is_visiting)
        {
            stats.count(member.visit_due, |stats| stats.cut_short += 1);
        }
        if ending == Ending::Stalled {
            let request = self.last_call(key).map(|id| id.number);
            let name = self.setup.names.name(id).to_string();
            self.blame(
                name,
                request,
                "the run stalled while this request awaited its answer",
            );
        }
        self.remove_member(key);
    }

    /// Adds a replica's work to the metrics of its group, and writes its own if something names them.
    fn write_replica(&self, replica: &Replica, stats: &mut Stats) {
        let group = &self.groups[replica.group];
        let named = &self.setup.measurement.replicas;
        let own_name = (!named.is_empty())
            .then(|| self.setup.topology.actors[replica.group].replica_name(replica.number));
        let own_name = own_name.filter(|name| named.contains(name));
        for name in [&group.meter.name].into_iter().chain(&own_name) {
            let scope = ReplicaScope {
                group: &group.meter,
                config: &group.config,
                name,
                presence: (group.autoscaler.as_ref()).map_or(Presence::Always, |scaler| {
                    scaler.count.presence(replica.number)
                }),
                now: self.clock,
            };
            replica.meter.write_to(&scope, stats);
            if let Some(processor) = &replica.processor {
                processor.meter.write_to(&scope, stats);
            }
        }
        if let Some(part) = &replica.part {
            part.write_to(&group.meter, stats);
        }
    }

    /// Writes all that has been counted so far.
    pub(in crate::engine) fn write_to(&mut self, stats: &mut Stats) {
        let setup = &*self.setup;
        for replica in self
            .replicas
            .iter()
            .filter(|replica| replica.thread == self.thread)
        {
            self.write_replica(replica, stats);
        }
        for group in &mut self.groups {
            group.meter.write_to(&setup.measurement, stats);
            group
                .endpoints
                .iter()
                .for_each(|endpoint| endpoint.write_to(&group.meter, stats));
            if let Some(cache) = &group.cache {
                cache.meter.write_to(&group.meter, stats);
            }
            if let Some(broker) = &group.broker {
                broker.meter.write_to(&group.meter, self.clock, stats);
            }
            if let Some(scaler) = &group.autoscaler {
                scaler
                    .count
                    .write_to(&group.meter, &setup.measurement, stats);
            }
        }
        self.write_pool_backlogs(stats);
        self.write_faults(stats);
        for (crowd, spec) in self.crowds.iter_mut().zip(&setup.topology.visitors) {
            let Some(windows) = &mut crowd.stats else {
                continue;
            };
            if let Some(arrivals) = &crowd.arrivals {
                let has_ended = arrivals.state == ArrivalsState::Ended;
                let end = if has_ended {
                    arrivals.end
                } else {
                    arrivals.end.min(self.clock)
                };
                windows.each(|window, visits| visits.span = window.overlap(arrivals.start, end));
            }
            if crowd.calls_services {
                // A crowd that makes no call has no site, but it has the metrics of calls all the same.
                let scopes = [CallScope {
                    name: spec.origin.name.clone(),
                    covers: Coverage::Crowd,
                    has_posts: false,
                    has_pool: false,
                }];
                CallMeter::new(&scopes, &setup.measurement).write_to(
                    &scopes,
                    &setup.measurement,
                    stats,
                );
            }
            VisitStats::write_to(
                windows,
                &spec.origin.name,
                spec.load.arrives(),
                crowd.calls_services,
                stats,
            );
        }
        let scopes = setup.topology.sites.iter().flat_map(|site| &site.scopes);
        for (meter, scopes) in self.call_meters.iter_mut().zip(scopes) {
            meter.write_to(scopes, &setup.measurement, stats);
        }
        if let Some(outcomes) = &self.counts.visit_outcomes {
            stats
                .outcomes
                .insert(Outcomes::OF_VISITS.to_owned(), outcomes.clone());
        }
        let mut all_answered = self.counts.unanswered.clone();
        all_answered.judged += self.counts.ended_calls;
        stats.check(all_answered);
    }

    /// Moves each group's timeline into the stats of a run that has ended.
    pub(in crate::engine) fn take_histories(&mut self, stats: &mut Stats) {
        for group in &mut self.groups {
            let mut history = group.meter.take_history(&self.setup.names);
            let end = group.meter.activity.end();
            let scaler = group.autoscaler.as_ref().filter(|_| self.setup.series);
            let courses = [
                (
                    "hit_share",
                    group
                        .cache
                        .as_mut()
                        .and_then(|cache| cache.meter.hit_share.take()),
                ),
                (
                    "backlog",
                    group
                        .broker
                        .as_mut()
                        .and_then(|broker| broker.meter.take_course(end)),
                ),
                ("replicas", scaler.map(|scaler| scaler.count.course(end))),
            ];
            history.courses = courses
                .into_iter()
                .filter_map(|(name, course)| Some((name.to_owned(), course?)))
                .collect();
            stats.histories.insert(group.meter.name.clone(), history);
        }
    }

    /// How far the run has come. It has no stats yet.
    pub(in crate::engine) fn snapshot(&mut self) -> Snapshot {
        let mut actors = Vec::from_iter(self.groups.iter_mut().map(|group| group.meter.snapshot()));
        if self.setup.is_watched {
            for replica in &self.replicas {
                let actor = &mut actors[replica.group];
                actor.waiting += replica.waiting() as u64;
                actor.busy_workers += replica.occupancy().busy as u64;
            }
        }
        let names =
            (0..actors.len()).map(|group| self.groups[GroupKey::new(group)].meter.name.clone());
        Snapshot {
            now: self.clock,
            requests: self.counts.ended_calls,
            failed: self.counts.failed_calls,
            actors: names.zip(actors).collect(),
            stats: Stats::default(),
        }
    }
}
