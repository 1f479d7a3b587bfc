//! One thread of a run, from a scenario to its stats.

use std::io;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::audit::audit;
use super::memory::is_under_ulimit;
use crate::engine::{
    self, BatchChannel, Ending, Names, Observer, RunSetup, Stats, ThreadHandle, ThreadState,
};
use crate::models::lock::{Books, Firm, Market, Receipts};
use crate::scenario::Scenario;

/// What one thread found, or several that were merged.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RunStats {
    pub ending: Ending,
    pub digest: u64,
    pub stats: Stats,
    pub receipts: Receipts,
}

impl RunStats {
    /// The tally of no threads at all.
    pub fn halted() -> Self {
        Self {
            ending: Ending::Halted,
            digest: 0,
            stats: Stats::default(),
            receipts: Receipts::default(),
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.ending = self.ending.max(other.ending);
        self.stats.merge(other.stats);
        self.receipts.merge(other.receipts, &mut self.stats);
        self
    }
}

/// A thread that has ended, with its ledgers still to be audited.
pub(crate) struct FinishedThread {
    result: RunStats,
    books: Option<Books>,
}

pub(crate) fn setup(
    scenario: &Scenario,
    seed: u64,
    series: bool,
    observer: Option<&Arc<dyn Observer>>,
) -> Arc<RunSetup> {
    let spec = scenario.spec();
    Arc::new(RunSetup {
        seed,
        config: spec.run_config(),
        measurement: Arc::clone(scenario.measurement()),
        names: Arc::new(Names::new(spec.groups())),
        series,
        observer: observer.cloned(),
        reserves: !is_under_ulimit(),
    })
}

/// Runs one thread on this thread. `done` is called as in [`engine::perform`].
pub(super) fn perform(
    scenario: &Scenario,
    setup: Arc<RunSetup>,
    handle: ThreadHandle,
    link: Option<BatchChannel<Firm>>,
    done: impl FnOnce(),
) -> io::Result<FinishedThread> {
    let spec = scenario.spec();
    let traffic = Market::traffic(&spec.firm, &spec.buyers, handle.threads);
    let open = |thread: &Rc<ThreadState>| {
        let market = spec
            .has_market()
            .then(|| Market::open(thread, &spec.firm, &spec.buyers, link));
        // Counting on from the shards keeps the first game off the first shard's thread.
        let first = if spec.has_market() {
            spec.firm.shards as usize
        } else {
            0
        };
        let games = (first..)
            .zip(spec.games())
            .take_while(|_| !thread.is_halted())
            .filter(|(index, _)| thread.hosts(*index));
        (
            market,
            games
                .map(|(_, (_, game))| game.open(thread))
                .collect::<Vec<_>>(),
        )
    };
    let engine::ThreadResult {
        ending,
        digest,
        mut stats,
        opened: (market, games),
    } = engine::perform(setup, handle, traffic, open, done)?;
    games.into_iter().for_each(|close| close(&mut stats));
    let (books, receipts) = market.map(|market| market.close(&mut stats)).unzip();
    Ok(FinishedThread {
        result: RunStats {
            ending,
            digest,
            stats,
            receipts: receipts.unwrap_or_default(),
        },
        books: books.filter(Books::has_ledgers),
    })
}

/// Merges threads. Their ledgers can be audited once the receipts of all other threads are merged too.
pub(crate) fn merge(parts: Vec<FinishedThread>) -> (RunStats, Vec<Books>) {
    let (results, books): (Vec<_>, Vec<_>) = parts
        .into_iter()
        .map(|part| (part.result, part.books))
        .unzip();
    let result = results
        .into_iter()
        .reduce(RunStats::merge)
        .unwrap_or_else(RunStats::halted);
    (result, books.into_iter().flatten().collect())
}

/// Merges all threads of a run, and audits their ledgers.
pub(super) fn settle(parts: Vec<FinishedThread>) -> RunStats {
    let (mut result, books) = merge(parts);
    let findings = audit(&books, &result.receipts, result.stats.elapsed);
    result.stats.merge(findings);
    result
}
