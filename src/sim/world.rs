//! The state of all actors, as checks see it.

use std::any::Any;
use std::cell::{Cell, OnceCell, Ref};
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::address::Group;
use crate::value::Nanos;

/// For each replica of a group: its state, if it is on this thread.
pub(super) type States<A> = Vec<OnceCell<Rc<dyn ActorState<A>>>>;

/// A replica as checks and audits see it.
pub(super) trait ActorState<A> {
    /// Its actor, unless that is down.
    fn running(&self) -> Option<Ref<'_, A>>;

    /// Takes its actor, once the run is over.
    fn take(&self) -> Option<A>;
}

/// Every actor at one moment.
pub struct World {
    /// The [`States`] of each group.
    pub(super) groups: Vec<Rc<dyn Any>>,
    pub(super) now: Cell<Nanos>,
}

impl World {
    /// The time since the run began.
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.now.get())
    }

    /// The actors of a group that are not down, each with its replica's number.
    pub fn actors<A: 'static>(&self, group: Group<A>) -> impl Iterator<Item = (usize, Ref<'_, A>)> {
        let states: &States<A> = self.groups[group.index]
            .downcast_ref()
            .expect("a group belongs to its own run");
        let actors = states.iter().map(|state| state.get()?.running());
        actors
            .enumerate()
            .filter_map(|(number, actor)| Some((number, actor?)))
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World")
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}
