//! A stall across workers. No built-in model can stall, so these workers are threads that run a
//! model of the test's own.

use std::io::{BufRead, BufReader};
use std::num::NonZeroUsize;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use schemars::JsonSchema;
use serde::Deserialize;

use super::coordinate;
use crate::cluster::{Access, Bus, work};
use crate::report::Outcome;
use crate::run::{Limits, Options};
use crate::scenario::Document;
use crate::sim::{Actor, Builder, Context, Model, Responder};
use crate::standalone::program;

#[derive(Default, Deserialize, JsonSchema)]
struct Deaf {}

/// It never replies.
struct Node;

impl Actor for Node {
    type Request = u8;
    type Reply = u8;
    type Durable = ();

    fn handle(&mut self, _: u8, _: Responder<u8>, _: &Context<Self>) {}
}

impl Model for Deaf {
    const NAME: &str = "deaf";

    fn build(&self, builder: &mut Builder) {
        let nodes = builder.group("node", 1);
        builder.actors(nodes, |_, _| Node);
        builder.distribute(nodes);
        builder.clients("users", async move |task| {
            task.call(nodes, 0).await.map(drop)
        });
    }
}

/// A `nats-server` on a free loopback port, which ends with its test.
struct Server(Child);

impl Server {
    fn start() -> (Self, Access) {
        let mut command = Command::new("nats-server");
        command
            .args(["-a", "127.0.0.1", "-p", "-1"])
            .stderr(Stdio::piped());
        let mut server = Self(command.spawn().unwrap());
        let mut log = BufReader::new(server.0.stderr.as_mut().unwrap())
            .lines()
            .map(Result::unwrap);
        let address =
            log.find_map(|line| Some(line.split_once("client connections on ")?.1.to_owned()));
        let access = Access {
            urls: address.unwrap(),
            ..Access::default()
        };
        (server, access)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn a_deadlock_across_workers_fails_the_run_and_names_every_client() {
    let (_server, access) = Server::start();
    let connect = || Bus::connect(&access, |_| ()).unwrap();
    let program = program::<Deaf>();
    let text = "clock = 'real'\nclients = [{ count = 2 }]";
    let scenario = Document::parse(program, text, "deaf")
        .unwrap()
        .fill(&[])
        .unwrap();
    let must_stop = AtomicBool::new(false);
    let worker = &|name: &str, said: mpsc::Sender<()>| {
        let options = Options {
            threads: Some(NonZeroUsize::MIN),
            limits: Limits {
                interrupt: Some(&must_stop),
                ..Limits::default()
            },
            ..Options::default()
        };
        work(&connect(), program, name, &options, &|_| _ = said.send(())).unwrap();
    };
    let report = thread::scope(|scope| {
        for name in ["a", "b"] {
            let (said, is_ready) = mpsc::channel();
            scope.spawn(move || worker(name, said));
            is_ready.recv().unwrap();
        }
        let report = coordinate(&connect(), &scenario, Some(2), &Options::default(), &|_| ());
        must_stop.store(true, Ordering::SeqCst);
        report.unwrap()
    });

    assert_eq!(report.outcome, Outcome::Failed);
    let deadlock = report
        .checks
        .iter()
        .find(|check| check.name == "no-deadlock")
        .unwrap();
    let mut tasks = Vec::from_iter(deadlock.examples.iter().map(|example| &example.task));
    tasks.sort();
    assert_eq!(tasks, ["clients.users.0", "clients.users.1"]);
}
