//! Takes a model's declarations.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Actor;
use super::address::Group;
use super::declarations::{CrowdDeclaration, CrowdSpec, Declarations, clients};
use super::handles::{Check, Counter, Distribution, Histogram, History};
use super::history::Recorder;
use super::judge::Judge;
use super::keys::{UserTables, find};
use super::linearizability::Specification;
use super::metrics::ModelMetrics;
use super::model_keys::{BuildSetup, Description, Installation};
use super::model_run::ModelRun;
use super::nemesis::{Nemesis, NemesisDeclaration};
use super::task::Task;
use super::values::{Failure, MailOf};
use super::world::World;
use crate::engine::{
    self, ActorSpec, CallPolicy, Calling, GroupKind, MAX_SHARDS, Origin, VisitProfile, VisitorsSpec,
};
use crate::value::{Delay, KeyPath, MILLISECOND, Problem, Unit, within};

/// Collects a model's actors, clients, checks and metrics in [`Model::build`](super::Model::build).
///
/// Each part has a name, by which scenarios and reports refer to it. A name must not contain a dot, and
/// must be unique among the parts of its kind. Most methods return a small `Copy` handle, to move into
/// the closures that use the part.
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
/// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// # struct Example {}
/// # impl Model for Example {
/// # const NAME: &str = "example";
/// # fn build(&self, builder: &mut Builder) {
/// // In `Model::build`, where `Echo` is an actor that replies with its request:
/// let echo = builder.group("echo", 1);
/// builder.actors(echo, |_replica, _saved| Echo);
///
/// let unchanged = builder.check("unchanged");
/// let round_trip = builder.histogram("round_trip");
/// builder.clients("users", async move |task| {
///     let began = task.now();
///     let reply = task.call(echo, 7).await?;
///     task.time(round_trip, task.now() - began);
///     task.check(unchanged, reply == 7, || format!("7 came back as {reply}"));
///     Ok(())
/// });
/// # }}
///
/// // The scenario picks the parts by their names.
/// let report = sim::run::<Example>(
///     r#"
///     actors = [{ name = "echo", service = "5ms" }]
///     clients = [{ name = "users", repeat = 10 }]
///     "#,
/// )?;
/// assert!(report.passed());
/// assert_eq!(report.metric("model.round_trip.mean"), Some(0.005));
/// # Ok::<(), parlor::RunError>(())
/// ```
pub struct Builder {
    pub(super) setup: BuildSetup,
    entries: UserTables,
    pub(super) declared: Declarations,

    nemeses: Vec<NemesisDeclaration>,
    pub(super) judge: Judge,
    /// `None` for the default.
    pub(super) max_events: Option<u64>,
    counters: Vec<&'static str>,
    histograms: Vec<(&'static str, Unit)>,
    /// Each with its kind.
    pub(super) names: Vec<(&'static str, &'static str)>,
    /// The first thing that is wrong.
    pub(super) problem: Option<Problem>,
}

impl Builder {
    /// Declares a group of actors, which scenarios know as `actors.NAME`. It has this many `replicas`
    /// unless the scenario says otherwise. [`actors`](Self::actors) must then say how each is made.
    pub fn group<A: Actor>(&mut self, name: &'static str, replicas: usize) -> Group<A> {
        self.claim("actors", name);
        let entries = &self.entries.actors;
        let entry = find(entries.iter().map(|entry| entry.name.as_deref()), name);
        let keys = entry
            .map(|index| entries[index].clone())
            .unwrap_or_default();
        let origin = Origin::named("actors", entry.unwrap_or(entries.len()), Some(name));
        let replicas = keys.replicas.unwrap_or(replicas as u64);
        let checked = within(origin.path().key("replicas"), replicas, 1..=MAX_SHARDS);
        self.note(checked.and_then(|()| keys.calls.check(&origin.path())));
        // These stand for the group's other metrics.
        let mut kinds = vec!["calls", "mailbox", "time", "wait"];
        for &kind in A::KINDS {
            self.note(check_name("requests", kind, kinds.contains(&kind)));
            kinds.push(kind);
        }
        let policy = CallPolicy::new(
            Calling::Service(origin.name.clone()),
            keys.route,
            &keys.calls,
        );
        let spec = ActorSpec::new(
            origin,
            &keys.actor,
            GroupKind::Actors,
            replicas.clamp(1, MAX_SHARDS),
        )
        .with_health_check(keys.health_check.and_then(|key| key.0));
        let sync = keys.sync.unwrap_or(Delay::Fixed(MILLISECOND));
        self.declared.groups.add(spec, sync, Some(policy))
    }

    /// Says how to make each actor of a group, when the run begins and again after each crash.
    ///
    /// `make` gets the replica's number, and the state that the replica last
    /// [persisted](super::Context::persist), if there is any.
    pub fn actors<A: Actor>(
        &mut self,
        group: Group<A>,
        make: impl Fn(usize, Option<A::Durable>) -> A + 'static,
    ) {
        self.declared.groups.get_mut(group).make = Some(Rc::new(make));
    }

    /// Allows a group's replicas to be spread over several threads, or several worker processes, in a
    /// run on the real clock.
    ///
    /// A run keeps to one thread unless every group is distributed, and there is no invariant,
    /// final check, history or nemesis, which must see everything. Each thread builds the model for itself, so
    /// what `build` creates is then shared only by the tasks of that thread.
    pub fn distribute<A: Actor>(&mut self, group: Group<A>)
    where
        A::Request: Serialize + DeserializeOwned + Send,
        A::Reply: Serialize + DeserializeOwned + Send,
    {
        self.declared.groups.get_mut(group).distribute = Some(MailOf::<A>::distribute);
    }

    /// Declares a crowd: clients that all run `visit`. Scenarios know it as `clients.NAME`. It runs only
    /// if the scenario has a `[[clients]]` table for it, which says how many visits are made and when.
    ///
    /// Write `visit` as `async move |task| { … }`. A visit that returns an error counts as failed.
    pub fn clients(
        &mut self,
        name: &'static str,
        visit: impl AsyncFn(&Task) -> Result<(), Failure> + 'static,
    ) {
        self.claim("clients", name);
        let entries = &self.entries.clients;
        if let Some(entry) = find(
            entries.iter().map(|entry| entry.load.crowd.name.as_deref()),
            name,
        ) {
            let load = entries[entry].load.clone();
            let origin = Origin::picking("clients", (entry, load.crowd.name.as_deref()), name);
            let calls = &load.crowd.calls;
            let think = load.crowd.think.clone();
            self.note(calls.check(&origin.path()));
            let policy = CallPolicy::new(Calling::Crowd(origin.name.clone()), load.route, calls);
            // What a visit does is not known beforehand.
            let profile = VisitProfile {
                requests: 0,
                waits: true,
            };
            self.declared.crowds.push(CrowdDeclaration {
                spec: CrowdSpec::Visitors(VisitorsSpec {
                    origin,
                    load,
                    visit: profile,
                    actor: None,
                }),
                policy: Some(policy),
                members: clients(think, visit),
            });
        }
    }

    /// Declares a nemesis: a task that sees every actor, and begins and heals faults. It runs only if the
    /// scenario has a `[[nemeses]]` table for it, until that table's `until` or the run's `duration`. Its faults
    /// are then healed.
    ///
    /// Write `plot` as `async move |nemesis| { … }`. [`Nemesis`] has an example.
    pub fn nemesis(&mut self, name: &'static str, plot: impl AsyncFnOnce(&Nemesis) + 'static) {
        self.claim("nemeses", name);
        let entries = &self.entries.nemeses;
        if let Some(entry) = find(entries.iter().map(|entry| entry.name.as_deref()), name) {
            self.nemeses.push(NemesisDeclaration {
                name,
                until: entries[entry]
                    .until
                    .map_or(self.setup.closing_time, |time| time.0),
                plot: Box::new(|nemesis| Box::pin(async move { plot(&nemesis).await })),
            });
        }
    }

    /// Declares a check that actors and clients evaluate in their own code, with [`Task::check`].
    pub fn check(&mut self, name: &'static str) -> Check {
        self.claim("checks", name);
        let scores = self.judge.scores.get_mut();
        scores.push(engine::Check::new(name));
        Check(scores.len() - 1)
    }

    /// Declares a check that is evaluated after every event that may have changed an actor. `rule`
    /// returns an error that says what is wrong, and may keep state between calls. [`World`] has an
    /// example.
    pub fn invariant(
        &mut self,
        name: &'static str,
        rule: impl FnMut(&World) -> Result<(), String> + 'static,
    ) {
        let Check(check) = self.check(name);
        self.judge
            .invariants
            .get_mut()
            .push((check, Box::new(rule), true));
    }

    /// Declares a check that is evaluated once, at the end of the run. By then the last client and
    /// fault have ended, and the actors have run on for the scenario's `settle` time.
    pub fn final_check(
        &mut self,
        name: &'static str,
        rule: impl FnMut(&World) -> Result<(), String> + 'static,
    ) {
        let Check(check) = self.check(name);
        self.judge
            .final_checks
            .get_mut()
            .push((check, Box::new(rule)));
    }

    /// Declares a check that the operations recorded with [`Task::record`] are linearizable.
    ///
    /// They are if one copy of `initial` could have given the same outcomes, by applying each
    /// operation at some instant between its call and its return.
    ///
    /// ```
    /// # use parlor::sim::{self, *};
    /// /// Hands out the numbers 1, 2, 3 and so on. It is both the specification and the actor.
    /// #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    /// struct Tickets(u64);
    ///
    /// impl Specification for Tickets {
    ///     type Operation = ();
    ///     type Outcome = u64;
    ///
    ///     fn apply(&mut self, _: &()) -> u64 {
    ///         self.0 += 1;
    ///         self.0
    ///     }
    /// }
    ///
    /// # impl Actor for Tickets {
    /// #     type Request = ();
    /// #     type Reply = u64;
    /// #     type Durable = ();
    /// #     fn handle(&mut self, _: (), responder: Responder<u64>, _: &Context<Self>) {
    /// #         responder.reply(self.apply(&()));
    /// #     }
    /// # }
    /// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
    /// # struct Example {}
    /// # impl Model for Example {
    /// # const NAME: &str = "example";
    /// # fn build(&self, builder: &mut Builder) {
    /// // In `Model::build`:
    /// let tickets = builder.group("tickets", 1);
    /// builder.actors(tickets, |_, _| Tickets(0));
    /// let history = builder.history("linearizable", Tickets(0));
    /// builder.clients("users", async move |task| {
    ///     task.record(history, (), task.call(tickets, ())).await?;
    ///     Ok(())
    /// });
    /// # }}
    ///
    /// let clients = "clients = [{ count = 3, route = 'home' }]";
    /// assert!(sim::run::<Example>(clients)?.passed());
    ///
    /// // Two replicas that count apart hand out the same number twice.
    /// let replicated = format!("{clients}\nactors = [{{ replicas = 2 }}]");
    /// assert!(!sim::run::<Example>(&replicated)?.passed());
    /// # Ok::<(), parlor::RunError>(())
    /// ```
    pub fn history<S: Specification>(&mut self, name: &'static str, initial: S) -> History<S> {
        let Check(check) = self.check(name);
        self.judge
            .histories
            .push((check, Box::new(Recorder::new(initial))));
        History(self.judge.histories.len() - 1, PhantomData)
    }

    /// Declares the metric `model.NAME`, which [`Task::count`] adds to.
    pub fn counter(&mut self, name: &'static str) -> Counter {
        self.claim("metrics", name);
        self.counters.push(name);
        Counter(self.counters.len() - 1)
    }

    /// Declares the metrics `model.NAME.mean`, `model.NAME.p99` and so on, for the durations that
    /// [`Task::time`] records.
    pub fn histogram(&mut self, name: &'static str) -> Histogram {
        Histogram(self.add_histogram(name, Unit::Seconds))
    }

    /// Declares the metrics `model.NAME.mean`, `model.NAME.p99` and so on, for the whole numbers that
    /// [`Task::sample`] records, such as the sizes of batches.
    pub fn distribution(&mut self, name: &'static str) -> Distribution {
        Distribution(self.add_histogram(name, Unit::Number))
    }

    /// Rejects the scenario as invalid. The error says `why`, and points at `key` in its `[model]` table.
    pub fn refuse(&mut self, key: &str, why: impl Display) {
        let at = key
            .split('.')
            .fold(KeyPath::root().key("model"), |at, key| at.key(key));
        self.note(Err(Problem::new(at, why.to_string())));
    }

    pub(super) fn new(setup: BuildSetup, entries: UserTables) -> Self {
        Self {
            setup,
            entries,
            declared: Declarations::default(),

            nemeses: Vec::new(),
            judge: Judge::default(),
            max_events: None,
            counters: Vec::new(),
            histograms: Vec::new(),
            names: Vec::new(),
            problem: None,
        }
    }

    /// Adds what has been declared to a file's description.
    pub(super) fn describe(self, description: &mut Description) {
        // A check of the whole world must see every actor at once.
        if self.judge.sees_everything() {
            description
                .topology
                .keep_to_one_thread("a check must see everything");
        }
        if !self.nemeses.is_empty() {
            description.topology.has_nemesis = true;
            description
                .topology
                .keep_to_one_thread("a nemesis must see everything");
        }
        self.declared.describe(description);
        self.judge.write_to(&mut description.blank);
        let metrics = ModelMetrics::new(&self.counters, &self.histograms, &self.setup.measurement);
        metrics.write_to(&mut description.blank);
    }

    /// Gives its code to a thread's engine. `is_guarded` is as [`ModelRun`] has it.
    pub(super) fn install(self, installation: &mut Installation, is_guarded: bool) {
        assert!(
            is_guarded || !self.judge.sees_everything(),
            "only a guarded run can judge the whole world"
        );
        let world = World {
            groups: self
                .declared
                .groups
                .all()
                .iter()
                .map(|group| group.states())
                .collect(),
            now: Cell::new(0),
        };
        let metrics = ModelMetrics::new(&self.counters, &self.histograms, &self.setup.measurement);
        let engine = Rc::clone(&installation.engine);
        let run = ModelRun::new(
            &engine,
            world,
            self.judge,
            metrics,
            self.max_events,
            is_guarded,
        );
        self.declared.install(installation, &run);
        for nemesis in self.nemeses {
            nemesis.install(&engine, &run);
        }
        if is_guarded {
            let watched = Rc::clone(&run);
            let ended = Rc::clone(&run);
            engine.on_signal(move || watched.check_for_stall());
            engine.on_end(move |stats| ended.conclude(stats));
        }
        engine.add_writer(move |stats| run.write_to(stats));
    }

    fn add_histogram(&mut self, name: &'static str, unit: Unit) -> usize {
        self.claim("metrics", name);
        self.histograms.push((name, unit));
        self.histograms.len() - 1
    }

    pub(super) fn claim(&mut self, kind: &'static str, name: &'static str) {
        self.note(check_name(kind, name, self.names.contains(&(kind, name))));
        self.names.push((kind, name));
    }

    fn note(&mut self, checked: Result<(), Problem>) {
        self.problem = self.problem.take().or(checked.err());
    }
}

fn check_name(kind: &str, name: &str, is_taken: bool) -> Result<(), Problem> {
    if name.is_empty() || name.contains('.') {
        Err(mistake(format!(
            "names {kind} {name:?}, but a name must be text without a dot"
        )))
    } else if is_taken {
        Err(mistake(format!(
            "cannot name {kind} `{name}`, which is taken"
        )))
    } else {
        Ok(())
    }
}

/// One in the model's code, rather than in the scenario.
pub(super) fn mistake(what: String) -> Problem {
    Problem::new(KeyPath::root(), format!("the model {what}"))
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("names", &self.names)
            .finish_non_exhaustive()
    }
}
