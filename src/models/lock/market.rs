//! Puts the firm and its buyers on a thread, and closes their books.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rand::Rng;

use super::arrivals::{are_light, gather};
use super::checks::{BuyerChecks, Receipts, audit};
use super::config::{BuyersConfig, FirmConfig, Route};
use super::firm::{Firm, Seller};
use super::ledger::Ledger;
use super::owner::Buyers;
use super::serial::Numbering;
use super::tally::{VisitTally, post_trade};
use crate::engine::{
    ActorHandle, BatchChannel, Crowd, Measurement, Names, Router, Stats, ThreadState, Traffic,
    declare_actor, serve,
};
use crate::value::Nanos;

/// One thread's share of the firm and its buyers.
pub(crate) struct Market<A: Seller = Firm> {
    router: Rc<Router<A>>,
    shards: Vec<(u16, ActorHandle<A>)>,
    crowds: Vec<Rc<Buyers<A>>>,
    buyer_checks: Rc<RefCell<BuyerChecks>>,
    thread: Rc<ThreadState>,
}

impl Market {
    /// `link` leads to the other threads, if there are any.
    pub fn open(
        thread: &Rc<ThreadState>,
        firm: &FirmConfig,
        crowds: &[BuyersConfig],
        link: Option<BatchChannel<Firm>>,
    ) -> Self {
        Self::open_with(thread, firm, crowds, link, |firm| firm)
    }

    /// Where these crowds' requests go on this many threads; see [`Buyers::lanes`]. Arrivals may all
    /// be on one thread, whatever their lanes.
    pub fn traffic(firm: &FirmConfig, crowds: &[BuyersConfig], threads: usize) -> Traffic {
        let stays_home = |crowd: &BuyersConfig| {
            crowd.route == Route::Home && !crowd.arrives() && firm.shards >= threads as u64
        };
        if threads == 1 || crowds.iter().all(stays_home) {
            Traffic::Local
        } else {
            Traffic::Crossing
        }
    }

    /// Writes empty stats, which tell what metrics these crowds and their firm have.
    pub fn declare(crowds: &[BuyersConfig], measurement: &Measurement, stats: &mut Stats) {
        for crowd in crowds {
            let group = crowd.group().name;
            let mut tallies = VisitTally::windowed(&group, measurement);
            VisitTally::write_to(&mut tallies, &group, crowd.arrives(), stats);
        }
        declare_actor::<Firm>(FirmConfig::GROUP, measurement, stats);
        post_trade(measurement, |_| 0, stats);
    }
}

impl<A: Seller + Into<Firm>> Market<A> {
    /// `staff` turns each shard into the actor that is served, so that tests can break it.
    pub(super) fn open_with(
        thread: &Rc<ThreadState>,
        firm: &FirmConfig,
        crowds: &[BuyersConfig],
        link: Option<BatchChannel<A>>,
        staff: impl Fn(Firm) -> A,
    ) -> Self {
        let (count, dial_size) = (firm.shards as u16, firm.dial_size as u32);
        let numbering = Numbering::new(thread.setup.seed);
        let group = thread.group(FirmConfig::GROUP);
        let router = match link {
            Some(link) => Router::linked(thread, group, count.into(), link),
            None => Router::new(thread, group, count.into()),
        };
        let open_shard = |shard: u16| {
            let id = group.member(shard.into());
            let token_key = thread.stream(id, "tokens").next_u64();
            let ledger = Ledger::new(
                shard,
                dial_size,
                numbering,
                token_key,
                thread.stream(id, "combinations"),
            );
            let actor = staff(Firm::new(ledger, firm, thread.stream(id, "sync")));
            (shard, serve(&router, shard.into(), id, firm.actor(), actor))
        };
        let shards = (0..count)
            .filter(|&shard| thread.hosts(shard.into()))
            .map(open_shard)
            .collect();

        let buyer_checks = Rc::new(RefCell::new(BuyerChecks::new(numbering, count)));
        let is_light = are_light(crowds);
        let open_crowd = |config: &BuyersConfig| {
            let name = config.group().name;
            let buyers = Rc::new(Buyers {
                config: config.clone(),
                steps: config.steps().into(),
                group: thread.group(&name),
                crowd: match config.asks_the_firm() {
                    true => Crowd::new(&router, config.crowd()),
                    false => Crowd::without_requests(&router, config.crowd()),
                },
                shards: count,
                lanes: thread.handle.threads.max(count.into()),
                dial_size,
                numbering,
                restless: !config.asks_the_firm() && !config.waits(),
                active: Cell::new(0),
                tally: RefCell::new(VisitTally::windowed(&name, &thread.setup.measurement)),
                buyer_checks: Rc::clone(&buyer_checks),
            });
            gather(thread, &buyers, is_light);
            buyers
        };
        let crowds = crowds.iter().take_while(|_| !thread.is_halted());
        let crowds = crowds.map(open_crowd).collect();
        Self {
            router,
            shards,
            crowds,
            buyer_checks,
            thread: Rc::clone(thread),
        }
    }

    /// Writes the stats. What is returned awaits the audit, which needs every thread's receipts.
    pub fn close(self, stats: &mut Stats) -> (Books, Receipts) {
        for buyers in &self.crowds {
            let (group, arrives) = (buyers.config.group().name, buyers.config.arrives());
            VisitTally::write_to(&mut buyers.tally.borrow_mut(), &group, arrives, stats);
        }
        let close = |(shard, served): (u16, ActorHandle<A>)| {
            (shard, served.close(FirmConfig::GROUP, stats).into())
        };
        let books = Books {
            shards: self.shards.into_iter().map(close).collect(),
            names: Arc::clone(&self.thread.setup.names),
            closed: self.thread.now(),
        };
        self.router.write_to(stats);
        let leaked = |window| {
            let crowds = self.crowds.iter();
            crowds.map(|it| it.tally.borrow().get(window).leaked).sum()
        };
        post_trade(&self.thread.setup.measurement, leaked, stats);
        (books, self.buyer_checks.borrow_mut().close(stats))
    }
}

/// The ledgers of one thread's shards after the run.
pub(crate) struct Books {
    shards: Vec<(u16, Firm)>,
    names: Arc<Names>,
    closed: Nanos,
}

impl Books {
    pub fn has_ledgers(&self) -> bool {
        !self.shards.is_empty()
    }

    /// Holds the ledgers against what the buyers of all threads were told.
    pub fn audit(&self, receipts: &Receipts, stats: &mut Stats) {
        for (shard, firm) in &self.shards {
            audit(firm, *shard, receipts, &self.names, self.closed, stats);
        }
    }
}
