//! Puts the firm and its buyers on a stage, and closes their books.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rand::Rng;

use super::arrivals::gather;
use super::checks::{Receipts, Witness, audit};
use super::config::{BuyersConfig, FirmConfig, Route};
use super::firm::{Firm, Seller};
use super::ledger::Ledger;
use super::owner::Buyers;
use super::serial::Numbering;
use super::tally::{VisitTally, post_trade};
use crate::engine::{
    Crowd, Exchange, Link, Roster, Served, Sheet, Stage, Traffic, declare_actor, serve,
};
use crate::value::Nanos;

/// One part's share of the firm and its buyers.
pub(crate) struct Market<A: Seller = Firm> {
    exchange: Rc<Exchange<A>>,
    shards: Vec<(u16, Served<A>)>,
    crowds: Vec<Rc<Buyers<A>>>,
    witness: Rc<RefCell<Witness>>,
    stage: Rc<Stage>,
}

impl Market {
    /// `link` leads to the other parts, if there are any.
    pub fn open(
        stage: &Rc<Stage>,
        firm: &FirmConfig,
        crowds: &[BuyersConfig],
        link: Option<Link<Firm>>,
    ) -> Self {
        Self::open_with(stage, firm, crowds, link, |firm| firm)
    }

    /// Where these crowds' requests go on this many parts; see [`Buyers::lanes`]. Arrivals may all
    /// be on one part, whatever their lanes.
    pub fn traffic(firm: &FirmConfig, crowds: &[BuyersConfig], parts: usize) -> Traffic {
        let stays_home = |crowd: &BuyersConfig| {
            crowd.route == Route::Home && !crowd.arrives() && firm.shards >= parts as u64
        };
        if parts == 1 || crowds.iter().all(stays_home) {
            Traffic::Local
        } else {
            Traffic::Crossing
        }
    }

    /// Writes empty tallies, which tell what metrics these crowds and their firm have.
    pub fn declare(crowds: &[BuyersConfig], sheet: &mut Sheet) {
        for crowd in crowds {
            VisitTally::default().post(&crowd.role().name, crowd.arrives(), sheet);
        }
        post_trade(0, 0, sheet);
        declare_actor(FirmConfig::ROLE, sheet);
        Exchange::<Firm>::declare(FirmConfig::ROLE, sheet);
    }
}

impl<A: Seller + Into<Firm>> Market<A> {
    /// `staff` turns each shard into the actor that is served, so that tests can break it.
    pub(super) fn open_with(
        stage: &Rc<Stage>,
        firm: &FirmConfig,
        crowds: &[BuyersConfig],
        link: Option<Link<A>>,
        staff: impl Fn(Firm) -> A,
    ) -> Self {
        let (count, dial_size) = (firm.shards as u16, firm.dial_size as u32);
        let numbering = Numbering::new(stage.setting.seed);
        let role = stage.role(FirmConfig::ROLE);
        let exchange = match link {
            Some(link) => Exchange::linked(stage, role, count.into(), link),
            None => Exchange::new(stage, count.into()),
        };
        let open_shard = |shard: u16| {
            let id = role.member(shard.into());
            let token_key = stage.stream(id, "tokens").next_u64();
            let ledger = Ledger::new(
                shard,
                dial_size,
                numbering,
                token_key,
                stage.stream(id, "combinations"),
            );
            let actor = staff(Firm::new(ledger, firm, stage.stream(id, "sync")));
            (
                shard,
                serve(&exchange, shard.into(), id, firm.actor(), actor),
            )
        };
        let shards = (0..count)
            .filter(|&shard| stage.hosts(shard.into()))
            .map(open_shard)
            .collect();

        let witness = Rc::new(RefCell::new(Witness::new(numbering, count)));
        let open_crowd = |config: &BuyersConfig| {
            let buyers = Rc::new(Buyers {
                config: config.clone(),
                steps: config.steps().into(),
                role: stage.role(&config.role().name),
                crowd: Crowd::new(&exchange, config.crowd()),
                shards: count,
                lanes: stage.place.parts.max(count.into()),
                dial_size,
                numbering,
                restless: !config.asks_the_firm() && !config.waits(),
                active: Cell::new(0),
                tally: RefCell::default(),
                witness: Rc::clone(&witness),
            });
            gather(stage, &buyers);
            buyers
        };
        let crowds = crowds.iter().map(open_crowd).collect();
        Self {
            exchange,
            shards,
            crowds,
            witness,
            stage: Rc::clone(stage),
        }
    }

    /// Writes the tallies. What is returned awaits the audit, which needs every part's receipts.
    pub fn close(self, sheet: &mut Sheet) -> (Books, Receipts) {
        let mut unrecovered = 0;
        for buyers in self.crowds {
            let tally = buyers.tally.take();
            unrecovered += tally.denied + tally.leaked;
            tally.post(&buyers.config.role().name, buyers.config.arrives(), sheet);
        }
        let close = |(shard, served): (u16, Served<A>)| {
            (shard, served.close(FirmConfig::ROLE, sheet).into())
        };
        let books = Books {
            shards: self.shards.into_iter().map(close).collect(),
            roster: Arc::clone(&self.stage.setting.roster),
            closed: self.stage.now(),
        };
        // After the shards, which add their last mailbox depths to the series.
        let [purchases, recoveries] = self.exchange.post(FirmConfig::ROLE, sheet);
        // Tallies and meters both count a request by when it was due, so their counts can be mixed.
        post_trade(purchases, recoveries - unrecovered, sheet);
        (books, self.witness.borrow_mut().close(sheet))
    }
}

/// The ledgers of one part's shards after the run.
pub(crate) struct Books {
    shards: Vec<(u16, Firm)>,
    roster: Arc<Roster>,
    closed: Nanos,
}

impl Books {
    pub fn has_ledgers(&self) -> bool {
        !self.shards.is_empty()
    }

    /// Holds the ledgers against what the buyers of all parts were told.
    pub fn audit(&self, receipts: &Receipts, sheet: &mut Sheet) {
        for (shard, firm) in &self.shards {
            audit(firm, *shard, receipts, &self.roster, self.closed, sheet);
        }
    }
}
