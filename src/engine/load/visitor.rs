//! A member of a crowd that is a task of its own, and visits one actor.

use std::rc::Rc;
use std::task::{Poll, Waker, ready};

use super::config::{LoadConfig, VisitProfile};
use super::spawn_members;
use super::visits::{VisitorCrowd, Visits};
use crate::engine::client::Crowd;
use crate::engine::{Behavior, Client, Event, Router};

/// A visit that never waits must let other tasks have a turn, and time a chance to pass.
#[derive(Clone, Copy, PartialEq)]
enum Yielding {
    /// Its visits wait.
    Never,
    NotYet,
    Due,
    Done,
}

/// A client with the duty to begin and end each of its visits.
pub(crate) struct Visitor<A: Behavior> {
    pub client: Client<A>,
    visits: Visits,
    yielding: Yielding,
}

/// Spawns this thread's share of a crowd, each member as the task that `visit` gives. Unless
/// `may_divide`, all its arrivals come from the first thread.
pub(crate) fn spawn_visitors<A: Behavior, F: Future<Output = ()> + 'static>(
    router: &Rc<Router<A>>,
    (name, config, profile): (&str, &LoadConfig, VisitProfile),
    may_divide: bool,
    visit: impl Fn(Visitor<A>) -> F + 'static,
) -> Rc<VisitorCrowd> {
    let clients = Crowd::new(router, &config.crowd, config.route, profile.requests > 0);
    let (presence, shards) = (Rc::clone(&clients.presence), router.shards().into());
    let crowd = VisitorCrowd::new(&router.thread, name, config, presence, shards);
    if !config.arrives() {
        router.expect(config.members() as usize);
    }
    let yielding = match profile.requests > 0 || profile.waits {
        true => Yielding::Never,
        false => Yielding::NotYet,
    };
    let thread = Rc::clone(&router.thread);
    spawn_members(&crowd, may_divide, move |visits, id, arrival| {
        let client = Client::new(&clients, id, arrival);
        thread.spawner.spawn(visit(Visitor {
            client,
            visits,
            yielding,
        }));
    });
    crowd
}

impl<A: Behavior> Visitor<A> {
    /// Begins the next visit once that is due. Gives `false` if there is no other.
    #[inline(always)]
    pub fn poll_begin(&mut self, waker: &Waker) -> Poll<bool> {
        assert!(
            !self.visits.is_under_way(),
            "a visit began before `end_visit` ended the last"
        );
        match self.yielding {
            Yielding::Never | Yielding::NotYet => {}
            Yielding::Due => {
                self.yielding = Yielding::Done;
                waker.wake_by_ref();
                return Poll::Pending;
            }
            Yielding::Done => {
                self.yielding = Yielding::NotYet;
                self.client.catch_up();
            }
        }
        if !self.visits.go_on(self.client.due()) {
            return Poll::Ready(false);
        }
        ready!(self.client.poll_ready(waker));
        self.visits.begin(self.client.due());
        self.show(Event::BeginsVisit);
        Poll::Ready(true)
    }

    #[inline(always)]
    fn show(&self, event: Event<'_>) {
        if self.visits.crowd.thread.is_observed() {
            std::hint::cold_path();
            (self.visits.crowd.thread).show(self.client.id(), self.client.due(), event);
        }
    }

    /// Counts the visit under way as one that went well, or as failed.
    #[inline(always)]
    pub fn end_visit(&mut self, went_well: bool) {
        self.visits.end(went_well, self.client.due());
        self.show(Event::EndsVisit { went_well });
        if !went_well {
            self.client.rest();
        } else if self.yielding == Yielding::NotYet {
            self.yielding = Yielding::Due;
        }
    }
}
