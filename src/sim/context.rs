//! What only an actor can do: timers, spawned work and durable state.

use std::cell::RefCell;
use std::fmt;
use std::ops::Deref;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{AbortHandle, abortable};

use super::Actor;
use super::address::{Address, Group};
use super::storage::Storage;
use super::task::{Links, Task};
use super::values::{Message, nanos};
use super::world::States;
use crate::system::{Detached, JobContext, note};
use crate::value::{Nanos, Time};

/// What lasts of one replica through its crashes.
pub(super) struct ReplicaState<A: Actor> {
    pub group: Group<A>,
    pub number: usize,
    pub states: Rc<States<A>>,
    pub storage: RefCell<Storage<A::Durable>>,
    pub detached: Rc<Detached<Message<A::Reply>>>,
}

impl<A: Actor> ReplicaState<A> {
    pub fn state(&self) -> &RefCell<Option<A>> {
        &self.states[self.number]
    }
}

/// An actor's way to the simulation. It has all the methods of a [`Task`] too.
pub struct Context<A: Actor> {
    task: Task,
    pub(super) node: Rc<ReplicaState<A>>,
}

impl<A: Actor> Context<A> {
    pub(super) fn new(node: &Rc<ReplicaState<A>>, links: &Rc<Links>, job: JobContext) -> Self {
        Self {
            task: Task {
                job,
                links: Rc::clone(links),
            },
            node: Rc::clone(node),
        }
    }

    /// The actor's own address.
    pub fn address(&self) -> Address<A> {
        self.group().replica(self.node.number)
    }

    /// The group that it belongs to.
    pub fn group(&self) -> Group<A> {
        self.node.group
    }

    /// The other replicas of that group, in order.
    pub fn peers(&self) -> impl Iterator<Item = Address<A>> + use<A> {
        let own = self.address();
        self.group().iter().filter(move |&other| other != own)
    }

    /// Starts work of several steps, as in `context.spawn(async move |context| { … })`.
    ///
    /// The actor handles other messages while the work waits. Within a handler, the work inherits the
    /// request's deadline. A crash drops it.
    pub fn spawn(&self, work: impl AsyncFnOnce(&Self) + 'static) {
        let context = Self::new(&self.node, &self.links, self.job.clone());
        self.node.detached.spawn(async move {
            // Calling `work` is the model's own code too.
            let work = pin!(async { work(&context).await });
            (context.links.run).events(&context.job, false, work).await;
        });
    }

    /// Gives spawned work the actor's state, between two of its waits.
    ///
    /// # Panics
    ///
    /// Where the state is at hand already: in `handle`, `start`, a timer, or another `with`.
    #[track_caller]
    pub fn with<T>(&self, act: impl FnOnce(&mut A) -> T) -> T {
        let Ok(mut state) = self.node.state().try_borrow_mut() else {
            panic!(
                "`with` is for spawned work, and cannot be nested; use the `self` that is at hand"
            );
        };
        self.links.run.has_changed.set(true);
        act(state
            .as_mut()
            .expect("a crash drops an actor's work with it"))
    }

    /// Sets a timer, of which an actor may have any number. A crash cancels them all.
    pub fn after(&self, time: Duration, act: impl FnOnce(&mut A, &Self) + 'static) -> Timer {
        // A timer outlives the request at which it was set, and so its deadline.
        let context = Self::new(&self.node, &self.links, self.node.detached.context(None));
        let due = self.job.now().saturating_add(nanos(time));
        let (timer, handle) = abortable(async move {
            context.job.sleep_until(due).await;
            let act = || context.with(|actor| act(actor, &context));
            context.links.run.event(&context.job, false, act);
        });
        self.node.detached.spawn(async move { _ = timer.await });
        Timer(handle)
    }

    /// Writes the state that the actor will be made from after a crash.
    ///
    /// The write begins at once, and takes the actor's `sync` time. Writes end in order, and a crash
    /// loses those that have not. Await the result to wait for this one; dropping it does not stop it.
    pub fn persist(&self, state: A::Durable) -> Persist {
        let (job, mut storage) = (self.job.clone(), self.node.storage.borrow_mut());
        let takes = job.draw(&storage.sync);
        let ends = storage.write(state, job.now(), takes);
        note!(
            debug,
            job,
            origin = job.origin(),
            "persists until {}",
            Time(ends)
        );
        Persist { job, ends }
    }
}

impl<A: Actor> Deref for Context<A> {
    type Target = Task;

    fn deref(&self) -> &Task {
        &self.task
    }
}

impl<A: Actor> fmt::Debug for Context<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.task.fmt(f)
    }
}

/// A timer that [`Context::after`] has set. Dropping this leaves it set.
#[derive(Debug)]
pub struct Timer(AbortHandle);

impl Timer {
    /// Keeps it from going off, unless it has.
    pub fn cancel(&self) {
        self.0.abort();
    }
}

/// A write that [`Context::persist`] has begun. Awaiting it waits until it would survive a crash.
pub struct Persist {
    job: JobContext,
    ends: Nanos,
}

impl IntoFuture for Persist {
    type Output = ();
    type IntoFuture = Pin<Box<dyn Future<Output = ()>>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { self.job.sleep_until(self.ends).await })
    }
}

impl fmt::Debug for Persist {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a write that ends at {}", Time(self.ends))
    }
}
