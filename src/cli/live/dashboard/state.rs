//! What the dashboard knows of the run, and what its keys have chosen.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use crate::engine::{ActorSnapshot, Pace, Snapshot};
use crate::report::Report;
use crate::value::{Nanos, seconds};

/// About a minute of real time.
const MOST_MOMENTS: usize = 300;

/// One actor between two snapshots. Times are in seconds, and rates per second.
#[derive(Clone, Copy, Default)]
pub(super) struct ActorMoment {
    pub at: f64,
    pub answered: f64,
    pub failed: f64,
    pub p50: Option<f64>,
    pub p99: Option<f64>,
    pub waiting: f64,
    pub busy_workers: u64,
}

pub(super) struct WatchedActor {
    pub name: String,
    /// `None` if they are unlimited.
    pub workers: Option<u64>,
    pub moments: VecDeque<ActorMoment>,
    last: ActorSnapshot,
}

impl WatchedActor {
    pub fn new((name, workers): (&str, Option<u64>)) -> Self {
        Self {
            name: name.to_owned(),
            workers,
            moments: VecDeque::new(),
            last: ActorSnapshot::default(),
        }
    }

    fn advance(&mut self, next: &ActorSnapshot, from: Nanos, to: Nanos) {
        let last = std::mem::replace(&mut self.last, next.clone());
        let latency = next.latency.since(&last.latency);
        let passed = seconds(to - from);
        if self.moments.len() == MOST_MOMENTS {
            self.moments.pop_front();
        }
        self.moments.push_back(ActorMoment {
            at: seconds(to),
            answered: next.ok.saturating_sub(last.ok) as f64 / passed,
            failed: next.failed.saturating_sub(last.failed) as f64 / passed,
            p50: latency.percentile(500).map(seconds),
            p99: latency.percentile(990).map(seconds),
            waiting: next.waiting as f64,
            busy_workers: next.busy_workers,
        });
    }
}

pub(super) struct DashboardState {
    pub title: String,
    pub now: Nanos,
    pub done: Option<f64>,
    pub actors: Vec<WatchedActor>,
    pub selected: usize,
    /// The checks, thresholds and faults as they stand.
    pub standing: Option<Report>,
    /// Controls the speed of a virtual run. `None` on the real clock.
    pub pace: Option<Arc<Pace>>,
    /// While it is paused: the speed to go on at.
    pub resumes_at: Option<f64>,
    pub is_stopping: bool,
    /// When the last snapshot came, and how many times as fast as real time the run then went.
    measured: (Instant, f64),
}

impl DashboardState {
    pub fn new(title: String, actors: Vec<WatchedActor>, pace: Option<Arc<Pace>>) -> Self {
        Self {
            title,
            now: 0,
            done: None,
            actors,
            selected: 0,
            standing: None,
            pace,
            resumes_at: None,
            is_stopping: false,
            measured: (Instant::now(), 1.0),
        }
    }

    pub fn advance(&mut self, snapshot: &Snapshot) {
        if snapshot.now <= self.now {
            return;
        }
        for actor in &mut self.actors {
            if let Some(next) = snapshot.actors.get(&actor.name) {
                actor.advance(next, self.now, snapshot.now);
            }
        }
        let speed = seconds(snapshot.now - self.now) / self.measured.0.elapsed().as_secs_f64();
        self.now = snapshot.now;
        self.measured = (Instant::now(), speed);
    }

    pub fn select(&mut self, step: isize) {
        self.selected =
            (self.selected.saturating_add_signed(step)).min(self.actors.len().saturating_sub(1));
    }

    pub fn toggle_pause(&mut self) {
        let Some(pace) = &self.pace else { return };
        let resumes_at = self.resumes_at.is_none().then(|| pace.speed());
        pace.set_speed(std::mem::replace(&mut self.resumes_at, resumes_at).unwrap_or(0.0));
    }

    /// A run at full speed slows down from the speed that it has.
    pub fn scale_speed(&mut self, factor: f64) {
        let Some(pace) = &self.pace else { return };
        let speed = match self.resumes_at.unwrap_or(pace.speed()) {
            f64::INFINITY if factor > 1.0 => return,
            f64::INFINITY => self.measured.1.log2().round().exp2(),
            speed => speed,
        };
        let speed = (speed * factor).clamp(1e-9, 1e15);
        match &mut self.resumes_at {
            Some(later) => *later = speed,
            None => pace.set_speed(speed),
        }
    }
}
