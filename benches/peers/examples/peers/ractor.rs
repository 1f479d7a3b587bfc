//! ractor: messages with reply ports, with span propagation and `async-trait` off.

use peers::ledger::{Combination, Ledger, Proof, Sale};
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};

use crate::crowd::Shard;

struct Clerk;

enum Request {
    Buy(RpcReplyPort<Sale>),
    Recover(Proof, RpcReplyPort<Option<Combination>>),
}

impl Actor for Clerk {
    type Msg = Request;
    type State = Ledger;
    type Arguments = Ledger;

    async fn pre_start(
        &self,
        _: ActorRef<Request>,
        ledger: Ledger,
    ) -> Result<Ledger, ActorProcessingErr> {
        Ok(ledger)
    }

    async fn handle(
        &self,
        _: ActorRef<Request>,
        request: Request,
        ledger: &mut Ledger,
    ) -> Result<(), ActorProcessingErr> {
        match request {
            Request::Buy(reply) => _ = reply.send(ledger.sell()),
            Request::Recover(proof, reply) => _ = reply.send(ledger.recover(proof)),
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Firm(ActorRef<Request>);

impl Firm {
    /// What `ActorRef::call` does, without the room for a timeout that would swell every task.
    fn ask<T>(
        &self,
        request: impl FnOnce(RpcReplyPort<T>) -> Request,
    ) -> ractor::concurrency::OneshotReceiver<T> {
        let (reply, answer) = ractor::concurrency::oneshot();
        self.0
            .cast(request(reply.into()))
            .expect("the firm is open");
        answer
    }
}

impl Shard for Firm {
    async fn start(ledger: Ledger) -> Self {
        let (clerk, _) = Clerk::spawn(None, Clerk, ledger)
            .await
            .expect("the firm opens");
        Self(clerk)
    }

    async fn buy(&self) -> Sale {
        self.ask(Request::Buy).await.expect("the firm answers")
    }

    async fn recover(&self, proof: Proof) -> Option<Combination> {
        self.ask(|reply| Request::Recover(proof, reply))
            .await
            .expect("the firm answers")
    }
}
