//! The JSON Schema of a scenario file, for editors.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

use super::Program;
use super::spec::Spec;

/// Describes the plain form of every key. The reader takes more, such as `"100"` for 100.
pub(crate) fn schema(program: &Program) -> Schema {
    // TOML editors know this draft best.
    let mut generator = SchemaSettings::draft07()
        .with_transform(RecursiveTransform(fit_to_toml))
        .into_generator();
    let mut file = Spec::json_schema(&mut generator);
    for model in &program.models {
        if let Some(Value::Object(more)) = (model.schema)(&mut generator).remove("properties")
            && let Some(Value::Object(keys)) = file.get_mut("properties")
        {
            keys.extend(more);
        }
    }
    let mut definitions = generator.take_definitions(false);
    if program.is_custom {
        drop_built_in_actor(&mut definitions, program);
    }
    let draft = generator.settings().meta_schema.as_deref();
    file.insert("$schema".to_owned(), draft.into());
    file.insert(
        "title".to_owned(),
        format!("{} scenario", program.name).into(),
    );
    file.insert("definitions".to_owned(), definitions.into());
    generator
        .transforms_mut()
        .for_each(|transform| transform.transform(&mut file));
    file
}

/// Takes the default target and the example of a metric, both `parlor`'s, out of the shared keys.
fn drop_built_in_actor(definitions: &mut Map<String, Value>, program: &Program) {
    let fault = &mut definitions["Fault"];
    if let Some(target) = fault["properties"]["target"].as_object_mut() {
        target.shift_remove("default");
    }
    if let Some(required) = fault["required"].as_array_mut() {
        required.push("target".into());
    }
    let example = format!("{}.latency.p99 = \"< 50ms\"", program.wording.requests);
    definitions["Thresholds"]["description"] =
        format!("Bounds on metrics, such as {example}.").into();
}

/// TOML has no null, since an optional key is left out, and no sizes of numbers such as `uint64`.
fn fit_to_toml(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    if keywords
        .get("format")
        .is_some_and(|format| format == "int32")
    {
        keywords.entry("minimum").or_insert(i32::MIN.into());
        keywords.entry("maximum").or_insert(i32::MAX.into());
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
