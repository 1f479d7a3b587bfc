//! Works out a real system's replicas, workers and pools from its traces, and takes their queueing out of the
//! requests' own times.
//!
//! Queueing hides in three places: within a server's span, between the client's span and the server's, and in
//! the caller before any span. `fifo` finds the first two, and `handoffs` the third.

mod fifo;
mod handoffs;
mod replicas;
mod workers;

use std::collections::BTreeMap;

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
    pub routes: BTreeMap<ServicePair, &'static str>,
}

impl SystemLimits {
    /// A sample of the traces does not show which requests met, so only `is_complete` traces show limits.
    pub fn infer(recording: &mut Recording, is_complete: bool) -> Self {
        let mut served = BTreeMap::<NameId, Vec<RequestPlace>>::new();
        let mut calls = BTreeMap::<ServicePair, Vec<RequestPlace>>::new();
        for (place, request) in recording.placed().filter(|(_, it)| it.is_served()) {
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
            if is_complete && let Some(workers) = workers::of_service(recording, requests) {
                limits.workers.insert(service, workers);
            }
        }
        for (pair, requests) in calls.into_iter().filter(|_| is_complete) {
            if let Some(route) = replicas::route(recording, &requests, limits.replicas[&pair.1]) {
                limits.routes.insert(pair, route);
            }
            let is_target_limited = limits.workers.contains_key(&pair.1);
            let pool = handoffs::pool(recording, &requests).or_else(|| {
                (!is_target_limited).then(|| workers::of_pool(recording, &requests))?
            });
            limits.pools.extend(pool.map(|pool| (pair, pool)));
        }
        limits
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
