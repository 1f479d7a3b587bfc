//! What only an actor can do: timers, spawned work and durable state.

use std::cell::{Cell, Ref, RefCell};
use std::fmt;
use std::ops::Deref;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::time::Duration;

use super::Actor;
use super::address::{Address, Group};
use super::storage::Storage;
use super::task::{Links, Task};
use super::timers::{Scheduled, Timer, TimerQueue};
use super::values::{Message, nanos};
use super::world::ActorState;
use crate::engine::{BackgroundSpan, Effects, JobContext, note};
use crate::value::{Nanos, Time};

pub(super) type TimerAction<A> = Box<dyn FnOnce(&mut A, &Context<A>)>;

/// What lasts of one replica through its crashes.
pub(super) struct ReplicaState<A: Actor> {
    pub group: Group<A>,
    pub number: usize,
    /// `None` before it starts, and in a crash that it does not survive.
    pub actor: RefCell<Option<A>>,
    pub is_up: Cell<bool>,
    pub storage: RefCell<Storage<A::Durable>>,
    pub timers: RefCell<TimerQueue<TimerAction<A>>>,

    pub effects: Rc<Effects<Message<A::Reply>>>,
}

impl<A: Actor> ActorState<A> for ReplicaState<A> {
    fn running(&self) -> Option<Ref<'_, A>> {
        let actor = Ref::filter_map(self.actor.borrow(), Option::as_ref);
        actor.ok().filter(|_| self.is_up.get())
    }

    fn take(&self) -> Option<A> {
        self.actor.take()
    }
}

/// An actor's way to the simulation. It has all the methods of a [`Task`] too.
pub struct Context<A: Actor> {
    task: Task,
    pub(super) node: Rc<ReplicaState<A>>,
}

impl<A: Actor> Context<A> {
    #[inline]
    pub(super) fn new(node: &Rc<ReplicaState<A>>, links: &Rc<Links>, job: JobContext) -> Self {
        Self {
            task: Task::new(job, links),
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
        self.start_job(false, work);
    }

    /// The same, but the work keeps the worker of the request that is being handled until it ends, as in
    /// a pool of threads. Where there is none, as in a timer or for a second time, it is
    /// [`spawn`](Self::spawn).
    pub fn spawn_blocking(&self, work: impl AsyncFnOnce(&Self) + 'static) {
        self.start_job(true, work);
    }

    #[inline]
    fn start_job(&self, blocks: bool, work: impl AsyncFnOnce(&Self) + 'static) {
        self.node.effects.spawn(&self.job, blocks, |job| {
            let context = Self::new(&self.node, &self.links, job);
            async move {
                // Calling `work` is the model's own code too.
                let work = pin!(async { work(&context).await });
                (context.links.run).events(&context.job, false, work).await;
            }
        });
    }

    /// Gives spawned work the actor's state, between two of its waits.
    ///
    /// # Panics
    ///
    /// Where the state is at hand already: in `handle`, `start`, a timer, or another `with`.
    #[track_caller]
    pub fn with<T>(&self, act: impl FnOnce(&mut A) -> T) -> T {
        let mut state = self.node.actor.try_borrow_mut();
        let Ok(Some(actor)) = state.as_deref_mut() else {
            panic!(
                "`with` is for spawned work, and cannot be nested; use the `self` that is at hand"
            );
        };
        self.links.run.has_changed.set(true);
        act(actor)
    }

    /// Sets a timer, of which an actor may have any number. A crash cancels them all.
    pub fn after(&self, time: Duration, act: impl FnOnce(&mut A, &Self) + 'static) -> Timer {
        self.set_timer(time, false, None, Box::new(act))
    }

    /// The same, but the timer then waits until no request is in the mailbox or has a worker.
    pub fn when_idle(&self, time: Duration, act: impl FnOnce(&mut A, &Self) + 'static) -> Timer {
        self.set_timer(time, true, None, Box::new(act))
    }

    /// Sets a timer for the end of work that needs no worker, such as a write to disk. Traces show
    /// the time until then under this `name`.
    pub fn in_background(
        &self,
        name: &'static str,
        time: Duration,
        act: impl FnOnce(&mut A, &Self) + 'static,
    ) -> Timer {
        let began = self.job.now();
        self.set_timer(
            time,
            false,
            Some(BackgroundSpan { name, began }),
            Box::new(act),
        )
    }

    fn set_timer(
        &self,
        time: Duration,
        waits_for_idle: bool,
        background: Option<BackgroundSpan>,
        action: TimerAction<A>,
    ) -> Timer {
        let due = self.job.now().saturating_add(nanos(time));
        self.node
            .timers
            .borrow_mut()
            .set(due, waits_for_idle, Scheduled { action, background })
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

/// A write that [`Context::persist`] has begun. Awaiting it waits until it would survive a crash.
pub struct Persist {
    job: JobContext,
    ends: Nanos,
}

impl IntoFuture for Persist {
    type Output = ();
    type IntoFuture = Pin<Box<dyn Future<Output = ()>>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            // A loop of writes that take no time must yield, or the watchdog would never see it.
            if self.ends <= self.job.now() {
                crate::engine::step_aside().await;
            }
            self.job.sleep_until(self.ends).await;
        })
    }
}

impl fmt::Debug for Persist {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a write that ends at {}", Time(self.ends))
    }
}
