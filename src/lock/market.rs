//! Puts the firm and its buyers on a stage, and closes their books.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rand::Rng;

use super::arrivals::{are_light, gather};
use super::checks::{Receipts, Witness, audit};
use super::config::{BuyersConfig, FirmConfig, Route};
use super::firm::{Firm, Seller};
use super::ledger::Ledger;
use super::owner::Buyers;
use super::serial::Numbering;
use super::tally::{VisitTally, post_trade};
use crate::engine::{
    Crowd, Exchange, Link, Measurement, Roster, Served, Sheet, Stage, Traffic, declare_actor, serve,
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
    pub fn declare(crowds: &[BuyersConfig], measurement: &Measurement, sheet: &mut Sheet) {
        for crowd in crowds {
            let role = crowd.role().name;
            let mut tallies = VisitTally::windowed(&role, measurement);
            VisitTally::post(&mut tallies, &role, crowd.arrives(), sheet);
        }
        declare_actor::<Firm>(FirmConfig::ROLE, measurement, sheet);
        post_trade(measurement, |_| 0, sheet);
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
            None => Exchange::new(stage, role, count.into()),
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
        let is_light = are_light(crowds);
        let open_crowd = |config: &BuyersConfig| {
            let name = config.role().name;
            let buyers = Rc::new(Buyers {
                config: config.clone(),
                steps: config.steps().into(),
                role: stage.role(&name),
                crowd: match config.asks_the_firm() {
                    true => Crowd::new(&exchange, config.crowd()),
                    false => Crowd::without_requests(&exchange, config.crowd()),
                },
                shards: count,
                lanes: stage.place.parts.max(count.into()),
                dial_size,
                numbering,
                restless: !config.asks_the_firm() && !config.waits(),
                active: Cell::new(0),
                tally: RefCell::new(VisitTally::windowed(&name, &stage.setting.measurement)),
                witness: Rc::clone(&witness),
            });
            gather(stage, &buyers, is_light);
            buyers
        };
        let crowds = crowds.iter().take_while(|_| !stage.is_halted());
        let crowds = crowds.map(open_crowd).collect();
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
        for buyers in &self.crowds {
            let (role, arrives) = (buyers.config.role().name, buyers.config.arrives());
            VisitTally::post(&mut buyers.tally.borrow_mut(), &role, arrives, sheet);
        }
        let close = |(shard, served): (u16, Served<A>)| {
            (shard, served.close(FirmConfig::ROLE, sheet).into())
        };
        let books = Books {
            shards: self.shards.into_iter().map(close).collect(),
            roster: Arc::clone(&self.stage.setting.roster),
            closed: self.stage.now(),
        };
        self.exchange.post(sheet);
        let leaked = |window| {
            let crowds = self.crowds.iter();
            crowds.map(|it| it.tally.borrow().get(window).leaked).sum()
        };
        post_trade(&self.stage.setting.measurement, leaked, sheet);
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
