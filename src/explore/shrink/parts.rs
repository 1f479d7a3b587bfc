//! Edits that remove parts of a scenario.

use std::collections::BTreeSet;
use std::iter::successors;

use serde_json::{Value, json};

use super::counts::arrives;
use super::{Edit, Run, keys};
use crate::engine::zone_of;
use crate::scenario::{Change, Draft, Field};

/// Removes crowds, faults, steps and the like: a whole list, then its halves, down to each entry.
pub(super) fn cut_lists(draft: &Draft, _best: &Run) -> Vec<Edit> {
    let mut edits = Vec::new();
    let lists = [
        keys::of_kind(draft, |hints| hints.lists),
        draft.program.lists().collect(),
    ]
    .concat();
    let safeguards = keys::of_kind(draft, |hints| hints.safeguards);
    let fields = keys::fields(draft, &lists).into_iter();
    for field in fields.filter(|field| !keys::is_safeguard(draft, field)) {
        let is_guarded = |entry: &Value| {
            keys::adjusts_group(draft, &field) && safeguards.iter().any(|key| !entry[key].is_null())
        };
        let length = field.value.as_array().map_or(0, Vec::len);
        let sizes = successors(Some(length), |&size| (size > 1).then(|| size.div_ceil(2)));
        for size in sizes.filter(|&size| size > 0) {
            // Cut from the end, since later steps depend on earlier ones.
            for start in (0..length).step_by(size).rev() {
                let entries = start..length.min(start + size);
                if !entries.clone().any(|index| is_guarded(&field.value[index])) {
                    edits.push(vec![Change::Cut(field.place.clone(), entries)]);
                }
            }
        }
    }
    edits
}

/// Gives keys whose default does much a value that does less.
pub(super) fn simplify_defaults(draft: &Draft, _best: &Run) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (list, key, values) in keys::simpler(draft) {
        for (place, _) in draft
            .entries(list)
            .filter(|(_, entry)| entry[key].is_null())
        {
            let set = |value| vec![Change::Set(format!("{place}/{key}"), json!(value))];
            edits.extend(values.iter().map(set));
        }
    }
    edits
}

/// Leaves keys and whole tables to their defaults.
pub(super) fn unset_keys(draft: &Draft, _best: &Run) -> Vec<Edit> {
    // Without these keys a scenario is shorter to read, but its run does more.
    let restrains = |field: &Field| {
        keys::simpler(draft).any(|(list, key, _)| list == field.top_key() && key == field.key)
            || field.key == "count" && arrives(field.table)
            || keys::is_safeguard(draft, field)
    };
    // A group's entry is removed by cutting the list of entries, which spares entries with
    // safeguards.
    let picks_group = |field: &Field| {
        keys::adjusts_group(draft, field) && (field.key == "name" || field.key == field.top_key())
    };
    let optional = draft
        .keys()
        .into_iter()
        .filter(|field| !restrains(field) && !picks_group(field));
    optional
        .map(|field| vec![Change::Unset(field.place)])
        .collect()
}

/// Leaves out each safeguard, but not the replicas that a fault picks one of: it would hit them all.
pub(super) fn unset_safeguards(draft: &Draft, _best: &Run) -> Vec<Edit> {
    let faults = Vec::from_iter(draft.entries("faults"));
    let targets = faults
        .iter()
        .flat_map(|(_, fault)| [&fault["target"], &fault["peer"]])
        .flat_map(|names| {
            names
                .as_array()
                .map_or(std::slice::from_ref(names), Vec::as_slice)
        })
        .filter_map(Value::as_str);
    let hits_zone = targets.clone().any(|name| zone_of(name).is_some());
    let singled_out = BTreeSet::from_iter(
        targets
            .filter_map(|target| target.split_once('.')?.1.rsplit_once('.'))
            .map(|(name, _)| name),
    );
    let has_spares = |field: &Field| {
        let name = field.table["name"].as_str();
        field.key == "replicas"
            && (hits_zone || name.is_some_and(|name| singled_out.contains(name)))
    };
    let safeguards = draft
        .keys()
        .into_iter()
        .filter(|field| keys::is_safeguard(draft, field));
    safeguards
        .filter(|field| !has_spares(field))
        .map(|field| vec![Change::Unset(field.place)])
        .collect()
}
