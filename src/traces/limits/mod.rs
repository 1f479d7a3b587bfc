//! Works out a real system's replicas, workers and pools from its traces, and takes their queueing out of the
//! requests' own times.
//!
//! Queueing hides in three places: within a server's span, between the client's span and the server's, and in
//! the caller before any span. `fifo` finds the first two, and `handoffs` the third. `attempts` finds
//! the callers' timeouts and retries.

mod attempts;
mod fifo;
mod handoffs;
mod replicas;
mod workers;

use std::collections::BTreeMap;

use self::attempts::{SeenRetries, SeenTimeout};
pub(super) use self::fifo::{QueuePlace, SharedLimit};
use super::recording::{Recording, Relation, RequestPlace};
use super::span::NameId;

/// The services of a caller and of its target.
pub(super) type ServicePair = (NameId, NameId);

#[derive(Debug, Default)]
pub(super) struct SystemLimits {
    /// Every service has an entry.
    pub replicas: BTreeMap<NameId, usize>,
    /// Only what the traces show has an entry in these.
    pub workers: BTreeMap<NameId, SharedLimit>,
    pub pools: BTreeMap<ServicePair, SharedLimit>,
    pub timeouts: BTreeMap<ServicePair, SeenTimeout>,
    pub retries: BTreeMap<ServicePair, SeenRetries>,
    pub routes: BTreeMap<ServicePair, &'static str>,
}

impl SystemLimits {
    /// A sample of the traces does not show which requests met, so only `is_complete` traces show limits.
    pub fn infer(recording: &mut Recording, is_complete: bool) -> Self {
        let mut served = BTreeMap::<NameId, Vec<RequestPlace>>::new();
        let mut calls = BTreeMap::<ServicePair, Vec<RequestPlace>>::new();
        for (place, request) in recording
            .placed()
            .filter(|(_, request)| request.is_served())
        {
            served.entry(request.service).or_default().push(place);
            if request.relation == Relation::Call {
                let caller = recording[request.parent].service;
                calls
                    .entry((caller, request.service))
                    .or_default()
                    .push(place);
            }
        }
        let mut limits = Self::default();
        for (&service, requests) in &served {
            limits
                .replicas
                .insert(service, replicas::count(recording, requests));
        }
        for (&pair, requests) in &calls {
            limits
                .timeouts
                .extend(attempts::timeout(recording, requests).map(|timeout| (pair, timeout)));
            limits
                .retries
                .extend(attempts::retries(recording, requests).map(|retries| (pair, retries)));
        }
        if is_complete {
            limits.find_queues(recording, &served, &calls);
        }
        limits
    }

    /// Pools come first. A wait for one would otherwise pass for a wait for the caller's own workers.
    fn find_queues(
        &mut self,
        recording: &mut Recording,
        served: &BTreeMap<NameId, Vec<RequestPlace>>,
        calls: &BTreeMap<ServicePair, Vec<RequestPlace>>,
    ) {
        let mut most_at_once = BTreeMap::<NameId, usize>::new();
        for (&pair, requests) in calls {
            let route = replicas::route(recording, requests, self.replicas[&pair.1]);
            self.routes.extend(route.map(|route| (pair, route)));
            let pool = handoffs::pool(recording, requests);
            self.pools.extend(pool.map(|pool| (pair, pool)));
            let callers = self.replicas.get(&pair.0).unwrap_or(&1);
            let most = most_at_once.entry(pair.1).or_default();
            *most = most.saturating_add(pool.map_or(usize::MAX, |pool| pool.count * callers));
        }
        for (&service, requests) in served {
            // Where pools let no more requests through than there are workers, none can have waited for one.
            let bound = most_at_once.get(&service).copied().unwrap_or(usize::MAX);
            self.workers.extend(
                workers::of_service(recording, requests, bound).map(|workers| (service, workers)),
            );
        }
        for (&pair, requests) in calls {
            if !self.pools.contains_key(&pair) && !self.workers.contains_key(&pair.1) {
                self.pools
                    .extend(workers::of_pool(recording, requests).map(|pool| (pair, pool)));
            }
        }
    }
}

/// Requests in groups, each with the same key.
fn grouped<K: Ord>(
    requests: &[RequestPlace],
    key: impl Fn(RequestPlace) -> K,
) -> Vec<Vec<RequestPlace>> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    for &place in requests {
        groups.entry(key(place)).or_default().push(place);
    }
    groups.into_values().collect()
}
