//! The memory limit, and the peak that a report gives. Linux tells what is true.

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{command, finish};

/// It would take some gigabytes.
const LARGE: &str = "buyers = [{ count = 5000000, steps = [{ wait = '1m' }, 'buy'] }]";

/// Runs [`LARGE`] with no `--max-memory`, in a shell that has run `setup`. Gives its report.
fn stopped_under(mut shell: Command, setup: &str, clock: &str) -> Value {
    let script = format!("{setup}\nexec \"$0\" run - --clock {clock} --threads 2 --json -");
    shell.args(["-ec", &script, env!("CARGO_BIN_EXE_parlor")]);
    finish(shell, LARGE).exits(3).json()
}

#[test]
fn a_run_under_ulimit_gives_a_partial_report() {
    for (setup, clock) in [
        ("ulimit -v 700000", "virtual"),
        ("ulimit -v 700000", "real"),
        ("ulimit -v 300000", "virtual"),
        ("ulimit -d 300000", "virtual"),
    ] {
        let report = stopped_under(Command::new("sh"), setup, clock);
        let warnings = report["warnings"].to_string();
        assert!(warnings.contains("`ulimit`"), "{setup}: {warnings}");
    }
}

/// Files stand in for the control groups of either version, and only this test's shell sees them.
#[test]
#[ignore = "needs a mount namespace"]
fn the_default_limit_is_within_that_of_the_own_control_group() {
    let setup = r#"
        describe() {
            mkdir -p "$1"
            echo "$2" | tee "$1/memory.max" >"$1/memory.limit_in_bytes"
            echo 0 | tee "$1/memory.current" >"$1/memory.usage_in_bytes"
            printf 'anon 0\ntotal_rss 0\n' >"$1/memory.stat"
        }
        own=$(sed -n 's|^[0-9]*:memory:|/memory|p' /proc/self/cgroup)
        own=/sys/fs/cgroup${own:-$(sed -n 's|^0::||p' /proc/self/cgroup)}
        mount -t tmpfs none /sys/fs/cgroup
        group=$own
        while [ "$group" != /sys/fs ]; do
            describe "$group" 9000000000000
            group=$(dirname "$group")
        done
        describe "$own" 200000000"#;
    let mut shell = Command::new("unshare");
    shell.args(["--map-root-user", "--mount", "sh"]);
    let warnings = stopped_under(shell, setup, "virtual")["warnings"].to_string();
    assert!(warnings.contains("memory limit of 150MB"), "{warnings}");
}

/// Runs this many crowds of `count` buyers. Gives the report, and the kernel's peak in bytes.
fn run_crowds(crowds: usize, count: usize, flags: &[&str]) -> (Value, u64) {
    let steps = "steps = [{ wait = '1m' }, 'buy']";
    let crowd = |index| format!("[[buyers]]\nname = 'c{index}'\ncount = {count}\n{steps}\n");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, (0..crowds).map(crowd).collect::<String>()).unwrap();
    let mut run = command(&["run", "-q", "--json", "-"]);
    run.arg(file.path()).args(flags);
    run.stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = run.spawn().unwrap();
    // The report is more than a pipe holds, so the process lives on until it is read.
    let (mut stdout, mut json) = (child.stdout.take().unwrap(), vec![0]);
    stdout.read_exact(&mut json).unwrap();
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    stdout.read_to_end(&mut json).unwrap();
    child.wait().unwrap();
    let mut words = status.split_whitespace().skip_while(|&it| it != "VmHWM:");
    let kibibytes: u64 = words.nth(1).unwrap().parse().unwrap();
    (serde_json::from_slice(&json).unwrap(), kibibytes << 10)
}

#[test]
fn a_run_stops_near_the_limit_and_reports_its_true_peak() {
    // The whole run would take some gigabytes.
    let (report, peak) = run_crowds(300, 20_000, &["--max-memory", "300MB"]);
    assert_eq!(report["outcome"], "interrupted");
    let reported = report["host"]["peak_memory"].as_u64().unwrap();
    assert!(reported.abs_diff(peak) < peak / 20, "{reported} of {peak}");
    assert!((300_000_000..600_000_000).contains(&peak), "{peak}");
}
