//! The work that an actor was offered, as a share of what its workers can do while the load lasts.
//!
//! Utilization cannot exceed 100%, and is low in a run too short to fill the workers. Demand also
//! counts the work that was left for after the load, and the work that never reached a worker.

use std::collections::BTreeMap;

use crate::engine::{Backlog, Distribution, LoadConfig, Stats, WindowId};
use crate::scenario::Scenario;
use crate::value::{NEVER, Nanos, Repeat, seconds};

/// How many calls deep the requests that a breaker stopped are followed.
const MOST_HOPS: usize = 16;
/// Requests that hold a worker for this share of the load are often cut off by its end.
const LONG_HOLD: f64 = 0.02;
/// Members only pass through if they can be done within this share of their crowd's arrivals.
const BRIEF_STAY: f64 = 0.1;

/// Works out the demand on each actor of a run.
pub(super) struct Demand<'a> {
    scenario: &'a Scenario,
    stats: &'a Stats,
    /// By actor: how many times as many requests it would have got without breakers.
    without_breakers: BTreeMap<&'a str, f64>,
    /// Whether it matters which crowds reach an actor.
    needs_crowds: bool,
}

/// How a crowd loads the actors that it reaches.
#[derive(Clone, Copy, PartialEq)]
enum Load {
    /// The crowd's visits arrive no matter how slow the actors are, up to this time at the latest.
    OpenUntil(Nanos),
    /// The same members visit again and again, so they slow down with the actors.
    Closed,
}

impl<'a> Demand<'a> {
    pub fn new(scenario: &'a Scenario, stats: &'a Stats) -> Self {
        let topology = scenario.topology();
        let has_drops = (stats.measured()).any(|(_, scope)| scope.get("dropped") > 0);
        let mut repeats = topology.visitors.iter().map(|crowd| crowd.load.repeat);
        Self {
            scenario,
            stats,
            without_breakers: without_breakers(scenario, stats),
            needs_crowds: has_drops || repeats.any(|repeat| repeat != Repeat::Times(1)),
        }
    }

    /// The demand on `actor`, if it is more than its workers or cores can do.
    pub fn excessive(&self, actor: &str, backlog: &Backlog) -> Option<f64> {
        let span = backlog.span as f64;
        let cpu_demand = backlog.cpu_demand();
        let workers = backlog.available as f64 / span;
        let crowds = (self.needs_crowds).then(|| self.scenario.topology().crowds_behind(actor));
        let crowds = crowds.unwrap_or_default();
        let with_unsent = self.without_breakers.get(actor).unwrap_or(&1.0)
            / self.stats.admitted_share(WindowId::MEASURED, &crowds);

        let mut demand = backlog.demand() * with_unsent;
        if let Some(open_span) = self.open_span(&crowds, span) {
            demand = demand.max(cpu_demand * with_unsent);
            let requests = self.requests_of_load(backlog, span) * with_unsent;
            let affordable_hold = workers * open_span / requests;
            // No request holds a worker for longer than it is under way, which is cheap to look up.
            let under_way = self.time_under_way(actor);
            if workers > 0.0
                && requests > 1.0
                && under_way.is_none_or(|time| time > affordable_hold)
            {
                let hold = self.mean_hold(actor, backlog, span, under_way);
                demand = demand.max(hold / affordable_hold);
            }
        }
        // Rounding must not overload workers that are exactly full.
        (demand > 1.0 + 1e-9 && demand.is_finite()).then_some(demand)
    }

    /// The part of the load's `span` in which these crowds brought their work. There is none if most
    /// visits came from closed crowds, which cannot bring more than is served.
    fn open_span(&self, crowds: &[String], span: f64) -> Option<f64> {
        let mut open_visits = 0;
        let mut closed_visits = 0;
        let mut end = None;
        let all = self.scenario.topology().visitors.iter();
        for crowd in all.filter(|crowd| crowds.contains(&crowd.origin.name)) {
            let name = &crowd.origin.name;
            let visits = (self.stats.measured_scope(name)).map_or(0, |scope| scope.get("started"));
            let quickest = self.times(name, "visit_time");
            match load_of(&crowd.load, quickest.and_then(|times| times.percentile(0))) {
                Load::OpenUntil(until) => {
                    open_visits += visits;
                    end = end.max(Some(until));
                }
                Load::Closed => {
                    closed_visits += visits;
                    end = Some(NEVER);
                }
            }
        }
        let measured = self.scenario.measurement.measured();
        let open_span = span.min(measured.overlap(0, end.unwrap_or(NEVER)) as f64);
        (closed_visits <= open_visits && open_span > 0.0).then_some(open_span)
    }

    /// The requests that the measured `span` of the load brought, whenever they were served.
    fn requests_of_load(&self, backlog: &Backlog, span: f64) -> f64 {
        let measured = self.scenario.measurement.measured();
        let mut requests = backlog.served + backlog.shed;
        if (measured.until - measured.from) as f64 <= span {
            // A service counts where it begins, so those of waiting requests are not in `served`.
            requests += backlog.waiting;
        } else if measured.from > 0 {
            // The span began with requests of earlier visits, which stand in for these.
            requests = requests.saturating_sub(backlog.arrived_later);
        }
        requests as f64
    }

    /// The mean time from a request's first worker to its answer. Only services measure it.
    fn time_under_way(&self, actor: &str) -> Option<f64> {
        Some(self.times(actor, "time")?.mean()? - self.times(actor, "wait")?.mean()?)
    }

    /// The mean time for which a request holds a worker.
    ///
    /// The busy time for each request served within the `span` leaves out what the load's end cut
    /// off. The time `under_way` does not, but it also has the waits that need no worker.
    fn mean_hold(&self, actor: &str, backlog: &Backlog, span: f64, under_way: Option<f64>) -> f64 {
        let measurement = &self.scenario.measurement;
        let names = ["throughput", "blocked"].map(|name| format!("{actor}.{name}"));
        let selected = (self.stats).select(measurement, names.iter().map(String::as_str));
        let metrics = selected.metrics(measurement);
        let [throughput, blocked] = names.map(|name| {
            let value = metrics.get(&name).copied().flatten();
            value.map_or(0.0, |value| value.get())
        });
        if throughput == 0.0 {
            return 0.0;
        }
        let within_span = backlog.busy as f64 / (throughput * seconds(span as Nanos));
        // A user's actor may keep its worker for some requests, and free it for others.
        let always_holds = blocked > 0.0 && actor.starts_with("services.");
        let is_cut_off = always_holds || within_span > LONG_HOLD * span;
        under_way.filter(|_| is_cut_off).unwrap_or(within_span)
    }

    fn times(&self, scope: &str, name: &str) -> Option<&Distribution> {
        let mut all = self.stats.measured_scope(scope)?.times();
        all.find_map(|(found, times)| (found == name).then_some(times))
    }
}

/// For a crowd whose quickest visit took this long.
fn load_of(crowd: &LoadConfig, quickest_visit: Option<Nanos>) -> Load {
    let at_rate = crowd.rate.zip(crowd.count).map(|(rate, count)| {
        let start = crowd.crowd.start.mean();
        start.saturating_add(rate.due(count))
    });
    let end = at_rate.or_else(|| crowd.expected_time());
    let stays_briefly = |visits: u64| {
        let stay = visits as f64 * quickest_visit.unwrap_or(NEVER) as f64;
        end.is_some_and(|end| stay <= BRIEF_STAY * end as f64)
    };
    match crowd.repeat {
        Repeat::Times(1) => Load::OpenUntil(end.unwrap_or(NEVER)),
        Repeat::Times(visits) if stays_briefly(visits) => Load::OpenUntil(end.unwrap_or(NEVER)),
        _ if crowd.arrives() && end.is_none() => Load::OpenUntil(NEVER),
        _ => Load::Closed,
    }
}

/// By actor: how many times as many requests it would have got if no breaker had stopped any, be it
/// that of its own callers or of theirs.
fn without_breakers<'a>(scenario: &'a Scenario, stats: &'a Stats) -> BTreeMap<&'a str, f64> {
    let mut factors = BTreeMap::new();
    if (stats.measured()).all(|(_, scope)| scope.get("short_circuited") == 0) {
        return factors;
    }
    let topology = scenario.topology();
    let links = Vec::from_iter(stats.measured().filter_map(|(name, scope)| {
        let (caller, target) = match topology.calls.get(name) {
            Some((from, to)) => (Some(from.as_str()), to.as_str()),
            // The calls to a game are counted by their kind, as in `GAME.KIND`.
            None => {
                let (owner, _) = name.rsplit_once('.')?;
                (None, topology.games().find(|&game| game == owner)?)
            }
        };
        let [attempts, stopped] = ["attempts", "short_circuited"].map(|name| scope.get(name));
        Some((caller, target, attempts as f64, stopped as f64))
    }));
    for _ in 0..MOST_HOPS {
        let mut totals = BTreeMap::<&str, (f64, f64)>::new();
        for &(caller, target, attempts, stopped) in &links {
            let of_caller = caller.and_then(|caller| factors.get(caller));
            let (wanted, made) = totals.entry(target).or_default();
            *wanted += (attempts + stopped) * of_caller.unwrap_or(&1.0);
            *made += attempts;
        }
        totals.retain(|_, (_, made)| *made > 0.0);
        let totals = totals.into_iter();
        factors = (totals.map(|(target, (wanted, made))| (target, wanted / made))).collect();
    }
    factors
}
