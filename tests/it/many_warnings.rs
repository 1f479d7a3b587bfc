//! What a run warns of, a sweep, a search and a comparison warn of too.

use std::fs;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{parlor, piped};

/// It drops arrivals, has an idle crowd and a key with no effect, and no metric of those is shown.
const TROUBLED: &str = "duration = '100ms'
    services = [{ name = 'db', workers = 8, service = '10ms', timeout = '1s' }]
    clients = [
      { name = 'web', rate = '500/s', arrivals = 'even', call = 'db', max_active = 2 },
      { name = 'late', start = '1h', call = 'db' },
    ]
    thresholds.services.db.utilization = '< 90%'";

const PROBLEMS: [&str; 3] = [
    "has no effect",
    "did nothing in the",
    "arrivals were dropped",
];

fn kinds(output: &Value) -> Vec<(&str, &str, u64)> {
    let warnings = output["warnings"].as_array().unwrap().iter();
    let kinds = warnings.map(|warning| {
        let [kind, subject] = ["kind", "subject"].map(|key| warning[key].as_str().unwrap());
        (kind, subject, warning["runs"].as_u64().unwrap())
    });
    kinds.collect()
}

#[test]
fn each_warning_is_in_each_form_once_with_its_number_of_runs() {
    for (verb, flags, extent) in [
        ("run", "", ""),
        ("sweep", "--seeds 0..3", "in 3 of 3 runs"),
        (
            "sweep",
            "--seeds 0..3 --vary services.db.workers=7,8",
            "in 6 of 6 runs",
        ),
        (
            "capacity",
            "--seeds 0..2 --vary services.db.workers=7..8",
            "in 4 of 4 runs",
        ),
        (
            "compare",
            "--seeds 0..3 --vary services.db.workers=7,8",
            "in 6 of 6 runs",
        ),
    ] {
        for form in ["", "--markdown -", "--html -", "--junit -"] {
            let output = piped(verb, TROUBLED, &format!("{flags} {form}"))
                .exits(0)
                .stdout;
            for problem in PROBLEMS {
                assert_eq!(output.matches(problem).count(), 1, "{problem}\n{output}");
            }
            assert!(output.contains(extent), "{output}");
        }
    }
}

#[test]
fn a_warning_counts_only_the_runs_that_had_it() {
    let flags = "--seeds 0..3 --vary clients.web.max_active=2,100 --json -";
    let output = piped("compare", TROUBLED, flags).exits(0).json();
    assert_eq!(
        kinds(&output),
        [
            ("no-effect", "services.db", 6),
            ("idle-crowd", "clients.late", 6),
            ("dropped-arrivals", "clients.web", 3),
        ]
    );
    assert_eq!(
        output["warnings"][2]["labels"],
        json!(["clients.web.max_active=2"])
    );
}

#[test]
fn a_stored_side_has_the_warnings_of_a_side_that_is_run() {
    let scenario = TROUBLED.replace("workers = 8", "workers = 8, errors = '50%'");
    let flags = "--seeds 0..3 --vary services.db.workers=7,8 --json -";
    let folder = tempdir().unwrap();
    let path = folder.path().join("stored");
    fs::write(&path, piped("sweep", &scenario, flags).exits(0).stdout).unwrap();
    let stored = parlor(&["compare", path.to_str().unwrap(), "--json", "-"])
        .exits(0)
        .json();
    let made = piped("compare", &scenario, flags).exits(0).json();
    assert!(kinds(&made).contains(&("hidden-failures", "clients.web", 6)));
    assert_eq!(kinds(&stored), kinds(&made));
}

#[test]
fn a_sweep_warns_alike_whether_or_not_it_keeps_its_reports() {
    let folder = tempdir().unwrap();
    let scenario = TROUBLED.replace("workers = 8", "workers = 8, errors = '50%'");
    let flags = "--seeds 0..3 --metric clients.web.latency.p99";
    let keeping = format!("{flags} --json '{}'", folder.path().join("lines").display());
    assert_eq!(
        piped("sweep", &scenario, flags)
            .says(&["p99 covers only the rest"])
            .stdout,
        piped("sweep", &scenario, &keeping).stdout
    );
}
