//! `parlor stress`, and what watches over a long run: Ctrl-C, the memory limit and the progress bar.

use crate::support::{parlor, report, run};

/// `parlor stress FLAGS`, where no flag holds a space.
fn stress(flags: &str) -> crate::support::Finished {
    parlor(&Vec::from_iter(
        ["stress"].into_iter().chain(flags.split(' ')),
    ))
}

#[test]
fn every_buyer_buys_and_then_recovers() {
    let flags = "--buyers 20 --duration 300ms --shards 2 --threads 3 --json -";
    let report = stress(flags).exits(0).json();
    assert_eq!(report["clock"], "real");
    assert_eq!(report["host"]["threads"], 3);
    let metrics = &report["metrics"];
    assert!(metrics["firm.sold"].as_u64() > Some(0));
    assert_eq!(metrics["firm.sold"], metrics["firm.recovered"]);
}

#[test]
fn the_printed_scenario_has_every_flag_in_it() {
    let flags = "--print --rate 30/s --duration 30s --shards 3 --clock virtual \
                 --set buyers.main.arrivals=even";
    let text = stress(flags).exits(0).stdout;
    assert!(text.contains("shards = 3"), "{text}");
    assert_eq!(report(&text)["metrics"]["firm.recovered"], 900);
}

#[test]
fn the_summary_leads_with_throughput_and_ends_with_a_stress_command() {
    let flags = "--rate 500/s --duration 100ms --shards 2 --seed 7 --threads 1";
    let summary = stress(flags).exits(0).stdout;
    let headline = summary.lines().nth(1).unwrap();
    assert!(headline.contains("requests/s · peak memory"), "{summary}");
    assert!(!summary.contains("busy"), "{summary}");
    assert!(
        summary.ends_with(&format!("parlor stress {flags}\n")),
        "{summary}"
    );
}

#[test]
fn bad_flags_are_refused_with_their_cause() {
    for (flags, cause) in [
        ("--threads 0", "from 1 to 1024"),
        ("--threads 1025", "from 1 to 1024"),
        ("--max-memory 5", "needs a unit"),
        ("--duration 5", "needs a unit"),
        ("--shards 0", "shards"),
        ("--buyers 5 --rate 5/s", "cannot be used with"),
    ] {
        let error = stress(flags).exits(2).stderr;
        assert!(error.contains(cause), "{flags}: {error}");
    }
}

#[test]
fn the_memory_limit_gives_a_partial_report() {
    let scenario = "[[buyers]]\ncount = 2000000\nsteps = ['buy', { wait = '1m' }]";
    for clock in ["virtual", "real"] {
        let flags = ["--clock", clock, "--max-memory", "100MB", "--json", "-"];
        let report = run(scenario, &flags).exits(3).json();
        assert_eq!(report["outcome"], "interrupted");
        let warnings = report["warnings"].to_string();
        assert!(warnings.contains("memory limit of 100MB"), "{warnings}");
    }
}

#[test]
fn a_pipe_gets_nothing_of_the_progress_bar() {
    let finished = stress("--rate 100/s --duration 1500ms").exits(0);
    assert_eq!(finished.stderr, "");
    assert!(!finished.stdout.contains(['\r', '\u{1b}']));
}

#[cfg(unix)]
mod ctrl_c {
    use std::io::{BufRead, BufReader, Read};
    use std::process::{Child, ChildStderr, Command, Stdio};
    use std::thread;
    use std::time::Duration;

    use serde_json::Value;

    use crate::support::command;

    /// A run that would go on for days, once it has shown that it is under way.
    fn under_way(clock: &str) -> (Child, BufReader<ChildStderr>) {
        let flags = "stress --duration 100h --set firm.service=100us -v --log-format json --json -";
        let mut child = command(&Vec::from_iter(flags.split(' ')))
            .args(["--clock", clock])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap());
        assert!(!log.fill_buf().unwrap().is_empty());
        (child, log)
    }

    fn interrupt(child: &Child) {
        let kill = format!("kill -INT {}", child.id());
        let status = Command::new("sh").args(["-c", &kill]).status();
        assert!(status.unwrap().success());
    }

    #[test]
    fn the_first_gives_a_partial_report_and_a_whole_log() {
        for clock in ["virtual", "real"] {
            let (child, mut log) = under_way(clock);
            interrupt(&child);
            let log = thread::spawn(move || {
                let mut text = String::new();
                log.read_to_string(&mut text).map(|_| text)
            });
            let output = child.wait_with_output().unwrap();
            assert_eq!(output.status.code(), Some(130));
            let report: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(report["outcome"], "interrupted");

            let log = log.join().unwrap().unwrap();
            assert!(log.ends_with("}\n"));
            let served = report["metrics"]["firm.requests"].as_u64().unwrap();
            assert!((1..=log.lines().count() as u64).contains(&served));
        }
    }

    #[test]
    fn the_second_ends_a_run_that_is_stuck() {
        // Nobody reads the log, so the run blocks on it and cannot heed the first.
        let (mut child, _log) = under_way("virtual");
        while child.try_wait().unwrap().is_none() {
            interrupt(&child);
            thread::sleep(Duration::from_millis(50));
        }
        assert_eq!(child.wait().unwrap().code(), Some(130));
    }
}
