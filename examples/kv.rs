//! A replicated store with majority quorums, after Attiya, Bar-Noy and Dolev.
//!
//! Every operation asks a majority for a key's newest entry, and then stores an entry on a majority.
//! Any two majorities share a replica, so no operation misses one that ended before it began.
//!
//! ```sh
//! cargo run --example kv -- example stale-reads > stale-reads.toml
//! cargo run --example kv -- sweep stale-reads.toml --vary model.write_back=false,true
//! ```

use std::collections::BTreeMap;
use std::process::ExitCode;

use futures_util::stream::{FuturesUnordered, StreamExt};
use parlor::sim::{
    self, Actor, Builder, Context, Failure, Group, Model, Responder, Specification, Task,
};
use schemars::JsonSchema;
use serde::Deserialize;

// Spawned work allocates, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SAFE: &str = include_str!("scenarios/kv/safe.toml");
const STALE_READS: &str = include_str!("scenarios/kv/stale-reads.toml");

type Key = u64;
type Value = u64;

/// The greater of two entries is the newer.
///
/// Two writes can pick the same version, even those of one client if the first timed out. So the
/// value breaks ties, which a client's number would not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Entry {
    version: u64,
    value: Value,
}

#[derive(Clone, Copy, Debug, Hash)]
enum Request {
    Load(Key),
    Store(Key, Entry),
}

struct Replica {
    entries: BTreeMap<Key, Entry>,
}

impl Actor for Replica {
    type Request = Request;
    /// The newest entry that the replica has for the key.
    type Reply = Entry;
    type Durable = BTreeMap<Key, Entry>;

    fn handle(&mut self, request: Request, responder: Responder<Entry>, context: &Context<Self>) {
        match request {
            Request::Load(key) => {
                responder.reply(self.entries.get(&key).copied().unwrap_or_default());
            }
            Request::Store(key, entry) => {
                let newest = entry.max(*self.entries.entry(key).or_default());
                self.entries.insert(key, newest);
                // Even if nothing has changed: what is in memory may not be on disk yet.
                let saved = context.persist(self.entries.clone());
                context.spawn(async move |_| {
                    saved.await;
                    responder.reply(newest);
                });
            }
        }
    }
}

/// Sends a request to every replica, and gives the newest entry of the first majority to reply.
async fn quorum(task: &Task, store: Group<Replica>, request: Request) -> Result<Entry, Failure> {
    let mut calls: FuturesUnordered<_> = store.iter().map(|to| task.call(to, request)).collect();
    let (mut newest, mut replies) = (Entry::default(), 0);
    while replies <= store.replicas() / 2 {
        if let Ok(entry) = calls.next().await.ok_or(Failure::GaveUp)? {
            newest = newest.max(entry);
            replies += 1;
        }
    }
    Ok(newest)
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Read(Key),
    Write(Key, Value),
}

/// What each key must look like to clients.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Register(Value);

impl Specification for Register {
    type Operation = Operation;
    type Outcome = Value;

    fn apply(&mut self, operation: &Operation) -> Value {
        if let Operation::Write(_, value) = *operation {
            self.0 = value;
        }
        self.0
    }

    fn key(&(Operation::Read(key) | Operation::Write(key, _)): &Operation) -> Key {
        key
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
struct Kv {
    /// How many keys the clients choose among.
    keys: u64,
    /// Whether a read stores what it found on a majority before it returns. Without that, it can
    /// return a write under way that a later read misses.
    write_back: bool,
}

impl Default for Kv {
    fn default() -> Self {
        Self {
            keys: 1,
            write_back: true,
        }
    }
}

impl Kv {
    async fn perform(
        self,
        task: &Task,
        store: Group<Replica>,
        operation: Operation,
    ) -> Result<Value, Failure> {
        let key = Register::key(&operation);
        let found = quorum(task, store, Request::Load(key)).await?;
        let entry = match operation {
            Operation::Read(_) if !self.write_back => return Ok(found.value),
            Operation::Read(_) => found,
            Operation::Write(_, value) => Entry {
                version: found.version + 1,
                value,
            },
        };
        quorum(task, store, Request::Store(key, entry)).await?;
        tracing::debug!(key, ?entry, "a majority has stored");
        Ok(entry.value)
    }
}

impl Model for Kv {
    const NAME: &str = "kv";
    const SCENARIOS: &[(&str, &str)] = &[("safe", SAFE), ("stale-reads", STALE_READS)];

    fn build(&self, builder: &mut Builder) {
        if self.keys == 0 {
            builder.refuse("keys", "the store needs at least one key");
        }
        let store = builder.group("store", 3);
        builder.actors(store, |_, saved| Replica {
            entries: saved.unwrap_or_default(),
        });

        let history = builder.history("linearizable", Register::default());
        let (reads, writes) = (builder.histogram("reads"), builder.histogram("writes"));
        let kv = *self;
        builder.clients("users", async move |task| {
            let (key, began) = (task.random(0..kv.keys), task.now());
            let (operation, times) = if task.chance(0.5) {
                (Operation::Read(key), reads)
            } else {
                // Values that seldom repeat tell which write a read saw.
                (Operation::Write(key, task.random(1..1_000_000)), writes)
            };
            let work = kv.perform(task, store, operation);
            task.record(history, operation, work).await?;
            task.time(times, task.now() - began);
            Ok(())
        });
    }
}

fn main() -> ExitCode {
    sim::main::<Kv>()
}

#[test]
fn the_store_is_linearizable_and_recovers() {
    sim::sweep::<Kv>(SAFE, 0..50);
}
