//! A whole model in one file, built only for tests: a booth sells numbered raffle tickets.
//!
//! A booth that is `forgetful` counts from one again after a crash, and so sells a number twice.
//! Its check sees one thread's entrants; one across threads would be an audit, as the firm's is.
//!
//! ```toml
//! duration = "4s"
//! booth = { shards = 2, service = "exp(2ms)", forgetful = true }
//! entrants = [{ rate = "100/s", timeout = "1s", retries = 2 }]
//! faults = [{ kind = "crash", target = "booth.1", at = "1s", for = "50ms" }]
//! thresholds.booth.enter.latency.p99 = "< 20ms"
//! ```

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::system::{
    Actor, Builder, Check, Context, Failure, LoadConfig, Model, ModelInfo, Origin, Responder,
    ShardsConfig, VisitProfile, Visitor,
};

const UNIQUE_TICKETS: &str = "unique-tickets";
const INFO: ModelInfo = ModelInfo::new("raffle", &[UNIQUE_TICKETS]);

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Raffle {
    booth: BoothConfig,
    entrants: Vec<LoadConfig>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct BoothConfig {
    forgetful: bool,
    #[serde(rename = "..shards")]
    #[schemars(flatten)]
    shards: ShardsConfig,
}

#[derive(Debug, Clone, Hash, Serialize, Deserialize)]
enum Request {
    Count,
    Enter,
    Show(u64),
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

struct Booth {
    sold: u64,
    forgetful: bool,
}

impl Actor for Booth {
    type Request = Request;
    type Answer = u64;

    const KINDS: &[&str] = &["count", "enter", "show"];

    fn kind(request: &Request) -> usize {
        match request {
            Request::Count => 0,
            Request::Enter => 1,
            Request::Show(_) => 2,
        }
    }

    fn handle(&mut self, request: &Request, responder: Responder, context: &mut Context<u64>) {
        let answer = match *request {
            Request::Count => self.sold,
            Request::Enter => {
                self.sold += 1;
                self.sold
            }
            Request::Show(ticket) => ticket,
        };
        context.answer(responder, answer);
    }

    fn crash(&mut self, _: &mut Context<u64>) {
        if self.forgetful {
            self.sold = 0;
        }
    }
}

/// The tickets that one thread's entrants hold, each with its shard.
struct Tickets {
    held: BTreeSet<(u16, u64)>,
    unique: Check,
}

async fn visit(visitor: &mut Visitor<Booth>, tickets: &RefCell<Tickets>) -> Result<u64, Failure> {
    let client = &mut visitor.client;
    client.request(None, Request::Count).await?;
    let shard = Some(client.shard());
    let ticket = client.request(shard, Request::Enter).await?;
    let is_new = tickets.borrow_mut().held.insert((client.shard(), ticket));
    let violation = || client.violation(format!("ticket {ticket} was sold before"));
    tickets.borrow_mut().unique.judge(is_new, violation);
    client.request(shard, Request::Show(ticket)).await
}

async fn entrant(mut visitor: Visitor<Booth>, tickets: Rc<RefCell<Tickets>>) {
    while visitor.begin_visit().await {
        let outcome = visit(&mut visitor, &tickets).await;
        visitor.end_visit(outcome.is_ok());
    }
}

impl Model for Raffle {
    fn info(&self) -> &'static ModelInfo {
        &INFO
    }

    fn build(&self, builder: &mut Builder) {
        // Every model is built for every scenario.
        if self.entrants.is_empty() {
            return;
        }
        let (forgetful, shards) = (self.booth.forgetful, &self.booth.shards);
        let mut booth = builder.shards(Origin::table("booth"), shards, |_| Booth {
            sold: 0,
            forgetful,
        });
        let tickets = Rc::new(RefCell::new(Tickets {
            held: BTreeSet::new(),
            unique: Check::new(UNIQUE_TICKETS),
        }));
        let profile = VisitProfile {
            requests: 3,
            waits: false,
        };
        for (index, load) in self.entrants.iter().enumerate() {
            let (origin, tickets) = (
                Origin::entry("entrants", index, &load.crowd),
                Rc::clone(&tickets),
            );
            booth.visitors(origin, load, profile, move |it| {
                entrant(it, Rc::clone(&tickets))
            });
        }
        booth.writes(move |stats| stats.check(tickets.borrow().unique.clone()));
    }
}
