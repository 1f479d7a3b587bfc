//! What each key of a scenario means to the shrinker: the engine's own, and those of the models.

use std::iter::once;

use crate::models::MODELS;
use crate::sim::ShrinkHints;
use crate::value::decode::Words;

/// Keys that say when things begin and end.
pub(super) const SCHEDULE: Words = &["at", "start", "duration", "measure_from", "measure_until"];

const SHARED: ShrinkHints = ShrinkHints {
    counts: &["count", "repeat", "shards", "retries", "factor"],
    lists: &["stages"],
    paces: &["for", "think"],
    delays: &["service", "delay", "backoff"],
    ..ShrinkHints::NONE
};

/// All the keys of one kind.
pub(super) fn of_kind(kind: fn(&ShrinkHints) -> Words) -> Vec<&'static str> {
    let hints = once(&SHARED).chain(MODELS.iter().map(|model| &model.info.shrink));
    hints.flat_map(kind).copied().collect()
}

/// Whether this key makes a run depend on its seed, whatever its value.
pub(super) fn brings_chance(key: &str) -> bool {
    let mut random = MODELS.iter().filter(|model| model.info.shrink.is_random);
    matches!(key, "loss" | "duplicate" | "rate" | "stages" | "shards")
        || random.any(|model| model.keys.iter().any(|(its, _)| its == key))
}

/// For each top-level key, the keys in its entries that have simpler values than their default.
pub(super) fn simpler() -> impl Iterator<Item = (&'static str, &'static str, &'static [Words])> {
    MODELS.iter().flat_map(|model| {
        let simpler = model.info.shrink.simpler;
        let with = move |list| {
            simpler
                .iter()
                .map(move |&(key, values)| (list, key, values))
        };
        model
            .keys
            .iter()
            .map(|(list, _)| list.as_str())
            .flat_map(with)
    })
}
