//! Edits that remove parts of a scenario.

use std::iter::successors;

use serde_json::json;

use super::Edit;
use super::counts::arrives;
use crate::scenario::{Change, Draft, Field};

/// Lists whose entries can go one by one.
const LISTS: [&str; 9] = [
    "buyers",
    "bingo",
    "mastermind",
    "faults",
    "steps",
    "stages",
    "players",
    "colors",
    "guesses",
];

/// Removes crowds, faults, steps and the like: a whole list, then its halves, down to each entry.
pub(super) fn cut_lists(draft: &Draft, _requests: u64) -> Vec<Edit> {
    let mut edits = Vec::new();
    for field in draft.keys().iter().filter(|it| LISTS.contains(&it.key)) {
        let length = field.value.as_array().map_or(0, Vec::len);
        let sizes = successors(Some(length), |&size| (size > 1).then(|| size.div_ceil(2)));
        for size in sizes.filter(|&size| size > 0) {
            // From the end, since later steps depend on earlier ones.
            for start in (0..length).step_by(size).rev() {
                let entries = start..length.min(start + size);
                edits.push(vec![Change::Cut(field.place.clone(), entries)]);
            }
        }
    }
    edits
}

/// Gives buyers who take the usual steps just the ones that make requests.
pub(super) fn spell_out_steps(draft: &Draft, _requests: u64) -> Vec<Edit> {
    let crowds = draft.entries("buyers");
    let usual = crowds.filter(|(_, crowd)| crowd["steps"].is_null());
    usual
        .flat_map(|(place, _)| {
            [json!(["buy"]), json!(["buy", "recover"])]
                .map(|steps| vec![Change::Set(format!("{place}/steps"), steps)])
        })
        .collect()
}

/// Leaves keys and whole tables to their defaults.
pub(super) fn unset_keys(draft: &Draft, _requests: u64) -> Vec<Edit> {
    // Without these a scenario is shorter to read, but does more.
    let restrains = |it: &Field| it.key == "steps" || it.key == "count" && arrives(it.table);
    let optional = draft.keys().into_iter().filter(|field| !restrains(field));
    optional
        .map(|field| vec![Change::Unset(field.place)])
        .collect()
}
