//! The top-level keys of a scenario file.

use std::sync::LazyLock;

use crate::models::MODELS;

/// Those of all models, each with whether it is a list of tables.
pub(super) fn of_models() -> impl Iterator<Item = (&'static str, bool)> {
    let keys = MODELS.iter().flat_map(|model| &model.keys);
    keys.map(|(key, is_list)| (key.as_str(), *is_list))
}

/// The top-level lists of tables. A file that has none of a kind cannot show that it is a list.
pub(crate) static LISTS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let lists = of_models().filter_map(|(key, is_list)| is_list.then_some(key));
    lists.chain(["faults"]).collect()
});
