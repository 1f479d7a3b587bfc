//! Finds the service that limits a system.
//!
//! A full pool is a cause only if its workers work. If they mostly wait for calls, the search goes
//! on to the service that they wait for longest. A service that was out of reach comes before all
//! that, since the load of the others says little about a system that could not do its work.

use std::collections::{BTreeMap, BTreeSet};

use pathfinding::directed::bfs::bfs_reach;

use super::{Bottleneck, CallEnds, Constraint, Report};

/// From this utilization on, a service is saturated. A single server's requests then spend the same
/// share of their time in its queue.
pub(super) const SATURATED: f64 = 0.85;
/// From this utilization on, a service is taken not to keep up.
const FULL: f64 = 0.98;
/// A service that leaves this share of its requests unserved is short of workers at times.
const UNSERVED: f64 = 0.01;
/// A pool is too small if its attempts spend this share of their time waiting for a connection.
const POOL_WAIT: f64 = 0.5;
/// Calls overlap if their times add up to this many times what their caller waited.
const OVERLAP: f64 = 1.1;

impl Report {
    /// `None` unless a service was out of reach, or one with a limit had work.
    pub(crate) fn find_bottleneck(&self) -> Option<Bottleneck> {
        let shortage = self.blame_pool(self.find_shortage());
        let Some((service, state, lost)) = self.worst_outage() else {
            return shortage;
        };
        let shortage = shortage.filter(|found| found.state != Constraint::Busiest);
        let mut outage = Bottleneck {
            service: service.to_owned(),
            state,
            utilization: self.figure(service, "utilization"),
            calls: None,
            exhausts: Vec::new(),
            others: Vec::new(),
        };
        let Some(mut shortage) = shortage else {
            return Some(outage);
        };
        shortage.others.retain(|other| other != service);
        // A short outage may set off an overload that costs far more, as in a retry storm.
        let lost_to_shortage =
            ["rejected", "expired", "wasted"].map(|name| self.amount(&shortage.service, name));
        if lost_to_shortage.iter().sum::<f64>() > lost {
            if shortage.service != service {
                shortage.others.insert(0, outage.service);
            }
            return Some(shortage);
        }
        if shortage.service == service {
            outage.exhausts = shortage.exhausts;
        } else {
            outage.others.push(shortage.service);
        }
        outage.others.extend(shortage.others);
        Some(outage)
    }

    /// The service that lost the most requests by being down or cut off, with how many it lost.
    fn worst_outage(&self) -> Option<(&str, Constraint, f64)> {
        let is_cut_off = |service: &&str| {
            let mut partitions = self.faults.iter().filter(|fault| fault.kind == "partition");
            partitions.any(|fault| fault.hits(service))
        };
        let crashed = self.services().map(|service| (service, Constraint::Down));
        let cut_off = self.services().filter(is_cut_off);
        let cut_off = cut_off.map(|service| (service, Constraint::Unreachable));
        let notable = crashed.chain(cut_off).filter_map(|(service, state)| {
            let outage = self.outage(service, state);
            (outage.share() >= UNSERVED).then_some((service, state, outage.lost()))
        });
        notable.max_by(|a, b| a.2.total_cmp(&b.2))
    }

    /// Counts the attempts of all of a service's callers.
    pub(super) fn timeouts_and_attempts(&self, service: &str) -> (f64, f64) {
        let calls = self.calls.iter().filter(|(_, ends)| ends.to == service);
        let sum = |count| {
            calls
                .clone()
                .map(|(name, _)| self.amount(name, count))
                .sum()
        };
        (sum("timeouts"), sum("attempts"))
    }

    /// Puts a pool that is too small in the place of a service that could take more.
    fn blame_pool(&self, shortage: Option<Bottleneck>) -> Option<Bottleneck> {
        let has_room =
            |found: &Bottleneck| matches!(found.state, Constraint::Busiest | Constraint::Slow);
        let Some((calls, ends)) = self
            .fullest_pool()
            .filter(|_| shortage.as_ref().is_none_or(has_room))
        else {
            return shortage;
        };
        let (exhausts, others) = shortage
            .map(|found| (found.exhausts, found.others))
            .unwrap_or_default();
        Some(Bottleneck {
            service: ends.to.clone(),
            state: Constraint::Pool,
            utilization: self.figure(&ends.to, "utilization"),
            calls: Some(calls.clone()),
            exhausts,
            others,
        })
    }

    /// The calls that wait longest for their pool, unless their target is only held up by a pool of its own.
    fn fullest_pool(&self) -> Option<(&String, &CallEnds)> {
        let wait = |calls: &str| self.amount(calls, "pool_wait.mean");
        let is_short = |calls: &str| {
            let [timeouts, attempts, latency] =
                ["pool_timeouts", "attempts", "latency.mean"].map(|name| self.amount(calls, name));
            wait(calls) > latency * POOL_WAIT || timeouts >= attempts.max(1.0) * UNSERVED
        };
        let short = Vec::from_iter(self.calls.iter().filter(|(calls, _)| is_short(calls)));
        let held_up = BTreeSet::from_iter(short.iter().map(|(_, ends)| &ends.from));
        short
            .into_iter()
            .max_by_key(|(calls, ends)| (!held_up.contains(&ends.to), (wait(calls) * 1e9) as u64))
    }

    /// The busy share of the workers of a service's busiest replica, or of its cores if that is higher.
    pub(super) fn busy_share(&self, service: &str) -> f64 {
        let shares =
            ["utilization", "utilization_max", "cpu_max"].map(|name| self.amount(service, name));
        shares.into_iter().fold(0.0, f64::max)
    }

    /// The services that visits reach by calls alone, and so wait for.
    pub(super) fn awaited_services(&self) -> BTreeSet<&str> {
        let mut targets = BTreeMap::<&str, Vec<&str>>::new();
        for (calls, ends) in &self.calls {
            // A user's actors may also call each other of their own accord.
            if self.amount(calls, "sent") > 0.0 || self.is_of_users_model() {
                let is_start = self.is_calling_crowd(&ends.from) || self.is_of_users_model();
                targets
                    .entry(if is_start { "" } else { &ends.from })
                    .or_default()
                    .push(&ends.to);
            }
        }
        let reached = bfs_reach("", |caller| {
            targets.get(caller).cloned().unwrap_or_default()
        });
        reached.skip(1).collect()
    }

    /// The service that is short of workers, cores or tokens, or else the busiest.
    fn find_shortage(&self) -> Option<Bottleneck> {
        let is_rate_limited = |service: &str| self.strain(service) == Some(Constraint::RateLimit);
        let utilization = |service: &str| {
            if is_rate_limited(service) {
                1.0
            } else {
                self.busy_share(service)
            }
        };
        let mut pools = Vec::from_iter(self.services().filter(|pool| utilization(pool) > 0.0));
        pools.sort_by(|a, b| utilization(b).total_cmp(&utilization(a)));
        // What visits wait for comes first. A service behind messages is named only if it cannot keep up,
        // and nothing else is short.
        let awaited = self.awaited_services();
        let (mut pools, mut unawaited): (Vec<_>, Vec<_>) =
            pools.into_iter().partition(|pool| awaited.contains(pool));
        let falls_behind = unawaited
            .first()
            .is_some_and(|pool| utilization(pool) >= FULL);
        if pools.is_empty() || falls_behind && pools.iter().all(|pool| self.strain(pool).is_none())
        {
            pools = std::mem::take(&mut unawaited);
        }
        let busiest = *pools.first()?;
        pools.retain(|pool| self.strain(pool).is_some());
        unawaited.retain(|pool| self.strain(pool).is_some());

        let mut search = CauseSearch::new(self);
        let traced = Vec::from_iter(pools.iter().map(|&pool| (pool, search.cause(pool))));
        // Among pools that are about as full, the longest queue tells the worst.
        let severity = |&&(pool, _): &&(&str, &str)| {
            let percent = (utilization(pool) * 100.0).round();
            (
                percent as u64,
                (self.amount(pool, "wait.mean") * 1e9) as u64,
            )
        };
        let worst = traced.iter().rev().max_by_key(severity);
        let service = worst.map_or(busiest, |&(_, cause)| cause);
        let held = (traced.iter()).filter(|&&(pool, cause)| cause == service && pool != service);
        let causes = traced.iter().map(|&(_, cause)| cause).chain(unawaited);
        let others = super::distinct::distinct(causes.filter(|&cause| cause != service));
        Some(Bottleneck {
            service: service.to_owned(),
            state: match worst {
                Some(_) => self.strain(service).unwrap_or(Constraint::Slow),
                None => Constraint::Busiest,
            },
            utilization: self.figure(service, "utilization"),
            calls: None,
            exhausts: held.map(|&(pool, _)| pool.to_owned()).collect(),
            others: others.into_iter().map(str::to_owned).collect(),
        })
    }

    /// How a service is short of tokens, cores or workers, if it is.
    fn strain(&self, service: &str) -> Option<Constraint> {
        if self.amount(service, "cpu_max") >= SATURATED {
            return Some(Constraint::Cores);
        }
        if self.share_of_arrivals(service, &["rate_limited"]) >= UNSERVED {
            return Some(Constraint::RateLimit);
        }
        self.figure(service, "utilization")?;
        if self.busy_share(service) >= SATURATED {
            return Some(Constraint::Saturated);
        }
        // A mean hides a burst or a fault, but the queue does not.
        let [wait, time, lag] =
            ["wait.mean", "time.mean", "lag.mean"].map(|name| self.amount(service, name));
        let is_backlogged = wait > time * SATURATED
            || lag - time > lag * SATURATED
            || self.unserved_share(service) >= UNSERVED;
        is_backlogged.then_some(Constraint::Backlogged)
    }
}

struct CauseSearch<'a> {
    report: &'a Report,
    /// Each caller's calls, as the prefix of the calls' metrics and the target service.
    calls: BTreeMap<&'a str, Vec<(&'a str, &'a str)>>,
    /// What is known so far, so that a long chain is walked once.
    causes: BTreeMap<&'a str, &'a str>,
}

impl<'a> CauseSearch<'a> {
    fn new(report: &'a Report) -> Self {
        let mut calls = BTreeMap::<_, Vec<_>>::new();
        for (name, link) in &report.calls {
            (calls.entry(&*link.from).or_default()).push((&**name, &*link.to));
        }
        Self {
            report,
            calls,
            causes: BTreeMap::new(),
        }
    }

    /// Follows the chain of services in which each mostly waits for the next, and returns the last
    /// one. If the services wait in a circle, returns the one in the circle that works the most.
    fn cause(&mut self, mut service: &'a str) -> &'a str {
        let mut chain = Vec::new();
        let mut places = BTreeMap::new();
        let cause = loop {
            if let Some(&known) = self.causes.get(service) {
                break known;
            }
            if let Some(place) = places.insert(service, chain.len()) {
                let work = |member| {
                    self.report.amount(member, "utilization")
                        - self.report.amount(member, "blocked")
                };
                let circle = chain[place..].iter().copied();
                break circle
                    .max_by(|&a, &b| work(a).total_cmp(&work(b)))
                    .unwrap_or(service);
            }
            chain.push(service);
            match self.waits_for(service) {
                Some(next) => service = next,
                None => break service,
            }
        };
        self.causes
            .extend(chain.into_iter().map(|waiter| (waiter, cause)));
        cause
    }

    /// The dependency that takes the most of a service's time, if its calls take half of that.
    fn waits_for(&self, service: &str) -> Option<&'a str> {
        let own = |name| self.report.amount(service, name);
        let utilization = own("utilization");
        let blocked = own("blocked");
        let strain = self.report.strain(service);
        if matches!(strain, Some(Constraint::Cores | Constraint::RateLimit)) {
            return None;
        }
        let frees_workers = blocked == 0.0 && strain.is_none();
        let waiting = if frees_workers {
            1.0
        } else {
            blocked / utilization
        };
        if waiting <= 0.5 {
            return None;
        }
        let held = own("time.mean") - own("wait.mean");
        let calls = self.calls.get(service)?.iter();
        let times = calls.map(|&(name, to)| (to, self.time_in(name, to, own("requests"), held)));
        let times = Vec::from_iter(times);
        let overlap =
            times.iter().map(|(_, time)| time.in_turn).sum::<f64>() > held * waiting * OVERLAP;
        let spent = |time: &CallTime| if overlap { time.at_once } else { time.in_turn };
        let total: f64 = times.iter().map(|(_, time)| spent(time)).sum();
        let longest = (times.iter()).max_by(|a, b| spent(&a.1).total_cmp(&spent(&b.1)))?;
        (total > 0.0 && total >= held * waiting / 2.0).then_some(longest.0)
    }

    /// The time spent in `calls` by a caller that served this many `requests`, and `held` each that
    /// long.
    fn time_in(&self, calls: &str, target: &str, requests: f64, held: f64) -> CallTime {
        let of = |name| self.report.amount(calls, name);
        let each = |count: f64| count / requests.max(1.0);
        // Failed calls have no latency. One that timed out is taken to have filled its request, and
        // any other to have lasted as long as the target takes.
        let failed = of("failed") - of("short_circuited");
        let timed_out = failed.min(of("timeouts"));
        let refusal = self.report.amount(target, "time.mean").min(held);
        let failures = (each(timed_out) * held + each(failed - timed_out) * refusal).min(held);
        let answers = each(of("ok")) * of("latency.mean");
        CallTime {
            in_turn: failures + answers,
            at_once: failures + answers.min(of("latency.p90").max(of("latency.mean"))),
        }
    }
}

/// About how long a request waits for its calls to one target.
struct CallTime {
    in_turn: f64,
    at_once: f64,
}
