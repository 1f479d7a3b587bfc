//! `--html`: where the page goes, and how large it gets. `browser` looks at it as a reader would.

mod browser;
mod chromium;
mod handling;

use crate::support::{command, finish, parlor, run};

const MOST_BYTES: usize = 2_000_000;

/// The page of `parlor VERB - FLAGS`, which must exit with `code`.
#[track_caller]
fn page(verb: &str, scenario: &str, flags: &[&str], code: i32) -> String {
    let args = [&[verb, "-", "-q", "--html", "-"], flags].concat();
    let page = finish(command(&args), scenario).exits(code).stdout;
    assert!(page.starts_with("<!DOCTYPE html>") && page.ends_with("</html>\n"));
    assert!(page.len() < MOST_BYTES, "{} bytes", page.len());
    page
}

#[track_caller]
fn built_in_page(name: &str, code: i32) -> String {
    parlor(&[
        "run",
        &format!("scenarios/{name}.toml"),
        "-q",
        "--html",
        "-",
    ])
    .exits(code)
    .stdout
}

/// The page of a search for the rate that one server bears.
fn search_page() -> String {
    let scenario = "duration = '5s'
        services = [{ name = 'db', service = 'exp(2ms)' }]
        clients = [{ name = 'web', rate = '100/s', call = 'db' }]
        thresholds.clients.web.within.20ms = '>= 99%'";
    page(
        "capacity",
        scenario,
        &["--vary=clients.web.rate=50/s..450/s", "--seeds=0..5"],
        0,
    )
}

#[test]
fn the_town_has_its_winner_first_and_no_chart_with_nothing_to_show() {
    let report = parlor(&["run", "scenarios/town.toml", "-q", "--json", "-"])
        .exits(0)
        .json();
    let (page, note) = (built_in_page("town", 0), &report["notes"][0]);
    let (top, _) = page.split_once("<table").unwrap();
    for line in note["lines"]
        .as_array()
        .unwrap()
        .iter()
        .chain([&note["title"]])
    {
        assert!(top.contains(line.as_str().unwrap()), "{line}");
    }
    assert!(!page.contains("<figure"));
}

#[test]
fn an_incident_comes_before_the_means_of_the_whole_run() {
    let page = built_in_page("slow-dependency", 1);
    let place = |text| page.find(text).expect(text);
    assert!(place("at 10s") < place("What users saw"));
    assert!(place("slowdown of services.reviews, for 10s") < place("What users saw"));
}

#[test]
fn the_graph_shows_how_busy_shared_cores_are() {
    let scenario = "duration = '1s'\nservices = [{ name = 'api', cores = 2, service = '8ms' }]
        clients = [{ rate = '100/s', arrivals = 'even', call = 'api' }]";
    assert!(page("run", scenario, &[], 0).contains(">cores 40% busy<"));
}

#[test]
fn a_search_names_its_bottleneck() {
    assert!(search_page().contains("the busiest is services.db"));
}

#[test]
fn the_code_in_a_warning_has_no_backticks() {
    assert!(
        built_in_page("retry-storm", 1)
            .contains("such as <code>firm.buy.within.100ms</code> counts")
    );
}

#[test]
fn stress_writes_its_page_beside_the_summary() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.html");
    let mut stress = command(&["stress", "--buyers", "2", "--duration", "200ms", "--html"]);
    stress.arg(&path);
    assert!(finish(stress, "").exits(0).stdout.contains("PASSED"));
    let page = std::fs::read_to_string(path).unwrap();
    assert!(page.contains("parlor stress --buyers 2") && page.contains("Throughput"));
}

#[test]
fn a_path_that_cannot_be_used_is_refused_before_the_run() {
    for verb in ["run", "sweep"] {
        let attempt =
            |flags: &[&str]| finish(command(&[&[verb, "-"], flags].concat()), "[[buyers]]");
        let missing = attempt(&["--html", "no-such-folder/page.html"]).exits(3);
        assert!(missing.stdout.is_empty() && missing.stderr.contains("no-such-folder"));
        let shared = attempt(&["--html", "-", "--json", "-"]).exits(2);
        assert!(shared.stderr.contains("is also where --json goes"));
    }
}

#[test]
fn the_report_lists_faults_in_order() {
    let scenario = "faults = [{ kind = 'pause', at = '3s', for = '1s' },
        { kind = 'crash', target = 'firm.0', at = '1s', for = '250ms' }]\n[[buyers]]";
    let expected = serde_json::json!([
        { "kind": "crash", "target": "firm.0", "at": 1.0, "for": 0.25, "index": 1 },
        { "kind": "pause", "target": "firm", "at": 3.0, "for": 1.0, "index": 0 },
    ]);
    assert_eq!(
        run(scenario, &["--json", "-"]).exits(0).json()["faults"],
        expected
    );
}

#[test]
fn the_largest_file_gives_a_small_page() {
    let noise = "<\"".repeat(170_000);
    let scenario = format!(
        "name = '{noise}'\ndescription = '{noise}'
        [[buyers]]\nname = '{noise}'\nsteps = ['buy', {{ expect = 'unlocked' }}]"
    );
    assert!(page("run", &scenario, &[], 1).contains("bytes are left out"));
}

#[test]
fn the_graph_of_many_services_shows_those_that_matter_and_says_what_it_leaves_out() {
    let page = page("run", &crate::services_summary::many(150), &[], 0);
    for part in [
        ">s149</text>",
        ">bottleneck</text>",
        "Showing 29 of 150 services and 29 of 150 connections",
        "first 100 actors keep a timeline",
    ] {
        assert!(page.contains(part), "{part}");
    }
}
