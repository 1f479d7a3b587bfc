//! Tells apart the services that are not traced, and that go by one name, such as two PostgreSQL servers.

use std::collections::{BTreeMap, BTreeSet};

use crate::traces::recording::Recording;
use crate::traces::span::NameId;

/// More addresses than this are taken to be the replicas of one service.
const MOST_SERVICES: usize = 10;

/// Numbers them by the order of their addresses, which may be secret and so are no part of a name.
pub(super) fn tell_apart(recording: &mut Recording) {
    let requests = recording
        .requests
        .iter()
        .filter(|request| request.address != NameId::NONE);
    let mut addresses = BTreeMap::<NameId, BTreeSet<NameId>>::new();
    for request in requests {
        addresses
            .entry(request.service)
            .or_default()
            .insert(request.address);
    }
    let mut renamed = BTreeMap::new();
    for (service, addresses) in addresses {
        if (2..=MOST_SERVICES).contains(&addresses.len()) {
            let mut addresses = Vec::from_iter(addresses);
            addresses.sort_by_key(|&address| &recording.names[address]);
            for (number, address) in (1..).zip(addresses) {
                let name = format!("{}-{number}", &recording.names[service]);
                renamed.insert((service, address), recording.names.id(&name));
            }
        }
    }
    for request in &mut recording.requests {
        if let Some(&service) = renamed.get(&(request.service, request.address)) {
            request.service = service;
        }
    }
}
