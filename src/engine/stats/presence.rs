//! A crowd's say in how long its actors' metrics last.

use std::cell::Cell;
use std::rc::Rc;

use super::{Activity, RequestMeter};
use crate::value::Nanos;

/// Keeps the metrics of the actors that a crowd reaches going, while it has members or a schedule.
#[derive(Debug)]
pub(crate) struct Presence {
    actors: Box<[Rc<RequestMeter>]>,
    members: Cell<u64>,
    end: Cell<Nanos>,
    /// Whether the crowd may still begin a visit.
    is_loading: Cell<bool>,
}

impl Presence {
    pub fn new(actors: impl IntoIterator<Item = Rc<RequestMeter>>) -> Rc<Self> {
        let presence = Self {
            actors: actors.into_iter().collect(),
            members: Cell::new(0),
            end: Cell::new(0),
            is_loading: Cell::new(true),
        };
        presence.activities().for_each(Activity::load_began);
        Rc::new(presence)
    }

    fn activities(&self) -> impl Iterator<Item = &Activity> {
        self.actors.iter().map(|meter| &meter.activity)
    }

    /// Notes that the crowd's requests keep coming however slow its actors are.
    pub(in crate::engine) fn open_load(&self) {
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
            return;
        }
        let was_loading = self.is_loading.replace(false);
        for actor in self.activities() {
            actor.crowd_ended(self.end.get());
            // The crowd may have more members on other threads.
            if was_loading && !actor.is_shared() {
                actor.load_ended(self.end.get());
            }
        }
    }
}
