//! Lookups in a cache. The call itself is like any other, but its entry decides the replica.

use super::Core;
use super::keys::{ReplicaKey, SiteKey, TaskKey};
use crate::engine::CacheEntry;
use crate::engine::cache::CacheContents;
use crate::engine::stats::CacheMeter;
use crate::value::Nanos;

#[derive(Debug)]
pub(super) struct CacheState {
    pub contents: CacheContents,
    pub meter: CacheMeter,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Lookup {
    pub site: SiteKey,
    /// The number of the replica that must get the call.
    pub replica: u16,
    /// `None` for an entry that is too rare to be in the cache.
    entry: Option<CacheEntry>,
    began: Nanos,
}

impl Core {
    /// Draws what a task asks for in the cache that a site calls.
    pub fn begin_lookup(&mut self, task: TaskKey, site: SiteKey) -> Lookup {
        let cache = self.groups[self.sites[site].group].cache.as_ref();
        let contents = &cache.expect("only a cache is looked in").contents;
        let (replica, entry) = contents.draw(&mut self.tasks[task].random);
        Lookup {
            site,
            replica,
            entry,
            began: self.now,
        }
    }

    /// Counts a lookup whose call has ended, and tells whether it is a hit.
    pub fn end_lookup(&mut self, lookup: Lookup, is_answered: bool) -> bool {
        let Some(cache) = &mut self.groups[self.sites[lookup.site].group].cache else {
            return false;
        };
        let is_hit = is_answered && lookup.entry.is_some_and(|entry| cache.contents.has(entry));
        cache.meter.count(lookup.began, is_hit);
        is_hit
    }

    /// Has a task store the entry that it missed. That is lost if it cannot reach the entry's replica.
    pub fn fill_cache(&mut self, task: TaskKey, lookup: Lookup) {
        let replica = self.target(lookup.site, lookup.replica);
        let (from, to) = (self.tasks[task].id, self.tasks[replica.task()].id);
        if self.replicas[replica].is_running
            && !self.partitions.cut(from, to)
            && let Some(entry) = lookup.entry
            && let Some(cache) = &mut self.groups[self.sites[lookup.site].group].cache
        {
            cache.contents.put(entry);
        }
    }

    /// Has a replica that crashes lose its entries, if it is a cache's.
    pub(super) fn empty_cache(&mut self, key: ReplicaKey) {
        let replica = &self.replicas[key];
        if let Some(cache) = &mut self.groups[replica.group].cache {
            cache.contents.empty(replica.number);
        }
    }
}
