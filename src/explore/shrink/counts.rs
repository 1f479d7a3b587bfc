//! Edits that make fewer of something.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Edit, Run, keys, round_numbers};
use crate::scenario::{Change, Draft, Field};

const ARRIVAL_KEYS: [&str; 4] = ["rate", "stages", "arrivals", "max_active"];

/// Whether a crowd's members arrive on a schedule.
pub(super) fn arrives(crowd: &Value) -> bool {
    !crowd["rate"].is_null() || !crowd["stages"].is_null()
}

/// Turns "forever" and "all" into numbers, and a rate into a count.
pub(super) fn make_finite(draft: &Draft, best: &Run) -> Vec<Edit> {
    // No count needs to be much larger than the number of requests in the failing run.
    let numbers = || round_numbers(best.requests().max(1).saturating_mul(3));
    let mut edits = Vec::new();
    for field in counts(draft) {
        let text = field.value.as_str().unwrap_or_default();
        if text.trim().starts_with(char::is_alphabetic) {
            edits.extend(numbers().map(|number| vec![set(&field.place, number)]));
        }
    }
    for (place, crowd) in draft.visitors().filter(|(_, crowd)| arrives(crowd)) {
        let count = format!("{place}/count");
        let most = crowd["count"].as_u64();
        let fewer = numbers().filter(|&number| most.is_none_or(|most| number < most));
        edits.extend(fewer.chain(most).map(|number| all_at_once(&place, number)));
        if most.is_none() {
            edits.extend(numbers().map(|number| vec![set(&count, number)]));
        }
    }
    edits
}

/// Makes the crowd at `place` so many members who are all there from the start.
pub(super) fn all_at_once(place: &str, count: u64) -> Edit {
    let arrivals = ARRIVAL_KEYS.map(|key| Change::Unset(format!("{place}/{key}")));
    [&arrivals[..], &[set(&format!("{place}/count"), count)]].concat()
}

/// Lowers each count, and each whole number among the settings, as far as it will go.
pub(super) fn lower(draft: &Draft, _best: &Run) -> Vec<Edit> {
    let mut edits = Vec::new();
    for field in counts(draft).into_iter().chain(keys::settings(draft)) {
        let numbers = field.value.as_u64().into_iter().flat_map(below);
        edits.extend(numbers.map(|number| vec![set(&field.place, number)]));
    }
    edits
}

fn counts(draft: &Draft) -> Vec<Field<'_>> {
    let mut fields = keys::fields(draft, &keys::of_kind(draft, |hints| hints.counts));
    fields.retain(|field| !keys::is_safeguard(draft, field));
    fields
}

/// Round numbers below `count`, and others ever closer to it, so that repeated passes bisect.
fn below(count: u64) -> BTreeSet<u64> {
    let gaps = (2..u64::BITS).map(|halvings| (count >> halvings).max(1));
    let close = gaps.filter(|&gap| gap < count).map(|gap| count - gap);
    round_numbers(count).chain(close).collect()
}

fn set(place: &str, number: u64) -> Change {
    Change::Set(place.to_owned(), number.into())
}
