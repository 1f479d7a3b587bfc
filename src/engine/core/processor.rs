//! Shared cores: the working requests of a replica all advance at the same speed.
//!
//! So one number, the progress, stands for all of them. A job ends when the progress reaches the value
//! that it had at the job's start plus the job's size. A change of speed then moves one timer, and costs
//! nothing for each job.

use std::collections::BTreeMap;

use super::Core;
use super::agenda::TimerKey;
use super::event::{Event, TieBreak, TiePhase};
use super::keys::ReplicaKey;
use crate::engine::Measurement;
use crate::engine::stats::CpuMeter;
use crate::value::Nanos;

#[derive(Debug)]
pub(super) struct Processor {
    cores: f64,
    /// The processor time that a job would have had by `since`, had it been there since the last idle time.
    progress: f64,
    since: Nanos,
    /// The share of a core that each job has had since then.
    speed: f64,
    /// The event for each job's end, by the progress at which that comes and then by its start. The bits
    /// of floats that are not negative have the same order as the floats.
    jobs: BTreeMap<(u64, u64), Event>,
    started_jobs: u64,
    /// Set for the end of the first job.
    timer: Option<TimerKey>,
    pub meter: CpuMeter,
}

impl Processor {
    pub fn new(cores: f64, measurement: &Measurement) -> Self {
        Self {
            cores,
            progress: 0.0,
            since: 0,
            speed: 0.0,
            jobs: BTreeMap::new(),
            started_jobs: 0,
            timer: None,
            meter: CpuMeter::new(cores, measurement),
        }
    }

    fn advance(&mut self, now: Nanos) {
        self.progress += now.saturating_sub(self.since) as f64 * self.speed;
        self.since = self.since.max(now);
        if self.jobs.is_empty() {
            // A small number keeps its precision.
            self.progress = 0.0;
        }
    }

    /// When the first job ends if no other comes, and the event for that.
    fn next_end(&self) -> Option<(Nanos, Event)> {
        let (&(ends, _), &event) = self.jobs.first_key_value().filter(|_| self.speed > 0.0)?;
        let time_left = (f64::from_bits(ends) - self.progress) / self.speed;
        Some((self.since.saturating_add((time_left + 0.5) as Nanos), event))
    }
}

impl Core {
    /// Gives a replica's processor a job that `takes` this much of its time. `event` happens at its end.
    #[inline(never)]
    pub(super) fn share_cores(
        &mut self,
        key: ReplicaKey,
        began: Nanos,
        takes: Nanos,
        event: Event,
    ) {
        let replica = &mut self.replicas[key];
        let Some(processor) = &mut replica.processor else {
            return;
        };
        processor.advance(began);
        processor.started_jobs += 1;
        let ends = processor.progress + takes as f64;
        processor
            .jobs
            .insert((ends.to_bits(), processor.started_jobs), event);
        processor
            .meter
            .offer(&self.groups[replica.group].meter.activity, began, takes);
        self.update_speed(key);
    }

    /// Removes the job whose end is the event at hand.
    #[inline(never)]
    pub(super) fn end_shared_job(&mut self, key: ReplicaKey) {
        if let Some(processor) = &mut self.replicas[key].processor {
            processor.jobs.pop_first();
            self.update_speed(key);
        }
    }

    /// Removes all jobs of a replica that crashes, and gives the events that would have ended them.
    pub(super) fn drop_shared_jobs(&mut self, key: ReplicaKey) -> Vec<Event> {
        let processor = self.replicas[key].processor.as_mut();
        let jobs = processor.map(|processor| std::mem::take(&mut processor.jobs));
        self.update_speed(key);
        jobs.unwrap_or_default().into_values().collect()
    }

    /// Follows a change in the number of jobs, or in whether the replica runs.
    pub(super) fn update_speed(&mut self, key: ReplicaKey) {
        let replica = &mut self.replicas[key];
        let Some(processor) = &mut replica.processor else {
            return;
        };
        processor.advance(self.now);
        let jobs = processor.jobs.len();
        processor.speed = if replica.is_running {
            (processor.cores / jobs as f64).min(1.0)
        } else {
            0.0
        };
        let activity = &self.groups[replica.group].meter.activity;
        processor
            .meter
            .set(activity, processor.since, jobs, replica.is_running);
        if let Some(timer) = processor.timer.take() {
            self.agenda.cancel(timer);
        }
        let tie_break = TieBreak::new(TiePhase::Endings, replica.salt);
        processor.timer = (processor.next_end())
            .map(|(ends, event)| self.agenda.schedule(ends, tie_break, event));
    }
}
