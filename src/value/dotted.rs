//! Names whose parts are joined by dots, where a part may hold dots itself.

use toml_edit::Key;

/// The name without the quotes that keep a part's dots together: `services."a.b".0` is `services.a.b.0`.
/// Other quotes belong to the name.
pub(crate) fn unquoted(name: &str) -> String {
    match Key::parse(name) {
        Ok(parts) if parts.iter().any(|part| part.get().contains('.')) => {
            Vec::from_iter(parts.iter().map(Key::get)).join(".")
        }
        _ => name.to_owned(),
    }
}

/// The group and the number in the name of a replica, such as `services.db.0`.
pub(crate) fn replica_of(name: &str) -> Option<(&str, u64)> {
    let (group, digits) = name.rsplit_once('.')?;
    let number: u64 = digits.parse().ok()?;
    (number.to_string() == digits).then_some((group, number))
}

/// Whether `name` is that of this group, or of one of its replicas.
pub(crate) fn is_in_group(name: &str, group: &str) -> bool {
    name == group || replica_of(name).is_some_and(|(own, _)| own == group)
}
