//! Counts a service's requests again for their endpoint, and for their replica if something names that.

use super::Core;
use super::keys::RequestKey;
use crate::engine::Failure;
use crate::engine::stats::PartStats;
use crate::value::Nanos;

impl Core {
    /// For a request whose service ends now.
    #[inline(never)]
    pub(super) fn count_part_served(&mut self, key: RequestKey) {
        let request = &self.requests[key];
        let began = request.began;
        let wait = request.began - request.arrived;
        let is_in_load = self.now
            <= self.groups[self.replicas[request.replica].group]
                .meter
                .activity
                .load_end();
        self.count_in_parts(key, began, |stats| {
            stats.wait.record(wait);
            stats.served_in_load += u64::from(is_in_load);
        });
    }

    /// For a request that its handler has just replied to.
    #[inline(never)]
    pub(super) fn count_part_response(&mut self, key: RequestKey, failure: Option<Failure>) {
        let request = &self.requests[key];
        let time = self.clock.saturating_sub(request.arrived);
        self.count_in_parts(key, request.began, |stats| {
            if failure != Some(Failure::Crashed) {
                stats.time.record(time);
            }
            stats.errors += u64::from(failure.is_some());
        });
    }

    /// For a request that fails before its handler has seen it.
    pub(super) fn count_part_refusal(&mut self, key: RequestKey, failure: Failure) {
        match failure {
            Failure::Expired => self.count_in_parts(key, self.now, |stats| stats.expired += 1),
            Failure::Crashed => self.count_in_parts(key, self.clock, |stats| stats.refused += 1),
            _ => self.count_in_parts(key, self.requests[key].arrived, |stats| stats.rejected += 1),
        }
    }

    fn count_in_parts(&mut self, key: RequestKey, began: Nanos, count: impl Fn(&mut PartStats)) {
        let request = &self.requests[key];
        let replica = &mut self.replicas[request.replica];
        let group = &mut self.groups[replica.group];
        if !group.has_parts || !group.meter.activity.covers(self.now) {
            return;
        }
        if let Some(endpoint) = self.sites[self.calls[request.call].site].endpoint {
            group.endpoints[endpoint as usize]
                .windows
                .count(began, &count);
        }
        if let Some(part) = &mut replica.part {
            part.windows.count(began, &count);
        }
    }
}
