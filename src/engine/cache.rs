//! The key `cache`, and which of its entries a cache has.

use rand::RngExt;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::RandomStream;
use crate::value::{Chance, KeyPath, Problem, within};

const MAX_SIZE: u64 = 1_000_000_000;

/// Makes a service a cache, which a step with `on_miss` looks in. It starts full, and a crash empties a replica.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CacheConfig {
    /// The chance that a lookup asks for a popular entry. Any other lookup misses.
    pub hits: Chance,
    /// How many popular entries there are. All are equally likely.
    #[schemars(range(min = 1, max = MAX_SIZE))]
    pub size: u64,
}

impl CacheConfig {
    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        within(at.key("size"), self.size, 1..=MAX_SIZE)
    }
}

/// One of a cache's popular entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CacheEntry(u32);

/// The entries are dealt out over the replicas in turn.
#[derive(Debug)]
pub(super) struct CacheContents {
    config: CacheConfig,
    /// By replica: the entries that have come back since its last crash, or `None` while it has all.
    refilled: Vec<Option<FxHashSet<CacheEntry>>>,
}

impl CacheContents {
    pub fn new(config: CacheConfig, replicas: u16) -> Self {
        Self {
            config,
            refilled: vec![None; replicas.into()],
        }
    }

    /// The replica that a lookup goes to, and the entry that it asks for if that is a popular one.
    pub fn draw(&self, random: &mut RandomStream) -> (u16, Option<CacheEntry>) {
        if !self.config.hits.happens(random) {
            return (random.random_range(0..self.refilled.len() as u16), None);
        }
        let entry = CacheEntry(random.random_range(0..self.config.size as u32));
        (self.replica_of(entry), Some(entry))
    }

    pub fn replica_of(&self, entry: CacheEntry) -> u16 {
        (entry.0 % self.refilled.len() as u32) as u16
    }

    pub fn has(&self, entry: CacheEntry) -> bool {
        let refilled = &self.refilled[usize::from(self.replica_of(entry))];
        refilled
            .as_ref()
            .is_none_or(|entries| entries.contains(&entry))
    }

    pub fn put(&mut self, entry: CacheEntry) {
        let replica = self.replica_of(entry);
        let all = (self.config.size - u64::from(replica)).div_ceil(self.refilled.len() as u64);
        self.refilled[usize::from(replica)].take_if(|entries| {
            entries.insert(entry);
            entries.len() as u64 == all
        });
    }

    pub fn empty(&mut self, replica: u16) {
        self.refilled[usize::from(replica)] = Some(FxHashSet::default());
    }
}
