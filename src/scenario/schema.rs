//! The JSON Schema of a scenario file, for editors.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::Value;

use super::spec::Spec;
use crate::models::MODELS;

/// Describes the plain form of every key. The reader takes more, such as `"100"` for 100.
pub(crate) fn schema() -> Schema {
    // TOML editors know this draft best.
    SchemaSettings::draft07()
        .with_transform(RecursiveTransform(fit_to_toml))
        .into_generator()
        .into_root_schema_for::<ScenarioFile>()
}

/// The keys of [`Spec`] and of every model.
struct ScenarioFile;

impl JsonSchema for ScenarioFile {
    fn schema_name() -> Cow<'static, str> {
        Spec::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut file = Spec::json_schema(generator);
        for model in MODELS.iter() {
            if let Some(Value::Object(more)) = (model.schema)(generator).remove("properties")
                && let Some(Value::Object(keys)) = file.get_mut("properties")
            {
                keys.extend(more);
            }
        }
        file
    }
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
