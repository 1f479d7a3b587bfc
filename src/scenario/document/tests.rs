use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;

use super::*;
use crate::value::{Chance, ClockKind, Delay, Seed};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Sample {
    seed: Option<Seed>,
    clock: ClockKind,
    firm: Firm,
    buyers: Vec<Buyers>,
    faults: Vec<Fault>,
    thresholds: BTreeMap<String, serde_json::Value>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Firm {
    shards: u64,
    dedupe: bool,
    loss: Chance,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Buyers {
    name: Option<String>,
    count: u64,
    think: Delay,
    steps: Vec<Step>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Step {
    Buy,
    RecoverWrongLock,
    First(i32),
    Make([i32; 3]),
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fault {
    factor: f64,
}

const TOWN: &str = r#"# A town.
[[buyers]]
name = "regulars"
count = 5 # few
steps = ["buy", { first = -7 }, { make = [1, 2, 3] }]

[[buyers]]
think = "1ms"
"#;

/// Applies overrides written as `key=value`.
fn edited(text: &str, overrides: &[&str]) -> Result<Document, ScenarioError> {
    let mut document = Document::parse(Program::built_in(), text, "town.toml")?;
    for (key, value) in overrides.iter().filter_map(|set| set.split_once('=')) {
        document.set(key, value)?;
    }
    Ok(document)
}

fn sample(document: &Document) -> Result<Sample, ScenarioError> {
    let top_keys = &["seed", "clock", "firm", "buyers", "faults", "thresholds"];
    document.read(|root| crate::value::decode::decode(root, top_keys))
}

fn read(text: &str, overrides: &[&str]) -> Result<Sample, ScenarioError> {
    let document = edited(text, overrides)?;
    let sample = sample(&document)?;
    assert_eq!(
        self::sample(&edited(document.text(), &[])?).as_ref(),
        Ok(&sample),
        "text and tree differ"
    );
    Ok(sample)
}

fn position(error: &ScenarioError) -> Option<(usize, usize)> {
    error.line().zip(error.column())
}

#[test]
fn a_clean_file_decodes() {
    let buyers = read(TOWN, &[]).unwrap().buyers;
    assert_eq!(
        buyers[0].steps,
        [Step::Buy, Step::First(-7), Step::Make([1, 2, 3])]
    );
    assert_eq!(
        (buyers[0].count, buyers[1].think.clone()),
        (5, Delay::Fixed(1_000_000))
    );
}

#[test]
fn loose_forms_mean_the_same_as_clean_ones() {
    for (loose, clean) in [
        ("clock = 'REAL'", "clock = 'real'"),
        (
            "firm = { shards = '1,000', dedupe = 'True' }",
            "firm = { shards = 1000, dedupe = true }",
        ),
        ("[buyers]\ncount = 1e3", "[[buyers]]\ncount = 1000"),
        (
            "buyers.steps = ['Recover_Wrong_Lock']",
            "[[buyers]]\nsteps = ['recover-wrong-lock']",
        ),
        (
            "\u{feff}seed = 18446744073709551615\r\n",
            "seed = '18446744073709551615'",
        ),
    ] {
        assert_eq!(read(loose, &[]).unwrap(), read(clean, &[]).unwrap());
    }
}

#[test]
fn utf16_is_read_and_other_encodings_are_located() {
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let text = "\u{feff}seed = 7\n# é\u{fffd}";
        let bytes = Vec::from_iter(text.encode_utf16().flat_map(order));
        assert_eq!(
            Document::from_bytes(Program::built_in(), &bytes, "f")
                .unwrap()
                .text(),
            &text[3..]
        );
        let cut_short = Document::from_bytes(Program::built_in(), &bytes[..bytes.len() - 3], "f");
        assert_eq!(position(&cut_short.unwrap_err()), Some((2, 3)));
    }
    assert_eq!(
        position(&Document::from_bytes(Program::built_in(), b"\n# caf\xe9", "f").unwrap_err()),
        Some((2, 6))
    );
}

#[test]
fn a_mistake_is_shown_with_its_line_cause_and_help() {
    let expected = "\
error: unknown key `cuont`
 --> town.toml:2:1
  |
2 | cuont = 3
  | ^^^^^
  |
  = help: did you mean `count`?";
    assert_eq!(
        read("[[buyers]]\ncuont = 3", &[]).unwrap_err().to_string(),
        expected
    );
}

#[test]
fn mistakes_in_a_file_are_located_and_explained() {
    for (text, place, words) in [
        ("[firm]\nseed = 1", (2, 1), "move it above"),
        ("[frim]", (1, 2), "did you mean `firm`?"),
        ("[[firm]]", (1, 1), "single brackets"),
        ("clock = 'rael'", (1, 9), "did you mean `real`?"),
        ("clock = 1", (1, 9), "one of `virtual`, `real`"),
        (
            "firm.shards = -1",
            (1, 15),
            "`shards` must be at least 0, but is -1",
        ),
        ("firm.shards = 1.5", (1, 15), "a whole number"),
        ("firm.loss = 5", (1, 13), "help: for 5 percent"),
        ("[buyers]\nthink = 5", (2, 9), "\"5ms\""),
        ("[buyers]\nthink = true", (2, 9), "must be a delay"),
        (
            "[buyers]\nsteps = ['buy', 'first']",
            (2, 17),
            "needs a value",
        ),
        (
            "[buyers]\nsteps = [{ make = [1, 2, 3, 4] }]",
            (2, 19),
            "a list of 3",
        ),
        (
            "[buyers]\nsteps = [{ first = 1, buy = 2 }]",
            (2, 23),
            "only one key",
        ),
        (
            "[[faults]]\nfactor = 2\n[[faults]]",
            (3, 1),
            "`factor` is required",
        ),
        ("[faults]\nfactor = nan", (2, 10), "a number"),
        (
            "seed = 18446744073709551615\nx = 1",
            (2, 1),
            "the keys here are",
        ),
        ("seed = 18446744073709551616", (1, 8), "smaller"),
        ("think = 5 ms # short", (1, 9), "write \"5 ms\""),
        ("think = 1ms..5ms", (1, 9), "write \"1ms..5ms\""),
        ("clock = “real”", (1, 9), "straight quotes"),
        ("seed =", (1, 7), "after the equals sign"),
        ("clock = 'real", (1, 14), "same quote"),
        ("seed = 1\nseed = 2", (2, 1), "each key once"),
        ("[buyers]\n[buyers]", (2, 2), "double brackets"),
    ] {
        let error = read(text, &[]).unwrap_err();
        assert_eq!(position(&error), Some(place), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn oversized_input_is_refused() {
    let full = "#".repeat(Document::MAX_BYTES);
    assert!(read(&full, &[]).is_ok());
    assert!(
        read(&(full + "#"), &[])
            .unwrap_err()
            .to_string()
            .contains("1 MiB")
    );
    let deep = format!("a = {}", "[".repeat(100_000));
    assert!(
        read(&deep, &[])
            .unwrap_err()
            .to_string()
            .contains("too deeply")
    );
}

#[test]
fn errors_stay_short_and_printable() {
    let text = format!(
        "{}\"\\u001b[2J\u{9b}{}\" = 1",
        " ".repeat(5000),
        "é".repeat(5000)
    );
    let shown = read(&text, &[]).unwrap_err().to_string();
    assert!(
        shown.contains("town.toml:1:5001") && shown.len() < 1000,
        "{shown}"
    );
    assert!(!shown.contains(['\u{1b}', '\u{9b}']), "{shown}");
}

#[test]
fn overrides_equal_the_file_they_stand_for() {
    for (text, set, result) in [
        ("", "firm.shards=4", "firm.shards = 4"),
        (
            "",
            "seed=18446744073709551615",
            "seed = '18446744073709551615'",
        ),
        (
            "",
            "buyers.early birds.think=5ms",
            "buyers = { name = 'early birds', think = '5ms' }",
        ),
        ("", "faults.0.factor=2", "faults.factor = 2"),
        (
            "[buyers]\ncount = 1",
            "buyers.main.count=2",
            "buyers.count = 2",
        ),
        (
            "buyers.count = 1\nseed = 1",
            "buyers.0.name=7",
            "seed=1\nbuyers = {count=1, name='7'}",
        ),
        (
            "buyers = { count = 1 }",
            "buyers.count=2",
            "buyers.count = 2",
        ),
        (
            "[[buyers]]\n[[buyers]]",
            "buyers.1.count=2",
            "buyers = [{}, { count = 2 }]",
        ),
        (
            "[[buyers]]\nname = 'a'",
            "buyers.\"a\"={count=2}",
            "buyers = { name = 'a', count = 2 }",
        ),
        (
            "buyers.steps = ['buy']",
            "buyers.0.steps.1.first=2",
            "buyers.steps = ['buy', {first=2}]",
        ),
        (
            "[firm]\nshards = 2",
            "firm={dedupe=true}",
            "firm.dedupe = true",
        ),
        ("", "thresholds.a.b=< 2", "thresholds.'a.b' = '< 2'"),
        (
            "thresholds.'a.b' = '< 1'",
            "thresholds.a.b=< 2",
            "thresholds.'a.b' = '< 2'",
        ),
        (
            "thresholds.a.b = '< 1'",
            "thresholds.\"a.b\"=< 2",
            "thresholds.a.b = '< 2'",
        ),
    ] {
        assert_eq!(
            read(text, &[set]).unwrap(),
            read(result, &[]).unwrap(),
            "{set}"
        );
    }
}

#[test]
fn an_override_keeps_comments_and_a_refused_one_changes_nothing() {
    let mut document = edited(TOWN, &["buyers.regulars.count=10"]).unwrap();
    assert!(document.set("firm.list.3", "1").is_err());
    assert_eq!(document.text(), TOWN.replace("count = 5", "count = 10"));
    assert_eq!(sample(&document).unwrap().buyers[0].count, 10);
}

#[test]
fn a_mistake_in_an_override_is_shown_as_that_override() {
    for (set, words) in [
        ("buyers.regulars.count=many", "a whole number"),
        ("buyers.regulrs.count=1", "did you mean `regulars`?"),
        ("buyers.count=1", "`regulars`, `main`"),
        ("buyers.5.count=1", "from 0 to 1"),
        ("buyers.0=1", "whole table"),
        ("buyers.0.count.x=1", "one value"),
        ("buyers.main.steps=[buy]", "needs quotes"),
        ("frim.shards=1", "did you mean `firm`?"),
        ("firm..shards=1", "not a valid key"),
    ] {
        let error = read(TOWN, &[set, "seed=1"]).unwrap_err();
        let shown = error.to_string();
        assert!(
            shown.contains(&format!("--set {set}")) && shown.contains(words),
            "{shown}"
        );
        assert_eq!(position(&error), None);
    }
}

#[test]
fn problems_keep_their_place_in_the_file_after_overrides() {
    let text = format!("{TOWN}[thresholds]\na.'b.c' = ['< 1', '> 2']");
    let document = edited(&text, &["seed=1", "buyers.regulars.think=1s"]).unwrap();
    let place = |problem| position(&document.explain(problem));
    let at = |path| Problem::new(path, "wrong");
    let (root, crowd) = (KeyPath::root(), KeyPath::root().key("buyers").index(1));
    assert_eq!(place(at(crowd.key("think"))), Some((8, 9)));
    assert_eq!(place(at(crowd.key("think")).at_key()), Some((8, 1)));
    assert_eq!(place(at(crowd.key("count"))), Some((7, 1)));
    assert_eq!(
        place(at(root.key("thresholds").key("a.b.c").index(1))),
        Some((10, 19))
    );
    assert_eq!(place(at(root.key("firm"))), None);
}

/// The size of what a document does not share, once one of its `count` variants is applied.
fn unshared_size(count: usize) -> usize {
    let variant = |nth| format!("[variants.v{nth}]\nfirm.shards = 2\n");
    let text = format!("{TOWN}{}", String::from_iter((0..count).map(variant)));
    let whole = edited(&text, &[]).unwrap();
    let choice = [(VARIANT.to_owned(), "v0".to_owned())];
    let chosen = whole.clone().with(&choice).unwrap();
    assert_eq!(sample(&chosen).unwrap().firm.shards, 2);
    assert!(Arc::ptr_eq(&whole.variants, &chosen.variants));
    whole.check_variants(|_| Ok(())).unwrap();
    (chosen.check_variants(|_| panic!("they were checked before"))).unwrap();
    format!("{:?}{:?}", chosen.tree, chosen.edited_text).len()
}

#[test]
fn applying_a_variant_does_no_work_for_the_others() {
    assert_eq!(unshared_size(1000), unshared_size(1));
}

#[test]
fn the_text_keeps_its_variants_and_has_every_override() {
    let text = "seed = 1\n[variants.a]\nseed = 2 # Two.\n[firm]\nshards = 1\n";
    let document = edited(text, &["variants.a.seed=3", "firm.shards=4"]).unwrap();
    let expected = "seed = 1\n[variants.a]\nseed = 3 # Two.\n[firm]\nshards = 4\n";
    assert_eq!(document.text(), expected);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_input_is_read_or_explained(
        at in 0..TOWN.len(),
        padding in "[ é漢\u{301}]{0,200}|",
        junk in "[\\[\\]{}=\"'.,#\\\\\n\r\t\u{1b}\u{9b}“é漢a1 ]{0,4}",
        set in "((buyers|firm|faults|thresholds|main|0|1|steps|count)\\.){0,3}(0|main|count|name)\
                =(1|buy|\\{\\}|\\[\\]|\\[\\{\\}\\]|)",
    ) {
        let text = format!("{}{padding}{junk}{}", &TOWN[..at], &TOWN[at..]);
        if let Err(error) = read(&text, &[&set]) {
            let shown = error.to_string();
            prop_assert!(shown.contains("town.toml") || shown.contains("--set"), "{shown}");
            prop_assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown}");
        }
    }
}
