//! `[variants.NAME]`: keys that are set together, under a name.

use toml_edit::{Item, TableLike};

use crate::value::decode::choices;
use crate::value::{KeyPath, Problem, VARIANT, ValueError};

const TABLE: &str = "variants";

/// One key of a variant, as `--set` would take it.
pub(super) struct VariantKey {
    pub key: String,
    pub value: String,
    pub place: KeyPath,
}

/// In the order of the file.
pub(super) fn names(root: &Item) -> Vec<&str> {
    let variants = root.get(TABLE).and_then(Item::as_table_like);
    (variants.into_iter().flat_map(TableLike::iter))
        .map(|(name, _)| name)
        .collect()
}

/// Refuses a name that no variant has.
pub(super) fn check_known(root: &Item, name: &str) -> Result<(), ValueError> {
    let help = match &names(root)[..] {
        names if names.contains(&name) => return Ok(()),
        [] => format!("add a table such as [{TABLE}.{name}], with keys as --set takes them"),
        names => choices(name, names, "variants"),
    };
    Err(ValueError::new(
        format!("this scenario has no variant `{name}`"),
        help,
    ))
}

/// Those of a variant that is known.
pub(super) fn keys(root: &Item, name: &str) -> Result<Vec<VariantKey>, Problem> {
    let at = KeyPath::root().key(TABLE).key(name);
    let Some(table) = root[TABLE][name].as_table_like() else {
        return Err(Problem::new(at, "a variant is a table of keys"));
    };
    let mut keys = Vec::new();
    collect(table, "", &at, &mut keys);
    let is_nested = |it: &&VariantKey| is_about_variants(&it.key);
    match keys.iter().find(is_nested) {
        Some(it) => Err(Problem::new(it.place.clone(), "a variant cannot name another").at_key()),
        None => Ok(keys),
    }
}

/// Dotted keys and headers lead to a value. A table in braces is one, and replaces what was there.
fn collect(table: &dyn TableLike, prefix: &str, at: &KeyPath, keys: &mut Vec<VariantKey>) {
    for (part, item) in table.iter() {
        let (key, place) = ([prefix, part].concat(), at.key(part));
        match (item.as_table_like(), item.clone().into_value()) {
            (Some(inner), _) if item.is_table() || inner.is_dotted() => {
                collect(inner, &format!("{key}."), &place, keys);
            }
            (_, value) => keys.extend(value.ok().map(|value| VariantKey {
                key,
                value: value.decorated("", "").to_string(),
                place,
            })),
        }
    }
}

/// However its first part is quoted or spaced.
pub(super) fn is_about_variants(key: &str) -> bool {
    let first = key.split('.').next().unwrap_or_default();
    matches!(first.trim().trim_matches(['"', '\'']), TABLE | VARIANT)
}
