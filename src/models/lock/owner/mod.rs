//! An owner: a task that walks through its crowd's steps.
//!
//! It is a state machine written out by hand. As an `async fn`, it would reach its own fields
//! through a pointer that the compiler must read again after every write.

mod answers;
mod holding;
mod steps;

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use self::holding::Holding;
use super::checks::BuyerChecks;
use super::config::BuyersConfig;
use super::firm::{Request, Seller};
use super::padlock::Token;
use super::serial::Numbering;
use super::step::Step;
use super::tally::VisitTally;
use crate::engine::{Client, Crowd, GroupId, Windowed};
use crate::value::{Nanos, Repeat};

/// What the owners of one crowd on one thread share.
pub(super) struct Buyers<A: Seller> {
    pub config: BuyersConfig,
    pub steps: Box<[Step]>,
    pub group: GroupId,
    pub crowd: Rc<Crowd<A>>,
    pub shards: u16,
    /// Owners are dealt out to this many lanes. A lane has a thread and a home shard, and the shard
    /// is on that thread wherever the numbers allow.
    pub lanes: usize,
    pub dial_size: u32,
    pub numbering: Numbering,
    /// Whether a visit can pass without ever waiting.
    pub restless: bool,
    pub active: Cell<u64>,
    pub tally: RefCell<Windowed<VisitTally>>,
    pub buyer_checks: Rc<RefCell<BuyerChecks>>,
}

impl<A: Seller> Buyers<A> {
    pub fn lane(&self, member: u64) -> usize {
        (member % self.lanes as u64) as usize
    }
}

/// What an owner waits for.
#[derive(Clone, Copy)]
#[repr(u8)] // A plain tag is quicker to match.
enum Awaited {
    /// The time of its next visit.
    Visit,
    /// The time of its next step.
    Step,
    Sale,
    Combination,
    /// The answer to showing this lock and serial number, of which one is wrong.
    Denial(Token, u64),
    /// Its next turn, after a visit that never waited.
    Turn,
}

pub(super) struct Owner<A: Seller> {
    client: Client<A>,
    buyers: Rc<Buyers<A>>,
    awaited: Awaited,
    holding: Holding,
    /// The shard that the serial number leads to.
    seller: u16,
    /// Whether it has bought a lock in this visit.
    has_bought: bool,
    home: u16,
    visits: u64,
    visit_began: Nanos,
    next_step: usize,
}

impl<A: Seller> Future for Owner<A> {
    type Output = ();

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        self.get_mut().live(context)
    }
}

impl<A: Seller> Owner<A> {
    pub fn spawn(client: Client<A>, buyers: &Rc<Buyers<A>>) {
        buyers.active.update(|active| active + 1);
        tokio::task::spawn_local(Self {
            home: (buyers.lane(client.id().index()) % usize::from(buyers.shards)) as u16,
            client,
            buyers: Rc::clone(buyers),
            awaited: Awaited::Visit,
            holding: Holding::nothing(),
            seller: 0,
            has_bought: false,
            visits: 0,
            visit_began: 0,
            next_step: 0,
        });
    }

    #[inline(always)]
    fn live(&mut self, context: &Context) -> Poll<()> {
        loop {
            let is_mid_visit = ready!(self.poll_awaited(context));
            if is_mid_visit {
                if self.next_step < self.buyers.steps.len() {
                    ready!(self.take_step(context));
                    continue;
                }
                self.end_visit();
                if self.buyers.restless {
                    std::hint::cold_path();
                    // To the back of the queue, so that other tasks run and time passes.
                    self.awaited = Awaited::Turn;
                    context.waker().wake_by_ref();
                    return Poll::Pending;
                }
            }
            self.awaited = Awaited::Visit;
            if self.is_done() {
                std::hint::cold_path();
                return Poll::Ready(());
            }
            ready!(self.client.poll_ready(context));
            self.begin_visit();
            ready!(self.take_step(context));
        }
    }

    /// Takes in what it waited for, and tells whether a visit is then under way.
    #[inline(always)]
    fn poll_awaited(&mut self, context: &Context) -> Poll<bool> {
        let outcome = match self.awaited {
            Awaited::Sale => {
                let reply = self
                    .client
                    .poll_request(context, self.seller, || Request::Buy);
                self.hear_sale(ready!(reply))
            }
            Awaited::Combination => {
                let request = recovery(self.holding.token(), self.holding.serial());
                let reply = self.client.poll_request(context, self.seller, request);
                self.hear_combination(ready!(reply))
            }
            _ => return self.poll_other(context),
        };
        Poll::Ready(self.goes_on(outcome))
    }

    /// The same for the rarer waits, kept out of the way of the two common ones.
    #[cold]
    fn poll_other(&mut self, context: &Context) -> Poll<bool> {
        match self.awaited {
            Awaited::Denial(lock, serial) => {
                let (shard, request) = (self.shard_of(serial), recovery(lock, serial));
                let reply = ready!(self.client.poll_request(context, shard, request));
                Poll::Ready(self.goes_on(self.hear_denial(reply)))
            }
            Awaited::Step => self.client.poll_ready(context).map(|()| true),
            Awaited::Turn => {
                self.client.catch_up();
                Poll::Ready(false)
            }
            Awaited::Visit => Poll::Ready(false),
            Awaited::Sale | Awaited::Combination => unreachable!("`poll_awaited` takes these"),
        }
    }

    /// Whether the visit goes on after this outcome. If not, it has failed.
    #[inline(always)]
    fn goes_on(&mut self, outcome: Result<(), GaveUp>) -> bool {
        outcome.inspect_err(|_| self.fail_visit()).is_ok()
    }

    #[inline]
    fn is_done(&self) -> bool {
        self.buyers.config.repeat == Repeat::Times(self.visits) || self.client.is_closing_time()
    }

    #[inline]
    fn begin_visit(&mut self) {
        self.visit_began = self.client.due();
        self.visits += 1;
        (self.next_step, self.has_bought) = (0, false);
    }

    #[inline(always)]
    fn end_visit(&self) {
        let took = self.client.due() - self.visit_began;
        self.count(self.visit_began, move |tally| tally.visit_time.record(took));
    }

    #[cold]
    fn fail_visit(&mut self) {
        self.count(self.visit_began, |tally| tally.failed += 1);
        self.client.rest();
    }

    #[inline]
    fn count(&self, due: Nanos, count: impl Fn(&mut VisitTally)) {
        self.buyers.tally.borrow_mut().count(due, count);
    }

    /// The shard to ask about a serial number, which may be made up.
    fn shard_of(&self, serial: u64) -> u16 {
        let shard = self.buyers.numbering.spot(serial.into()).shard();
        shard.min(self.buyers.shards - 1)
    }
}

impl<A: Seller> Drop for Owner<A> {
    fn drop(&mut self) {
        self.buyers.active.update(|active| active - 1);
        if !matches!(self.awaited, Awaited::Visit | Awaited::Turn) {
            self.count(self.visit_began, |tally| tally.cut_short += 1);
        }
    }
}

/// The visit cannot go on.
struct GaveUp;

#[inline(always)]
fn recovery(lock: Token, serial: u64) -> impl Fn() -> Request {
    move || Request::Recover { lock, serial }
}
