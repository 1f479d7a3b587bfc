//! Three tiers in simcore, with callbacks: one event for each arrival, and one for the end of each
//! service time. Calls between the tiers take no time, so they are direct calls, as simcore advises.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Instant;

use hdrhistogram::Histogram;
use peers::{Fallible, delays, tally};
use rand::distr::{Bernoulli, Uniform};
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp, LogNormal};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Serialize;
use simcore::{Event, EventHandler, Simulation, SimulationContext, cast};

#[derive(Clone, Serialize)]
struct Arrival {}

#[derive(Clone, Serialize)]
struct ApiDone {
    replica: usize,
    began: f64,
}

#[derive(Clone, Serialize)]
struct CacheDone {
    call: Call,
}

#[derive(Clone, Serialize)]
struct DbDone {
    call: Call,
}

/// A call from the API to the cache or the database.
#[derive(Clone, Copy, Serialize)]
struct Call {
    visit_began: f64,
    sent: f64,
}

struct Tier {
    service: LogNormal<f64>,
    latencies: Histogram<u64>,
}

impl Tier {
    fn parse(text: &str) -> Fallible<Self> {
        Ok(Self {
            service: delays::lognormal(text)?,
            latencies: tally::histogram(),
        })
    }

    fn record(&mut self, seconds: f64) {
        self.latencies.saturating_record((seconds * 1e9) as u64);
    }
}

/// Workers, and the requests that wait for one.
struct Pool<T> {
    idle: usize,
    waiting: VecDeque<T>,
}

impl<T> Pool<T> {
    fn new(workers: usize) -> Self {
        Self {
            idle: workers,
            waiting: VecDeque::new(),
        }
    }

    /// Returns the request if a worker takes it now, and queues it otherwise.
    fn admit(&mut self, request: T) -> Option<T> {
        if self.idle == 0 {
            self.waiting.push_back(request);
            return None;
        }
        self.idle -= 1;
        Some(request)
    }

    /// Frees a worker, and returns the request that it takes next.
    fn release(&mut self) -> Option<T> {
        let next = self.waiting.pop_front();
        if next.is_none() {
            self.idle += 1;
        }
        next
    }
}

struct Tiers {
    context: SimulationContext,
    /// The generator that the other peers have, in place of simcore's own.
    random: Xoshiro256PlusPlus,
    gaps: Exp<f64>,
    /// When arrivals stop.
    end: f64,
    api: Tier,
    cache: Tier,
    db: Tier,
    /// A request to the API is the time at which its visit began.
    replicas: Vec<Pool<f64>>,
    route: Uniform<usize>,
    db_pool: Pool<Call>,
    needs_db: Bernoulli,
}

impl Tiers {
    fn schedule_arrival(&mut self) {
        let gap = self.random.sample(self.gaps);
        if self.context.time() + gap < self.end {
            // An ordered event skips simcore's heap.
            self.context.emit_ordered_self(Arrival {}, gap);
        }
    }

    fn start_api(&mut self, replica: usize, began: f64) {
        let time = self.random.sample(self.api.service);
        self.context.emit_self(ApiDone { replica, began }, time);
    }

    fn start_db(&mut self, call: Call) {
        let time = self.random.sample(self.db.service);
        self.context.emit_self(DbDone { call }, time);
    }

    fn on_arrival(&mut self, now: f64) {
        let replica = self.random.sample(self.route);
        if let Some(began) = self.replicas[replica].admit(now) {
            self.start_api(replica, began);
        }
        self.schedule_arrival();
    }

    fn on_api_done(&mut self, replica: usize, began: f64, now: f64) {
        if let Some(next) = self.replicas[replica].release() {
            self.start_api(replica, next);
        }
        let call = Call {
            visit_began: began,
            sent: now,
        };
        let time = self.random.sample(self.cache.service);
        self.context.emit_self(CacheDone { call }, time);
    }

    fn on_cache_done(&mut self, call: Call, now: f64) {
        self.cache.record(now - call.sent);
        if !self.random.sample(self.needs_db) {
            self.api.record(now - call.visit_began);
        } else if let Some(call) = self.db_pool.admit(Call { sent: now, ..call }) {
            self.start_db(call);
        }
    }

    fn on_db_done(&mut self, call: Call, now: f64) {
        if let Some(next) = self.db_pool.release() {
            self.start_db(next);
        }
        self.db.record(now - call.sent);
        self.api.record(now - call.visit_began);
    }
}

impl EventHandler for Tiers {
    fn on(&mut self, event: Event) {
        let now = event.time;
        cast!(match event.data {
            Arrival {} => {
                self.on_arrival(now);
            }
            ApiDone { replica, began } => {
                self.on_api_done(replica, began, now);
            }
            CacheDone { call } => {
                self.on_cache_done(call, now);
            }
            DbDone { call } => {
                self.on_db_done(call, now);
            }
        })
    }
}

fn main() -> Fallible {
    let mut args = pico_args::Arguments::from_env();
    let replicas = args.value_from_str("--replicas")?;
    let api_workers = args.value_from_str("--api-workers")?;
    let mut simulation = Simulation::new(1);
    let tiers = Rc::new(RefCell::new(Tiers {
        context: simulation.create_context("tiers"),
        random: Xoshiro256PlusPlus::seed_from_u64(1),
        gaps: args.value_from_fn("--rate", delays::exponential)?,
        end: args.value_from_str("--seconds")?,
        api: args.value_from_fn("--api", Tier::parse)?,
        cache: args.value_from_fn("--cache", Tier::parse)?,
        db: args.value_from_fn("--db", Tier::parse)?,
        replicas: (0..replicas).map(|_| Pool::new(api_workers)).collect(),
        route: Uniform::new(0, replicas)?,
        db_pool: Pool::new(args.value_from_str("--db-workers")?),
        needs_db: Bernoulli::new(args.value_from_str("--db-chance")?)?,
    }));
    peers::refuse_rest(args)?;
    simulation.add_handler("tiers", tiers.clone());

    let start = Instant::now();
    tiers.borrow_mut().schedule_arrival();
    simulation.step_until_no_events();
    let wall = start.elapsed();
    let Tiers { api, cache, db, .. } = &*tiers.borrow();
    let requests = api.latencies.len() + cache.latencies.len() + db.latencies.len();
    tally::print(requests, wall, &api.latencies);
    Ok(())
}
