//! The state of all actors, as checks see it.

use std::any::Any;
use std::cell::{Cell, OnceCell, Ref, RefMut};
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

    fn borrow_mut(&self) -> Option<RefMut<'_, A>>;
}

/// A read-only view of every actor at one moment, which an [invariant](super::Builder::invariant) or a
/// [final check](super::Builder::final_check) is given.
///
/// ```
/// # use parlor::sim::{self, *};
/// struct Node {
///     is_leader: bool,
/// }
///
/// # impl Actor for Node {
/// #     type Request = ();
/// #     type Reply = ();
/// #     type Durable = ();
/// #     fn handle(&mut self, _: (), responder: Responder<()>, _: &Context<Self>) {
/// #         self.is_leader = true;
/// #         responder.reply(());
/// #     }
/// # }
/// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// # struct Example {}
/// # impl Model for Example {
/// # const NAME: &str = "example";
/// # fn build(&self, builder: &mut Builder) {
/// // In `Model::build`. Each client tells a different node to lead.
/// let nodes = builder.group("nodes", 3);
/// builder.actors(nodes, |_, _| Node { is_leader: false });
/// builder.clients("users", async move |task| {
///     task.call(nodes.replica(task.number()), ()).await
/// });
/// builder.invariant("one-leader", move |world| {
///     let leaders = world.actors(nodes).filter(|(_, node)| node.is_leader).count();
///     if leaders > 1 {
///         return Err(format!("{leaders} nodes lead"));
///     }
///     Ok(())
/// });
/// # }}
///
/// assert!(sim::run::<Example>("clients = [{ count = 1 }]")?.passed());
/// assert!(!sim::run::<Example>("clients = [{ count = 2 }]")?.passed());
/// # Ok::<(), parlor::RunError>(())
/// ```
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
