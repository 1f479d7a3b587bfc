//! One job's memory does not count against the next.

use super::rig::Server;
use super::{STRESS, SWEEP};

const LARGE: &str = "buyers = [{ count = 2000000, steps = [{ wait = '1m' }, 'buy'] }]";
const LIMIT: u64 = 150_000_000;

#[test]
fn a_worker_goes_on_after_a_job_that_passed_its_memory_limit() {
    let server = Server::start();
    let _worker = server.worker_with(&["--threads", "1", "--max-memory", "150MB"]);
    let large = server.file("large.toml", LARGE);
    let peak_memory = |args: &[&str], code| {
        let run = server.parlor(&[args, &["--json", "-"]].concat());
        let report = run.finish().exits(code).json();
        report["host"]["peak_memory"].as_u64().unwrap()
    };
    assert!(peak_memory(&["run", &large, "--clock", "real"], 3) > LIMIT);
    assert!(peak_memory(STRESS, 0) < LIMIT / 2);

    let sweep = server.parlor(&["sweep", &large, "--seeds", "0..1"]);
    let stderr = sweep.finish().exits(3).stderr;
    assert!(stderr.contains("memory limit of 150MB"), "{stderr}");
    server.parlor(SWEEP).finish().exits(0);
}
