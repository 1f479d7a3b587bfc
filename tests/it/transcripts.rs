//! Each `console` block of the README and the manual is what its commands really print.
//!
//! A page's commands run in order, in a folder of their own. A `toml` block that begins with `# NAME.toml` is
//! saved there, and one that begins with `# NAME.toml, continued` is added to that file.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::files;

/// It stands for any text within a line, or on a line of its own for any lines.
const GAP: &str = "...";
/// The searches on these pages take minutes in a build for tests.
const SLOW_PAGES: [&str; 2] = ["answers", "black-friday"];

fn line_matches(expected: &str, line: &str) -> bool {
    match expected.split_once(GAP) {
        None => expected == line,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            let mut cuts = line.char_indices().map(|(at, _)| at).chain([line.len()]);
            cuts.any(|at| line_matches(rest, &line[at..]))
        }),
    }
}

fn lines_match(expected: &[&str], lines: &[&str]) -> bool {
    match expected {
        [] => lines.is_empty(),
        [GAP, rest @ ..] => (0..=lines.len()).any(|skipped| lines_match(rest, &lines[skipped..])),
        [first, rest @ ..] => {
            lines.first().is_some_and(|line| line_matches(first, line))
                && lines_match(rest, &lines[1..])
        }
    }
}

/// What a shell command prints on both of its outputs.
fn output_of(command: &str, folder: &Path) -> String {
    let programs = Path::new(env!("CARGO_BIN_EXE_parlor")).parent().unwrap();
    let path = format!("{0}:{0}/examples:/usr/bin:/bin", programs.display());
    let output = Command::new("sh")
        .args(["-c", &format!("exec 2>&1; {command}")])
        .current_dir(folder)
        .env_clear()
        .envs([("PATH", path.as_str()), ("LANG", "C.UTF-8")])
        .output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

fn save(block: &str, folder: &Path) {
    let title = block
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("# "));
    let title = title.unwrap_or_default();
    if let Some(name) = title.strip_suffix(", continued") {
        let earlier = fs::read_to_string(folder.join(name)).unwrap();
        fs::write(folder.join(name), earlier + block).unwrap();
    } else if title.ends_with(".toml") && !title.contains(' ') {
        fs::write(folder.join(title), block).unwrap();
    }
}

/// Gives the number of commands that it ran.
fn assert_true_to_life(name: &str, page: &str) -> usize {
    let (folder, mut commands) = (tempfile::tempdir().unwrap(), 0);
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    std::os::unix::fs::symlink(examples, folder.path().join("examples")).unwrap();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("toml", block) => save(block, folder.path()),
            ("console", block) => {
                for exchange in format!("\n{block}")
                    .replace("\\\n", "")
                    .split("\n$ ")
                    .skip(1)
                {
                    let lines = Vec::from_iter(exchange.lines());
                    let output = output_of(lines[0], folder.path());
                    let printed = Vec::from_iter(output.lines().map(str::trim_end));
                    assert!(
                        lines_match(&lines[1..], &printed),
                        "{name}.md: $ {}\n{output}",
                        lines[0]
                    );
                    commands += 1;
                }
            }
            _ => {}
        }
    }
    commands
}

fn check_pages(are_slow: bool) -> usize {
    let pages = [files(".", "md"), files("docs", "md")].concat();
    let chosen = pages
        .iter()
        .filter(|(name, _)| SLOW_PAGES.contains(&name.as_str()) == are_slow);
    chosen
        .map(|(name, page)| assert_true_to_life(name, page))
        .sum()
}

#[test]
fn commands_print_what_the_manual_shows() {
    assert!(check_pages(false) > 0);
}

#[test]
#[ignore = "takes minutes"]
fn long_searches_print_what_the_manual_shows() {
    assert!(check_pages(true) > 5);
}

#[test]
fn a_gap_stands_for_any_text_and_all_else_must_be_there() {
    assert!(lines_match(&["a...c", GAP, "z"], &["abbc", "x", "y", "z"]));
    assert!(!lines_match(&["a...c", GAP, "z"], &["abbc", "z", "y"]));
    assert!(!lines_match(&["a...c"], &["abcd"]));
    assert!(!lines_match(&[], &["a"]));
}
