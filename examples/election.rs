//! Leader election with terms and heartbeats, as in Raft.
//!
//! A node that hears from no leader stands in a new term, and leads if a majority votes for it. Each
//! node votes once in a term, so no term has two leaders, provided that votes survive a crash.
//!
//! ```sh
//! cargo run --example election -- example split-brain > split-brain.toml
//! cargo run --example election -- sweep split-brain.toml --vary model.persist_votes=false,true
//! ```

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use parlor::sim::{
    self, Actor, Builder, Context, Counter, Delay, Model, Persist, Responder, Timer,
};
use schemars::JsonSchema;
use serde::Deserialize;

const SAFE: &str = include_str!("scenarios/election/safe.toml");
const SPLIT_BRAIN: &str = include_str!("scenarios/election/split-brain.toml");

const HEARTBEAT: Duration = Duration::from_millis(50);

type Term = u64;

#[derive(Clone, Copy, Debug, Hash)]
enum Request {
    Vote { term: Term, candidate: usize },
    Heartbeat { term: Term },
}

#[derive(Clone, Debug, Hash)]
struct Reply {
    term: Term,
    accepted: bool,
}

/// The latest term that a node knows of, and whom it has voted for in that.
#[derive(Clone, Copy, Default)]
struct Ballot {
    term: Term,
    vote: Option<usize>,
}

struct Node {
    ballot: Ballot,
    is_leader: bool,
    election_timer: Option<Timer>,
    settings: Election,
    elections: Counter,
    heartbeats: Counter,
}

impl Actor for Node {
    type Request = Request;
    type Reply = Reply;
    type Durable = Ballot;

    fn start(&mut self, context: &Context<Self>) {
        self.postpone_election(context);
    }

    fn handle(&mut self, request: Request, responder: Responder<Reply>, context: &Context<Self>) {
        let (Request::Vote { term, .. } | Request::Heartbeat { term }) = request;
        self.observe(term);
        let accepted = match request {
            _ if term < self.ballot.term => false,
            Request::Vote { candidate, .. } => {
                *self.ballot.vote.get_or_insert(candidate) == candidate
            }
            Request::Heartbeat { .. } => true,
        };
        if accepted {
            self.postpone_election(context);
        }
        // A reply is a promise, so it waits for the disk.
        let (term, saved) = (self.ballot.term, self.save(context));
        context.spawn(async move |_| {
            saved.await;
            responder.reply(Reply { term, accepted });
        });
    }
}

impl Node {
    /// A later term ends whatever the node was in its own.
    fn observe(&mut self, term: Term) {
        if term > self.ballot.term {
            self.ballot = Ballot { term, vote: None };
            self.is_leader = false;
        }
    }

    fn save(&self, context: &Context<Self>) -> Persist {
        let Ballot { term, vote } = self.ballot;
        let vote = vote.filter(|_| self.settings.persist_votes);
        context.persist(Ballot { term, vote })
    }

    fn postpone_election(&mut self, context: &Context<Self>) {
        let timer = context.after(context.draw(&self.settings.election_timeout), Self::stand);
        if let Some(earlier) = self.election_timer.replace(timer) {
            earlier.cancel();
        }
    }

    fn stand(&mut self, context: &Context<Self>) {
        let (term, candidate) = (self.ballot.term + 1, context.number());
        self.observe(term);
        self.ballot.vote = Some(candidate);
        self.postpone_election(context);
        context.count(self.elections, 1);

        let saved = self.save(context);
        context.spawn(async move |context| {
            saved.await;
            if canvass(context, term, Request::Vote { term, candidate }).await {
                tracing::info!(term, "is elected");
                context.with(|node| {
                    node.is_leader = true;
                    node.postpone_election(context);
                    node.beat(term, context);
                });
            }
        });
    }

    /// A leader that no majority answers runs into its own election timer, and so steps down.
    fn beat(&mut self, term: Term, context: &Context<Self>) {
        if self.ballot.term != term {
            return;
        }
        context.after(HEARTBEAT, move |node, context| node.beat(term, context));
        context.spawn(async move |context| {
            if canvass(context, term, Request::Heartbeat { term }).await {
                context.with(|node| {
                    node.postpone_election(context);
                    context.count(node.heartbeats, 1);
                });
            }
        });
    }
}

/// Whether a majority, with the node itself, accepts a request while the node is still in `term`.
async fn canvass(context: &Context<Node>, term: Term, request: Request) -> bool {
    let calls = context.peers().map(|peer| context.call(peer, request));
    let (mut calls, mut ayes) = (FuturesUnordered::from_iter(calls), 1);
    while ayes <= context.group().replicas() / 2 {
        match calls.next().await {
            Some(Ok(reply)) => {
                context.with(|node| node.observe(reply.term));
                ayes += usize::from(reply.accepted);
            }
            Some(Err(_)) => {}
            None => return false,
        }
    }
    context.with(|node| node.ballot.term == term)
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default)]
struct Election {
    /// How long a node waits for a leader before it stands. Heartbeats come every 50 ms.
    election_timeout: Delay,
    /// Whether a node's vote is saved with its term. Without that, it can vote again after a crash.
    persist_votes: bool,
}

impl Default for Election {
    fn default() -> Self {
        Self {
            election_timeout: "150ms..300ms".parse().expect("this is a delay"),
            persist_votes: true,
        }
    }
}

impl Model for Election {
    const NAME: &str = "election";
    const SCENARIOS: &[(&str, &str)] = &[("safe", SAFE), ("split-brain", SPLIT_BRAIN)];

    fn build(&self, builder: &mut Builder) {
        if self.election_timeout == Duration::ZERO.into() {
            builder.refuse("election_timeout", "nodes would stand without end");
        }
        let nodes = builder.group("nodes", 3);
        let elections = builder.counter("elections");
        let heartbeats = builder.counter("accepted_heartbeats");
        let settings = self.clone();
        builder.actors(nodes, move |_, saved| Node {
            ballot: saved.unwrap_or_default(),
            is_leader: false,
            election_timer: None,
            settings: settings.clone(),
            elections,
            heartbeats,
        });

        // Remembering each term's leader also catches two that never lead at the same moment.
        let mut leaders = BTreeMap::new();
        builder.invariant("one-leader", move |world| {
            for (number, node) in world.actors(nodes).filter(|(_, node)| node.is_leader) {
                let term = node.ballot.term;
                let first = *leaders.entry(term).or_insert(number);
                if first != number {
                    return Err(format!("nodes {first} and {number} both won term {term}"));
                }
            }
            Ok(())
        });
    }
}

fn main() -> ExitCode {
    sim::main::<Election>()
}

#[test]
fn no_term_has_two_leaders_and_one_leads_in_the_end() {
    sim::sweep::<Election>(SAFE, 0..50);
}
