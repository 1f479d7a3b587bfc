//! The settings of a whole run.

use super::{Fault, FaultKind, Group, Network};
use crate::value::{ClockKind, KeyPath, MILLISECOND, NEVER, Nanos, Problem, Repeat, within};

/// How long a client rests after a failed visit or game, so that failing takes time.
pub(crate) const REST: Nanos = MILLISECOND;

#[derive(Debug, Clone, Default)]
pub(crate) struct RunConfig {
    pub clock: ClockKind,
    pub duration: Option<Nanos>,
    /// What every crowd's rate and count are multiplied by.
    pub load: Option<f64>,
    pub zones: Vec<String>,
    pub network: Network,
    pub faults: Vec<Fault>,
}

impl RunConfig {
    /// No visit or game starts at or after this time.
    pub fn closing_time(&self) -> Nanos {
        self.duration.unwrap_or(NEVER)
    }

    /// Refuses a network or a fault that cannot work. `actors` are the groups that have actors.
    pub fn check(&self, actors: &[Group], zones: &[&str]) -> Result<(), Problem> {
        let root = KeyPath::root();
        if self.network.loss.is_certain() {
            let why = "no message would ever arrive";
            return Err(Problem::new(root.key("network").key("loss"), why)
                .help("give a chance below 100%, or use a \"partition\" fault"));
        }
        let mut faults = self.faults.iter().enumerate();
        faults.try_for_each(|(index, fault)| {
            fault.check(&root.key("faults").index(index), actors, zones)
        })
    }

    /// Refuses a `caller` at `at` that never gives up, if messages of one of these groups can be lost.
    pub fn check_nothing_is_lost(
        &self,
        at: &KeyPath,
        caller: &str,
        groups: &[&str],
    ) -> Result<(), Problem> {
        let mut partitions = self
            .faults
            .iter()
            .filter(|fault| fault.kind == FaultKind::Partition);
        let loser = if !self.network.loss.is_zero() {
            "the network's `loss`"
        } else if partitions.any(|fault| groups.iter().any(|group| fault.may_hit(group))) {
            "a partition"
        } else {
            return Ok(());
        };
        let why = format!("this {caller} would wait forever for a message lost to {loser}");
        Err(Problem::new(at.clone(), why).help("give it a timeout, such as `timeout = \"200ms\"`"))
    }

    /// Refuses a `"forever"` at `at` that would never end. `takes_time` tells whether anything
    /// makes one round last.
    pub fn check_repeat(
        &self,
        at: KeyPath,
        repeat: Repeat,
        takes_time: bool,
    ) -> Result<(), Problem> {
        match repeat {
            Repeat::Times(times) => within(at, times, 1..=i64::MAX as u64),
            Repeat::Forever if self.duration.is_none() => {
                let help = "add one at the top of the file, such as `duration = \"30s\"`";
                Err(Problem::new(at, "\"forever\" needs a duration to end the run").help(help))
            }
            Repeat::Forever if self.clock == ClockKind::Virtual && !takes_time => {
                let why = "virtual time cannot advance: nothing in this loop takes time";
                Err(Problem::new(at, why)
                    .help("give the crowd a `think` or its actor a `service`, such as \"1ms\""))
            }
            Repeat::Forever => Ok(()),
        }
    }
}
