//! The JSON Schema of a scenario file, for editors.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use super::spec::Spec;

/// Describes the plain form of every key. The reader takes more, such as `"100"` for 100.
pub(crate) fn schema() -> Schema {
    // TOML editors know this draft best.
    SchemaSettings::draft07()
        .with_transform(RecursiveTransform(fit_to_toml))
        .into_generator()
        .into_root_schema_for::<Spec>()
}

/// TOML has no null, since an optional key is left out, and no sizes of numbers such as `uint64`.
fn fit_to_toml(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    if keywords.get("format").is_some_and(|it| it == "int32") {
        keywords.insert("minimum".to_owned(), i32::MIN.into());
        keywords.insert("maximum".to_owned(), i32::MAX.into());
    }
    keywords.retain(|keyword, value| keyword != "format" && !value.is_null());
    if let Some(Value::Array(forms)) = keywords.get_mut("anyOf") {
        forms.retain(|form| form["type"] != "null");
    }
    if let Some(types) = keywords.get_mut("type")
        && let Some([only, null]) = types.as_array().map(Vec::as_slice)
        && null == "null"
    {
        *types = only.clone();
    }
}
