//! What crashes and pauses do to a replica.
//!
//! A pause stops its services where they are, and postpones its events. A crash fails every request that
//! it has, aborts its jobs, which cancels their calls and timers, and has the model drop its actor.

use super::Core;
use super::agenda::DueEvent;
use super::event::{Event, TieBreak, TiePhase};
use super::faults::Edge;
use super::keys::{ReplicaKey, TaskKey, Wakeup};
use super::state::{Outages, RequestProgress};
use crate::engine::{Failure, FaultKind};
use crate::value::Nanos;

/// What a model must do for a replica.
#[derive(Debug)]
pub(crate) enum LifecycleChange {
    Start,
    /// These jobs must be aborted, and the actor crashed. [`Core::end_crash`] must follow.
    Crash(Vec<Wakeup>),
    /// The crashed actor loses what it has persisted.
    Wipe,
}

impl Core {
    /// Puts a replica's due faults into force, up to the next that needs its model. It must be called
    /// until it gives `None`.
    pub(in crate::engine) fn next_change(&mut self, key: ReplicaKey) -> Option<LifecycleChange> {
        let replica = &mut self.replicas[key];
        if replica.outages.is_none() {
            let is_new = !replica.is_running;
            self.set_running(key, true);
            self.ask_for_messages(key);
            return is_new.then_some(LifecycleChange::Start);
        }
        loop {
            let outages = self.outages(key);
            if std::mem::take(&mut outages.must_wipe) {
                return Some(LifecycleChange::Wipe);
            }
            let was_down = outages.faults.is_down();
            let Some(edge) = outages.faults.advance() else {
                break;
            };
            outages.must_wipe = edge.begins && edge.fault.wipe;
            let can_run = outages.faults.is_running();
            let is_down = outages.faults.is_down();
            self.tell_fault(key, &edge);
            if edge.fault.kind == FaultKind::Clock {
                self.change_clock(key, &edge);
            }
            if !can_run {
                self.pause(key);
            }
            if is_down && !was_down {
                return Some(LifecycleChange::Crash(self.begin_crash(key)));
            }
        }
        let outages = self.outages(key);
        let can_run = outages.faults.is_running();
        if can_run && !std::mem::replace(&mut outages.is_started, true) {
            return Some(LifecycleChange::Start);
        }
        outages.is_change_due = false;
        if can_run {
            self.resume(key);
            self.ask_for_messages(key);
        }
        None
    }

    /// Has a replica take in the beginning or the end of a strike at this instant, if this thread serves it.
    pub(super) fn hand_edge_to(&mut self, key: ReplicaKey, edge: Edge) {
        if self.replicas[key].thread != self.thread {
            return;
        }
        let outages = self.outages(key);
        outages.faults.edges.push_back(edge);
        if !std::mem::replace(&mut outages.is_change_due, true) {
            self.happen_now(TiePhase::Faults, DueEvent::Certain(Event::Lifecycle(key)));
        }
    }

    /// How long some work of a task takes, under the slowdowns of its replica.
    pub fn slowed(&mut self, task: TaskKey, time: Nanos) -> Nanos {
        let outages = self
            .replica_of(task)
            .and_then(|key| self.replicas[key].outages.as_mut());
        outages.map_or(time, |outages| outages.faults.stretch(time))
    }

    fn outages(&mut self, key: ReplicaKey) -> &mut Outages {
        (self.replicas[key].outages.as_mut()).expect("only a replica with faults has outages")
    }

    /// Tells whether that was a change.
    fn set_running(&mut self, key: ReplicaKey, is_running: bool) -> bool {
        let was_running = std::mem::replace(&mut self.replicas[key].is_running, is_running);
        self.stopped_replicas =
            self.stopped_replicas + usize::from(was_running) - usize::from(is_running);
        self.update_speed(key);
        was_running != is_running
    }

    fn pause(&mut self, key: ReplicaKey) {
        if !self.set_running(key, false) {
            return;
        }
        if let Some(outages) = &mut self.replicas[key].outages {
            outages.stopped = self.now;
            for (_, service) in &outages.services {
                self.agenda.cancel(service.timer);
            }
        }
        self.meter(key);
    }

    fn resume(&mut self, key: ReplicaKey) {
        if !self.set_running(key, true) {
            return;
        }
        let replica = &mut self.replicas[key];
        replica.freed = replica.freed.max(self.now);
        let Some(outages) = &mut replica.outages else {
            return;
        };
        let tie_break = TieBreak::new(TiePhase::Endings, replica.salt);
        let mut services = Vec::from_iter(outages.services.iter_mut().map(|(_, service)| service));
        services.sort_by_key(|service| service.began);
        for service in services {
            service.ends = service
                .ends
                .saturating_add(self.now.saturating_sub(outages.stopped));
            service.timer = self.agenda.schedule(service.ends, tie_break, service.event);
        }
        let long_polls = std::mem::take(&mut outages.long_polls);
        for due in std::mem::take(&mut outages.postponed) {
            // What came in the meantime goes before overdue timers, as a heartbeat before an election.
            let phase = match due {
                DueEvent::Certain(_) => TiePhase::Endings,
                DueEvent::Timer(_) => TiePhase::Timeouts,
            };
            self.happen_now(phase, due);
        }
        for request in long_polls {
            if self.requests[request].times_out > self.now {
                self.happen_now(
                    TiePhase::Deliveries,
                    DueEvent::Certain(Event::LongPoll(request)),
                );
            } else {
                self.end_request(request, RequestProgress::Ended);
            }
        }
        self.reject_overdue(key);
        self.employ_workers(key);
    }

    /// Keeps an event until its replica runs again, if it is something that the replica does itself.
    /// Requests still arrive in a pause, and their callers still give up.
    pub(super) fn postpone_if_paused(&mut self, due: DueEvent) -> bool {
        let Some(event @ (Event::Resume(..) | Event::CallDue(_) | Event::WaitLimit(_))) =
            self.agenda.peek(due)
        else {
            return false;
        };
        let Some(replica) = self
            .replica_for(event)
            .map(|replica| &mut self.replicas[replica])
        else {
            return false;
        };
        match &mut replica.outages {
            Some(outages) if !replica.is_running => outages.postponed.push(due),
            _ => return false,
        }
        true
    }

    /// Fails every request that the actor has not seen. Gives the jobs to abort.
    fn begin_crash(&mut self, key: ReplicaKey) -> Vec<Wakeup> {
        let outages = self.outages(key);
        outages.is_crashing = true;
        outages.is_started = false;
        let jobs = outages.jobs.iter().map(|(_, &wakeup)| wakeup).collect();
        let long_polls = std::mem::take(&mut outages.long_polls);
        let mut services = Vec::from_iter(outages.services.drain());
        services.sort_by_key(|service| service.ends);
        let events = services.into_iter().map(|service| service.event);
        for event in events.chain(self.drop_shared_jobs(key)) {
            match event {
                Event::ServiceEnds(request) => {
                    self.show_service(request, true, true);
                    self.refuse(request, Failure::Crashed);
                }
                Event::StepEnds(step) => self.close_step(step),
                _ => unreachable!("only services and steps take a worker's time"),
            }
        }
        let waiting = Vec::from_iter(std::iter::from_fn(|| self.take_from_mailbox(key, true)));
        for request in waiting.into_iter().chain(long_polls) {
            self.show_service(request, false, true);
            self.refuse(request, Failure::Crashed);
        }
        while let Some(step) = self.replicas[key].steps.pop_front() {
            self.close_step(step);
        }
        let replica = &mut self.replicas[key];
        replica.workers.serving = 0;
        replica.workers.steps_on_held = 0;
        replica.idle_waiters.clear();
        if let Some(bucket) = &mut replica.rate_limit {
            bucket.refill();
        }
        self.empty_cache(key);
        self.meter(key);
        jobs
    }

    /// Ends a crash's work of dropping. The replica has now forgotten what it knew of its targets.
    pub(in crate::engine) fn end_crash(&mut self, key: ReplicaKey) {
        self.outages(key).is_crashing = false;
        let replica = &mut self.replicas[key];
        debug_assert_eq!(replica.workers.held, 0, "a crash frees every worker");
        replica.crashes += 1;
    }

    /// Whether a crash is dropping this task's jobs and state just now.
    #[inline]
    pub fn is_crashing(&self, task: TaskKey) -> bool {
        self.stopped_replicas > 0
            && self.replica_of(task).is_some_and(|replica| {
                (self.replicas[replica].outages.as_ref()).is_some_and(|outages| outages.is_crashing)
            })
    }
}
