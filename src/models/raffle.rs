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
use std::rc::Rc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::{LoadConfig, Origin, ShardsConfig, VisitProfile};
use crate::sim::builtin::{BuiltIn, ModelInfo, Tables};
use crate::sim::{Actor, Builder, Context, Model, Responder};

const UNIQUE_TICKETS: &str = "unique-tickets";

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

struct Booth {
    sold: u64,
    forgetful: bool,
}

impl Actor for Booth {
    type Request = Request;
    type Reply = u64;
    type Durable = ();

    const KINDS: &[&str] = &["count", "enter", "show"];

    fn kind(request: &Request) -> usize {
        match request {
            Request::Count => 0,
            Request::Enter => 1,
            Request::Show(_) => 2,
        }
    }

    fn handle(&mut self, request: Request, responder: Responder<u64>, _: &Context<Self>) {
        responder.reply(match request {
            Request::Count => self.sold,
            Request::Enter => {
                self.sold += 1;
                self.sold
            }
            Request::Show(ticket) => ticket,
        });
    }

    fn survive_crash(self, _: &Context<Self>) -> Option<Self> {
        (!self.forgetful).then_some(self)
    }
}

impl BuiltIn for Raffle {
    const INFO: &ModelInfo = &ModelInfo::new(Self::NAME, &[UNIQUE_TICKETS]);
}

impl Model for Raffle {
    const NAME: &str = "raffle";

    fn build(&self, builder: &mut Builder) {
        // Every model is built for every scenario.
        if self.entrants.is_empty() {
            return;
        }
        let forgetful = self.booth.forgetful;
        let shards = &self.booth.shards;
        let booth = builder.shards(Origin::table("booth"), shards);
        builder.actors(booth, move |_, _| Booth { sold: 0, forgetful });
        builder.distribute(booth);

        let unique = builder.check(UNIQUE_TICKETS);
        let held = Rc::new(RefCell::new(BTreeSet::new()));
        for (index, load) in self.entrants.iter().enumerate() {
            let origin = Origin::entry("entrants", index, &load.crowd);
            let held = Rc::clone(&held);
            let profile = VisitProfile {
                requests: 3,
                waits: false,
            };
            builder.async_visitors(
                (origin, booth),
                (load, profile),
                async move |task, booth| {
                    let number = task.random(0..booth.replicas() as u64) as usize;
                    let shard = booth.replica(number);
                    task.call(shard, Request::Count).await?;
                    let ticket = task.call(shard, Request::Enter).await?;
                    let is_new = held.borrow_mut().insert((number, ticket));
                    task.check(unique, is_new, || {
                        format!("ticket {ticket} was sold before")
                    });
                    task.call(shard, Request::Show(ticket)).await.map(drop)
                },
            );
        }
    }
}
