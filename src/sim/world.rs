//! The state of all actors, as checks see it.

use std::any::Any;
use std::cell::{Cell, OnceCell, Ref, RefMut};
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::Actor;
use super::address::Group;
use crate::value::Nanos;

/// For each replica of a group: its state, if it is on this thread.
pub(super) type States<A> = Vec<OnceCell<Rc<dyn ActorState<A>>>>;

/// A replica as checks and audits see it.
pub(super) trait ActorState<A> {
    /// The actor, unless it is down.
    fn running(&self) -> Option<Ref<'_, A>>;

    /// The actor, if it has survived a crash that has not ended.
    fn survivor(&self) -> Option<Ref<'_, A>>;

    /// The last of its writes that has ended by `now`.
    fn persisted(&self, now: Nanos) -> Option<Ref<'_, dyn Any>>;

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
        self.each(group, |state| state.running())
    }

    /// What each replica of a group has [persisted](super::Context::persist), whether it is up or down. That is what
    /// it would be made from after a crash just now, so a write that is under way does not count.
    pub fn persisted<A: Actor>(
        &self,
        group: Group<A>,
    ) -> impl Iterator<Item = (usize, Ref<'_, A::Durable>)> {
        self.each(group, |state| {
            Ref::filter_map(state.persisted(self.now.get())?, <dyn Any>::downcast_ref).ok()
        })
    }

    /// The actors of a group that are down, and have [survived](super::Actor::survive_crash) their crash.
    pub fn survivors<A: 'static>(
        &self,
        group: Group<A>,
    ) -> impl Iterator<Item = (usize, Ref<'_, A>)> {
        self.each(group, |state| state.survivor())
    }

    /// What `look` finds in each replica, with that replica's number.
    fn each<'a, A: 'static, T>(
        &'a self,
        group: Group<A>,
        look: impl Fn(&'a dyn ActorState<A>) -> Option<T>,
    ) -> impl Iterator<Item = (usize, T)> {
        let states: &States<A> = self.groups[group.index]
            .downcast_ref()
            .expect("a group belongs to its own run");
        states
            .iter()
            .enumerate()
            .filter_map(move |(number, state)| Some((number, look(&**state.get()?)?)))
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World")
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}
