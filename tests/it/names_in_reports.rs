//! Names that GitHub, a spreadsheet or the command line could take for something else.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::{command, finish, piped};

/// GitHub links each of these, unless it is code.
const LINKED: [&str; 7] = [
    "@someone",
    "#1",
    "GH-2",
    "owner/repo#3",
    ":tada:",
    "http://example",
    "a5c3785",
];

/// The text outside of code, and the text of code spans.
fn prose_and_code(markdown: &str) -> (String, String) {
    let (mut prose, mut code, mut is_in_block) = (String::new(), String::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_block = true,
            Event::End(TagEnd::CodeBlock) => is_in_block = false,
            Event::Text(text) if !is_in_block => prose += &text,
            Event::Code(text) => code += &text,
            _ => prose.push(' '),
        }
    }
    (prose, code)
}

#[test]
fn github_links_no_name_in_a_title_table_sentence_or_warning() {
    let name = format!("`{}` a\\|@b", LINKED.join(" "));
    // The window lies past the duration, which gives a warning with its name.
    let scenario = format!(
        "name = '{name}'
        duration = '1s'
        windows.'{name}' = '5s..6s'
        buyers = [{{ name = '{name}' }}]
        thresholds.buyers.'{name}'.failed_share = '< 1%'
        [variants.'{name}']
        [variants.failing]
        thresholds.firm.sold = '> 100'"
    );
    for (verb, flags) in [
        ("run", ""),
        ("sweep", "--seeds 0..2 --variants"),
        ("compare", "--seeds 0..2 --limit firm.sold=+1%"),
        (
            "capacity",
            "--seeds 0..2 --variants --vary buyers.0.count=1..4",
        ),
    ] {
        let markdown = piped(verb, &scenario, &format!("{flags} --markdown -")).stdout;
        let (prose, code) = prose_and_code(&markdown);
        for linked in LINKED.into_iter().chain(["@b"]) {
            assert!(
                code.contains(linked) && !prose.contains(linked),
                "{linked} in\n{markdown}"
            );
        }
        assert!(verb != "run" || markdown.contains("nothing starts in it"));
    }
}

#[test]
fn the_dash_of_an_idle_check_begins_no_list() {
    let markdown = piped("run", "[[buyers]]", "--markdown -").exits(0).stdout;
    let (prose, _) = prose_and_code(&markdown);
    assert!(prose.contains("- no-leak"), "{markdown}");
}

#[test]
fn a_key_and_a_metric_of_one_name_have_columns_of_their_own() {
    let scenario = "services = [{ name = 'db', errors = 1 }]
        clients = [{ count = 5, call = 'db' }]";
    let flags = "--seeds 0..1 --vary clients.main.retries=2 --metric clients.main.retries --csv -";
    let csv = piped("sweep", scenario, flags).stdout;
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let headings = reader.headers().unwrap().clone();
    let row = reader.records().next().unwrap().unwrap();
    let cells = |wanted: &str| {
        let columns = headings.iter().zip(&row);
        Vec::from_iter(columns.filter_map(|(heading, cell)| (heading == wanted).then_some(cell)))
    };
    assert_eq!(cells("clients.main.retries"), ["2"]);
    assert_eq!(cells("clients.main.retries (measured)"), ["10"]);
}

#[test]
fn a_replay_runs_though_a_value_begins_with_a_dash() {
    let scenario = "buyers = [{ steps = ['buy'] }]
        thresholds.firm.buy.latency.max = '< 8ms'
        [variants.'-50%']
        firm.service = '9ms'
        [variants.--help]
        firm.service = '9ms'";
    for (verb, flags) in [
        ("run", "--variant=-50%"),
        ("run", "--variant=--help"),
        ("sweep", "--seeds 0..1 --variants"),
    ] {
        let summary = piped(verb, scenario, flags).exits(1).stdout;
        let (_, rest) = summary.split_once("Replay: parlor ").expect(&summary);
        let words = shlex::split(rest.lines().next().unwrap()).unwrap();
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("piped.toml"), scenario).unwrap();
        let mut replay = command(&Vec::from_iter(words.iter().map(String::as_str)));
        replay.current_dir(folder.path());
        finish(replay, "").exits(1).says(&["was 9ms"]);
    }
}
