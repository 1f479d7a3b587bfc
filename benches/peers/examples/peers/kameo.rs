//! kameo: `ActorRef::ask`, with its tracing feature off.

use kameo::actor::{Actor, ActorRef, Spawn};
use kameo::error::Infallible;
use kameo::message::{Context, Message};
use peers::ledger::{Combination, Ledger, Proof, Sale};

use crate::crowd::Shard;

struct Clerk(Ledger);
struct Buy;
struct Recover(Proof);

impl Actor for Clerk {
    type Args = Ledger;
    type Error = Infallible;

    async fn on_start(ledger: Ledger, _: ActorRef<Self>) -> Result<Self, Infallible> {
        Ok(Self(ledger))
    }
}

impl Message<Buy> for Clerk {
    type Reply = Result<Sale, Infallible>;

    async fn handle(&mut self, _: Buy, _: &mut Context<Self, Self::Reply>) -> Self::Reply {
        Ok(self.0.sell())
    }
}

impl Message<Recover> for Clerk {
    type Reply = Option<Combination>;

    async fn handle(
        &mut self,
        Recover(proof): Recover,
        _: &mut Context<Self, Self::Reply>,
    ) -> Self::Reply {
        self.0.recover(proof)
    }
}

#[derive(Clone)]
pub struct Firm(ActorRef<Clerk>);

impl Shard for Firm {
    async fn start(ledger: Ledger) -> Self {
        let clerk = Clerk::spawn_with_mailbox(ledger, kameo::mailbox::unbounded());
        // Until then kameo would set requests aside, on a slower path.
        clerk.wait_for_startup().await;
        Self(clerk)
    }

    async fn buy(&self) -> Sale {
        self.0.ask(Buy).send().await.expect("the firm answers")
    }

    async fn recover(&self, proof: Proof) -> Option<Combination> {
        self.0
            .ask(Recover(proof))
            .send()
            .await
            .expect("the firm answers")
    }
}
