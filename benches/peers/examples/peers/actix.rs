//! actix: a `System` for each thread, and `Addr::send`.

use actix::{Actor, Addr, Context, Handler, Message, MessageResult, System};
use peers::ledger::{Combination, Ledger, Proof, Sale};

use crate::crowd::Shard;

struct Clerk(Ledger);
struct Buy;
struct Recover(Proof);

impl Actor for Clerk {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        // Zero means unbounded.
        context.set_mailbox_capacity(0);
    }
}

impl Message for Buy {
    type Result = Sale;
}

impl Message for Recover {
    type Result = Option<Combination>;
}

impl Handler<Buy> for Clerk {
    type Result = MessageResult<Buy>;

    fn handle(&mut self, _: Buy, _: &mut Context<Self>) -> Self::Result {
        MessageResult(self.0.sell())
    }
}

impl Handler<Recover> for Clerk {
    type Result = Option<Combination>;

    fn handle(&mut self, Recover(proof): Recover, _: &mut Context<Self>) -> Self::Result {
        self.0.recover(proof)
    }
}

#[derive(Clone)]
pub struct Firm(Addr<Clerk>);

impl Shard for Firm {
    const CAN_STEAL: bool = false;

    async fn start(ledger: Ledger) -> Self {
        Self(Clerk(ledger).start())
    }

    async fn buy(&self) -> Sale {
        self.0.send(Buy).await.expect("the firm answers")
    }

    async fn recover(&self, proof: Proof) -> Option<Combination> {
        self.0.send(Recover(proof)).await.expect("the firm answers")
    }

    fn block_on(main: impl Future<Output = ()>) {
        // The default runtime would also poll for I/O and timers, which nothing here uses.
        let runtime = || {
            tokio::runtime::Builder::new_current_thread()
                .build()
                .expect("a runtime starts")
        };
        System::with_tokio_rt(runtime).block_on(main);
    }

    fn spawn(task: impl Future<Output = ()> + Send + 'static) {
        actix::spawn(task);
    }
}
