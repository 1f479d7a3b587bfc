//! The core's part in [express calls](crate::engine::Express). It only wakes their tasks and counts them.

use super::Core;
use super::keys::{ReplicaKey, SiteKey, TaskKey};
use crate::value::Nanos;

impl Core {
    /// Whether a site's calls can be express: they are plain, on the real clock, and never wait.
    pub fn is_express(&self, site: SiteKey) -> bool {
        let (first, count) = self.replicas_of(site);
        let mut replicas = self.replicas.iter().skip(first.index()).take(count);
        self.stopwatch.is_some()
            && self.sites[site].is_plain
            && replicas.all(|replica| replica.is_instant)
    }

    /// The first of the replicas that a site calls, and how many there are.
    pub(in crate::engine) fn replicas_of(&self, site: SiteKey) -> (ReplicaKey, usize) {
        let site = &self.sites[site];
        (site.first_replica, site.replicas.into())
    }

    #[inline]
    pub(in crate::engine) fn thread(&self) -> u16 {
        self.thread
    }

    #[inline]
    pub(in crate::engine) fn thread_of(&self, replica: ReplicaKey) -> u16 {
        self.replicas[replica].thread
    }

    /// Counts this many requests that a replica answers now.
    #[inline]
    pub(in crate::engine) fn serve_express(&mut self, key: ReplicaKey, requests: u64) {
        self.now = self.clock;
        let replica = &mut self.replicas[key];
        let group = &mut self.groups[replica.group].meter;
        replica.meter.served_at_once(group, self.now, requests);
    }

    /// Counts a member's express call that `began` then, and whose answer it has just taken.
    #[inline]
    pub fn end_express_call(&mut self, task: TaskKey, site: SiteKey, kind: u16, began: Nanos) {
        self.now = self.read_clock();
        self.counts.ended_calls += 1;
        let id = self.last_call(task).unwrap_or_default();
        self.count_latency(site, kind, id, began);
    }

    /// Counts one that was still under way when the run was halted.
    pub fn cut_express_call_short(&mut self, site: SiteKey, kind: u16, began: Nanos) {
        self.count_without_outcome(site, kind, began, false);
    }
}
