//! Runs the `parlor` program as a user would.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// The program, with none of the environment that changes its output.
pub fn command(args: &[&str]) -> Command {
    command_of(Path::new(env!("CARGO_BIN_EXE_parlor")), args)
}

/// The same for a program in `examples/`. A plain `cargo test` builds those; `--test it` does not.
pub fn example_command(name: &str, args: &[&str]) -> Command {
    let program = Path::new(env!("CARGO_BIN_EXE_parlor"))
        .with_file_name("examples")
        .join(format!("{name}{}", std::env::consts::EXE_SUFFIX));
    assert!(program.exists(), "run `cargo build --examples` first");
    command_of(&program, args)
}

fn command_of(program: &Path, args: &[&str]) -> Command {
    #[cfg(unix)]
    heed_signals();
    let mut command = Command::new(program);
    command.args(args).current_dir(env!("CARGO_MANIFEST_DIR"));
    for name in [
        "RUST_LOG",
        "COLUMNS",
        "NO_COLOR",
        "CLICOLOR",
        "CLICOLOR_FORCE",
    ] {
        command.env_remove(name);
    }
    command
}

/// Children inherit ignored signals, as from a shell's `&`, but not handled ones.
#[cfg(unix)]
fn heed_signals() {
    use std::sync::{Arc, Once, atomic::AtomicBool};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            let always = Arc::new(AtomicBool::new(true));
            signal_hook::flag::register_conditional_default(signal, always).unwrap();
        }
    });
}

/// What a finished process left behind.
#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that each of these is somewhere in what it printed.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        parts
            .iter()
            .for_each(|part| assert!(all.contains(part), "{part}\n{all}"));
        self
    }

    /// Standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect("standard output is JSON")
    }
}

/// Runs `command` to its end, with `input` on standard input.
pub fn finish(command: Command, input: impl Into<Vec<u8>>) -> Finished {
    let mut command = assert_cmd::Command::from_std(command);
    let output = command.write_stdin(input).output().unwrap();
    Finished {
        code: output.status.code().expect("no signal ends the program"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Runs `parlor ARGS` in the project's folder.
pub fn parlor(args: &[&str]) -> Finished {
    finish(command(args), "")
}

/// Runs `parlor run - FLAGS` on the text of a scenario.
pub fn run(scenario: &str, flags: &[&str]) -> Finished {
    finish(command(&[&["run", "-"], flags].concat()), scenario)
}

/// Runs `parlor VERB - FLAGS` on the text of a scenario. The flags are split as a shell would.
pub fn piped(verb: &str, scenario: &str, flags: &str) -> Finished {
    let mut command = command(&[verb, "-"]);
    command.args(shlex::split(flags).unwrap());
    finish(command, scenario)
}

/// The JSON report of a scenario that must pass.
#[track_caller]
pub fn report(scenario: &str) -> Value {
    run(scenario, &["-q", "--json", "-"]).exits(0).json()
}

/// Runs a scenario through the library, with seed 1 unless it has its own.
#[track_caller]
pub fn simulate(scenario: &str) -> parlor::Report {
    let seed = if scenario.starts_with("seed") {
        ""
    } else {
        "seed = 1\n"
    };
    let scenario = format!("{seed}{scenario}")
        .parse()
        .unwrap_or_else(|error| panic!("{error}"));
    parlor::run(&scenario).unwrap()
}

/// The stem and text of each file of a kind in one of the project's folders, by stem.
pub fn files(folder: &str, extension: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut files: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .map(|path| {
            let stem = path.file_stem().unwrap().to_str().unwrap().to_owned();
            (stem, fs::read_to_string(path).unwrap())
        })
        .collect();
    assert!(!files.is_empty());
    files.sort();
    files
}

/// TOML as JSON.
#[track_caller]
pub fn toml(text: &str) -> Value {
    toml_edit::de::from_str(text).unwrap()
}

/// The entry of a JSON report for one check.
#[track_caller]
pub fn check<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.find(|check| check["name"] == name).expect(name)
}

/// Asserts that metrics have these values, but for rounding.
#[track_caller]
pub fn assert_metrics(report: &parlor::Report, expected: &[(&str, f64)]) {
    for &(name, expected) in expected {
        let value = report
            .metric(name)
            .unwrap_or_else(|| panic!("{name} has no value"));
        assert!(
            (value - expected).abs() <= expected * 1e-9,
            "{name} is {value}, not {expected}"
        );
    }
}
