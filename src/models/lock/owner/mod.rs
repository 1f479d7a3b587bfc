//! An owner: a task that walks through its crowd's steps, visit after visit.

mod answers;
mod holding;
mod steps;

use std::cell::RefCell;
use std::rc::Rc;

use self::holding::Holding;
use self::steps::Action;
use super::checks::BuyerChecks;
use super::firm::Seller;
use super::serial::Numbering;
use super::step::Step;
use super::tally::Recoveries;
use crate::sim::{Visitor, Windowed};

/// What all owners on one thread share.
pub(super) struct Market {
    pub shards: u16,
    pub dial_size: u32,
    pub numbering: Numbering,
    pub checks: RefCell<BuyerChecks>,
    pub recoveries: RefCell<Windowed<Recoveries>>,
}

/// What the owners of one crowd share.
struct Routine {
    market: Rc<Market>,
    steps: Box<[Step]>,
}

pub(super) struct Owner<A: Seller> {
    visitor: Visitor<A>,
    routine: Rc<Routine>,
    holding: Holding,
    /// The shard that the serial number leads to.
    seller: u16,
    /// Whether it has bought a lock in this visit.
    has_bought: bool,
}

/// The visit cannot go on.
struct GaveUp;

impl<A: Seller> Owner<A> {
    /// Makes the owners of one crowd.
    pub fn factory(market: &Rc<Market>, steps: &[Step]) -> impl Fn(Visitor<A>) -> Self + use<A> {
        let routine = Rc::new(Routine {
            market: Rc::clone(market),
            steps: steps.into(),
        });
        move |visitor| Self {
            visitor,
            routine: Rc::clone(&routine),
            holding: Holding::nothing(),
            seller: 0,
            has_bought: false,
        }
    }

    #[expect(clippy::manual_async_fn, reason = "its future would hold `self` twice")]
    pub fn live(mut self) -> impl Future<Output = ()> {
        async move {
            while self.visitor.begin_visit().await {
                self.has_bought = false;
                let mut went_well = true;
                for index in 0..self.routine.steps.len() {
                    let (shard, request) = match self.take_step(index) {
                        Action::Done => continue,
                        Action::Wait => {
                            self.visitor.client.ready().await;
                            continue;
                        }
                        Action::Ask(shard, request) => (shard, request),
                    };
                    let reply = self.visitor.client.request(shard, request).await;
                    if self.hear(index, reply).is_err() {
                        went_well = false;
                        break;
                    }
                }
                self.visitor.end_visit(went_well);
            }
        }
    }

    fn market(&self) -> &Market {
        &self.routine.market
    }
}
