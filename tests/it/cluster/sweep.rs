//! A sweep on workers gives the local sweep's output, whatever happens to them.

use super::rig::Server;
use crate::support::parlor;

/// Its output is far more than a pipe holds, so it cannot end before the test reads on.
const LONG: &[&str] = &[
    "sweep",
    "scenarios/lock.toml",
    "--seeds",
    "0..400",
    "--json",
    "-",
];

/// Runs [`LONG`] on the server's workers, and calls `disturb` once it is under way.
fn survives(server: &mut Server, disturb: impl FnOnce(&mut Server)) {
    let mut sweep = server.parlor(LONG);
    let first = sweep.prints();
    disturb(server);
    let rest = sweep.finish().exits(0).stdout;
    assert!(
        first + &rest == parlor(LONG).exits(0).stdout,
        "the sweeps differ"
    );
    assert_eq!(server.streams(), 0);
}

#[test]
fn two_sweeps_at_once_each_give_the_local_output() {
    // Results must then cross in several pieces.
    let server = Server::with("max_payload: 2048\njetstream { store_dir: store }");
    let _workers = [server.worker("a"), server.worker("b")];
    let failing = [
        "sweep",
        "scenarios/lost-sales.toml",
        "--seeds",
        "0..12",
        "--vary",
        "firm.reply=after-sync,before-sync",
    ];
    let passing = [
        "sweep",
        "scenarios/town.toml",
        "--seeds",
        "5..15",
        "--json",
        "-",
    ];
    let (first, second) = (server.parlor(&failing), server.parlor(&passing));
    assert_eq!(second.finish().stdout, parlor(&passing).stdout);
    assert_eq!(first.finish().exits(1).stdout, parlor(&failing).stdout);
    assert_eq!(server.streams(), 0);
}

#[test]
fn a_worker_takes_a_scenario_that_only_the_varied_key_makes_valid() {
    let server = Server::start();
    let _worker = server.worker("a");
    let args = "sweep scenarios/lock.toml --seeds 0..5 --set firm.shards=0 --vary firm.shards=1,2";
    let args = Vec::from_iter(args.split(' '));
    let output = server.parlor(&args).finish().exits(0);
    assert_eq!(output.stdout, parlor(&args).stdout);
}

#[test]
fn a_worker_exits_with_its_signals_code() {
    let server = Server::start();
    for (signal, code) in [("INT", 130), ("TERM", 143), ("HUP", 129)] {
        let worker = server.worker("a");
        worker.signal(signal);
        worker.finish().exits(code);
    }
}

#[test]
fn a_worker_may_be_killed_and_another_join() {
    let mut server = Server::start();
    let mut worker = server.worker("first");
    survives(&mut server, |server| {
        worker.signal("KILL");
        worker = server.worker("second");
    });
    worker.says("joined sweep");
}

#[test]
fn a_frozen_worker_that_wakes_counts_nothing_twice() {
    let mut server = Server::start();
    let workers = [server.worker("a"), server.worker("b")];
    survives(&mut server, |_| {
        workers[0].signal("STOP");
        // Longer than the server waits before it delivers a range again.
        std::thread::sleep(std::time::Duration::from_secs(4));
        workers[0].signal("CONT");
    });
}

#[test]
fn the_server_may_restart() {
    let mut server = Server::start();
    let _workers = [server.worker("a"), server.worker("b")];
    survives(&mut server, Server::restart);
}

#[test]
fn a_range_that_keeps_failing_is_reported() {
    let server = Server::start();
    let _worker =
        server.worker_with(&["--name", "cramped", "--threads", "1", "--max-memory", "1MB"]);
    let stderr = server.parlor(LONG).finish().exits(3).stderr;
    for words in ["from seed 0", "5 deliveries", "cramped", "memory limit"] {
        assert!(stderr.contains(words), "{stderr}");
    }
    assert_eq!(server.streams(), 0);
}

#[test]
fn a_server_that_lost_its_store_ends_the_sweep() {
    let mut server = Server::start();
    let mut worker = server.worker("a");
    let sweep = server.parlor(&["sweep", "scenarios/town.toml", "--seeds", "0..100000000"]);
    worker.says("joined sweep");
    let config = server.folder.path().join("server.conf");
    std::fs::write(config, "jetstream { store_dir: other }").unwrap();
    server.restart();
    assert!(
        sweep
            .finish()
            .exits(3)
            .stderr
            .contains("lost this sweep's streams")
    );
}

#[test]
fn ctrl_c_removes_the_queues() {
    let server = Server::start();
    let mut worker = server.worker("a");
    let sweep = server.parlor(&["sweep", "scenarios/town.toml", "--seeds", "0..100000000"]);
    worker.says("joined sweep");
    assert_eq!(server.streams(), 2);
    sweep.signal("INT");
    assert!(sweep.finish().exits(130).stdout.contains("INTERRUPTED"));
    assert_eq!(server.streams(), 0);
}

#[test]
fn a_sweep_of_services_gives_the_local_output() {
    let server = Server::start();
    let _workers = [server.worker("a"), server.worker("b")];
    let file = server.file("services.toml", super::SERVICES);
    let flags = "--seeds 0..3 --json - --set services.db.errors=10% \
        --vary services.db.workers=4,unlimited --vary services.api.steps.1.retries=0,2 \
        --vary services.db.endpoints.read.service=1ms,exp(2ms)";
    let args = Vec::from_iter(["sweep", &file].into_iter().chain(flags.split(' ')));
    let output = server.parlor(&args).finish().exits(0).stdout;
    assert!(output.lines().count() >= 24);
    assert_eq!(output, parlor(&args).stdout);
}

#[test]
fn a_search_and_a_comparison_on_workers_give_the_local_output() {
    let server = Server::start();
    let _workers = [server.worker("a"), server.worker("b")];
    for args in [
        "capacity scenarios/shop.toml --set duration=1s --seeds 0..4 --vary services.db.workers=1..4",
        "compare scenarios/retry-policies.toml --set duration=8s --set clients.web.retries=1 --seeds 0..3",
    ] {
        let args = Vec::from_iter(args.split(' '));
        assert_eq!(
            server.parlor(&args).finish().exits(0).stdout,
            parlor(&args).stdout
        );
    }
}
