//! A nemesis: a task that watches all actors, and hits them with faults at the worst moment.
//!
//! It is no replica and no client, so it is not a job. It is polled when its alarm rings, and after every event that
//! may have changed an actor.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;
use std::future::poll_fn;
use std::ops::Range;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rand::RngExt;

use super::fault::Fault;
use super::model_run::ModelRun;
use super::values::{Delay, nanos};
use super::world::World;
use crate::engine::{
    Engine, Process, ProcessKey, RandomStream, StrikeKey, TaskKey, Wakeup, stream,
};
use crate::value::{Chance, Nanos};

/// The tokens of a nemesis's alarms.
const GO_ON: u32 = 0;
const STOP: u32 = 1;

type Plot = Pin<Box<dyn Future<Output = ()>>>;

/// A nemesis that the scenario has asked for.
pub(super) struct NemesisDeclaration {
    pub name: &'static str,
    pub until: Nanos,
    pub plot: Box<dyn FnOnce(Rc<Nemesis>) -> Plot>,
}

/// Lets a [nemesis](super::Builder::nemesis) see every actor, wait, and begin and heal faults.
///
/// A condition is tested right after each event that may have changed an actor. So a fault that follows it begins
/// before any message of that event has arrived.
///
/// ```
/// # use std::time::Duration;
/// # use parlor::sim::{self, *};
/// struct Node {
///     is_leader: bool,
/// }
///
/// # impl Actor for Node {
/// #     type Request = ();
/// #     type Reply = ();
/// #     type Durable = ();
/// #     fn start(&mut self, context: &Context<Self>) {
/// #         if context.number() == 1 {
/// #             context.after(Duration::from_secs(1), |node, _| node.is_leader = true);
/// #         }
/// #     }
/// #     fn handle(&mut self, _: (), _: Responder<()>, _: &Context<Self>) {}
/// # }
/// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// # struct Example {}
/// # impl Model for Example {
/// # const NAME: &str = "example";
/// # fn build(&self, builder: &mut Builder) {
/// // In `Model::build`. Node 1 makes itself the leader a second after each start.
/// let nodes = builder.group("nodes", 3);
/// builder.actors(nodes, |_, _| Node { is_leader: false });
/// let crashes = builder.counter("crashed_leaders");
/// builder.nemesis("crash-leaders", async move |nemesis| {
///     loop {
///         let find_leader = |world: &World| Some(world.actors(nodes).find(|(_, node)| node.is_leader)?.0);
///         let leader = nemesis.wait_for(find_leader).await;
///         let crash = nemesis.begin(Fault::crash(nodes.replica(leader)));
///         nemesis.count(crashes, 1);
///         nemesis.sleep(Duration::from_secs(2)).await;
///         nemesis.heal(crash);
///     }
/// });
/// # }}
///
/// // It crashes the leader at 1, 4 and 7 seconds.
/// let report = sim::run::<Example>("duration = '9s'\nnemeses = [{ name = 'crash-leaders' }]")?;
/// assert_eq!(report.metric("model.crashed_leaders"), Some(3.0));
/// # Ok::<(), parlor::RunError>(())
/// ```
pub struct Nemesis {
    name: &'static str,
    engine: Rc<Engine>,
    run: Rc<ModelRun>,
    process: ProcessKey,
    random: RefCell<RandomStream>,
    /// The faults that it has not healed, by their numbers.
    in_force: RefCell<BTreeMap<u64, StrikeKey>>,
    begun: Cell<u64>,
}

/// A fault that a nemesis has begun, and can [heal](Nemesis::heal). If this is dropped, the fault lasts until the
/// nemesis stops.
#[derive(Debug)]
pub struct ActiveFault(u64);

impl Nemesis {
    /// The actors as they are just now. Do not hold one across an `await`.
    pub fn world(&self) -> &World {
        &self.run.world
    }

    /// The time since the run began. No clock fault changes it.
    pub fn now(&self) -> Duration {
        Duration::from_nanos(self.engine.core().now())
    }

    /// Waits for this long.
    pub async fn sleep(&self, time: Duration) {
        let due = nanos(self.now()).saturating_add(nanos(time));
        let alarm = self.engine.core().set_alarm(self.wakeup(GO_ON), due);
        self.wait_until(|_| self.engine.core().has_fired(alarm))
            .await;
    }

    /// Waits until `find` finds something in the world, and gives that.
    pub async fn wait_for<T>(&self, mut find: impl FnMut(&World) -> Option<T>) -> T {
        poll_fn(|context| {
            // A combinator such as `FuturesUnordered` polls again only what has been woken.
            context.waker().wake_by_ref();
            find(self.world()).map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Waits until `holds` is true of the world.
    pub async fn wait_until(&self, mut holds: impl FnMut(&World) -> bool) {
        self.wait_for(|world| holds(world).then_some(())).await;
    }

    /// Begins a fault, which lasts until it is healed, or until the nemesis stops.
    ///
    /// # Panics
    ///
    /// If the fault cannot work, such as a pause that is `silent`.
    #[track_caller]
    pub fn begin(&self, fault: Fault) -> ActiveFault {
        let config = match fault.into_config(&self.engine.setup.topology) {
            Ok(config) => config,
            Err(why) => panic!("{why}"),
        };
        let number = self.begun.replace(self.begun.get() + 1);
        if let Some(strike) = self.engine.core().begin_fault(self.name, config) {
            self.in_force.borrow_mut().insert(number, strike);
        }
        ActiveFault(number)
    }

    /// Ends a fault that this nemesis has begun.
    pub fn heal(&self, fault: ActiveFault) {
        if let Some(strike) = self.in_force.borrow_mut().remove(&fault.0) {
            self.engine.core().heal(strike);
        }
    }

    /// Ends every fault that this nemesis has begun.
    pub fn heal_all(&self) {
        for strike in self.in_force.take().into_values() {
            self.engine.core().heal(strike);
        }
    }

    /// Draws a number uniformly from `range`, from the nemesis's own seeded stream.
    ///
    /// # Panics
    ///
    /// If the range is empty.
    #[track_caller]
    pub fn random(&self, range: Range<u64>) -> u64 {
        assert!(!range.is_empty(), "there is no number in {range:?}");
        self.random.borrow_mut().random_range(range)
    }

    /// True with this probability, from 0 to 1.
    pub fn chance(&self, probability: f64) -> bool {
        Chance::clamped(probability).happens(&mut *self.random.borrow_mut())
    }

    /// Draws a duration from `delay`.
    pub fn draw(&self, delay: &Delay) -> Duration {
        Duration::from_nanos(delay.0.draw(&mut *self.random.borrow_mut()))
    }

    /// Adds to a counter.
    pub fn count(&self, counter: super::handles::Counter, amount: u64) {
        self.run.metrics.count(counter.0, amount, nanos(self.now()));
    }

    fn wakeup(&self, token: u32) -> Wakeup {
        Wakeup {
            process: self.process,
            token,
        }
    }
}

impl fmt::Debug for Nemesis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "nemeses.{}", self.name)
    }
}

struct RunningNemesis {
    nemesis: Rc<Nemesis>,
    /// `None` once it has returned or been stopped.
    plot: RefCell<Option<Plot>>,
    /// The nemesis must not look at the world before the actors have started.
    has_begun: Cell<bool>,
}

impl NemesisDeclaration {
    pub fn install(self, engine: &Rc<Engine>, run: &Rc<ModelRun>) {
        let running = engine.add_process(|process| {
            let nemesis = Rc::new(Nemesis {
                name: self.name,
                engine: Rc::clone(engine),
                run: Rc::clone(run),
                process,
                random: RefCell::new(stream(engine.setup.seed, ("nemesis", self.name))),
                in_force: RefCell::default(),
                begun: Cell::new(0),
            });
            let plot = RefCell::new(Some((self.plot)(Rc::clone(&nemesis))));
            RunningNemesis {
                nemesis,
                plot,
                has_begun: Cell::new(false),
            }
        });
        let mut core = engine.core();
        core.set_alarm(running.nemesis.wakeup(GO_ON), 0);
        core.set_alarm(running.nemesis.wakeup(STOP), self.until);
        core.extend_faults_to(self.until);
        let watcher = Rc::downgrade(&running);
        run.on_change(move || watcher.upgrade().iter().for_each(|running| running.poll()));
    }
}

impl RunningNemesis {
    fn poll(&self) {
        let plot = &mut *self.plot.borrow_mut();
        let Some(future) = plot.as_mut().filter(|_| self.has_begun.get()) else {
            return;
        };
        let poll = || {
            future
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()))
        };
        let polled = self
            .nemesis
            .run
            .outside_tasks(&format_args!("{:?}", self.nemesis), poll);
        if polled != Some(Poll::Pending) {
            *plot = None;
        }
    }
}

impl Process for RunningNemesis {
    fn resume(&self, _: TaskKey, token: u32) {
        if token == STOP {
            self.plot.take();
            self.nemesis.heal_all();
        } else if self
            .nemesis
            .run
            .count_alarm(&format_args!("{:?}", self.nemesis))
        {
            self.has_begun.set(true);
            self.poll();
        }
    }
}
