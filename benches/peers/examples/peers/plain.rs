//! The ceiling: the same ledger, clock and histogram, with calls instead of tasks and messages.

use std::hint::black_box;

use peers::ledger::Ledger;
use peers::{Fallible, tally};

use crate::work::{Route, Work};

pub fn run(work: &Work) -> Fallible {
    if work.threads > 1 && work.route != Route::Home {
        return Err("plain calls cannot reach a shard on another thread".into());
    }
    std::thread::scope(|scope| {
        for thread in 0..work.threads {
            scope.spawn(move || take_turns(work, thread));
        }
    });
    Ok(())
}

fn take_turns(work: &Work, thread: usize) {
    let mut ledgers: Vec<_> = (0..work.shards).map(Ledger::new).collect();
    let mut buyers: Vec<_> = work.buyers_on(thread).collect();
    while !buyers.is_empty() {
        buyers.retain_mut(|buyer| {
            let ledger = &mut ledgers[buyer.shard(work)];
            // Opaque, or the compiler could answer the recovery from the sale.
            let sale = black_box(ledger.sell());
            buyer.answered(work);
            sale.check(ledger.recover(sale.proof));
            buyer.answered(work);
            !work.is_over(buyer.due)
        });
    }
    tally::hand_in();
}
