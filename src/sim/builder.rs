//! Takes a model's declarations.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Actor;
use super::address::Group;
use super::handles::{Check, Counter, Distribution, Histogram, History};
use super::history::Recorder;
use super::judge::Judge;
use super::keys::{UserTables, find};
use super::linearizability::Specification;
use super::metrics::ModelMetrics;
use super::model_run::ModelRun;
use super::task::Task;
use super::values::Failure;
use super::wiring::Declarations;
use super::world::World;
use crate::engine::{self, Endpoint, Hosting, MAX_SHARDS, VisitProfile};
use crate::system::{ActorSpec, BuildSetup, CallPolicy, Calling, Deployer, Origin};
use crate::value::{Delay, KeyPath, MILLISECOND, Problem, Unit, within};

/// What a [`Model`](super::Model) declares its parts to.
///
/// Each part has a name without a dot, which no other part of its kind has.
pub struct Builder {
    pub(super) setup: BuildSetup,
    entries: UserTables,
    pub(super) declared: Declarations,

    pub(super) judge: Judge,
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
        let entry = find(entries.iter().map(|it| it.name.as_deref()), name);
        let keys = entry.map(|it| entries[it].clone()).unwrap_or_default();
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
        let hosting = Hosting::Service { takes_posts: true };
        let spec = ActorSpec::new(origin, &keys.actor, hosting, replicas.clamp(1, MAX_SHARDS))
            .with_health_check(keys.health_check.and_then(|key| key.0));
        let sync = keys.sync.unwrap_or(Delay::Fixed(MILLISECOND));
        self.declared.groups.add(spec, sync, Some(policy))
    }

    /// Says how each actor of a group is made, when the run begins and after each crash: from its
    /// replica's number, and what it has last [persisted](super::Context::persist), if anything.
    pub fn actors<A: Actor>(
        &mut self,
        group: Group<A>,
        make: impl Fn(usize, Option<A::Durable>) -> A + 'static,
    ) {
        self.declared.groups.get_mut(group).make = Some(Rc::new(make));
    }

    /// Lets a group's replicas be dealt out among the threads of a run on the real clock, and among
    /// workers.
    ///
    /// A run keeps to one thread unless every group is distributed, and the model has no invariant,
    /// final check or history, which must see everything. Each thread builds the model for itself, so
    /// what `build` creates is then shared only by the tasks of that thread.
    pub fn distribute<A: Actor>(&mut self, group: Group<A>)
    where
        A::Request: Serialize + DeserializeOwned + Send,
        A::Reply: Serialize + DeserializeOwned + Send,
    {
        self.declared.groups.get_mut(group).open = Some(Endpoint::open);
    }

    /// Declares a crowd, which scenarios know as `clients.NAME`. It runs only if the scenario has a
    /// `[[clients]]` table for it, which says how many visits are made and when.
    ///
    /// Write `visit` as `async move |task| { … }`. A visit that returns an error counts as failed.
    pub fn clients(
        &mut self,
        name: &'static str,
        visit: impl AsyncFn(&Task) -> Result<(), Failure> + 'static,
    ) {
        self.claim("clients", name);
        let entries = &self.entries.clients;
        if let Some(entry) = find(entries.iter().map(|it| it.load.crowd.name.as_deref()), name) {
            let load = entries[entry].load.clone();
            let origin = Origin::picking("clients", (entry, load.crowd.name.as_deref()), name);
            let (calls, think) = (&load.crowd.calls, load.crowd.think.clone());
            self.note(calls.check(&origin.path()));
            let policy = CallPolicy::new(Calling::Crowd(origin.name.clone()), load.route, calls);
            // What a visit does is not known beforehand.
            let profile = VisitProfile {
                requests: 0,
                waits: true,
            };
            self.declared
                .add_crowd((origin, Some(policy)), (load, profile), think, visit);
        }
    }

    /// Declares a check that actors and clients judge themselves.
    pub fn check(&mut self, name: &'static str) -> Check {
        self.claim("checks", name);
        let scores = self.judge.scores.get_mut();
        scores.push(engine::Check::new(name));
        Check(scores.len() - 1)
    }

    /// Declares a check that is judged after every event that may have changed an actor. `rule` gives
    /// an error that says what is wrong, and may remember what it has seen.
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

    /// Declares a check that is judged once, when the run has settled.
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

    /// Declares a check that the recorded operations are linearizable: that some order of them, in
    /// which each happens between its call and its return, gives their outcomes from `initial` on.
    pub fn history<S: Specification>(&mut self, name: &'static str, initial: S) -> History<S> {
        let Check(check) = self.check(name);
        self.judge
            .histories
            .push((check, Box::new(Recorder::new(initial))));
        History(self.judge.histories.len() - 1, PhantomData)
    }

    /// Declares the metric `model.NAME`.
    pub fn counter(&mut self, name: &'static str) -> Counter {
        self.claim("metrics", name);
        self.counters.push(name);
        Counter(self.counters.len() - 1)
    }

    /// Declares the metrics `model.NAME.mean`, `model.NAME.p99` and so on, of times.
    pub fn histogram(&mut self, name: &'static str) -> Histogram {
        Histogram(self.add_histogram(name, Unit::Seconds))
    }

    /// Declares the same metrics for whole numbers, such as the sizes of batches.
    pub fn distribution(&mut self, name: &'static str) -> Distribution {
        Distribution(self.add_histogram(name, Unit::Number))
    }

    /// Refuses the scenario, with an error at the line of this key of `[model]`.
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

            judge: Judge::default(),
            counters: Vec::new(),
            histograms: Vec::new(),
            names: Vec::new(),
            problem: None,
        }
    }

    /// `is_guarded` is as [`ModelRun`] has it.
    pub(super) fn deploy(self, deployer: &mut Deployer, is_guarded: bool) {
        if self.judge.sees_everything() {
            assert!(is_guarded, "only a guarded run can judge the whole world");
            deployer.keep_to_one_thread();
        }
        let groups = self.declared.groups.all();
        let world = World {
            groups: groups.iter().map(|group| group.states()).collect(),
            now: Cell::new(0),
        };
        let metrics = ModelMetrics::new(&self.counters, &self.histograms, &self.setup.measurement);
        let run = ModelRun::new(world, self.judge, metrics, is_guarded);
        self.declared.deploy(deployer, &run);
        if is_guarded {
            let watched = Rc::clone(&run);
            deployer.on_signal(move || watched.look_in());
        }
        let ended = Rc::clone(&run);
        deployer.on_end(move |stats| ended.conclude(stats));
        deployer.writes(move |stats| run.write_to(stats));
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
