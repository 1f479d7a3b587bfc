//! A crowd's say in how long its actors' metrics last.

use std::cell::Cell;
use std::rc::Rc;

use super::{Activity, RequestMeter};
use crate::value::Nanos;

/// A fixed crowd may be down to its stragglers once only one in this many of its members is left.
const STRAGGLERS: u64 = 10;
/// They are stragglers if none then leaves for this many times the mean gap between leavings,
const PAUSE_IN_GAPS: u64 = 10;
/// or for one part in this many of the time so far.
const PAUSE_IN_TIME: u64 = 50;

/// Keeps the metrics of the actors that a crowd reaches going, while it has members or a schedule.
#[derive(Debug)]
pub(crate) struct Presence {
    actors: Box<[Rc<RequestMeter>]>,
    members: Cell<u64>,
    end: Cell<Nanos>,
    /// Whether the crowd may still begin a visit.
    is_loading: Cell<bool>,
    has_open_load: Cell<bool>,
    /// How many members have left.
    gone: Cell<u64>,
    /// Once few members are left: when the load ends, unless another leaves by then.
    fades_at: Cell<Option<Nanos>>,
}

impl Presence {
    pub fn new(actors: impl IntoIterator<Item = Rc<RequestMeter>>) -> Rc<Self> {
        let presence = Self {
            actors: actors.into_iter().collect(),
            members: Cell::new(0),
            end: Cell::new(0),
            is_loading: Cell::new(true),
            has_open_load: Cell::new(false),
            gone: Cell::new(0),
            fades_at: Cell::new(None),
        };
        presence.activities().for_each(Activity::load_began);
        Rc::new(presence)
    }

    fn activities(&self) -> impl Iterator<Item = &Activity> {
        self.actors.iter().map(|meter| &meter.activity)
    }

    /// Notes that the crowd's requests keep coming however slow its actors are.
    pub(in crate::engine) fn open_load(&self) {
        self.has_open_load.set(true);
        self.activities().for_each(Activity::open_load_began);
    }

    /// Notes that the crowd's last visit has begun, though members may still be in theirs.
    pub(in crate::engine) fn end_load(&self, at: Nanos) {
        self.is_loading.set(false);
        self.activities().for_each(|actor| actor.load_ended(at));
    }

    pub(in crate::engine) fn join(&self) {
        if self.members.replace(self.members.get() + 1) == 0 {
            self.activities().for_each(Activity::crowd_began);
        }
    }

    pub(in crate::engine) fn leave(&self, at: Nanos) {
        self.end.update(|end| end.max(at));
        if self.members.replace(self.members.get() - 1) > 1 {
            return self.watch_for_stragglers();
        }
        let end = self.end.get();
        let is_in_time = self.fades_at.get().is_some_and(|fades_at| end <= fades_at);
        let was_loading = self.is_loading.replace(false);
        for actor in self.activities() {
            actor.crowd_ended(end);
        }
        for actor in self.unshared_activities() {
            if was_loading {
                actor.load_ended(end);
            } else if is_in_time {
                actor.load_faded(end);
            }
        }
    }

    /// For the other actors, the crowd may have more members on other threads.
    fn unshared_activities(&self) -> impl Iterator<Item = &Activity> {
        self.activities().filter(|actor| !actor.is_shared())
    }

    /// After a member has left: keeps a few slow ones from stretching the load. What is counted
    /// cannot be taken back, so the load's end is set ahead of time, and put off while members leave.
    fn watch_for_stragglers(&self) {
        self.gone.update(|gone| gone + 1);
        let (now, gone, present) = (self.end.get(), self.gone.get(), self.members.get());
        if self.has_open_load.get() || present * STRAGGLERS > gone + present || now == 0 {
            return;
        }
        let pause = now / (gone / PAUSE_IN_GAPS).max(PAUSE_IN_TIME);
        let end = now.saturating_add(pause);
        if self.is_loading.replace(false) {
            self.fades_at.set(Some(end));
            (self.unshared_activities()).for_each(|actor| actor.load_fades(end));
        } else if let Some(fades_at) = self.fades_at.get().filter(|&fades_at| now <= fades_at) {
            self.fades_at.set(Some(end.max(fades_at)));
            (self.unshared_activities()).for_each(|actor| actor.load_lasts_until(end));
        }
    }
}
