//! The quorum store of parlor's `examples/kv.rs`, for any simulated network.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use crate::{Fallible, tally};

pub const PORT: u16 = 7000;

#[derive(Clone, Copy)]
pub struct Settings {
    pub keys: u64,
    pub replicas: u8,
    pub clients: u16,
    pub duration: Duration,
    pub sync: Duration,
    pub timeout: Duration,
    pub delay: Duration,
}

impl Settings {
    pub fn from_arguments() -> Fallible<Self> {
        let mut args = pico_args::Arguments::from_env();
        let settings = Self {
            keys: args.value_from_str("--keys")?,
            replicas: args.value_from_str("--replicas")?,
            clients: args.value_from_str("--clients")?,
            duration: Duration::from_secs(args.value_from_str("--seconds")?),
            sync: Duration::from_millis(args.value_from_str("--sync-ms")?),
            timeout: Duration::from_millis(args.value_from_str("--timeout-ms")?),
            delay: Duration::from_millis(args.value_from_str("--delay-ms")?),
        };
        crate::refuse_rest(args)?;
        Ok(settings)
    }

    pub fn majority(&self) -> u8 {
        self.replicas / 2 + 1
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    version: u64,
    value: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Request {
    Load(u64),
    Store(u64, Entry),
}

/// A message with its client's round, which tells a late reply from a current one.
pub type InRound<T> = (u64, T);

pub type Entries = BTreeMap<u64, Entry>;

#[derive(Default)]
pub struct Replica {
    entries: Entries,
    pub disk: Entries,
}

impl Replica {
    /// The reply, and what must be on disk before that is sent.
    pub fn handle(&mut self, request: Request) -> (Entry, Option<Entries>) {
        match request {
            Request::Load(key) => (self.entries.get(&key).copied().unwrap_or_default(), None),
            Request::Store(key, entry) => {
                let newest = self.entries.entry(key).or_default();
                *newest = entry.max(*newest);
                (*newest, Some(self.entries.clone()))
            }
        }
    }
}

/// Reads and writes until the time is up. `quorum` gives the newest entry of a majority.
pub async fn run_client(
    number: u16,
    settings: Settings,
    now: impl Fn() -> Duration,
    mut quorum: impl AsyncFnMut(InRound<Request>) -> Fallible<Entry>,
) -> Fallible {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(number.into());
    let (mut round, mut began) = (0, now());
    while began < settings.duration {
        let key = random.random_range(0..settings.keys);
        let mut entry = quorum((round, Request::Load(key))).await?;
        if random.random() {
            entry.version += 1;
            entry.value = random.random_range(1..1_000_000);
        }
        quorum((round + 1, Request::Store(key, entry))).await?;
        let ended = now();
        tally::record((ended - began).as_nanos() as u64);
        (round, began) = (round + 2, ended);
    }
    Ok(())
}
