//! Dropping repeats without changing the order.

use std::collections::BTreeSet;

/// Each item once, in the order they first come.
pub(crate) fn distinct<T: Ord + Clone>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}
