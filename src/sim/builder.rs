//! Takes a model's declarations.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::rc::Rc;

use super::Actor;
use super::address::Group;
use super::handles::{Check, Counter, Histogram, History};
use super::history::Recorder;
use super::judge::Judge;
use super::keys::{ActorsEntry, ClientsEntry, check_picks, find};
use super::linearizability::Specification;
use super::metrics::{EVENTS, ModelMetrics};
use super::model_run::{CHECKS, ModelRun};
use super::task::Task;
use super::values::Failure;
use super::wiring::{AnyGroup, CrowdDeclaration, GroupDeclaration, wire};
use super::world::World;
use crate::report::SweepFailure;
use crate::system::{self, MAX_SHARDS, Origin};
use crate::value::{KeyPath, Nanos, Problem, within};

/// Everyone is connected to every group, so their cost grows with their square.
const MAX_GROUPS: usize = 64;

/// What a [`Model`](super::Model) declares its parts to.
///
/// Each part has a name without a dot, which no other part of its kind has.
pub struct Builder {
    actors: Vec<ActorsEntry>,
    clients: Vec<ClientsEntry>,
    groups: Vec<Box<dyn AnyGroup>>,
    crowds: Vec<CrowdDeclaration>,
    judge: Judge,
    counters: Vec<&'static str>,
    histograms: Vec<&'static str>,
    /// Each with its kind.
    names: Vec<(&'static str, &'static str)>,
    /// The first thing that is wrong.
    problem: Option<Problem>,
}

impl Builder {
    /// Declares a group of actors, which scenarios know as `actors.NAME`. It has this many `replicas`
    /// unless the scenario says otherwise. [`actors`](Self::actors) must then say how each is made.
    pub fn group<A: Actor>(&mut self, name: &'static str, replicas: usize) -> Group<A> {
        self.claim("actors", name);
        let entry = find(self.actors.iter().map(|it| it.name.as_deref()), name);
        let keys = entry.map(|it| self.actors[it].clone()).unwrap_or_default();
        let origin = Origin::named("actors", entry.unwrap_or(self.actors.len()), Some(name));
        let replicas = keys.replicas.unwrap_or(replicas as u64);
        let checked = within(origin.path().key("replicas"), replicas, 1..=MAX_SHARDS);
        self.note(checked.and_then(|()| keys.calls.check(&origin.path())));
        let group = Group::new(self.groups.len(), replicas.clamp(1, MAX_SHARDS) as u16);
        self.groups.push(Box::new(GroupDeclaration {
            group,
            origin,
            keys,
            states: Rc::new(group.iter().map(|_| RefCell::new(None)).collect()),
            make: None,
            replicas: None,
        }));
        group
    }

    /// Says how each actor of a group is made, when the run begins and after each crash: from its
    /// replica's number, and what it has last [persisted](super::Context::persist), if anything.
    pub fn actors<A: Actor>(
        &mut self,
        group: Group<A>,
        make: impl Fn(usize, Option<A::Durable>) -> A + 'static,
    ) {
        let declared: &mut dyn Any = &mut *self.groups[group.index];
        let declared: &mut GroupDeclaration<A> = declared
            .downcast_mut()
            .expect("a group belongs to its own run");
        declared.make = Some(Box::new(make));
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
        if let Some(entry) = find(
            self.clients.iter().map(|it| it.load.crowd.name.as_deref()),
            name,
        ) {
            let (origin, load) = (
                Origin::named("clients", entry, Some(name)),
                self.clients[entry].load.clone(),
            );
            self.note(load.crowd.calls.check(&origin.path()));
            self.crowds.push(CrowdDeclaration::new(origin, load, visit));
        }
    }

    /// Declares a check that actors and clients judge themselves.
    pub fn check(&mut self, name: &'static str) -> Check {
        self.claim("checks", name);
        let scores = self.judge.scores.get_mut();
        scores.push(system::Check::new(name));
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

    /// Declares the metrics `model.NAME.mean`, `model.NAME.p99` and so on.
    pub fn histogram(&mut self, name: &'static str) -> Histogram {
        self.claim("metrics", name);
        self.histograms.push(name);
        Histogram(self.histograms.len() - 1)
    }

    /// Refuses the scenario, with an error at the line of this key of `[model]`.
    pub fn refuse(&mut self, key: &str, why: impl Display) {
        let at = key
            .split('.')
            .fold(KeyPath::root().key("model"), |at, key| at.key(key));
        self.note(Err(Problem::new(at, why.to_string())));
    }

    pub(super) fn new(actors: &[ActorsEntry], clients: &[ClientsEntry]) -> Self {
        let others = [system::Check::ALL_ANSWERED, SweepFailure::DETERMINISTIC];
        let checks = CHECKS.iter().chain(&others);
        Self {
            actors: actors.to_vec(),
            clients: clients.to_vec(),
            groups: Vec::new(),
            crowds: Vec::new(),
            judge: Judge::default(),
            counters: vec![EVENTS],
            histograms: Vec::new(),
            names: checks
                .map(|&name| ("checks", name))
                .chain([("metrics", EVENTS)])
                .collect(),
            problem: None,
        }
    }

    /// Refuses what the model and the scenario do not agree on.
    pub(super) fn verify(self) -> Result<(), Problem> {
        let names =
            |kind| Vec::from_iter(self.names.iter().filter(|it| it.0 == kind).map(|it| it.1));
        check_picks(
            "actors",
            self.actors.iter().map(|it| it.name.as_deref()),
            &names("actors"),
        )?;
        let crowds = self.clients.iter().map(|it| it.load.crowd.name.as_deref());
        check_picks("clients", crowds, &names("clients"))?;
        if let Some(problem) = self.problem {
            return Err(problem);
        }
        match self.groups.iter().find(|group| !group.is_made()) {
            Some(group) => {
                let name = group.keys().0.short_name();
                Err(
                    mistake(format!("does not say how the actors `{name}` are made"))
                        .help("call `Builder::actors` for each group"),
                )
            }
            None if (1..=MAX_GROUPS).contains(&self.groups.len()) => Ok(()),
            None => Err(mistake(format!(
                "must have from 1 to {MAX_GROUPS} groups of actors"
            ))),
        }
    }

    /// Whether the model has any, be they run or not.
    pub(super) fn has_crowds(&self) -> bool {
        self.names.iter().any(|it| it.0 == "clients")
    }

    pub(super) fn hand_over(self, builder: &mut system::Builder, settle: Nanos) {
        let world = World {
            groups: self.groups.iter().map(|group| group.states()).collect(),
            now: Cell::new(0),
        };
        let metrics = ModelMetrics::new(&self.counters, &self.histograms, builder.measurement);
        let run = ModelRun::new(world, self.judge, metrics);
        wire(builder, &run, (self.groups, self.crowds), settle);
    }

    fn claim(&mut self, kind: &'static str, name: &'static str) {
        if name.is_empty() || name.contains('.') {
            self.note(Err(mistake(format!(
                "names {kind} {name:?}, but a name must be text without a dot"
            ))));
        } else if self.names.contains(&(kind, name)) {
            self.note(Err(mistake(format!(
                "cannot name {kind} `{name}`, which is taken"
            ))));
        }
        self.names.push((kind, name));
    }

    fn note(&mut self, checked: Result<(), Problem>) {
        self.problem = self.problem.take().or(checked.err());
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
