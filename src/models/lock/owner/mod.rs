//! An owner: a task that walks through its crowd's steps, visit after visit.
//!
//! It is a state machine written out by hand, and the one client that is not `async` code on a `Task`:
//! there are millions of owners, and their speed is that of a stress test. `docs/performance.md` has
//! what that gains.

mod answers;
mod holding;
mod steps;

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{self, Poll, Waker, ready};

use self::holding::Holding;
use super::checks::BuyerChecks;
use super::firm::{Request, Seller};
use super::padlock::Token;
use super::serial::Numbering;
use super::step::Step;
use super::tally::Recoveries;
use crate::sim::builtin::{Message, Visitor, Windowed};

/// What all owners on one thread share.
pub(super) struct Market {
    pub shards: u16,
    pub dial_size: u32,
    pub numbering: Numbering,
    pub checks: RefCell<BuyerChecks>,
    pub recoveries: RefCell<Windowed<Recoveries>>,
}

impl Market {
    /// The shard to ask about a serial number, which may be made up.
    fn shard_of(&self, serial: u64) -> u16 {
        self.numbering
            .spot(serial.into())
            .shard()
            .min(self.shards - 1)
    }
}

/// What the owners of one crowd share.
struct Routine {
    market: Rc<Market>,
    steps: Box<[Step]>,
}

/// What an owner waits for.
#[derive(Clone, Copy, PartialEq)]
enum Awaited {
    /// The time of its next visit.
    Visit,
    /// The time of its next step.
    Step,
    Sale,
    Combination,
    Denial,
}

pub(super) struct Owner<A: Seller> {
    visitor: Visitor<A>,
    routine: Rc<Routine>,
    awaited: Awaited,
    next_step: u32,
    holding: Holding,
    /// The lock and the serial number that it last showed, of which one was wrong.
    forgery: (Token, u64),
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
            awaited: Awaited::Visit,
            next_step: 0,
            holding: Holding::nothing(),
            forgery: (Token::new(0), 0),
            seller: 0,
            has_bought: false,
        }
    }

    /// Takes in what it waited for during a visit.
    #[inline(always)]
    fn poll_awaited(&mut self, waker: &Waker) -> Poll<Result<(), GaveUp>> {
        let client = &mut self.visitor.client;
        Poll::Ready(match self.awaited {
            Awaited::Sale => {
                let reply = ready!(client.poll_request(waker, None, || Message(Request::Buy)));
                self.seller = client.shard();
                self.hear_sale(reply)
            }
            Awaited::Combination => {
                let (lock, serial) = (self.holding.token(), self.holding.serial());
                let reply = client.poll_request(waker, Some(self.seller), || {
                    Message(Request::Recover { lock, serial })
                });
                self.hear_combination(ready!(reply))
            }
            _ => ready!(self.poll_other(waker)),
        })
    }

    /// The same for the rarer waits, kept out of the way of the two common ones.
    #[cold]
    fn poll_other(&mut self, waker: &Waker) -> Poll<Result<(), GaveUp>> {
        let client = &mut self.visitor.client;
        match self.awaited {
            Awaited::Denial => {
                let (lock, serial) = self.forgery;
                let shard = Some(self.routine.market.shard_of(serial));
                let reply = client
                    .poll_request(waker, shard, || Message(Request::Recover { lock, serial }));
                Poll::Ready(self.hear_denial(ready!(reply)))
            }
            _ => client.poll_ready(waker).map(Ok),
        }
    }

    fn market(&self) -> &Market {
        &self.routine.market
    }
}

impl<A: Seller> Future for Owner<A> {
    type Output = ();

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut task::Context) -> Poll<()> {
        let (owner, waker) = (self.get_mut(), context.waker());
        loop {
            if owner.awaited != Awaited::Visit {
                let outcome = ready!(owner.poll_awaited(waker));
                if outcome.is_err() || owner.next_step as usize == owner.routine.steps.len() {
                    owner.visitor.end_visit(outcome.is_ok());
                    owner.awaited = Awaited::Visit;
                }
            }
            if owner.awaited == Awaited::Visit {
                if !ready!(owner.visitor.poll_begin(waker)) {
                    return Poll::Ready(());
                }
                (owner.next_step, owner.has_bought) = (0, false);
            }
            ready!(owner.take_step(waker));
        }
    }
}

// tokio rounds a task up to a multiple of 128 bytes, so a few more would cost a million owners 128 MB.
const _: () = assert!(size_of::<Owner<super::firm::Firm>>() <= 272);
