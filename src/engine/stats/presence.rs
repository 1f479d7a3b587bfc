//! A crowd's say in how long its actors' metrics last.

use std::cell::Cell;
use std::rc::Rc;

use super::RequestMeter;
use crate::value::Nanos;

/// Keeps the metrics of the actors that a crowd reaches going, while it has members or a schedule.
#[derive(Debug)]
pub(crate) struct Presence {
    actors: Box<[Rc<RequestMeter>]>,
    members: Cell<u64>,
    end: Cell<Nanos>,
}

impl Presence {
    pub fn new(actors: impl IntoIterator<Item = Rc<RequestMeter>>) -> Rc<Self> {
        Rc::new(Self {
            actors: actors.into_iter().collect(),
            members: Cell::new(0),
            end: Cell::new(0),
        })
    }

    pub(in crate::engine) fn join(&self) {
        if self.members.replace(self.members.get() + 1) == 0 {
            self.actors.iter().for_each(|it| it.activity.crowd_began());
        }
    }

    pub(in crate::engine) fn leave(&self, at: Nanos) {
        self.end.update(|end| end.max(at));
        if self.members.replace(self.members.get() - 1) == 1 {
            (self.actors.iter()).for_each(|it| it.activity.crowd_ended(self.end.get()));
        }
    }
}
