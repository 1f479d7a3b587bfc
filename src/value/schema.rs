//! Narrows the JSON Schema of one key, as in `#[schemars(transform = schema::not_zero)]`.

use schemars::Schema;
use serde_json::json;

/// For a time, a delay or a rate.
pub(crate) fn not_zero(schema: &mut Schema) {
    exclude(schema, 0, "^[^1-9]*$");
}

/// For a chance.
pub(crate) fn not_certain(schema: &mut Schema) {
    exclude(schema, 1, r"^\s*(1(\.0*)?|100(\.0*)?\s*%)\s*$");
}

/// For text that stands inside the names of tasks and metrics.
pub(crate) fn name(schema: &mut Schema) {
    schema.insert("pattern".to_owned(), NAME.into());
}

/// For a [`Roll`](super::Roll) whose names are such text.
pub(crate) fn names(schema: &mut Schema) {
    schema.insert("items".to_owned(), json!({ "pattern": NAME }));
}

const NAME: &str = "^[^.]+$";

/// Rules out a number, and the texts that spell it.
fn exclude(schema: &mut Schema, number: u8, spellings: &str) {
    let forms = json!([{ "const": number }, { "type": "string", "pattern": spellings }]);
    schema.insert("not".to_owned(), json!({ "anyOf": forms }));
}
