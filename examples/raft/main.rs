//! Raft, with leader election and log replication, after Ongaro and Ousterhout.
//!
//! `node.rs` is the protocol, and `checks.rs` is what must always hold. This file has the settings, the clients and
//! a nemesis. Neither the checks nor the faults know of the bug that `commit_old_terms` switches on.
//!
//! ```sh
//! cargo run --release --example raft -- example old-term > old-term.toml
//! cargo run --release --example raft -- sweep old-term.toml --seeds 0..200
//! ```

mod checks;
mod node;

use std::process::ExitCode;

use parlor::sim::{self, Builder, Delay, Failure, Fault, Group, Model, Nemesis, Task, World};
use schemars::JsonSchema;
use serde::Deserialize;

use self::node::{Answer, Command, Message, Node, Operation, Register, Value};

// Spawned work allocates, which the system's allocator is slow at.
#[cfg(not(test))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SAFE: &str = include_str!("../scenarios/raft/safe.toml");
const OLD_TERM: &str = include_str!("../scenarios/raft/old-term.toml");

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default)]
struct Raft {
    /// How long a node waits for a leader before it stands. Heartbeats come every 50 ms.
    election_timeout: Delay,
    /// The most entries in one message.
    batch: usize,
    /// The bug of figure 8 in the Raft paper: a leader commits an entry of an earlier term once a majority has it.
    commit_old_terms: bool,
    /// How long the nemesis lets each new leader lead.
    reign: Delay,
}

impl Default for Raft {
    fn default() -> Self {
        Self {
            election_timeout: "150ms..300ms".parse().expect("this is a delay"),
            batch: 8,
            commit_old_terms: false,
            reign: "exp(20ms)".parse().expect("this is a delay"),
        }
    }
}

impl Model for Raft {
    const NAME: &str = "raft";
    const SCENARIOS: &[(&str, &str)] = &[("safe", SAFE), ("old-term", OLD_TERM)];

    fn build(&self, builder: &mut Builder) {
        if self.batch == 0 {
            builder.refuse("batch", "no entry would ever be sent");
        }
        let nodes = builder.group("nodes", 3);
        let settings = self.clone();
        builder.actors(nodes, move |_, saved| {
            Node::new(settings.clone(), saved.unwrap_or_default())
        });

        let history = builder.history("linearizable", Register::default());
        builder.clients("users", async move |task| {
            // Values that seldom repeat tell which write a read saw.
            let operation = if task.chance(0.5) {
                Operation::Write(task.random(1..1_000_000))
            } else {
                Operation::Read
            };
            task.record(history, operation, submit(task, nodes, operation))
                .await?;
            Ok(())
        });

        checks::declare(builder, nodes);
        let reign = self.reign.clone();
        builder.nemesis("cut-off-leaders", async move |nemesis| {
            cut_off_leaders(nemesis, nodes, reign).await
        });
    }
}

/// Tries some nodes in turn, and follows what they say of the leader.
async fn submit(task: &Task, nodes: Group<Node>, operation: Operation) -> Result<Value, Failure> {
    let command = Command {
        id: task.random(0..u64::MAX),
        operation,
    };
    let any_node = || task.random(0..nodes.replicas() as u64) as usize;
    let mut node = any_node();
    for _ in 0..nodes.replicas() {
        node = match task
            .call(nodes.replica(node), Message::Submit(command))
            .await
        {
            Ok(Answer::Done(value)) => return Ok(value),
            Ok(Answer::AskLeader(Some(leader))) => leader,
            Ok(Answer::AskLeader(None)) | Err(_) => any_node(),
        };
    }
    Err(Failure::GaveUp)
}

/// Parts each new leader from the other nodes, soon after its election, and lets the one before it return.
async fn cut_off_leaders(nemesis: &Nemesis, nodes: Group<Node>, reign: Delay) {
    let mut last_term = 0;
    loop {
        let new_leader = |world: &World| {
            let mut leaders = world.actors(nodes).filter(|(_, node)| node.is_leader());
            leaders
                .find(|(_, node)| node.term() > last_term)
                .map(|(number, node)| (number, node.term()))
        };
        let (leader, term) = nemesis.wait_for(new_leader).await;
        last_term = term;
        nemesis.sleep(nemesis.draw(&reign)).await;
        nemesis.heal_all();
        nemesis.begin(Fault::split(nodes.replica(leader)));
    }
}

fn main() -> ExitCode {
    sim::main::<Raft>()
}

#[test]
fn raft_is_safe_and_recovers_with_three_nodes_and_with_five() {
    sim::sweep::<Raft>(SAFE, 0..30);
    sim::sweep::<Raft>(&SAFE.replace("replicas = 3", "replicas = 5"), 0..30);
}
