//! One part of a run, from a scenario to its tallies.

use std::io;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::audit::audit;
use super::memory::is_under_ulimit;
use crate::engine::{self, Ending, Link, Observer, Place, Roster, Setting, Sheet, Stage};
use crate::lock::{Books, Firm, Market, Receipts};
use crate::scenario::Scenario;

/// What one part found, or several that were merged.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub ending: Ending,
    pub digest: u64,
    pub sheet: Sheet,
    pub receipts: Receipts,
}

impl Tally {
    /// The tally of no parts at all.
    pub fn halted() -> Self {
        Self {
            ending: Ending::Halted,
            digest: 0,
            sheet: Sheet::default(),
            receipts: Receipts::default(),
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.ending = self.ending.max(other.ending);
        self.sheet.merge(other.sheet);
        self.receipts.merge(other.receipts, &mut self.sheet);
        self
    }
}

/// A part that has ended, with its ledgers still to be audited.
pub(crate) struct Part {
    tally: Tally,
    books: Option<Books>,
}

pub(crate) fn setting(
    scenario: &Scenario,
    seed: u64,
    series: bool,
    observer: Option<&Arc<dyn Observer>>,
) -> Arc<Setting> {
    let spec = scenario.spec();
    Arc::new(Setting {
        seed,
        plan: spec.plan(),
        measurement: Arc::clone(scenario.measurement()),
        roster: Arc::new(Roster::new(spec.roles())),
        series,
        observer: observer.cloned(),
        reserves: !is_under_ulimit(),
    })
}

/// Performs one part on this thread. `done` is called as in [`engine::perform`].
pub(super) fn perform(
    scenario: &Scenario,
    setting: Arc<Setting>,
    place: Place,
    link: Option<Link<Firm>>,
    done: impl FnOnce(),
) -> io::Result<Part> {
    let spec = scenario.spec();
    let traffic = Market::traffic(&spec.firm, &spec.buyers, place.parts);
    let open = |stage: &Rc<Stage>| {
        let market = spec
            .has_market()
            .then(|| Market::open(stage, &spec.firm, &spec.buyers, link));
        // Counting on from the shards keeps the first game off the first shard's part.
        let first = if spec.has_market() {
            spec.firm.shards as usize
        } else {
            0
        };
        let games = (first..)
            .zip(spec.games())
            .take_while(|_| !stage.is_halted())
            .filter(|(index, _)| stage.hosts(*index));
        (
            market,
            games
                .map(|(_, (_, game))| game.open(stage))
                .collect::<Vec<_>>(),
        )
    };
    let engine::Performance {
        ending,
        digest,
        mut sheet,
        opened: (market, games),
    } = engine::perform(setting, place, traffic, open, done)?;
    games.into_iter().for_each(|close| close(&mut sheet));
    let (books, receipts) = market.map(|market| market.close(&mut sheet)).unzip();
    Ok(Part {
        tally: Tally {
            ending,
            digest,
            sheet,
            receipts: receipts.unwrap_or_default(),
        },
        books: books.filter(Books::has_ledgers),
    })
}

/// Merges parts. Their ledgers can be audited once the receipts of all other parts are merged too.
pub(crate) fn merge(parts: Vec<Part>) -> (Tally, Vec<Books>) {
    let (tallies, books): (Vec<_>, Vec<_>) = parts
        .into_iter()
        .map(|part| (part.tally, part.books))
        .unzip();
    let tally = tallies
        .into_iter()
        .reduce(Tally::merge)
        .unwrap_or_else(Tally::halted);
    (tally, books.into_iter().flatten().collect())
}

/// Merges all parts of a run, and audits their ledgers.
pub(super) fn settle(parts: Vec<Part>) -> Tally {
    let (mut tally, books) = merge(parts);
    let findings = audit(&books, &tally.receipts, tally.sheet.elapsed);
    tally.sheet.merge(findings);
    tally
}
