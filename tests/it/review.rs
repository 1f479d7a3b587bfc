//! `--junit`, `--markdown` and `--csv`, as their readers parse them.

use std::collections::BTreeMap;

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::support::piped;

const SCENARIO: &str = "seed = 1
    firm.service = '10ms'
    buyers = [{ steps = ['buy'] }]
    thresholds = { firm.buy.latency.max = '< 8ms', firm.sold = '== 1' }";

/// It is markup in every form, and a formula.
const HOSTILE: &str = "=<b>*x*|[a](http://e) `c` _u_ &amp; ]]> #1 @me ~~s~~ \\";

fn hostile() -> String {
    let name = serde_json::to_string(HOSTILE).unwrap();
    format!(
        "name = {name}\nbuyers = [{{ name = {name} }}]\nthresholds.firm.sold = '< 3'\n[variants.{name}]\n[variants.b]"
    )
}

const COMMANDS: [(&str, &str); 4] = [
    ("run", ""),
    ("sweep", "--seeds 0..2 --variants"),
    (
        "capacity",
        "--seeds 0..2 --variants --vary buyers.0.count=1..4",
    ),
    ("compare", "--seeds 0..2 --limit firm.sold=+1%"),
];

/// By suite and name: each case's failure if it has one, and its output.
fn cases(xml: &str) -> BTreeMap<(String, String), (Option<String>, String)> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let cases = document
        .descendants()
        .filter(|it| it.has_tag_name("testcase"))
        .map(|case| {
            let child = |tag| case.children().find(|it| it.has_tag_name(tag));
            let [suite, name] =
                [case.parent().unwrap(), case].map(|it| it.attribute("name").unwrap().to_owned());
            let failure = child("failure").map(|it| it.attribute("message").unwrap().to_owned());
            (
                (suite, name),
                (
                    failure,
                    child("system-out").unwrap().text().unwrap().to_owned(),
                ),
            )
        });
    cases.collect()
}

#[test]
fn junit_has_a_case_for_each_check_threshold_and_limit_with_its_replay() {
    let slow = "firm.buy.latency.max < 8ms";
    for (verb, flags, suite, name, failure, replay) in [
        (
            "run",
            "",
            "scenario",
            slow,
            Some("was 10ms"),
            "parlor run piped.toml --seed 1",
        ),
        (
            "run",
            "",
            "scenario",
            "firm.sold == 1",
            None,
            "parlor run piped.toml --seed 1",
        ),
        (
            "run",
            "",
            "scenario",
            "all-answered",
            None,
            "parlor run piped.toml --seed 1",
        ),
        (
            "sweep",
            "--seeds 3..5 --vary firm.service=1ms,9ms",
            "scenario with firm.service=9ms",
            slow,
            Some("failed in 2 of 2 runs"),
            "parlor run piped.toml --seed 3 --set 'firm.service=9ms'",
        ),
        (
            "sweep",
            "--seeds 3..5 --vary firm.service=1ms,9ms",
            "scenario with firm.service=1ms",
            slow,
            None,
            "parlor run piped.toml --seed 3",
        ),
        (
            "capacity",
            "--vary firm.service=9ms..1s",
            "scenario",
            "some value of firm.service holds",
            Some("holds at no value that was tried"),
            "parlor capacity piped.toml",
        ),
        (
            "capacity",
            "--vary firm.service=1ms..1s",
            "scenario",
            slow,
            None,
            "parlor run piped.toml --seed 0",
        ),
        (
            "compare",
            "--vary firm.service=1ms,2ms --limit firm.buy.latency.max=+10%",
            "firm.service=2ms",
            "firm.buy.latency.max=+10%",
            Some("changed by +100% (+100% to +100%)"),
            "parlor compare piped.toml",
        ),
    ] {
        let xml = piped(verb, SCENARIO, &format!("{flags} --junit -")).stdout;
        let cases = cases(&xml);
        let (found, output) = cases.get(&(suite.to_owned(), name.to_owned())).expect(&xml);
        assert!(
            found.as_deref() == failure && output.contains(replay),
            "{xml}"
        );
    }
}

#[test]
fn names_stay_text_in_junit() {
    for (verb, flags) in COMMANDS {
        let cases = cases(
            &piped(verb, &hostile(), &format!("{flags} --junit -"))
                .exits(0)
                .stdout,
        );
        assert!(
            cases.keys().any(|(suite, _)| suite.starts_with(HOSTILE)),
            "{cases:?}"
        );
    }
}

#[test]
fn names_stay_text_in_markdown() {
    for (verb, flags) in COMMANDS {
        let markdown = piped(verb, &hostile(), &format!("{flags} --markdown -"))
            .exits(0)
            .stdout;
        let (mut text, mut in_cells) = (String::new(), 0);
        for event in Parser::new_ext(
            &markdown,
            Options::all() - Options::ENABLE_SMART_PUNCTUATION,
        ) {
            match event {
                Event::Text(piece) | Event::Code(piece) => text += &piece,
                Event::Start(Tag::TableCell) => text.clear(),
                Event::End(end) if end == Tag::TableCell.to_end() => {
                    in_cells += usize::from(text.contains(HOSTILE))
                }
                Event::End(_) => {}
                Event::Start(
                    Tag::Heading { .. }
                    | Tag::Paragraph
                    | Tag::Strong
                    | Tag::List(_)
                    | Tag::Item
                    | Tag::CodeBlock(_),
                ) => {}
                Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableRow) => {}
                other => panic!("{other:?} in\n{markdown}"),
            }
        }
        assert!(
            in_cells > 0 && markdown.contains("**PASSED**"),
            "{markdown}"
        );
    }
}

fn rows(csv: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn csv_has_a_row_for_each_run() {
    let rows = rows(
        &piped(
            "sweep",
            SCENARIO,
            "--seeds 4..6 --vary firm.service=1ms,9ms --csv -",
        )
        .exits(1)
        .stdout,
    );
    let columns = [
        "firm.service",
        "seed",
        "outcome",
        "failures",
        "firm.buy.latency.max",
        "firm.recover.latency.p99",
    ];
    let cells = Vec::from_iter(rows.iter().map(|row| columns.map(|it| row[it].as_str())));
    assert_eq!(cells.len(), 4);
    assert_eq!(cells[1], ["1ms", "5", "passed", "", "0.001", ""]);
    assert_eq!(
        cells[2],
        [
            "9ms",
            "4",
            "failed",
            "firm.buy.latency.max < 8ms",
            "0.009",
            ""
        ]
    );
}

#[test]
fn no_cell_of_a_csv_file_is_a_formula() {
    for (verb, flags) in &COMMANDS[1..3] {
        let rows = rows(
            &piped(verb, &hostile(), &format!("{flags} --csv -"))
                .exits(0)
                .stdout,
        );
        assert_eq!(rows[0]["variant"], format!("'{HOSTILE}"));
    }
}
