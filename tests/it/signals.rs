//! Stopping with SIGINT, SIGTERM and SIGHUP. Linux tells when a process has begun to listen.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tempfile::{TempDir, tempdir};

use crate::support::{Finished, command, run};

const SIGNALS: [(i32, i32); 3] = [(SIGINT, 130), (SIGTERM, 143), (SIGHUP, 129)];
/// It would go on for days.
const ENDLESS: &str =
    "duration = '100d'\nfirm.service = '100us'\nbuyers = [{ repeat = 'forever' }]";

/// The program at work in a folder of its own, on `in.toml`.
struct Job {
    child: Child,
    folder: TempDir,
}

impl Job {
    fn start(scenario: &str, args: &str) -> Self {
        Self::spawn(scenario, command(&Vec::from_iter(args.split(' '))))
    }

    fn spawn(scenario: &str, mut command: Command) -> Self {
        let folder = tempdir().unwrap();
        fs::write(folder.path().join("in.toml"), scenario).unwrap();
        command.current_dir(&folder).stdin(Stdio::null());
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = child.spawn().unwrap();
        Self { child, folder }
    }

    /// Whether `signal` is in one of the kernel's sets for the process.
    fn has(&self, set: &str, signal: i32) -> bool {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix(set));
        u128::from_str_radix(mask.unwrap().trim(), 16).unwrap() >> (signal - 1) & 1 == 1
    }

    fn wait_until(&mut self, mut is_ready: impl FnMut(&Self) -> bool) {
        // A test fails where it would hang.
        let deadline = Instant::now() + Duration::from_secs(60);
        while !is_ready(self) {
            assert!(Instant::now() < deadline, "it never got ready");
            assert_eq!(self.child.try_wait().unwrap(), None, "it has ended");
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// Sends `signal` as soon as the program listens for it.
    fn signal(&mut self, signal: i32) {
        self.wait_until(|it| it.has("SigCgt:", signal));
        self.shell(&format!("kill -{signal} $0"));
    }

    /// Runs a script that has the process's id as `$0`.
    fn shell(&self, script: &str) {
        let id = self.child.id().to_string();
        let status = Command::new("sh").args(["-c", script, &id]).status();
        assert!(status.unwrap().success());
    }

    fn finish(&mut self) -> Finished {
        let (stdout, stderr) = (self.child.stdout.take(), self.child.stderr.take());
        let stderr = thread::spawn(|| io::read_to_string(stderr.unwrap()));
        Finished {
            stdout: io::read_to_string(stdout.unwrap()).unwrap(),
            stderr: stderr.join().unwrap().unwrap(),
            code: self.child.wait().unwrap().code().expect("it exits"),
        }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).unwrap();
        let mut names = Vec::from_iter(entries.map(|it| it.unwrap().file_name()));
        names.sort();
        Vec::from_iter(names.iter().map(|it| it.display().to_string()))
    }

    /// A run that cannot end until the test reads its log.
    fn stuck() -> Self {
        let mut job = Self::start(ENDLESS, "run in.toml -vv --json report --trace trace");
        // The log comes in pieces as large as the pipe, so the next one will not fit.
        job.child
            .stderr
            .as_mut()
            .unwrap()
            .read_exact(&mut [0])
            .unwrap();
        job
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn a_run_leaves_a_partial_report_a_whole_log_and_no_draft() {
    let flags = "-v --log-format json --log-file log --json report --trace trace";
    for verb in [
        "run in.toml",
        "stress --duration 100h --set firm.service=100us",
    ] {
        for (signal, code) in SIGNALS {
            let mut job = Job::start(ENDLESS, &format!("{verb} {flags}"));
            job.wait_until(|it| !it.read("log").is_empty());
            job.signal(signal);
            assert!(job.finish().exits(code).stdout.contains("INTERRUPTED"));
            assert_eq!(job.files(), ["in.toml", "log", "report", "trace"]);
            assert!(job.json("trace")["traceEvents"].is_array());

            let (report, log) = (job.json("report"), job.read("log"));
            assert_eq!(report["outcome"], "interrupted");
            let sold = report["metrics"]["firm.sold"].as_u64().unwrap();
            assert!(log.ends_with("}\n"));
            assert!(log.matches("sells lock").count() as u64 >= sold.max(1));
        }
    }
}

#[test]
fn a_sweep_leaves_what_it_has() {
    for (signal, code) in SIGNALS {
        let args = "sweep in.toml --seeds 0..1000000000 --json lines --html page";
        let mut job = Job::start("[[buyers]]", args);
        job.signal(signal);
        assert!(job.finish().exits(code).stdout.contains("INTERRUPTED"));
        assert_eq!(job.files(), ["in.toml", "lines", "page"]);
        assert!(job.read("page").contains("INTERRUPTED"));
    }
}

#[test]
fn a_shrink_writes_the_best_so_far() {
    let scenario = "seed = 1
        firm.service = 'exp(1ms)'
        buyers = [{ count = 7, repeat = 9000, steps = ['buy'] }]
        thresholds.firm.sold = '< 54321'";
    let mut job = Job::start(scenario, "shrink in.toml --threads 1 --time-limit 1h");
    // Each search has a new thread, so this many mean that the first run is over.
    let mut threads = BTreeSet::new();
    job.wait_until(|it| {
        let alive = fs::read_dir(format!("/proc/{}/task", it.child.id())).unwrap();
        threads.extend(alive.flatten().map(|thread| thread.file_name()));
        threads.len() >= 5
    });
    job.signal(SIGINT);
    let summary = job.finish().exits(130).stdout;
    assert!(summary.contains("best so far (interrupted)"), "{summary}");
    run(&job.read("in.min.toml"), &[]).exits(1);
}

#[test]
fn a_shrink_stops_in_its_first_run() {
    for (signal, code) in SIGNALS {
        let mut job = Job::start(ENDLESS, "shrink in.toml --time-limit 1h");
        job.signal(signal);
        let note = job.finish().exits(code).stderr;
        assert!(note.contains("nothing was written (interrupted)"), "{note}");
        assert_eq!(job.files(), ["in.toml"]);
    }
}

#[test]
fn a_solve_stops() {
    for (signal, code) in SIGNALS {
        let args = "solve --pegs 9 --colors 4 --strategy entropy --threads 1 --json result";
        let mut job = Job::start("", args);
        job.signal(signal);
        let finished = job.finish().exits(code);
        assert!(finished.stderr.contains("interrupted") && finished.stdout.is_empty());
        assert_eq!(job.files(), ["in.toml"]);
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    for (ignored, _) in SIGNALS {
        let (other, code) = if ignored == SIGTERM {
            SIGNALS[0]
        } else {
            SIGNALS[1]
        };
        let script = format!("trap '' {ignored}; exec \"$0\" run in.toml -v --log-file log");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).arg(command(&[]).get_program());
        let mut job = Job::spawn(ENDLESS, shell);
        job.wait_until(|it| !it.read("log").is_empty());
        assert!(job.has("SigIgn:", ignored));
        job.shell(&format!("kill -{ignored} $0; kill -{other} $0"));
        job.finish().exits(code);
    }
}

#[test]
fn two_signals_within_a_moment_are_one() {
    let mut job = Job::stuck();
    // The kernel merges a signal with one that is still pending, so the second waits for delivery.
    job.shell(
        "kill -INT $0; while grep -q '^ShdPnd:.*2$' /proc/$0/status; do :; done; kill -INT $0",
    );
    job.finish().exits(130);
    assert_eq!(job.json("report")["outcome"], "interrupted");
}

#[test]
fn a_later_signal_ends_the_process_and_leaves_no_draft() {
    let mut job = Job::stuck();
    job.shell("kill -TERM $0");
    while job.child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(100));
        job.shell("kill -TERM $0");
    }
    job.finish().exits(143);
    assert_eq!(job.files(), ["in.toml"]);
}

#[test]
fn an_output_that_fails_after_a_hangup_keeps_the_signals_code() {
    let mut job = Job::start(ENDLESS, "run in.toml --json /dev/full");
    job.signal(SIGHUP);
    assert!(job.finish().exits(129).stderr.contains("cannot write"));
}

#[test]
fn a_search_and_a_comparison_stop_with_what_they_have() {
    for command in [
        "capacity in.toml --vary firm.shards=1..4",
        "compare in.toml --vary firm.shards=1,2",
    ] {
        let mut job = Job::start(ENDLESS, &format!("{command} --json report --junit cases"));
        job.signal(SIGINT);
        job.finish().exits(130).says(&["INTERRUPTED"]);
        assert_eq!(job.json("report")["outcome"], "interrupted");
        assert!(job.read("cases").contains(r#"errors="1""#));
    }
}

#[test]
fn a_comparison_that_is_stopped_has_runs_of_every_side() {
    for sides in ["in.toml --vary firm.shards=1,2", "in.toml in.toml"] {
        let args = format!("compare {sides} --seeds 0..1000000000 --json report --junit junit");
        let mut job = Job::start("buyers = [{}]", &args);
        job.wait_until(|job| {
            // The 14th field is the processor time in hundredths of a second.
            let stat = fs::read_to_string(format!("/proc/{}/stat", job.child.id())).unwrap();
            stat.split(' ').nth(13).unwrap().parse::<u64>().unwrap() >= 50
        });
        job.signal(SIGINT);
        job.finish().exits(130).says(&["INTERRUPTED"]);
        let sides = &job.json("report")["sides"];
        assert!(sides[1]["runs"].as_u64() > Some(0), "{sides}");
        let junit = job.read("junit");
        assert!(
            junit.contains("<error") && !junit.contains("<failure"),
            "{junit}"
        );
    }
}
