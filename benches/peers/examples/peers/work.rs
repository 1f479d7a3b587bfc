//! The work to do, and the clock that times it.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use peers::{Fallible, tally};
use pico_args::Arguments;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Home,
    Random,
}

pub struct Work {
    pub buyers: usize,
    pub shards: usize,
    pub route: Route,
    pub threads: usize,
    /// One work-stealing runtime, instead of a runtime for each thread.
    pub stealing: bool,
    pub log_file: Option<PathBuf>,
    /// No visit but a buyer's first starts after this many nanoseconds.
    duration: u64,
    clock: quanta::Clock,
    start: u64,
}

impl Work {
    pub fn parse(mut args: Arguments) -> Fallible<Self> {
        let mut count = |flag| -> Fallible<usize> {
            Ok(args.opt_value_from_str(flag)?.map_or(1, NonZeroUsize::get))
        };
        let (buyers, shards, threads) =
            (count("--buyers")?, count("--shards")?, count("--threads")?);
        let route = args.opt_value_from_fn("--route", |route| match route {
            "home" => Ok(Route::Home),
            "random" => Ok(Route::Random),
            _ => Err("expected home or random"),
        })?;
        let seconds = args.opt_value_from_str("--seconds")?.unwrap_or(0.0);
        let clock = quanta::Clock::new();
        let work = Self {
            buyers,
            shards,
            route: route.unwrap_or(Route::Random),
            threads,
            stealing: args.contains("--stealing"),
            log_file: args.opt_value_from_str("--log-file")?,
            duration: Duration::try_from_secs_f64(seconds)?
                .as_nanos()
                .try_into()?,
            start: clock.raw(),
            clock,
        };
        peers::refuse_rest(args)?;
        Ok(work)
    }

    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.now())
    }

    pub fn is_over(&self, now: u64) -> bool {
        now >= self.duration
    }

    /// Nanoseconds since the start.
    pub fn now(&self) -> u64 {
        self.clock.delta_as_nanos(self.start, self.clock.raw())
    }

    /// The buyers that live on a thread. At home, that is the thread of their shard.
    pub fn buyers_on(&self, thread: usize) -> impl Iterator<Item = Buyer> {
        let place = |index: usize| match self.route {
            Route::Home => index % self.shards % self.threads,
            Route::Random => index % self.threads,
        };
        (0..self.buyers)
            .filter(move |&index| place(index) == thread)
            .map(|index| Buyer {
                home: index % self.shards,
                random: Xoshiro256PlusPlus::seed_from_u64(index as u64),
                due: 0,
            })
    }
}

pub struct Buyer {
    home: usize,
    random: Xoshiro256PlusPlus,
    /// When the request under way was due.
    pub due: u64,
}

impl Buyer {
    /// The shard of the next purchase.
    pub fn shard(&mut self, work: &Work) -> usize {
        if work.route == Route::Home || work.shards == 1 {
            self.home
        } else {
            self.random.random_range(0..work.shards)
        }
    }

    /// Records a latency. One reading of the clock ends this request and starts the next.
    pub fn answered(&mut self, work: &Work) {
        let now = work.now();
        tally::record(now.saturating_sub(self.due));
        self.due = now;
    }
}
