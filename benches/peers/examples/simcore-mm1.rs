//! An M/M/1 queue in simcore, with callbacks and two events for each request.
//!
//! The events carry no data, so boxing them allocates nothing. Arrivals are emitted as ordered
//! events, which skip simcore's heap.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Instant;

use hdrhistogram::Histogram;
use peers::{Fallible, delays, tally};
use rand::{RngExt, SeedableRng};
use rand_distr::Exp;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Serialize;
use simcore::{Event, EventHandler, Simulation, SimulationContext, cast};

#[derive(Clone, Serialize)]
struct Arrival {}

#[derive(Clone, Serialize)]
struct Departure {}

struct Server {
    context: SimulationContext,
    /// The generator that the other peers have, in place of simcore's own.
    random: Xoshiro256PlusPlus,
    gaps: Exp<f64>,
    service: Exp<f64>,
    /// When arrivals stop.
    end: f64,
    /// When each unanswered request arrived. The first is being served.
    queue: VecDeque<f64>,
    latencies: Histogram<u64>,
}

impl Server {
    fn schedule_arrival(&mut self) {
        let gap = self.random.sample(self.gaps);
        if self.context.time() + gap < self.end {
            self.context.emit_ordered_self(Arrival {}, gap);
        }
    }

    fn start_service(&mut self) {
        let time = self.random.sample(self.service);
        self.context.emit_self(Departure {}, time);
    }

    fn on_arrival(&mut self, now: f64) {
        self.queue.push_back(now);
        if self.queue.len() == 1 {
            self.start_service();
        }
        self.schedule_arrival();
    }

    fn on_departure(&mut self, now: f64) {
        let arrived = self.queue.pop_front().expect("a request was being served");
        let nanos = (now - arrived) * 1e9;
        self.latencies.saturating_record(nanos as u64);
        if !self.queue.is_empty() {
            self.start_service();
        }
    }
}

impl EventHandler for Server {
    fn on(&mut self, event: Event) {
        let now = event.time;
        cast!(match event.data {
            Arrival {} => {
                self.on_arrival(now);
            }
            Departure {} => {
                self.on_departure(now);
            }
        })
    }
}

fn main() -> Fallible {
    let mut args = pico_args::Arguments::from_env();
    let mut simulation = Simulation::new(1);
    let server = Rc::new(RefCell::new(Server {
        context: simulation.create_context("server"),
        random: Xoshiro256PlusPlus::seed_from_u64(1),
        gaps: args.value_from_fn("--rate", delays::exponential)?,
        service: args.value_from_fn("--service-rate", delays::exponential)?,
        end: args.value_from_str("--seconds")?,
        queue: VecDeque::new(),
        latencies: tally::histogram(),
    }));
    peers::refuse_rest(args)?;
    simulation.add_handler("server", server.clone());

    let start = Instant::now();
    server.borrow_mut().schedule_arrival();
    simulation.step_until_no_events();
    let wall = start.elapsed();
    let latencies = &server.borrow().latencies;
    tally::print(latencies.len(), wall, latencies);
    Ok(())
}
