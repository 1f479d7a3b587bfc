//! Logging in, and the errors of a cluster that is not there.

use std::process::Command;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use nkeys::KeyPair;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::rig::{Process, Server};
use super::{STRESS, SWEEP};
use crate::support::{Finished, command, finish, parlor};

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
fn a_url_that_no_flag_takes_is_refused_without_its_secret() {
    let server = Server::with("");
    let url = format!("nats://ada:s3cret@127.0.0.1:{}", server.port);
    let bare = url.trim_start_matches("nats://");
    let joined = format!("--nats={url}");
    for args in [
        &["worker", "--nats", &url, &url][..],
        &["worker", "--nats", bare, bare],
        &["worker", &joined, bare],
        &["worker", &url],
        // Here it stands where the file would.
        &["run", "--nats", &url, &url],
    ] {
        let stderr = parlor(args).exits(2).stderr;
        assert!(
            stderr.contains("commas") && !stderr.contains("s3cr"),
            "{stderr}"
        );
    }
    let file = server.file("ada@home.toml", "[[buyers]]");
    parlor(&["run", "--nats", &server.url(), &file])
        .exits(2)
        .says(&["a virtual run"]);
}

/// A server that asks for a client's certificate, and a worker's flags for it.
fn with_tls(settings: &str) -> (Server, [String; 3]) {
    let folder = TempDir::new().unwrap();
    let flags = ["ca", "cert", "key"]
        .map(|name| format!("--nats-{name}={}/{name}.pem", folder.path().display()));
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
    let config = format!(
        "tls {{ cert_file: cert.pem, key_file: key.pem, ca_file: ca.pem, verify: true\n{settings} }}"
    );
    (Server::in_folder(folder, &config), flags)
}

#[test]
fn tls_works_with_certificates_on_both_sides() {
    let (server, [ca, cert, key]) = with_tls("");
    server.worker_with(&[&ca, &cert, &key]);
    fails_with(server.parlor(&["worker"]).finish(), "--nats-ca");
    let stderr = server.parlor(&["worker", &cert]).finish().exits(2).stderr;
    assert!(stderr.contains("--nats-key"), "{stderr}");
}

/// This needs nats-server 2.10.4 or later.
#[test]
fn tls_may_come_before_the_greeting() {
    let (server, [ca, cert, key]) = with_tls("handshake_first: true");
    server.worker_with(&[&ca, &cert, &key, "--nats-tls-first"]);
    let waiting = server.parlor(&["worker", &ca, &cert, &key]);
    fails_with(waiting.finish(), "--nats-tls-first");
}

/// A token in which `issuer` vouches for `subject`.
fn jwt(issuer: &KeyPair, subject: &KeyPair, mut nats: Value) -> String {
    nats["version"] = 2.into();
    let header = json!({ "typ": "JWT", "alg": "ed25519-nkey" });
    let claims = json!({ "iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats });
    let parts = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    let signed = parts.join(".");
    let signature = issuer.sign(signed.as_bytes()).unwrap();
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))
}

#[test]
fn a_credentials_file_works() {
    let (operator, account) = (KeyPair::new_operator(), KeyPair::new_account());
    let limits = json!({ "subs": -1, "data": -1, "payload": -1, "conn": -1 });
    let server = Server::with(&format!(
        "operator: {:?}\nresolver: MEMORY\nresolver_preload {{ {}: {:?} }}",
        jwt(&operator, &operator, json!({ "type": "operator" })),
        account.public_key(),
        jwt(
            &operator,
            &account,
            json!({ "type": "account", "limits": limits })
        ),
    ));
    let credentials = |name: &str, account: &KeyPair| {
        let user = KeyPair::new_user();
        let claims = json!({ "type": "user", "subs": -1, "data": -1, "payload": -1 });
        let block = |kind: &str, text: String| {
            format!("-----BEGIN {kind}-----\n{text}\n------END {kind}------\n")
        };
        let token = block("NATS USER JWT", jwt(account, &user, claims));
        server.file(
            name,
            &(token + &block("USER NKEY SEED", user.seed().unwrap())),
        )
    };
    let known = credentials("known.creds", &account);
    let _worker = server.worker_with(&["--nats-creds", &known]);
    let mut stress = command(&[STRESS, &["--nats", &server.url()]].concat());
    stress.env("NATS_CREDS", &known);
    finish(stress, "").exits(0);

    let unknown = credentials("unknown.creds", &KeyPair::new_account());
    let refused = server.parlor(&["worker", "--nats-creds", &unknown]);
    fails_with(refused.finish(), "authorization violation");
}

#[test]
fn empty_variables_are_unset_and_a_flag_beats_the_others() {
    let server = Server::with("authorization { token: right }");
    let empty = ["USER", "PASSWORD", "CREDS", "CA", "CERT", "KEY"];
    let mut worker = command(&["worker", "--nats", &server.url()]);
    worker.envs(empty.map(|name| (format!("NATS_{name}"), "")));
    worker.env("NATS_TOKEN", "right");
    Process::start(worker).says("is ready");

    let mut worker = command(&["worker", "--nats", &server.url(), "--nats-token", "right"]);
    let others = ["USER", "PASSWORD", "TOKEN", "CREDS"];
    worker.envs(others.map(|name| (format!("NATS_{name}"), "wrong")));
    Process::start(worker).says("is ready");

    let server = Server::with("authorization { user: ada, password: right }");
    let mut worker = command(&["worker", "--nats", &server.url(), "--nats-user", "ada"]);
    worker.envs(others.map(|name| (format!("NATS_{name}"), "wrong")));
    worker.env("NATS_PASSWORD", "right");
    Process::start(worker).says("is ready");
}

#[test]
fn a_login_that_is_refused_after_a_restart_is_shown() {
    let mut server = Server::with("");
    let mut worker = server.worker("a");
    server.file("server.conf", "authorization { token: new }");
    server.restart();
    worker.says("authorization violation");
}
