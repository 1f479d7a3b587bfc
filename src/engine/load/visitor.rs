//! A member of a crowd, who makes one visit after another.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker, ready};

use rand::RngExt;

use super::config::{LoadConfig, Route, VisitProfile};
use super::stats::VisitStats;
use crate::engine::client::Crowd;
use crate::engine::{Actor, Client, GroupId, Router, Stats, Windowed};
use crate::value::{Nanos, Repeat};

/// What the members of one crowd on one thread share.
pub(crate) struct VisitorCrowd<A: Actor> {
    pub(super) config: LoadConfig,
    pub(super) group: GroupId,
    pub(super) router: Rc<Router<A>>,
    pub(super) clients: Rc<Crowd<A>>,
    pub(super) active: Cell<u64>,
    pub(super) stats: RefCell<Windowed<VisitStats>>,
    /// Whether a visit can pass without ever waiting.
    never_waits: bool,
}

impl<A: Actor> VisitorCrowd<A> {
    pub fn new(
        router: &Rc<Router<A>>,
        name: &str,
        config: &LoadConfig,
        visit: VisitProfile,
    ) -> Rc<Self> {
        let thread = &router.thread;
        Rc::new(Self {
            config: config.clone(),
            group: thread.group(name),
            router: Rc::clone(router),
            clients: Crowd::new(router, &config.crowd, visit.requests > 0),
            active: Cell::new(0),
            stats: RefCell::new(VisitStats::windowed(name, &thread.setup.measurement)),
            never_waits: visit.requests == 0 && !visit.waits,
        })
    }

    pub fn write_to(&self, stats: &mut Stats) {
        let name = self.router.thread.setup.names.group_name(self.group.host());
        VisitStats::write_to(&mut self.stats.borrow_mut(), name, &self.config, stats);
    }

    /// Members are dealt out to partitions. A partition has a thread and a home shard, and the
    /// shard is on that thread wherever the numbers allow.
    pub(super) fn partition(&self, member: u64) -> usize {
        let threads = self.router.thread.handle.threads;
        (member % threads.max(self.router.shards().into()) as u64) as usize
    }
}

#[derive(Clone, Copy, PartialEq)]
enum VisitPhase {
    Between,
    UnderWay,
    /// Its last visit never waited, so other tasks must get a turn, and time a chance to pass.
    MustYield,
    HasYielded,
}

/// A client with the duty to begin and end each of its visits.
pub(crate) struct Visitor<A: Actor> {
    pub client: Client<A>,
    crowd: Rc<VisitorCrowd<A>>,
    visits: u64,
    began: Nanos,
    home: u16,
    phase: VisitPhase,
}

impl<A: Actor> Visitor<A> {
    pub(super) fn new(client: Client<A>, crowd: &Rc<VisitorCrowd<A>>) -> Self {
        crowd.active.update(|active| active + 1);
        let partition = crowd.partition(client.id().index());
        Self {
            home: (partition % usize::from(crowd.router.shards())) as u16,
            client,
            crowd: Rc::clone(crowd),
            visits: 0,
            began: 0,
            phase: VisitPhase::Between,
        }
    }

    /// Waits until the next visit is due, and begins it. Gives `false` if there is no other.
    #[allow(dead_code, reason = "the one built-in model with visits polls by hand")]
    pub fn begin_visit(&mut self) -> impl Future<Output = bool> {
        poll_fn(move |context| self.poll_begin(context.waker()))
    }

    /// The same for a task that is polled by hand.
    #[inline(always)]
    pub fn poll_begin(&mut self, waker: &Waker) -> Poll<bool> {
        match self.phase {
            VisitPhase::Between => {}
            VisitPhase::UnderWay => panic!("a visit began before `end_visit` ended the last"),
            VisitPhase::MustYield => {
                self.phase = VisitPhase::HasYielded;
                waker.wake_by_ref();
                return Poll::Pending;
            }
            VisitPhase::HasYielded => {
                self.phase = VisitPhase::Between;
                self.client.catch_up();
            }
        }
        if self.crowd.config.repeat == Repeat::Times(self.visits) || self.client.is_closing_time() {
            return Poll::Ready(false);
        }
        ready!(self.client.poll_ready(waker));
        (self.began, self.phase) = (self.client.due(), VisitPhase::UnderWay);
        self.visits += 1;
        Poll::Ready(true)
    }

    /// Counts the visit under way as one that went well, or as failed.
    #[inline(always)]
    pub fn end_visit(&mut self, went_well: bool) {
        self.phase = VisitPhase::Between;
        if went_well {
            let took = self.client.due() - self.began;
            self.count(move |stats| stats.visit_time.record(took));
            if self.crowd.never_waits {
                self.phase = VisitPhase::MustYield;
            }
        } else {
            self.count(|stats| stats.failed += 1);
            self.client.rest();
        }
    }

    /// The shard for a request that any of them could take, as the crowd's `route` has it.
    #[inline]
    pub fn choose_shard(&mut self) -> u16 {
        match self.crowd.config.route {
            Route::Home => self.home,
            Route::Random => match self.crowd.router.shards() {
                1 => 0,
                shards => self.client.random().random_range(0..shards),
            },
        }
    }

    #[inline(always)]
    fn count(&self, count: impl Fn(&mut VisitStats)) {
        self.crowd.stats.borrow_mut().count(self.began, count);
    }
}

impl<A: Actor> Drop for Visitor<A> {
    fn drop(&mut self) {
        self.crowd.active.update(|active| active - 1);
        if self.phase == VisitPhase::UnderWay {
            self.count(|stats| stats.cut_short += 1);
        }
    }
}
