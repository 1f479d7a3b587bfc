//! What only an actor can do: timers, spawned work and durable state.

use std::any::Any;
use std::cell::{Cell, Ref, RefCell, RefMut};
use std::fmt;
use std::ops::Deref;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::time::Duration;

use super::Actor;
use super::address::{Address, Group};
use super::storage::Storage;
use super::task::{Links, Task};
use super::timer::{BackgroundWork, Timer};
use super::values::nanos;
use super::world::ActorState;
use crate::engine::{
    BackgroundSpan, JobContext, RemarkKind, ReplicaKey, TiePhase, note, yield_now,
};
use crate::report::human::Span;
use crate::value::{Nanos, Time};

/// What a timer waits for once its time has come.
#[derive(Clone, Copy)]
enum TimerKind {
    Plain,
    WhenIdle,
    /// The timer ends work that needs no worker, and that traces show under this name.
    Background(&'static str),
}

/// What lasts of one replica through its crashes.
pub(super) struct Node<A: Actor> {
    pub group: Group<A>,
    pub number: usize,
    pub replica: ReplicaKey,
    /// `None` before it starts, and in a crash that it does not survive.
    pub actor: RefCell<Option<A>>,
    pub is_up: Cell<bool>,
    pub storage: RefCell<Storage<A::Durable>>,
    /// Whether the request that is being handled has a worker that spawned work may keep.
    pub offers_worker: Cell<bool>,
}

impl<A: Actor> ActorState<A> for Node<A> {
    fn borrow_mut(&self) -> Option<RefMut<'_, A>> {
        RefMut::filter_map(self.actor.borrow_mut(), Option::as_mut).ok()
    }

    fn running(&self) -> Option<Ref<'_, A>> {
        let actor = Ref::filter_map(self.actor.borrow(), Option::as_ref);
        actor.ok().filter(|_| self.is_up.get())
    }

    fn survivor(&self) -> Option<Ref<'_, A>> {
        let actor = Ref::filter_map(self.actor.borrow(), Option::as_ref);
        actor.ok().filter(|_| !self.is_up.get())
    }

    fn persisted(&self, now: Nanos) -> Option<Ref<'_, dyn Any>> {
        Ref::filter_map(self.storage.borrow(), |storage| {
            Some(storage.safe_at(now)? as &dyn Any)
        })
        .ok()
    }

    fn take(&self) -> Option<A> {
        self.actor.take()
    }
}

/// Lets an actor set timers, start `async` work and persist its state.
///
/// A context dereferences to a [`Task`], so an actor can also call other actors, read the time and
/// record metrics, as a client does.
///
/// [`Actor::handle`] cannot wait. To wait for something before replying, [`spawn`](Self::spawn) the
/// work, and reach the actor's state from there through [`with`](Self::with):
///
/// ```
/// # use parlor::sim::{self, *};
/// # struct Echo;
/// # impl Actor for Echo {
/// #     type Request = u64;
/// #     type Reply = u64;
/// #     type Durable = ();
/// #     fn handle(&mut self, number: u64, responder: Responder<u64>, _: &Context<Self>) {
/// #         responder.reply(number);
/// #     }
/// # }
/// /// Remembers the replies of a slow backend.
/// struct Cache {
///     backend: Group<Echo>,
///     known: std::collections::BTreeMap<u64, u64>,
/// }
///
/// impl Actor for Cache {
///     type Request = u64;
///     type Reply = u64;
///     type Durable = ();
///
///     fn handle(&mut self, key: u64, responder: Responder<u64>, context: &Context<Self>) {
///         if let Some(&value) = self.known.get(&key) {
///             return responder.reply(value);
///         }
///         let backend = self.backend;
///         context.spawn(async move |context| {
///             let Ok(value) = context.call(backend, key).await else {
///                 return responder.fail();
///             };
///             context.with(|cache| cache.known.insert(key, value));
///             responder.reply(value);
///         });
///     }
/// }
///
/// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// # struct Example {}
/// # impl Model for Example {
/// # const NAME: &str = "example";
/// # fn build(&self, builder: &mut Builder) {
/// # let backend = builder.group("backend", 1);
/// # builder.actors(backend, |_, _| Echo);
/// # let cache = builder.group("cache", 1);
/// # builder.actors(cache, move |_, _| Cache { backend, known: Default::default() });
/// # builder.clients("users", async move |task| task.call(cache, 7).await.map(drop));
/// # }}
/// // A client asks the cache for the same key five times.
/// let report = sim::run::<Example>("clients = [{ repeat = 5 }]")?;
/// assert_eq!(report.metric("actors.cache.requests"), Some(5.0));
/// assert_eq!(report.metric("actors.backend.requests"), Some(1.0));
/// # Ok::<(), parlor::RunError>(())
/// ```
pub struct Context<A: Actor> {
    task: Task,
    pub(super) node: Rc<Node<A>>,
}

impl<A: Actor> Context<A> {
    #[inline]
    pub(super) fn new(node: &Rc<Node<A>>, links: &Rc<Links>, job: JobContext) -> Self {
        Self {
            task: Task::new(job, links),
            node: Rc::clone(node),
        }
    }

    /// The actor's own address.
    pub fn address(&self) -> Address<A> {
        self.group().replica(self.node.number)
    }

    /// The group that the actor belongs to.
    pub fn group(&self) -> Group<A> {
        self.node.group
    }

    /// The other replicas of the actor's group, in order of their numbers.
    pub fn peers(&self) -> impl Iterator<Item = Address<A>> + use<A> {
        let own = self.address();
        self.group().iter().filter(move |&other| other != own)
    }

    /// Starts `async` work, as in `context.spawn(async move |context| { … })`.
    ///
    /// The actor handles other messages while the work waits. Within a handler, the work inherits the
    /// request's deadline. A crash drops the work.
    pub fn spawn(&self, work: impl AsyncFnOnce(&Self) + 'static) {
        self.start_job(false, work);
    }

    /// Starts `async` work that keeps the current request's worker busy until the work ends, as a
    /// blocked thread in a pool would.
    ///
    /// If there is no worker to keep, this acts as [`spawn`](Self::spawn). That is so in a timer, and
    /// on a second call for the same request.
    pub fn spawn_blocking(&self, work: impl AsyncFnOnce(&Self) + 'static) {
        self.start_job(true, work);
    }

    #[inline]
    fn start_job(&self, blocks: bool, work: impl AsyncFnOnce(&Self) + 'static) {
        let mut job = self.job.clone();
        job.holds_worker = blocks && self.node.offers_worker.take();
        let holds_worker = job.holds_worker;
        let context = Self::new(&self.node, &self.links, job);
        let job = async move {
            // Calling `work` is the model's own code too.
            let work = pin!(async { work(&context).await });
            context.links.run.events(&context.job, false, work).await;
        };
        self.job
            .jobs
            .spawn(self.node.replica, holds_worker, Box::pin(job));
    }

    /// Calls `act` with the actor's state. Spawned work uses this to read or change the state between
    /// two `await`s.
    ///
    /// # Panics
    ///
    /// If the state is already borrowed: in `handle`, `start`, a timer, or another `with`.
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

    /// Sets a timer that calls `act` once `time` has passed.
    ///
    /// An actor may have any number of timers. A crash cancels them all.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use parlor::sim::{self, *};
    /// /// A lock that frees itself 10 seconds after it was taken.
    /// struct Lease {
    ///     is_held: bool,
    /// }
    ///
    /// impl Actor for Lease {
    ///     type Request = ();
    ///     /// Whether the caller got the lock.
    ///     type Reply = bool;
    ///     type Durable = ();
    ///
    ///     fn handle(&mut self, _: (), responder: Responder<bool>, context: &Context<Self>) {
    ///         responder.reply(!self.is_held);
    ///         if !self.is_held {
    ///             self.is_held = true;
    ///             context.after(Duration::from_secs(10), |lease, _| lease.is_held = false);
    ///         }
    ///     }
    /// }
    ///
    /// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
    /// # struct Example {}
    /// # impl Model for Example {
    /// # const NAME: &str = "example";
    /// # fn build(&self, builder: &mut Builder) {
    /// # let lease = builder.group("lease", 1);
    /// # builder.actors(lease, |_, _| Lease { is_held: false });
    /// // In a client:
    /// # builder.clients("users", async move |task| {
    /// assert_eq!(task.call(lease, ()).await, Ok(true));
    /// assert_eq!(task.call(lease, ()).await, Ok(false));
    /// task.sleep(Duration::from_secs(11)).await;
    /// assert_eq!(task.call(lease, ()).await, Ok(true));
    /// # Ok(()) });
    /// # }}
    /// # assert!(sim::run::<Example>("clients = [{}]")?.passed());
    /// # Ok::<(), parlor::RunError>(())
    /// ```
    pub fn after(&self, time: Duration, act: impl FnOnce(&mut A, &Self) + 'static) -> Timer {
        self.set_timer(time, TimerKind::Plain, act)
    }

    /// Sets a timer that waits for `time`, and then until the actor is idle: no request is in its
    /// mailbox or occupies a worker.
    pub fn when_idle(&self, time: Duration, act: impl FnOnce(&mut A, &Self) + 'static) -> Timer {
        self.set_timer(time, TimerKind::WhenIdle, act)
    }

    /// Sets a timer for the end of work that needs no worker, such as a write to disk. Traces show
    /// the time until then under this `name`.
    pub fn in_background(
        &self,
        name: &'static str,
        time: Duration,
        act: impl FnOnce(&mut A, &Self) + 'static,
    ) -> Timer {
        self.set_timer(time, TimerKind::Background(name), act)
    }

    fn set_timer(
        &self,
        time: Duration,
        kind: TimerKind,
        act: impl FnOnce(&mut A, &Self) + 'static,
    ) -> Timer {
        // A timer belongs to no request.
        let context = Self::new(
            &self.node,
            &self.links,
            JobContext::new(&self.job.jobs, self.job.task),
        );
        let began = self.job.now();
        let time = match kind {
            TimerKind::Background(_) => self.job.engine().core().slowed(self.job.task, nanos(time)),
            TimerKind::Plain | TimerKind::WhenIdle => nanos(time),
        };
        let due = began.saturating_add(time);
        let timer = async move {
            let job = &context.job;
            match kind {
                TimerKind::Plain => {
                    job.local_timer(due, TiePhase::Endings).await;
                    if context.links.run.is_guarded {
                        job.remark(
                            RemarkKind::Timer,
                            &format_args!("a timer of {} fires", Span(time)),
                        );
                    }
                }
                TimerKind::WhenIdle => {
                    job.local_timer(due, TiePhase::Idle).await;
                    job.until_idle(context.node.replica).await;
                }
                TimerKind::Background(name) => {
                    let span = BackgroundSpan { name, began };
                    let mut work = BackgroundWork {
                        job,
                        span,
                        has_ended: false,
                    };
                    job.timer(due, TiePhase::Endings).await;
                    work.end();
                }
            }
            context
                .links
                .run
                .event(job, false, || context.with(|actor| act(actor, &context)));
        };
        Timer(
            self.job
                .jobs
                .spawn(self.node.replica, false, Box::pin(timer)),
        )
    }

    /// Writes the state that the actor will be made from after a crash.
    ///
    /// The write begins at once, and takes the actor's `sync` time, or longer in a slow fault. Writes end in order, and a crash
    /// loses those that have not ended. Await the result to wait until this write is safe. Dropping the
    /// result does not stop the write.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use parlor::sim::{self, *};
    /// struct Total(u64);
    ///
    /// impl Actor for Total {
    ///     type Request = u64;
    ///     type Reply = u64;
    ///     type Durable = u64;
    ///
    ///     fn handle(&mut self, amount: u64, responder: Responder<u64>, context: &Context<Self>) {
    ///         self.0 += amount;
    ///         let total = self.0;
    ///         let write = context.persist(total);
    ///         context.spawn(async move |_| {
    ///             write.await;
    ///             responder.reply(total);
    ///         });
    ///     }
    /// }
    ///
    /// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
    /// # struct Example {}
    /// # impl Model for Example {
    /// # const NAME: &str = "example";
    /// # fn build(&self, builder: &mut Builder) {
    /// // In `Model::build`:
    /// let total = builder.group("total", 1);
    /// builder.actors(total, |_, saved| Total(saved.unwrap_or(0)));
    /// builder.clients("users", async move |task| {
    ///     assert_eq!(task.call(total, 5).await, Ok(5));
    ///     // The actor crashes and restarts meanwhile.
    ///     task.sleep(Duration::from_secs(3)).await;
    ///     assert_eq!(task.call(total, 1).await, Ok(6));
    ///     Ok(())
    /// });
    /// # }}
    ///
    /// let report = sim::run::<Example>(
    ///     r#"
    ///     clients = [{}]
    ///     faults = [{ kind = "crash", target = "actors.total", at = "1s", for = "1s" }]
    ///     "#,
    /// )?;
    /// assert!(report.passed());
    /// # Ok::<(), parlor::RunError>(())
    /// ```
    pub fn persist(&self, state: A::Durable) -> Persist {
        let job = self.job.clone();
        let mut storage = self.node.storage.borrow_mut();
        let takes = job.draw(&storage.sync);
        let takes = job.engine().core().slowed(job.task, takes);
        let now = job.now();
        let ends = storage.write(state, job.now(), takes);
        job.remark(
            RemarkKind::Sync,
            &format_args!("begins a sync of {}", Span(ends - now)),
        );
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
                yield_now().await;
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
