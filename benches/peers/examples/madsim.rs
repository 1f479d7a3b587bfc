//! The firm in madsim's virtual time, with the tokio channels that madsim's users get.

#[cfg(not(madsim))]
compile_error!(
    "without `--cfg madsim` nothing is simulated: build in benches/peers, with RUSTFLAGS unset"
);

use std::time::Duration;

use madsim::time::{Instant, sleep};
use peers::ledger::{Combination, Ledger, Proof, Sale};
use peers::{Fallible, tally};
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;
use tokio::sync::{mpsc, oneshot};

enum Request {
    Buy(oneshot::Sender<Sale>),
    Recover(Proof, oneshot::Sender<Option<Combination>>),
}

/// Exponential delays, from a stream of their own.
struct Delays {
    mean: f64,
    random: Xoshiro256PlusPlus,
}

impl Delays {
    fn new(mean: f64, seed: u64) -> Self {
        Self {
            mean,
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
        }
    }

    fn draw(&mut self) -> Duration {
        Duration::from_secs_f64(self.mean * self.random.sample::<f64, _>(Exp1))
    }
}

async fn serve(mut mailbox: mpsc::UnboundedReceiver<Request>, mut service: Delays) {
    let mut ledger = Ledger::new(0);
    while let Some(request) = mailbox.recv().await {
        sleep(service.draw()).await;
        match request {
            Request::Buy(reply) => _ = reply.send(ledger.sell()),
            Request::Recover(proof, reply) => _ = reply.send(ledger.recover(proof)),
        }
    }
}

struct Buyer {
    firm: mpsc::UnboundedSender<Request>,
    think: Delays,
}

impl Buyer {
    async fn visit_until(mut self, end: Instant) {
        while Instant::now() < end {
            let sale = self.ask(Request::Buy).await;
            sale.check(self.ask(|reply| Request::Recover(sale.proof, reply)).await);
        }
    }

    async fn ask<T>(&mut self, request: impl FnOnce(oneshot::Sender<T>) -> Request) -> T {
        sleep(self.think.draw()).await;
        let sent = Instant::now();
        let (reply, answer) = oneshot::channel();
        self.firm.send(request(reply)).expect("the firm is open");
        let answer = answer.await.expect("the firm answers");
        tally::record(sent.elapsed().as_nanos() as u64);
        answer
    }
}

fn main() -> Fallible {
    let mut args = pico_args::Arguments::from_env();
    let buyers: u64 = args.value_from_str("--buyers")?;
    let think = args.value_from_str("--think")?;
    let service = args.value_from_str("--service")?;
    let duration = Duration::try_from_secs_f64(args.value_from_str("--seconds")?)?;
    peers::refuse_rest(args)?;

    let runtime = madsim::runtime::Runtime::new();
    // Outside the runtime `Instant` is the real clock; inside, madsim replaces it.
    let start = Instant::now();
    runtime.block_on(async move {
        let end = Instant::now() + duration;
        let (firm, mailbox) = mpsc::unbounded_channel();
        let open = madsim::task::spawn(serve(mailbox, Delays::new(service, buyers)));
        for index in 0..buyers {
            let buyer = Buyer {
                firm: firm.clone(),
                think: Delays::new(think, index),
            };
            madsim::task::spawn(buyer.visit_until(end));
        }
        drop(firm);
        open.await
    })?;
    tally::report(start.elapsed());
    Ok(())
}
