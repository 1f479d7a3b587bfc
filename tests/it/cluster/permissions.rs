//! What a user must be allowed, and what is said when it is not.

use super::rig::Server;
use super::{STRESS, SWEEP};

/// A server whose user `limited` has these permissions. A client that does not log in has all.
fn server(permissions: &str) -> Server {
    Server::with(&format!(
        "jetstream {{ store_dir: store }}
        no_auth_user: free
        authorization {{ users: [
            {{ user: free, password: pass }}
            {{ user: limited, password: pass, {permissions} }}
        ] }}"
    ))
}

fn limited<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [args, &["--nats-user", "limited", "--nats-password", "pass"]].concat()
}

#[test]
fn the_documented_subjects_are_enough() {
    let page = include_str!("../../../docs/cluster.md");
    let block = page
        .split("```text\n")
        .find(|it| it.starts_with("permissions"));
    let server = server(block.unwrap().split("```").next().unwrap());
    let workers = [(); 2].map(|()| server.worker_with(&limited(&["--threads", "1"])));
    for args in [SWEEP, STRESS] {
        let stderr = server.parlor(&limited(args)).finish().exits(0).stderr;
        assert!(!stderr.contains("Violation"), "{stderr}");
    }
    for worker in workers {
        worker.signal("INT");
        let stderr = worker.finish().stderr;
        assert!(!stderr.contains("Violation"), "{stderr}");
    }
}

#[test]
fn a_command_that_is_denied_a_subject_fails_with_the_servers_words() {
    for (args, verb, denied, words) in [
        (SWEEP, "publish", "$JS.API.>", "Publish to \"$JS.API.INFO\""),
        (
            SWEEP,
            "publish",
            "parlor.queue.>",
            "Publish to \"parlor.queue.",
        ),
        (SWEEP, "subscribe", "_INBOX.>", "Subscription to \"_INBOX."),
        (
            STRESS,
            "publish",
            "parlor.>",
            "Publish to \"parlor.roll-call\"",
        ),
        (
            STRESS,
            "publish",
            "parlor.worker.>",
            "Publish to \"parlor.worker.",
        ),
        (
            &["worker"],
            "subscribe",
            "parlor.>",
            "Subscription to \"parlor.",
        ),
    ] {
        let server = server(&format!("permissions {{ {verb} {{ deny: {denied:?} }} }}"));
        let _worker = server.worker("free");
        let stderr = server.parlor(&limited(args)).finish().exits(3).stderr;
        let error = stderr.lines().last().unwrap();
        let words = format!("Permissions Violation for {words}");
        assert!(error.contains(&words), "{denied}: {stderr}");
        assert_eq!(server.streams(), 0);
    }
}

#[test]
fn a_worker_without_jetstream_is_named_and_a_sweep_needs_another() {
    let server = server("permissions { publish { deny: \"$JS.API.>\" } }").with_short_waits();
    let _worker = server.worker_with(&limited(&["--name", "barred"]));
    let stderr = server.parlor(SWEEP).finish().exits(3).stderr;
    let error = stderr.lines().last().unwrap();
    for words in ["worker barred", "Violation for Publish to \"$JS.API."] {
        assert!(error.contains(words), "{stderr}");
    }
    let _worker = server.worker("free");
    server.parlor(SWEEP).finish().exits(0);
}
