//! The files in `scenarios/`, and `parlor example`.

use std::fs;
use std::path::Path;

use crate::support::{parlor, report, run};

/// The name and text of every shipped scenario, by name.
fn shipped() -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios");
    let mut files: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| {
            let path = entry.unwrap().path();
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            (name, fs::read_to_string(path).unwrap())
        })
        .collect();
    files.sort();
    files
}

#[test]
fn the_list_matches_the_folder() {
    let list = parlor(&["example"]).exits(0).stdout;
    let mut listed: Vec<_> = list
        .lines()
        .map_while(|line| line.split_whitespace().next())
        .collect();
    listed.sort_unstable();
    let files = shipped();
    assert_eq!(listed, Vec::from_iter(files.iter().map(|(name, _)| name)));
}

#[test]
fn an_example_prints_its_file() {
    for (name, text) in shipped() {
        assert_eq!(parlor(&["example", &name]).exits(0).stdout, text);
    }
}

#[test]
fn a_misspelled_example_gets_a_suggestion() {
    let error = parlor(&["example", "twon"]).exits(2).stderr;
    assert!(error.contains("'town'"), "{error}");
}

#[test]
fn every_example_passes_under_its_own_name() {
    for (name, text) in shipped() {
        let smaller: &[&str] = match name.as_str() {
            "million-buyers" => &["--set", "buyers.main.count=1000"],
            _ => &[],
        };
        // In virtual time, no example waits or depends on how busy this machine is.
        let flags = [&["-q", "--json", "-", "--clock", "virtual"], smaller].concat();
        let report = run(&text, &flags).exits(0).json();
        assert_eq!(report["scenario"], name);
        let checks = report["checks"].as_array().unwrap();
        assert!(
            checks.iter().any(|check| check["status"] == "passed"),
            "{name}"
        );
    }
}

#[test]
fn the_town_tells_of_all_three_games() {
    let town = parlor(&["run", "scenarios/town.toml"]).exits(0);
    for task in ["buyers.neighbors", "bingo.hall", "mastermind.club"] {
        assert!(town.stderr.contains(task), "{task}: {}", town.stderr);
        assert!(town.stdout.contains(task), "{task}: {}", town.stdout);
    }
}

#[test]
fn every_scenario_in_the_manual_passes() {
    let pages = [
        include_str!("../../README.md"),
        include_str!("../../docs/scenarios.md"),
    ];
    for page in pages {
        let blocks = Vec::from_iter(page.split("```toml\n").skip(1));
        assert!(!blocks.is_empty());
        for block in blocks {
            report(block.split_once("```").unwrap().0);
        }
    }
}
