//! When one fault strikes, and whom. All threads draw the same.

use std::sync::Arc;

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::fault::FaultConfig;
use super::{RandomStream, RunSetup, stream};
use crate::value::{NEVER, Nanos};

/// A timetable holds only the next strike, so a fault that repeats takes no more memory than one that does not.
#[derive(Debug)]
pub(super) struct Timetable {
    pub fault: Arc<FaultConfig>,
    random: RandomStream,
    /// When the next strike begins, if there is another.
    next: Option<Nanos>,
    /// No strike begins from this time on.
    until: Nanos,
}

impl Timetable {
    /// Creates a timetable for each fault of a run. Removing a fault does not change the draws of
    /// faults with another kind or target.
    pub fn all(setup: &RunSetup) -> Vec<Self> {
        let mut seen = FxHashMap::default();
        let timetable = |fault: &Arc<FaultConfig>| {
            let key = (fault.kind, fault.target.to_string());
            let nth: &mut u64 = seen.entry(key.clone()).or_default();
            *nth += 1;
            let mut random = stream(setup.seed, ("fault", key, *nth));
            let until = match fault.every {
                Some(_) => fault
                    .until
                    .map_or(setup.config.closing_time(), |time| time.0),
                None => NEVER,
            };
            let first = fault.at.as_ref().or(fault.every.as_ref());
            let next = first
                .map(|delay| delay.draw(&mut random))
                .filter(|&at| at < until);
            Self {
                fault: Arc::clone(fault),
                random,
                next,
                until,
            }
        };
        setup.config.faults.iter().map(timetable).collect()
    }

    pub fn next(&self) -> Option<Nanos> {
        self.next
    }

    /// Moves on from the next strike, and tells how long that lasts.
    pub fn take(&mut self) -> Nanos {
        let lasts = self.fault.lasts.draw(&mut self.random);
        let following = self.next.zip(self.fault.every.as_ref());
        let following = following.map(|(at, every)| at + every.draw(&mut self.random).max(1));
        self.next = following.filter(|&at| at < self.until);
        lasts
    }

    /// Draws `count` different ones of the `candidates`, and gives them in their order.
    pub fn pick<T: Ord>(&mut self, mut candidates: Vec<T>, count: usize) -> Vec<T> {
        let all = candidates.len() as u32;
        for place in 0..all.min(count as u32) {
            candidates.swap(
                place as usize,
                self.random.random_range(place..all) as usize,
            );
        }
        candidates.truncate(count);
        candidates.sort_unstable();
        candidates
    }
}
