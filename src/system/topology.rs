//! The actors and crowds that a scenario has, and the rules that span them.

use std::collections::{BTreeMap, BTreeSet};

use super::origin::Origin;
use crate::engine::{
    ActorConfig, CrowdConfig, Group, GroupId, HealthCheck, Hosting, LoadConfig, MAX_TASKS, Route,
    RunConfig, ShardsConfig, TaskId, VisitProfile, Workload, check_name,
};
use crate::value::{KeyPath, Nanos, Problem, Time};

/// The requests a second that one thread makes with ease.
const LIGHT_LOAD: f64 = 100_000.0;

/// A group of actors.
#[derive(Debug, Clone)]
pub(crate) struct ActorSpec {
    pub origin: Origin,
    pub config: ActorConfig,
    pub hosting: Hosting,
    pub replicas: u64,
    pub health_check: Option<HealthCheck>,
    pub(super) players: Option<(u64, CrowdConfig)>,
}

impl ActorSpec {
    pub fn new(origin: Origin, config: &ActorConfig, hosting: Hosting, replicas: u64) -> Self {
        Self {
            origin,
            config: config.clone(),
            hosting,
            replicas,
            health_check: None,
            players: None,
        }
    }

    pub fn with_health_check(self, health_check: Option<HealthCheck>) -> Self {
        Self {
            health_check,
            ..self
        }
    }

    /// `None` for a single actor.
    pub(super) fn shards(&self) -> Option<u64> {
        (self.hosting != Hosting::Single).then_some(self.replicas)
    }

    /// The task of one of its replicas. A single actor bears its group's bare name.
    pub fn task(&self, group: GroupId, replica: u16) -> TaskId {
        self.shards()
            .map_or(group.host(), |_| group.member(replica.into()))
    }

    fn group(&self) -> Group {
        let players = self.players.as_ref().map_or(0, |(count, _)| *count);
        Group {
            name: self.origin.name.clone(),
            members: self.shards().unwrap_or(players),
            hosted: self.shards().is_none(),
        }
    }
}

/// A crowd that makes visits.
#[derive(Debug)]
pub(crate) struct VisitorsSpec {
    pub origin: Origin,
    pub load: LoadConfig,
    pub(super) visit: VisitProfile,
    /// The index of the actor that it visits, unless it calls services.
    pub(super) actor: Option<usize>,
}

impl VisitorsSpec {
    fn group(&self) -> Group {
        Group {
            name: self.origin.name.clone(),
            members: self.load.members(),
            hosted: false,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Topology {
    pub(super) actors: Vec<ActorSpec>,
    pub visitors: Vec<VisitorsSpec>,
    /// Who calls which service, by what the names of those calls' metrics begin with.
    pub calls: BTreeMap<String, (String, String)>,
    /// Whether a run keeps to one thread, whatever its clock.
    pub is_single_threaded: bool,
    /// How long actors run on after the last client and fault, if they may never be idle.
    pub settle: Option<Nanos>,
}

impl Topology {
    /// The groups of tasks that have actors.
    pub fn actors(&self) -> impl Iterator<Item = Group> {
        self.actors.iter().map(ActorSpec::group)
    }

    /// The groups of the actors that are not services.
    pub fn games(&self) -> impl Iterator<Item = &str> {
        let games = self.actors.iter().filter(|it| !it.hosting.is_service());
        games.map(|it| it.origin.name.as_str())
    }

    /// The crowds that visit those.
    pub fn game_visitors(&self) -> impl Iterator<Item = &str> {
        let crowds = self.visitors.iter().filter(|it| it.actor.is_some());
        crowds.map(|it| it.origin.name.as_str())
    }

    /// How many workers each group's actors have together, unless those are unlimited.
    pub fn workers(&self) -> impl Iterator<Item = (&str, Option<u64>)> {
        let all = |it: &ActorSpec| Some(it.config.workers.limit()? * it.replicas);
        self.actors
            .iter()
            .map(move |it| (it.origin.name.as_str(), all(it)))
    }

    /// Every group of tasks.
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        self.actors()
            .chain(self.visitors.iter().map(VisitorsSpec::group))
    }

    pub(super) fn groups_count(&self) -> usize {
        self.actors.len() + self.visitors.len()
    }

    /// The name of every crowd, which its metrics begin with.
    pub fn crowds(&self) -> impl Iterator<Item = &str> {
        let with_players = self.actors.iter().filter(|it| it.players.is_some());
        let origins =
            (self.visitors.iter().map(|it| &it.origin)).chain(with_players.map(|it| &it.origin));
        origins.map(|origin| origin.name.as_str())
    }

    /// The crowds whose visits can lead to the requests whose metrics begin with `requests`.
    pub fn crowds_behind(&self, requests: &str) -> Vec<String> {
        let mut callers = BTreeMap::<&str, Vec<&str>>::new();
        for (from, to) in self.calls.values() {
            callers.entry(to).or_default().push(from);
        }
        for crowd in self
            .visitors
            .iter()
            .filter(|crowd| crowd.visit.requests > 0)
        {
            if let Some(actor) = crowd.actor {
                let actor = &self.actors[actor].origin.name;
                callers.entry(actor).or_default().push(&crowd.origin.name);
            }
        }
        // The crowd or the actor that the metrics belong to is one of the name's beginnings.
        let beginnings = requests.match_indices('.').map(|(dot, _)| &requests[..dot]);
        let mut unvisited = Vec::from_iter(beginnings.chain([requests]));
        let mut behind = BTreeSet::new();
        while let Some(name) = unvisited.pop() {
            if behind.insert(name) {
                unvisited.extend(callers.get(name).into_iter().flatten());
            }
        }
        let crowds = self.visitors.iter().map(|crowd| &crowd.origin.name);
        crowds
            .filter(|name| behind.contains(name.as_str()))
            .cloned()
            .collect()
    }

    /// How many channels between threads a run needs.
    pub fn channels(&self) -> usize {
        self.actors
            .iter()
            .filter(|it| it.shards().is_some())
            .count()
    }

    /// How long the longest stages last, if there are any.
    pub fn expected_time(&self) -> Option<Nanos> {
        let loads = self.visitors.iter().map(|it| &it.load);
        loads.filter_map(LoadConfig::expected_time).max()
    }

    /// About how many requests a run makes, where the file tells.
    pub fn expected_requests(&self) -> Option<f64> {
        let visits = (self.visitors.iter()).map(|it| it.load.expected_requests(it.visit));
        let has_players = self.actors.iter().any(|it| it.players.is_some());
        let requests = visits.sum::<Option<f64>>()?;
        (requests > 0.0 && !has_players).then_some(requests)
    }

    /// What is valid, but not likely to be meant.
    pub fn warnings(&self, duration: Option<Time>) -> impl Iterator<Item = String> {
        self.visitors.iter().filter_map(move |crowd| {
            let (ends, duration) = (Time(crowd.load.expected_time()?), duration?);
            let name = &crowd.origin.name;
            (ends > duration).then(|| {
                format!(
                    "{name}: its stages last until {ends}, but `duration` ends them at {duration}"
                )
            })
        })
    }

    pub(super) fn workload(&self, threads: usize) -> Workload {
        // Arrivals may all be on one thread, whatever their shard.
        let stays_home = |crowd: &VisitorsSpec| {
            let shards = crowd.actor.map(|actor| self.actors[actor].replicas);
            let has_shard_on_each = shards >= Some(threads as u64);
            crowd.load.route == Route::Home && !crowd.load.arrives() && has_shard_on_each
        };
        Workload {
            crosses_threads: threads > 1 && !self.visitors.iter().all(stays_home),
            settle: self.settle,
        }
    }

    /// Whether all arrivals can come from one thread. They then reach each shard in their order,
    /// where those of a thread that ran late would find it past their time, and queue.
    pub(super) fn has_light_arrivals(&self) -> bool {
        let rates = (self.visitors.iter()).filter_map(|it| it.load.peak_request_rate(it.visit));
        rates.sum::<f64>() <= LIGHT_LOAD
    }

    /// Refuses values of the shared keys that cannot work.
    pub fn check(&self, run: &RunConfig) -> Result<(), Problem> {
        self.check_names()?;
        for actor in &self.actors {
            let config = ShardsConfig {
                count: actor.replicas,
                actor: actor.config.clone(),
            };
            config.check(&actor.origin.path())?;
            if let Some(health_check) = &actor.health_check {
                health_check.check(&actor.origin.path().key("health_check"))?;
            }
        }
        run.check(&Vec::from_iter(self.actors()))?;
        let services = self
            .actors
            .iter()
            .filter(|it| it.hosting.is_service())
            .map(ActorSpec::group);
        let crowds = self
            .visitors
            .iter()
            .filter(|it| it.actor.is_none())
            .map(VisitorsSpec::group);
        let (callers, faults) = (
            Vec::from_iter(services.chain(crowds)),
            KeyPath::root().key("faults"),
        );
        for (index, fault) in run.faults.iter().enumerate() {
            fault.check_sides(&faults.index(index), &callers)?;
        }
        let mut tasks = 0_u64;
        let mut admit = |origin: &Origin, more: u64| {
            tasks = tasks.saturating_add(more);
            let why = "with this crowd, more than 20 million tasks would be alive at once";
            match tasks {
                ..=MAX_TASKS => Ok(()),
                _ => Err(Problem::new(origin.path(), why)),
            }
        };
        for crowd in &self.visitors {
            let actor = crowd.actor.map(|actor| &self.actors[actor]);
            let actor = actor.map(|it| (it.origin.name.as_str(), &it.config));
            crowd
                .load
                .check(&crowd.origin.path(), crowd.visit, actor, run)?;
            admit(&crowd.origin, crowd.load.live_tasks())?;
        }
        for actor in &self.actors {
            if let (origin, Some((count, crowd))) = (&actor.origin, &actor.players) {
                crowd.check(&origin.path(), &origin.name, run)?;
                admit(origin, *count)?;
            }
        }
        Ok(())
    }

    /// The entries of one list need names of their own.
    fn check_names(&self) -> Result<(), Problem> {
        let visitors = self.visitors.iter().map(|it| &it.origin);
        let origins = visitors.chain(self.actors.iter().map(|it| &it.origin));
        let mut lengths = BTreeMap::<_, usize>::new();
        for origin in origins.clone() {
            *lengths.entry(origin.key).or_default() += 1;
        }
        let mut taken = BTreeSet::new();
        for origin in origins {
            let at = origin.path();
            match &origin.entry {
                Some((_, None)) if lengths[origin.key] > 1 => {
                    let why = "this crowd needs a name, since there are several of its kind";
                    let help = "add one, such as `name = \"regulars\"`";
                    return Err(Problem::new(at, why).help(help));
                }
                Some((_, Some(name))) => check_name(at.key("name"), name)?,
                _ => {}
            }
            if !taken.insert(&origin.name) {
                let why = "another crowd of this kind has this name";
                return Err(Problem::new(at.key("name"), why)
                    .help("metrics and logs go by name, so each needs its own"));
            }
        }
        Ok(())
    }
}
