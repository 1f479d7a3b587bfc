//! Audits the ledgers of a run's threads, side by side.

use std::thread;

use crate::engine::Stats;
use crate::models::lock::{Books, Receipts};
use crate::value::Nanos;

/// Returns the checks that the audit judged, for a run that ended at `elapsed`.
///
/// Each thread's ledgers get a thread. Every core filled them, so one alone could take far longer than
/// the run did.
pub(crate) fn audit(books: &[Books], receipts: &Receipts, elapsed: Nanos) -> Stats {
    let audit = |books: &Books| {
        let mut stats = Stats::default();
        stats.elapsed = elapsed;
        books.audit(receipts, &mut stats);
        stats
    };
    let Some((first, others)) = books.split_first() else {
        return Stats::default();
    };
    thread::scope(|scope| {
        let spawn = |books| thread::Builder::new().spawn_scoped(scope, move || audit(books));
        let threads: Vec<_> = others.iter().map(spawn).collect();
        let mut stats = audit(first);
        for (books, thread) in others.iter().zip(threads) {
            // A machine that refuses a thread must not cost the run its report.
            stats.merge(thread.map_or_else(|_| audit(books), super::threads::join));
        }
        stats
    })
}
