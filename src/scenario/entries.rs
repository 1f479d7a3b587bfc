//! The entries of a list in a TOML tree, such as its crowds or a service's endpoints.

use toml_edit::Item;

/// The name of a table that gives none.
pub(super) const UNNAMED: &str = "main";

/// There are none if the item is no list.
pub(super) fn entries(list: &Item) -> impl Iterator<Item = &Item> {
    (0..).map_while(|index: usize| list.get(index))
}

pub(super) fn name(entry: &Item) -> Option<&str> {
    let name = entry.as_table_like()?.get("name");
    name.map_or(Some(UNNAMED), Item::as_str)
}
