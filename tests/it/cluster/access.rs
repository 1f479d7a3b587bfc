//! Logging in, and the errors of a cluster that is not there.

use std::io::{BufRead, Write};
use std::process::Command;
use std::thread;
use std::time::Duration;

use tempfile::TempDir;

use super::rig::{Process, Server};
use crate::support::{Finished, command, finish, parlor};

const SWEEP: &[&str] = &["sweep", "scenarios/lock.toml"];
const SECRET: &str = "s3cr@t/word";
const ENCODED: &str = "s3cr%40t%2Fword";

#[track_caller]
fn fails_with(output: Finished, words: &str) {
    let Finished { stdout, stderr, .. } = output.exits(3);
    assert!(stderr.contains(words), "{stderr}");
    assert!(!(stdout + &stderr).contains("s3cr"));
}

#[test]
fn what_is_missing_is_named() {
    let server = Server::with("");
    fails_with(server.parlor(SWEEP).finish(), "nats-server -js");
    fails_with(server.parlor(&["stress"]).finish(), "no workers");
    let _worker = server.worker("only");
    fails_with(
        server.parlor(&["stress", "--workers", "2"]).finish(),
        "needs 2 free workers",
    );
    fails_with(
        server
            .parlor(&["worker", "--nats-creds", "absent.creds"])
            .finish(),
        "absent.creds",
    );

    let url = server.url();
    drop(server);
    fails_with(parlor(&["worker", "--nats", &url]), "cannot connect");
}

#[test]
fn a_password_works_and_is_never_shown() {
    let server = Server::with(&format!(
        "authorization {{ user: ada, password: \"{SECRET}\" }}"
    ));
    let url = |password: &str| format!("nats://ada:{password}@127.0.0.1:{}", server.port);
    let mut worker = command(&["worker", "--nats", &server.url()]);
    worker.envs([("NATS_USER", "ada"), ("NATS_PASSWORD", SECRET)]);
    let mut worker = Process::start(worker);
    worker.says("is ready");

    let mut stress = command(&[
        "stress",
        "--nats",
        &url(ENCODED),
        "--buyers",
        "2",
        "--duration",
        "10ms",
    ]);
    stress.env("RUST_LOG", "trace");
    let Finished { stdout, stderr, .. } = finish(stress, "").exits(0);
    assert!(stdout.contains(&server.url()) && !(stdout + &stderr).contains("s3cr"));

    fails_with(
        parlor(&["worker", "--nats", &url("s3cr-wrong")]),
        "check the user and password",
    );
    assert!(
        !parlor(&["worker", "--nats", &url(SECRET)])
            .exits(2)
            .stderr
            .contains("s3cr")
    );
}

#[test]
fn a_token_works_as_a_flag_and_in_the_url() {
    let server = Server::with(&format!("authorization {{ token: \"{SECRET}\" }}"));
    server.worker_with(&["--nats-token", SECRET]);
    let url = format!("nats://{ENCODED}@127.0.0.1:{}", server.port);
    assert!(
        !Process::start(command(&["worker", "--nats", &url]))
            .says("is ready")
            .contains("s3cr")
    );
    fails_with(server.parlor(&["worker"]).finish(), "token");
    let split = parlor(&["worker", "--nats", "nats://s3cr,et@127.0.0.1:1"]);
    assert!(!split.exits(2).stderr.contains("s3cr"));
}

#[test]
fn tls_works_with_certificates_on_both_sides() {
    let folder = TempDir::new().unwrap();
    let [ca, cert, key] = ["ca.pem", "cert.pem", "key.pem"]
        .map(|name| folder.path().join(name).display().to_string());
    let signed = "-keyout key.pem -out cert.pem -subj /CN=host -CA ca.pem -CAkey ca.key \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    for flags in ["-keyout ca.key -out ca.pem -subj /CN=ca", signed] {
        let words = format!("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 {flags}");
        let made = Command::new("openssl")
            .args(words.split(' '))
            .current_dir(&folder)
            .output();
        assert!(made.unwrap().status.success());
    }
    let server = Server::in_folder(
        folder,
        "tls { cert_file: cert.pem, key_file: key.pem, ca_file: ca.pem, verify: true }",
    );
    server.worker_with(&["--nats-ca", &ca, "--nats-cert", &cert, "--nats-key", &key]);
    fails_with(server.parlor(&["worker"]).finish(), "--nats-ca");
}

#[test]
fn other_releases_are_refused_from_both_sides() {
    let publish = |subject: &str, json: &str| format!("PUB {subject} {}\r\n{json}\r\n", json.len());
    let server = Server::start();
    let mut old_worker = server.raw_client("SUB parlor.roll-call 1\r\n");
    let sweep = server.parlor(SWEEP);
    let call = (&mut old_worker)
        .lines()
        .map(Result::unwrap)
        .find(|line| line.starts_with("MSG"))
        .unwrap();
    let presence = publish(
        call.split(' ').nth(3).unwrap(),
        r#"{"release":"0.0.1","id":"1","name":"old"}"#,
    );
    old_worker.get_mut().write_all(presence.as_bytes()).unwrap();
    fails_with(sweep.finish(), "worker old runs parlor 0.0.1");

    let mut worker = server.worker("new");
    let mut old_coordinator = server.raw_client("").into_inner();
    // Like a real one it calls again and again, here until the server is gone.
    thread::spawn(move || {
        let call = publish("parlor.roll-call inbox", r#"{"release":"0.0.1"}"#);
        while old_coordinator.write_all(call.as_bytes()).is_ok() {
            thread::sleep(Duration::from_millis(100));
        }
    });
    worker.says("refused a coordinator that runs parlor 0.0.1");
}
