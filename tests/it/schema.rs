//! `parlor schema`, judged by an independent validator.

use boon::{Compiler, Schemas};
use serde_json::Value;

use crate::support::{files, parlor, toml};

/// Validates the text of a scenario against the printed schema.
fn validator() -> impl Fn(&str) -> Result<(), String> {
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    let schema = parlor(&["schema"]).exits(0).json();
    compiler.add_resource("urn:parlor", schema).unwrap();
    let index = compiler.compile("urn:parlor", &mut schemas).unwrap();
    move |text| (schemas.validate(&toml(text), index)).map_err(|error| format!("{error:#}"))
}

#[test]
fn it_accepts_every_shipped_scenario() {
    let validate = validator();
    for (name, text) in files("scenarios", "toml") {
        assert_eq!(validate(&text), Ok(()), "{name}");
    }
}

#[test]
fn it_rejects_a_misspelled_key_in_any_table_and_a_wrong_value() {
    let validate = validator();
    for (text, culprit) in [
        ("sede = 1", "sede"),
        ("[firm]\nservise = '1ms'", "servise"),
        ("[[buyers]]\ncuont = 1", "cuont"),
        (
            "[[buyers]]\nstages = [{ for = '1s', ramp = '1/s' }]",
            "ramp",
        ),
        ("[[buyers]]\nsteps = [{ wiat = '1s' }]", "wiat"),
        ("[[bingo]]\nplayers = 1\ncrads = 2", "crads"),
        ("[[mastermind]]\nplayers = 1\ncolours = 6", "colours"),
        ("[network]\nlos = 0", "los"),
        (
            "[[faults]]\nkind = 'crash'\nat = 0\nfor = 0\nto = 0",
            "'to'",
        ),
        ("[[bingo]]", "players"),
        ("[[buyers]]\nthink = 5", "think"),
        ("[network]\nloss = 5", "loss"),
        ("clock = 'wall'", "clock"),
        ("[thresholds]\nfirm.sold = '100'", "sold"),
    ] {
        let error = validate(text).expect_err(text);
        assert!(error.contains(culprit), "{text}\n{error}");
    }
}

#[test]
fn it_speaks_of_toml_and_not_of_rust() {
    let text = parlor(&["schema"]).exits(0).stdout;
    for word in ["null", "uint", "int32", "\"double\"", "Spec", "[`", "::"] {
        assert!(!text.contains(word), "{word}");
    }
}

#[test]
fn every_key_has_a_description_to_show() {
    let schema = parlor(&["schema"]).exits(0).json();
    let described = |it: &Value| it["description"].is_string();
    let definitions = schema["definitions"].as_object().unwrap();
    let tables = definitions.values().chain([&schema]);
    let keys = tables.filter_map(|table| table["properties"].as_object());
    let keys = Vec::from_iter(keys.flatten());
    assert!(keys.len() > 50);
    for (key, about) in keys {
        let target = about["$ref"]
            .as_str()
            .or(about["allOf"][0]["$ref"].as_str());
        let target = target.and_then(|target| schema.pointer(&target[1..]));
        assert!(described(about) || target.is_some_and(described), "{key}");
    }
}
