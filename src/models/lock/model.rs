//! The firm and its buyers, as a scenario has them.

use std::cell::RefCell;
use std::rc::Rc;

use rand::Rng;
use schemars::JsonSchema;
use serde::Deserialize;

use super::checks::{BuyerChecks, CHECKS, audit};
use super::config::{BuyersConfig, FirmConfig};
use super::firm::{Books, Firm, Seller, serve};
use super::ledger::Ledger;
use super::owner::{Market, Routine};
use super::serial::Numbering;
use super::step;
use super::tally::Recoveries;
use crate::engine::{LogSource, Origin, RunConfig};
use crate::sim::builtin::{BuiltIn, Headline, Layout, ModelInfo, ShrinkHints, Tables};
use crate::sim::{Builder, Model};
use crate::value::Problem;

const INFO: ModelInfo = ModelInfo {
    layout: Layout {
        headlines: &[
            Headline::new("locks sold", "firm.sold"),
            Headline::new("p99 of a purchase", "firm.buy.latency.p99"),
            Headline::new("failed visits to the firm", "buyers.*.failed"),
        ],
        ..Layout::NONE
    },
    shrink: ShrinkHints {
        lists: &["steps"],
        paces: &["wait"],
        delays: &["sync"],
        simpler: &[("steps", &[&["buy"], &["buy", "recover"]])],
        // The seed decides only the combinations that are sold.
        is_random: false,
        ..ShrinkHints::NONE
    },
    ..ModelInfo::new(LockModel::NAME, CHECKS)
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct LockModel {
    firm: FirmConfig,
    /// The crowds of lock owners.
    buyers: Vec<BuyersConfig>,
}

impl BuiltIn for LockModel {
    const INFO: &ModelInfo = &INFO;

    fn check(&self, _: &RunConfig) -> Result<(), Problem> {
        self.firm.check(&Origin::table(FirmConfig::NAME).path())?;
        let mut crowds = self.crowds();
        crowds
            .try_for_each(|(origin, crowd)| step::check(&origin.path().key("steps"), crowd.steps()))
    }
}

impl Model for LockModel {
    const NAME: &str = "lock";

    fn build(&self, builder: &mut Builder) {
        self.build_with(builder, |firm| firm);
    }
}

impl LockModel {
    fn crowds(&self) -> impl Iterator<Item = (Origin, &BuyersConfig)> {
        let crowds = self.buyers.iter().enumerate();
        crowds.map(|(index, crowd)| (Origin::entry("buyers", index, &crowd.load.crowd), crowd))
    }

    /// `wrap` turns each shard into the actor that is served, so that tests can break it.
    pub(super) fn build_with<A>(&self, builder: &mut Builder, wrap: impl Fn(Firm) -> A + 'static)
    where
        A: Seller + Into<Books>,
    {
        if self.buyers.is_empty() {
            return;
        }
        let shards = self.firm.shards.count as u16;
        let dial_size = self.firm.dial_size as u32;
        let numbering = Numbering::new(builder.setup().seed);
        let market = Rc::new(Market {
            shards,
            dial_size,
            numbering,
            checks: RefCell::new(BuyerChecks::new(numbering, shards)),
            recoveries: RefCell::new(Recoveries::windowed(&builder.setup().measurement)),
        });
        let firm = builder.shards(Origin::table(FirmConfig::NAME), &self.firm.shards);
        let stream = builder.streams(firm);
        let config = self.firm.clone();
        builder.actors(firm, move |shard, _| {
            let token_key = stream(shard, "tokens").next_u64();
            let random = stream(shard, "combinations");
            let ledger = Ledger::new(shard as u16, dial_size, numbering, token_key, random);
            wrap(Firm::new(ledger, &config, stream(shard, "sync")))
        });
        builder.distribute(firm);
        for (origin, crowd) in self.crowds() {
            let routine = Routine {
                market: Rc::clone(&market),
                steps: crowd.steps().into(),
                think: crowd.load.crowd.think.clone(),
            };
            let express = A::LEDGER
                .filter(|_| self.firm.sync.is_zero())
                .map(|ledger| {
                    builder.express(firm, move |firm, request, call| {
                        serve(ledger(firm), request, call, call.log_stamp().time)
                    })
                });
            builder.visitors(
                (origin, firm),
                (&crowd.load, crowd.visit(&self.firm)),
                |engine, site| routine.members(engine, site, express),
            );
        }
        let ended = Rc::clone(&market);
        builder.writes(move |stats| {
            Recoveries::write_to(&mut ended.recoveries.borrow_mut(), stats);
            ended.checks.borrow().write_to(stats);
        });
        builder.audit(
            firm,
            move || market.checks.borrow_mut().take_receipts(),
            audit,
        );
    }
}
