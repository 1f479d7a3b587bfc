//! Buyer tasks, and the threads that they and the shards of any framework live on.

use std::sync::OnceLock;

use peers::ledger::{Combination, Ledger, Proof, Sale};
use peers::{Fallible, tally};
use tokio::runtime::Builder;
use tokio::sync::{Barrier, mpsc};

use crate::work::{Buyer, Work};

/// A framework's handle to one shard.
///
/// Every mailbox is unbounded, which spares the peers the cost of backpressure that parlor pays.
pub trait Shard: Clone + Send + Sync + 'static {
    /// Whether the framework's actors can run on tokio's work-stealing runtime.
    const CAN_STEAL: bool = true;

    async fn start(ledger: Ledger) -> Self;
    fn buy(&self) -> impl Future<Output = Sale> + Send;
    fn recover(&self, proof: Proof) -> impl Future<Output = Option<Combination>> + Send;

    /// Runs a thread's own runtime until `main` ends.
    fn block_on(main: impl Future<Output = ()>) {
        let runtime = Builder::new_current_thread().build();
        runtime.expect("a runtime starts").block_on(main);
    }

    fn spawn(task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(task);
    }
}

pub fn run<S: Shard>(work: &'static Work) -> Fallible {
    // Runtimes catch a task's panic, and a wrong combination must end the run.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::exit(1);
    }));
    match work.stealing {
        false => runtime_for_each_thread::<S>(work),
        true if S::CAN_STEAL => work_stealing::<S>(work)?,
        true => return Err("this peer's actors stay on one thread".into()),
    }
    Ok(())
}

fn runtime_for_each_thread<S: Shard>(work: &'static Work) {
    let shards: Vec<OnceLock<S>> = vec![OnceLock::new(); work.shards];
    let all_threads = Barrier::new(work.threads);
    let all_spawned = std::sync::Barrier::new(work.threads);
    let live = async |thread| {
        for index in (thread..work.shards).step_by(work.threads) {
            _ = shards[index].set(S::start(Ledger::new(index)).await);
        }
        all_threads.wait().await;
        let handles = shards.iter().map(|shard| shard.wait().clone()).collect();
        let mut gone = spawn_buyers(work, Vec::leak(handles), work.buyers_on(thread));
        // Blocking holds this thread's tasks back until every task is alive.
        all_spawned.wait();
        gone.recv().await;
        // This thread's shards may still have buyers elsewhere.
        all_threads.wait().await;
        tally::hand_in();
    };
    std::thread::scope(|scope| {
        for thread in 0..work.threads {
            let live = &live;
            scope.spawn(move || S::block_on(live(thread)));
        }
    });
}

fn work_stealing<S: Shard>(work: &'static Work) -> Fallible {
    let runtime = Builder::new_multi_thread()
        .worker_threads(work.threads)
        .on_thread_stop(tally::hand_in)
        .build()?;
    runtime.block_on(async {
        let mut shards = Vec::new();
        for index in 0..work.shards {
            shards.push(S::start(Ledger::new(index)).await);
        }
        let buyers = (0..work.threads).flat_map(|thread| work.buyers_on(thread));
        spawn_buyers(work, shards.leak(), buyers).recv().await;
    });
    Ok(())
}

/// The channel closes when the last buyer is gone; join handles would keep finished tasks in memory.
fn spawn_buyers<S: Shard>(
    work: &'static Work,
    shards: &'static [S],
    buyers: impl Iterator<Item = Buyer>,
) -> mpsc::Receiver<()> {
    let (present, gone) = mpsc::channel(1);
    for mut buyer in buyers {
        let present = present.clone();
        S::spawn(async move {
            loop {
                let shard = &shards[buyer.shard(work)];
                let sale = shard.buy().await;
                buyer.answered(work);
                let recovered = shard.recover(sale.proof).await;
                sale.check(recovered);
                buyer.answered(work);
                if work.is_over(buyer.due) {
                    break drop(present);
                }
            }
        });
    }
    gone
}
