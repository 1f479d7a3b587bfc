//! The clocks of replicas, which a fault can make jump or drift. Their timers go by them.

use super::Core;
use super::agenda::TimerKey;
use super::event::TiePhase;
use super::factors::Factors;
use super::faults::Edge;
use super::keys::{ReplicaKey, TaskKey, Wakeup};
use crate::value::Nanos;

/// A clock that a fault may hit. What it has gained or lost by drifting stays when the drift ends, so only an
/// `offset` ever sets it back.
#[derive(Debug, Default)]
pub(super) struct LocalClock {
    /// When its speed or offset last changed, and what it read then.
    changed_at: Nanos,
    reading_then: i128,
    speed: Factors,
    /// Each with the reading at which it is due. Some may have fired, or been canceled.
    timers: Vec<(TimerKey, i128)>,
}

impl LocalClock {
    fn reading(&self, now: Nanos) -> i128 {
        let passed = now.saturating_sub(self.changed_at);
        let gained = passed as f64 * (self.speed.product() - 1.0);
        self.reading_then + i128::from(passed) + i128::from(gained as i64)
    }

    /// When it will show this `reading`, if it goes on as it does `now`.
    fn time_of(&self, reading: i128, now: Nanos) -> Nanos {
        let left = (reading - self.reading(now)).max(0) as f64;
        let mut due = now.saturating_add((left / self.speed.product()).ceil() as Nanos);
        // Rounding must not let a timer fire before its clock shows its time.
        if self.reading(due) < reading {
            due = due.saturating_add(self.speed.product().recip().ceil() as Nanos);
        }
        due
    }
}

impl Core {
    /// The time as a task reads it.
    #[inline]
    pub fn local_time(&self, task: TaskKey) -> Nanos {
        if !self.has_wrong_clocks {
            return self.now;
        }
        let outages = self
            .replica_of(task)
            .and_then(|key| self.replicas[key].outages.as_ref());
        let clock = outages.and_then(|outages| outages.clock.as_ref());
        clock.map_or(self.now, |clock| {
            clock.reading(self.now).clamp(0, Nanos::MAX.into()) as Nanos
        })
    }

    /// Sets a timer that would be `due` then if the task's clock were true.
    #[inline]
    pub fn set_local_timer(
        &mut self,
        task: TaskKey,
        wakeup: Wakeup,
        due: Nanos,
        phase: TiePhase,
    ) -> TimerKey {
        match self
            .replica_of(task)
            .filter(|_| self.strikes.may_hit_clocks)
        {
            Some(replica) => self.set_timer_by_clock(replica, wakeup, due, phase),
            None => self.set_timer(task, wakeup, due, phase),
        }
    }

    fn set_timer_by_clock(
        &mut self,
        key: ReplicaKey,
        wakeup: Wakeup,
        due: Nanos,
        phase: TiePhase,
    ) -> TimerKey {
        let now = self.now;
        let Some(clock) = self.local_clock(key) else {
            return self.set_timer(key.task(), wakeup, due, phase);
        };
        let reading = clock.reading(now) + i128::from(due.saturating_sub(now));
        let due = clock.time_of(reading, now);
        let mut timers = std::mem::take(&mut clock.timers);
        // Spent timers go whenever the list would grow, which keeps it in step with those that are set.
        if timers.len() == timers.capacity() {
            timers.retain(|&(timer, _)| self.agenda.is_pending(timer));
            timers.reserve(timers.len());
        }
        let timer = self.set_timer(key.task(), wakeup, due, phase);
        timers.push((timer, reading));
        if let Some(clock) = self.local_clock(key) {
            clock.timers = timers;
        }
        timer
    }

    /// `None` if no fault ever hits the replica.
    fn local_clock(&mut self, key: ReplicaKey) -> Option<&mut LocalClock> {
        Some(
            self.replicas[key]
                .outages
                .as_mut()?
                .clock
                .get_or_insert_default(),
        )
    }

    /// Applies the beginning or the end of a clock fault, and moves the replica's timers to match.
    pub(super) fn change_clock(&mut self, key: ReplicaKey, edge: &Edge) {
        let Some(outages) = &mut self.replicas[key].outages else {
            return;
        };
        let clock = outages.clock.get_or_insert_default();
        let offset = i128::from(edge.fault.offset.unwrap_or_default().0);
        clock.reading_then = clock.reading(self.now) + if edge.begins { offset } else { -offset };
        clock.changed_at = self.now;
        clock
            .speed
            .change(edge.fault.factor.unwrap_or(1.0), edge.begins);
        for &(timer, reading) in &clock.timers {
            self.agenda
                .reschedule(timer, clock.time_of(reading, self.now));
        }
        self.has_wrong_clocks = true;
    }
}
