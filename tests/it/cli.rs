//! `run` and `check`: exit codes, overrides and output files.

use std::fs;
use std::io;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::support::{Finished, command, finish, parlor, run};

const BUYERS: &str = "[firm]\nservice = '2ms'\n[[buyers]]\ncount = 3\nsteps = ['buy']\n";
const IMPOSSIBLE: &str = "thresholds.firm.sold=> 3";

/// A folder that holds `shop.toml`.
fn shop() -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("shop.toml"), BUYERS).unwrap();
    folder
}

fn parlor_in(folder: &TempDir, args: &[&str]) -> Finished {
    let mut command = command(args);
    command.current_dir(folder);
    finish(command, "")
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn variables_for_nats_do_not_disturb_a_local_run() {
    for value in ["", "absent"] {
        let mut run = crate::support::command(&["run", "scenarios/lock.toml"]);
        run.envs(["NATS_CREDS", "NATS_CA", "NATS_CERT"].map(|name| (name, value)));
        crate::support::finish(run, "").exits(0);
    }
}

#[test]
fn the_exit_code_is_the_verdict() {
    assert!(run(BUYERS, &[]).exits(0).stdout.contains("PASSED"));
    let failed = run(BUYERS, &["--set", IMPOSSIBLE]).exits(1).stdout;
    assert!(
        failed.contains("FAILED") && failed.contains("was 3"),
        "{failed}"
    );
    run(BUYERS, &["--set", "no-equals-sign"]).exits(2);
    run(BUYERS, &["--seed", "-1"]).exits(2);
    let missing = parlor(&["run", "missing.toml"]).exits(3).stderr;
    assert!(missing.contains("cannot read missing.toml"), "{missing}");
}

#[test]
fn a_violation_is_shown_with_its_task() {
    let steps = "buyers.main.steps=['buy', { expect = 'unlocked' }]";
    let summary = run(BUYERS, &["--set", steps]).exits(1).stdout;
    assert!(
        summary.contains("Violations of expectations\n  buyers.main."),
        "{summary}"
    );
}

#[test]
fn a_threshold_without_samples_fails_and_says_so() {
    let bound = "thresholds.firm.recover.latency.p99=< 1s";
    let flags = [
        "--set",
        bound,
        "--set",
        "buyers.main.steps=['buy', 'recover']",
    ];
    let late = ["--set", "duration=1s", "--set", "buyers.main.start=2s"];
    let summary = run(BUYERS, &[flags, late].concat()).exits(1).stdout;
    assert!(summary.contains("has no samples"), "{summary}");
}

#[test]
fn a_mistake_is_placed_and_touches_no_output() {
    let folder = shop();
    fs::write(folder.path().join("bad.toml"), "[[buyers]]\nthink = 5\n").unwrap();
    fs::write(folder.path().join("log"), "kept").unwrap();
    let args = ["run", "bad.toml", "--json", "report", "--log-file", "log"];
    let error = parlor_in(&folder, &args).exits(2).stderr;
    assert!(
        error.contains("bad.toml:2:9") && error.contains("5ms"),
        "{error}"
    );
    assert!(!error.contains('\u{1b}'));
    assert_eq!(read(&folder, "log"), "kept");
    assert!(!folder.path().join("report").exists());
}

#[test]
fn check_reports_on_every_file() {
    let folder = shop();
    fs::write(folder.path().join("bad.toml"), "[[buyers]]\ncuont = 5\n").unwrap();
    parlor_in(&folder, &["check", "shop.toml"]).exits(0);
    let both = parlor_in(&folder, &["check", "bad.toml", "shop.toml"]).exits(2);
    assert_eq!(both.stdout, "ok shop.toml\n");
    assert!(both.stderr.contains("`count`"), "{}", both.stderr);
}

#[test]
fn a_report_file_comes_with_the_summary_and_leaves_no_draft() {
    let folder = shop();
    let finished = parlor_in(&folder, &["run", "shop.toml", "--json", "out.json"]).exits(0);
    assert!(finished.stdout.contains("PASSED"));
    let report: Value = serde_json::from_str(&read(&folder, "out.json")).unwrap();
    assert_eq!(report["scenario"], "shop");
    assert_eq!(report["metrics"]["firm.sold"], 3);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn an_unwritable_report_is_refused_before_the_run() {
    for path in ["missing/out.json", "new/", "."] {
        let finished = parlor_in(&shop(), &["run", "shop.toml", "-v", "--json", path]).exits(3);
        assert!(
            finished.stderr.starts_with("error: cannot write"),
            "{finished:?}"
        );
        assert_eq!(finished.stdout, "");
    }
}

#[test]
fn no_output_replaces_the_input_or_another_output() {
    let folder = shop();
    fs::hard_link(folder.path().join("shop.toml"), folder.path().join("link")).unwrap();
    for flags in [
        &["--json", "./shop.toml"][..],
        &["--log-file", "link"],
        &["--json", "out", "--log-file", "./out"],
    ] {
        parlor_in(&folder, &[&["run", "shop.toml"], flags].concat()).exits(2);
    }
    assert_eq!(read(&folder, "shop.toml"), BUYERS);
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_verdict() {
    let town = ["run", "scenarios/town.toml", "-q"];
    for (args, code) in [
        (&["example"][..], 0),
        (&["example", "town"], 0),
        (&["--help"], 0),
        (&["check", "scenarios/town.toml"], 0),
        (&town, 0),
        (&[&town[..], &["--json", "-"]].concat(), 0),
        (
            &[&town[..], &["--set", "thresholds.firm.sold=< 1"]].concat(),
            1,
        ),
        (&["run", "scenarios/town.toml", "-vv", "--log-file", "-"], 0),
    ] {
        let (_, writer) = io::pipe().unwrap();
        let output = command(args).stdout(writer).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{args:?}");
        assert_eq!(output.stderr, b"", "{args:?}");
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;

    #[test]
    fn an_endless_input_is_refused() {
        let error = parlor(&["check", "/dev/zero"]).exits(2).stderr;
        assert!(error.contains("1 MiB"), "{error}");
    }

    #[test]
    fn special_files_and_links_are_written_through() {
        let report = run(BUYERS, &["--json", "/dev/stdout"]).exits(0).json();
        assert_eq!(report["outcome"], "passed");

        let folder = shop();
        std::os::unix::fs::symlink("real.json", folder.path().join("link")).unwrap();
        parlor_in(&folder, &["run", "shop.toml", "--json", "link"]).exits(0);
        assert!(read(&folder, "real.json").starts_with('{'));
    }

    #[test]
    fn a_failed_write_is_an_error_but_the_summary_is_shown() {
        for flag in ["--json", "--log-file"] {
            let finished = run(BUYERS, &["-v", flag, "/dev/full"]).exits(3);
            assert!(
                finished.stderr.contains("cannot write /dev/full"),
                "{finished:?}"
            );
            assert!(finished.stdout.contains("PASSED"));
        }
    }

    #[test]
    fn no_two_outputs_share_a_pipe() {
        let folder = shop();
        let mut mkfifo = std::process::Command::new("mkfifo");
        assert!(
            mkfifo
                .arg(folder.path().join("pipe"))
                .status()
                .unwrap()
                .success()
        );
        // With this end open, a run that is not refused can write, and so ends.
        let mut both_ends = fs::File::options();
        let _open = both_ends
            .read(true)
            .write(true)
            .open(folder.path().join("pipe"))
            .unwrap();
        for (verb, other) in [
            ("run", "--html"),
            ("run", "--trace"),
            ("run", "--log-file"),
            ("sweep", "--html"),
        ] {
            for (one, same) in [
                ("-", "/dev/fd/1"),
                ("/proc/self/fd/1", "-"),
                ("/dev/stderr", "/dev/fd/2"),
                ("pipe", "./pipe"),
            ] {
                let mut args = vec![verb, "shop.toml", "--json", one, other, same];
                args.extend((verb == "sweep").then_some("--seeds=0..1"));
                let refused = parlor_in(&folder, &args).exits(2);
                assert!(
                    refused.stderr.contains("is also where --json goes"),
                    "{refused:?}"
                );
            }
        }
        run(BUYERS, &["--json", "/dev/null", "--html", "/dev/null"]).exits(0);
    }

    #[test]
    fn help_that_cannot_be_written_is_an_error() {
        for args in [
            &["--help"][..],
            &["--version"],
            &["help", "run"],
            &["sweep", "-h"],
        ] {
            let full = fs::File::create("/dev/full").unwrap();
            let output = command(args).stdout(full).output().unwrap();
            assert_eq!(output.status.code(), Some(3), "{args:?}");
            assert!(output.stderr.starts_with(b"error: cannot write"));
        }
    }

    #[test]
    fn the_printed_command_replays_the_run_in_a_shell() {
        let folder = shop();
        let file = "-it's a\nfile.toml";
        fs::write(folder.path().join(file), BUYERS).unwrap();
        let service = "firm.service=lognormal(5ms, 40ms)";
        let name = "name=\"$HOME\" é";
        let args = [
            "run", "--set", service, "--set", name, "--json", "first", "--", file,
        ];
        let summary = parlor_in(&folder, &args).exits(0).stdout;
        let (_, replay) = summary.trim_end().rsplit_once("Replay: ").unwrap();

        let mut shell = std::process::Command::new("bash");
        let programs = std::path::Path::new(env!("CARGO_BIN_EXE_parlor"))
            .parent()
            .unwrap();
        let script = format!("PATH=$0; {replay} --json -");
        shell
            .args(["-c", &script])
            .arg(programs)
            .current_dir(&folder);
        let again = finish(shell, "").exits(0).json();
        let first: Value = serde_json::from_str(&read(&folder, "first")).unwrap();
        for key in ["scenario", "seed", "digest", "metrics"] {
            assert_eq!(again[key], first[key], "{key}");
        }
    }
}

#[test]
fn the_largest_seed_is_read_and_printed_exactly() {
    let seed = u64::MAX.to_string();
    let report = run(BUYERS, &["--seed", &seed, "--json", "-"])
        .exits(0)
        .json();
    assert_eq!(report["seed"], seed);
    let summary = run(BUYERS, &["--seed", &seed]).exits(0).stdout;
    assert!(
        summary.ends_with(&format!("parlor run piped.toml --seed {seed}\n")),
        "{summary}"
    );
}
