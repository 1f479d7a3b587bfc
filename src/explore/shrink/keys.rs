//! What each key of a scenario means to the shrinker: the engine's own, and those of the models.

use std::iter::once;

use crate::scenario::{Draft, Field};
use crate::sim::ShrinkHints;
use crate::value::decode::Words;

/// Keys that say when things begin and end.
pub(super) const SCHEDULE: Words = &["at", "start", "duration", "measure_from", "measure_until"];

const SHARED: ShrinkHints = ShrinkHints {
    counts: &["count", "repeat", "shards", "retries", "factor"],
    safeguards: &[
        "workers", "cores", "weights", "zones", "load", "priority", "queue",
    ],
    lists: &["stages"],
    paces: &["for", "think"],
    delays: &["service", "delay", "between_zones", "backoff", "hedge"],
    ..ShrinkHints::NONE
};

/// All the keys of one kind.
pub(super) fn of_kind(draft: &Draft, kind: fn(&ShrinkHints) -> Words) -> Vec<&'static str> {
    let hints = once(&SHARED).chain(draft.program.shrink_hints());
    hints.flat_map(kind).copied().collect()
}

/// The fields of `draft` that have one of these keys, other than a user's settings.
pub(super) fn fields<'a>(draft: &'a Draft, keys: &[&str]) -> Vec<Field<'a>> {
    let mut fields = draft.keys();
    fields.retain(|field| keys.contains(&field.key) && !is_setting(draft, field));
    fields
}

/// The fields of `draft` that a user's model gives a meaning.
pub(super) fn settings(draft: &Draft) -> Vec<Field<'_>> {
    let mut fields = draft.keys();
    fields.retain(|field| is_setting(draft, field));
    fields
}

fn is_setting(draft: &Draft, field: &Field) -> bool {
    of_kind(draft, |hints| hints.settings).contains(&field.top_key())
}

/// Whether this field is in a list of groups that exist without it, or is that list.
pub(super) fn adjusts_group(draft: &Draft, field: &Field) -> bool {
    of_kind(draft, |hints| hints.groups).contains(&field.top_key())
}

/// Whether a scenario could fail for a new reason with less of this field.
pub(super) fn is_safeguard(draft: &Draft, field: &Field) -> bool {
    let is_in_quorum = |key: &&str| !field.table[key].is_null();
    // A shared count, such as `retries`, is not the size of the quorum.
    let is_spare = || {
        let sizes = [
            of_kind(draft, |hints| hints.counts),
            of_kind(draft, |hints| hints.lists),
        ];
        sizes.concat().contains(&field.key) && !SHARED.counts.contains(&field.key)
    };
    let quorums = of_kind(draft, |hints| hints.quorums);
    let guards = of_kind(draft, |hints| hints.safeguards).contains(&field.key)
        || quorums.contains(&field.key)
        || quorums.iter().any(is_in_quorum) && is_spare();
    guards && !is_setting(draft, field)
}

/// Whether this key makes a run depend on its seed, whatever its value.
pub(super) fn is_random(draft: &Draft, key: &str) -> bool {
    let models = draft.program.models.iter();
    let mut random = models.filter(|model| model.info.shrink.is_random);
    matches!(
        key,
        "loss" | "duplicate" | "rate" | "stages" | "shards" | "pick"
    ) || random.any(|model| model.keys.iter().any(|(its, _)| its == key))
}

/// For each top-level key, the keys in its entries that have simpler values than their default.
pub(super) fn simpler(
    draft: &Draft,
) -> impl Iterator<Item = (&'static str, &'static str, &'static [Words])> {
    draft.program.models.iter().flat_map(|model| {
        model.keys.iter().flat_map(move |(list, _)| {
            let simpler = model.info.shrink.simpler.iter();
            simpler.map(move |&(key, values)| (list.as_str(), key, values))
        })
    })
}
