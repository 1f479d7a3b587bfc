//! Textbook tokio: an `mpsc` mailbox, drained in batches, and a `oneshot` for each reply.

use peers::ledger::{Combination, Ledger, Proof, Sale};
use tokio::sync::{mpsc, oneshot};

use crate::crowd::Shard;

const BATCH: usize = 1024;

enum Request {
    Buy(oneshot::Sender<Sale>),
    Recover(Proof, oneshot::Sender<Option<Combination>>),
}

async fn serve(mut mailbox: mpsc::UnboundedReceiver<Request>, mut ledger: Ledger) {
    let mut batch = Vec::new();
    while mailbox.recv_many(&mut batch, BATCH).await > 0 {
        for request in batch.drain(..) {
            match request {
                Request::Buy(reply) => _ = reply.send(ledger.sell()),
                Request::Recover(proof, reply) => _ = reply.send(ledger.recover(proof)),
            }
        }
    }
}

#[derive(Clone)]
pub struct Firm(mpsc::UnboundedSender<Request>);

impl Firm {
    fn ask<T>(&self, request: impl FnOnce(oneshot::Sender<T>) -> Request) -> oneshot::Receiver<T> {
        let (reply, answer) = oneshot::channel();
        self.0.send(request(reply)).expect("the firm is open");
        answer
    }
}

impl Shard for Firm {
    async fn start(ledger: Ledger) -> Self {
        let (firm, mailbox) = mpsc::unbounded_channel();
        tokio::spawn(serve(mailbox, ledger));
        Self(firm)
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
