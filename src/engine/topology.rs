//! The groups of actors, the crowds and the call sites that a scenario has. Its models declare them once,
//! when the file is read, and every thread of every run builds its core from them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::origin::Origin;
use super::stats::{CallScope, Coverage};
use super::{
    ActorConfig, AutoscaleConfig, CacheConfig, CallConfig, CrowdConfig, FaultKind, Group, GroupId,
    HealthCheck, LoadConfig, MAX_TASKS, Route, RunConfig, ShardsConfig, TaskId, VisitProfile,
    check_name,
};
use crate::value::{KeyPath, Nanos, Problem, Shorthand, Time, number_within, replica_of};

/// The requests a second that one thread makes with ease.
const LIGHT_LOAD: f64 = 100_000.0;
const LOADS: std::ops::RangeInclusive<f64> = 0.000_001..=1_000_000.0;

/// What a group of actors is to its users. All kinds are served alike. The kind decides only a group's
/// names, metrics and defaults, and which threads it is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum GroupKind {
    /// A service of a scenario file.
    Service,
    /// A group of a user's model. It has a service's metrics, and counts posted messages too.
    Actors,
    /// Shards with visitors, each of whom has its home shard on its own thread.
    Shards,
    /// One actor, which bears its group's bare name and has its players on its own thread.
    Game,
}

impl GroupKind {
    /// Whether it has a service's metrics and defaults.
    #[inline]
    pub fn is_service(self) -> bool {
        matches!(self, Self::Service | Self::Actors)
    }
}

/// Who makes the calls of a call site.
#[derive(Debug, Clone)]
pub(crate) enum Calling {
    /// By the name that its metrics have.
    Service(String),
    Crowd(String),
    /// The players or visitors of the group that is called. Their calls count only as its requests.
    Guests,
}

/// Who calls, and how.
#[derive(Debug, Clone)]
pub(crate) struct CallPolicy {
    pub caller: Calling,
    pub route: Route,
    pub config: CallConfig,
    /// Whether it sends messages through a broker, and makes no calls.
    pub sends_messages: bool,
}

impl CallPolicy {
    pub fn new(caller: Calling, route: Route, config: &CallConfig) -> Self {
        Self {
            caller,
            route,
            config: config.clone(),
            sends_messages: false,
        }
    }
}

/// A place in a model from which one caller calls one group, by one policy.
#[derive(Debug)]
pub(crate) struct SiteSpec {
    /// The group's place among the actors.
    pub target: usize,
    /// The place of its endpoint among the group's, if it calls one.
    pub endpoint: Option<usize>,
    pub route: Route,
    pub config: CallConfig,
    /// The place of the site's link. All sites from one caller to one group share a link.
    pub link: usize,
    /// The place of the site's pool, if it has one.
    pub pool: Option<usize>,
    /// Whether it sends messages through a broker, and makes no calls.
    pub sends_messages: bool,
    /// For each kind of request, the names that its calls count under.
    pub scopes: Vec<Vec<CallScope>>,
}

/// The connections of one caller to one group. The sites that give a pool the same size share it.
#[derive(Debug)]
pub(crate) struct PoolSpec {
    /// What a warning calls it.
    pub name: String,
    pub target: usize,
    pub size: u64,
}

/// A group of actors.
#[derive(Debug, Clone)]
pub(crate) struct ActorSpec {
    pub origin: Origin,
    pub config: ActorConfig,
    pub kind: GroupKind,
    /// With an autoscaler, the most that there may be.
    pub replicas: u64,
    /// The place of its first replica among those of all groups, once the topology has it.
    pub first_replica: usize,
    /// The kinds of request that have metrics of their own.
    pub request_kinds: &'static [&'static str],
    pub health_check: Option<HealthCheck>,
    pub players: Option<(u64, CrowdConfig)>,
    pub endpoints: Vec<String>,
    /// The places of its zones among the topology's, once that has it.
    pub zones: Vec<u16>,
    pub cache: Option<CacheConfig>,
    /// With the number of replicas at the start.
    pub autoscale: Option<(AutoscaleConfig, u16)>,
    /// How often a message may be delivered again, if any are sent to it.
    pub redeliveries: Option<u32>,
    /// Whether the scenario says that its real limit is not known.
    pub unknown_limit: bool,
}

impl ActorSpec {
    pub fn new(origin: Origin, config: &ActorConfig, kind: GroupKind, replicas: u64) -> Self {
        Self {
            origin,
            config: config.clone(),
            kind,
            replicas,
            first_replica: 0,
            request_kinds: &[],
            health_check: None,
            players: None,
            endpoints: Vec::new(),
            zones: Vec::new(),
            cache: None,
            autoscale: None,
            redeliveries: None,
            unknown_limit: false,
        }
    }

    pub fn with_health_check(self, health_check: Option<HealthCheck>) -> Self {
        Self {
            health_check,
            ..self
        }
    }

    /// `None` for a single actor.
    pub fn shards(&self) -> Option<u64> {
        (self.kind != GroupKind::Game).then_some(self.replicas)
    }

    /// The task of one of its replicas. A single actor bears its group's bare name.
    pub fn task(&self, group: GroupId, replica: u16) -> TaskId {
        self.shards()
            .map_or(group.host(), |_| group.member(replica.into()))
    }

    /// The name of that task.
    pub fn replica_name(&self, replica: u16) -> String {
        let name = &self.origin.name;
        self.shards()
            .map_or_else(|| name.clone(), |_| format!("{name}.{replica}"))
    }

    /// The thread that serves one of its replicas. Replicas are dealt out in turn, across all groups.
    /// Shards begin on the first thread, where their visitors' homes do.
    pub fn thread_of(&self, replica: u16, threads: usize) -> usize {
        let first = if self.kind == GroupKind::Shards {
            0
        } else {
            self.first_replica
        };
        (first + usize::from(replica)) % threads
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
    pub visit: VisitProfile,
    /// The index of the actor that it visits, unless it calls services.
    pub actor: Option<usize>,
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
    pub actors: Vec<ActorSpec>,
    pub visitors: Vec<VisitorsSpec>,
    pub sites: Vec<SiteSpec>,
    /// For each pair of a caller and a group that it calls: whether any of those calls goes by loads.
    pub links: Vec<bool>,
    link_places: BTreeMap<(String, usize), usize>,
    pub pools: Vec<PoolSpec>,
    /// By link and size.
    pool_places: BTreeMap<(usize, u64), usize>,
    reached_groups: OnceLock<Vec<Vec<usize>>>,
    /// Who calls which service, by what the names of those calls' metrics begin with.
    pub calls: BTreeMap<String, (String, String)>,
    pub zones: Vec<String>,
    /// Why a run keeps to one thread whatever its clock, if it does.
    pub single_threaded: Option<&'static str>,
    /// Whether services call each other in a circle, so that their workers may all wait for each other.
    pub may_deadlock: bool,
    /// How long actors run on after the last client and fault, if they may never be idle.
    pub settle: Option<Nanos>,
    /// Whether a nemesis runs, so that any fault may hit any replica.
    pub has_nemesis: bool,
}

impl Topology {
    /// Adds a group of actors, and gives its place.
    pub fn add_group(&mut self, mut spec: ActorSpec) -> usize {
        let last = self.actors.last();
        spec.first_replica = last.map_or(0, |last| {
            last.first_replica.saturating_add(last.replicas as usize)
        });
        self.actors.push(spec);
        self.actors.len() - 1
    }

    /// Keeps its runs to one thread, since `reason`.
    pub fn keep_to_one_thread(&mut self, reason: &'static str) {
        self.single_threaded.get_or_insert(reason);
    }

    /// Applies the keys of the whole run, once every model has added its parts.
    pub fn arrange(&mut self, run: &RunConfig) -> Result<(), Problem> {
        self.deal_zones(&run.zones)?;
        if run
            .faults
            .iter()
            .any(|fault| fault.kind == FaultKind::Restart)
        {
            self.keep_to_one_thread("a rolling restart waits for all callers of a replica");
        }
        let Some(factor) = run.load else {
            return Ok(());
        };
        let at = KeyPath::root().key("load");
        number_within(at.clone(), factor, LOADS)?;
        for crowd in &mut self.visitors {
            if crowd.load.scale(factor).is_none() {
                let why = format!(
                    "with this load, `{}` would pass the limit of a crowd",
                    crowd.origin.name
                );
                return Err(Problem::new(at, why)
                    .help("that is 100,000,000/s, or 20 million members at once"));
            }
        }
        Ok(())
    }

    /// The group and the number of the replica with this name.
    pub fn find_replica(&self, name: &str) -> Option<(&ActorSpec, u16)> {
        let (group, number) = replica_of(name)?;
        let actor = self
            .actors
            .iter()
            .find(|actor| actor.origin.name == group)?;
        // An endpoint that is named by a number keeps that name for its own metrics.
        let is_endpoint = actor.endpoints.contains(&number.to_string());
        (number < actor.shards()? && !is_endpoint).then_some((actor, number as u16))
    }

    /// Adds a call site. Its calls count under `CALLER.calls.GROUP`, and again under the name of their
    /// `endpoint`, if they have one.
    pub fn add_site(&mut self, policy: &CallPolicy, target: usize, endpoint: Option<usize>) {
        if policy.config.pool.is_some() && !matches!(policy.caller, Calling::Service(_)) {
            self.keep_to_one_thread("all members of a crowd share its pool");
        }
        let group = &self.actors[target];
        let scope = |name, covers| CallScope {
            name,
            covers,
            has_posts: group.kind == GroupKind::Actors || policy.sends_messages,
            has_pool: policy.config.pool.is_some(),
        };
        let mut scopes = Vec::new();
        let mut link = self.links.len();
        let mut pool_name = format!("{}.pool", group.origin.name);
        if let Calling::Service(caller) | Calling::Crowd(caller) = &policy.caller {
            let name = format!("{caller}.calls.{}", group.origin.short_name());
            scopes.extend(endpoint.map(|endpoint| {
                scope(
                    format!("{name}.{}", group.endpoints[endpoint]),
                    Coverage::Target,
                )
            }));
            self.calls
                .insert(name.clone(), (caller.clone(), group.origin.name.clone()));
            pool_name = format!("{name}.pool");
            scopes.push(scope(name, Coverage::Target));
            link = *self
                .link_places
                .entry((caller.clone(), target))
                .or_insert(link);
        }
        if let Calling::Crowd(crowd) = &policy.caller {
            scopes.push(scope(crowd.clone(), Coverage::Crowd));
        }
        self.links.resize(self.links.len().max(link + 1), false);
        self.links[link] |= policy.route.goes_by_load();
        let pool = policy.config.pool.map(|Shorthand(pool)| {
            *self
                .pool_places
                .entry((link, pool.size))
                .or_insert_with(|| {
                    self.pools.push(PoolSpec {
                        name: pool_name,
                        target,
                        size: pool.size,
                    });
                    self.pools.len() - 1
                })
        });
        let with_kind = |kind| {
            let of_kind = scope(format!("{}.{kind}", group.origin.name), Coverage::Kind);
            scopes.iter().cloned().chain([of_kind]).collect()
        };
        self.sites.push(SiteSpec {
            target,
            endpoint,
            route: policy.route,
            config: policy.config.clone(),
            link,
            pool,
            sends_messages: policy.sends_messages,
            scopes: match group.request_kinds {
                [] => vec![scopes],
                kinds => kinds.iter().map(with_kind).collect(),
            },
        });
    }

    /// For each crowd of visitors, the places of the groups that its visits can lead to.
    pub fn reached_groups(&self) -> &[Vec<usize>] {
        let reached_by = |crowd: &VisitorsSpec| {
            let mut reached = BTreeSet::from_iter(crowd.actor.filter(|_| crowd.visit.requests > 0));
            let mut callers = vec![&crowd.origin.name];
            while let Some(caller) = callers.pop() {
                let links = self
                    .link_places
                    .range((caller.clone(), 0)..=(caller.clone(), usize::MAX));
                let new = links
                    .map(|((_, target), _)| *target)
                    .filter(|&target| reached.insert(target));
                callers.extend(new.map(|target| &self.actors[target].origin.name));
            }
            Vec::from_iter(reached)
        };
        (self.reached_groups).get_or_init(|| self.visitors.iter().map(reached_by).collect())
    }

    /// The groups of tasks that have actors.
    pub fn actors(&self) -> impl Iterator<Item = Group> {
        self.actors.iter().map(ActorSpec::group)
    }

    /// The groups of the actors that are not services.
    pub fn games(&self) -> impl Iterator<Item = &str> {
        let games = self.actors.iter().filter(|actor| !actor.kind.is_service());
        games.map(|actor| actor.origin.name.as_str())
    }

    /// The crowds that visit those.
    pub fn game_visitors(&self) -> impl Iterator<Item = &str> {
        let crowds = self.visitors.iter().filter(|crowd| crowd.actor.is_some());
        crowds.map(|crowd| crowd.origin.name.as_str())
    }

    /// The services whose limits are not known, and that have been given none.
    pub fn unknown_limits(&self) -> Vec<String> {
        let has_none = |actor: &&ActorSpec| {
            let config = &actor.config;
            config.workers().limit().is_none()
                && config.cores.is_none()
                && config.rate_limit.is_none()
        };
        let unknown = self.actors.iter().filter(|actor| actor.unknown_limit);
        unknown
            .filter(has_none)
            .map(|actor| actor.origin.name.clone())
            .collect()
    }

    /// Every group of tasks.
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        self.actors()
            .chain(self.visitors.iter().map(VisitorsSpec::group))
    }

    pub fn groups_count(&self) -> usize {
        self.actors.len() + self.visitors.len()
    }

    /// The name of every crowd, which its metrics begin with.
    pub fn crowds(&self) -> impl Iterator<Item = &str> {
        let with_players = self.actors.iter().filter(|actor| actor.players.is_some());
        let origins = (self.visitors.iter().map(|spec| &spec.origin))
            .chain(with_players.map(|spec| &spec.origin));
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

    /// How long the longest stages last, if there are any.
    pub fn expected_time(&self) -> Option<Nanos> {
        let loads = self.visitors.iter().map(|crowd| &crowd.load);
        loads.filter_map(LoadConfig::expected_time).max()
    }

    /// About how many requests a run makes, where the file tells.
    pub fn expected_requests(&self) -> Option<f64> {
        let visits = (self.visitors.iter()).map(|crowd| crowd.load.expected_requests(crowd.visit));
        let has_players = self.actors.iter().any(|actor| actor.players.is_some());
        let requests = visits.sum::<Option<f64>>()?;
        (requests > 0.0 && !has_players).then_some(requests)
    }

    /// What is valid, but not likely to be meant.
    pub fn warnings(&self, duration: Option<Time>) -> impl Iterator<Item = String> {
        self.visitors.iter().filter_map(move |crowd| {
            let ends = Time(crowd.load.expected_time()?);
            let duration = duration?;
            let name = &crowd.origin.name;
            (ends > duration).then(|| {
                format!(
                    "{name}: its stages last until {ends}, but `duration` ends them at {duration}"
                )
            })
        })
    }

    /// Whether requests leave their clients' threads.
    pub fn crosses_threads(&self, threads: usize) -> bool {
        // Arrivals may all be on one thread, whatever their shard.
        let stays_home = |crowd: &VisitorsSpec| {
            let shards = crowd.actor.map(|actor| self.actors[actor].replicas);
            let has_shard_on_each = shards >= Some(threads as u64);
            crowd.load.route == Route::Home && !crowd.load.arrives() && has_shard_on_each
        };
        threads > 1 && !self.visitors.iter().all(stays_home)
    }

    /// Whether all arrivals can come from one thread. They then reach each shard in their order,
    /// where those of a thread that ran late would find it past their time, and queue.
    pub fn has_light_arrivals(&self) -> bool {
        let rates =
            (self.visitors.iter()).filter_map(|crowd| crowd.load.peak_request_rate(crowd.visit));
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
        run.check_network()?;
        let services = self
            .actors
            .iter()
            .filter(|actor| actor.kind.is_service())
            .map(ActorSpec::group);
        let crowds = self
            .visitors
            .iter()
            .filter(|crowd| crowd.actor.is_none())
            .map(VisitorsSpec::group);
        let callers = Vec::from_iter(services.chain(crowds));
        self.check_faults(
            run.faults.iter().map(|fault| &**fault),
            &callers,
            run.duration,
        )?;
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
            let actor = actor.map(|actor| (actor.origin.name.as_str(), &actor.config));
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
        let visitors = self.visitors.iter().map(|crowd| &crowd.origin);
        let origins = visitors.chain(self.actors.iter().map(|actor| &actor.origin));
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
                // A service checks its own name, which may hold dots.
                Some((_, Some(name))) if origin.key != "services" => {
                    check_name(at.key("name"), name)?
                }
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
