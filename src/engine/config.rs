//! The settings of a whole run.

use std::sync::Arc;

use super::{FaultConfig, FaultKind, Network};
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
    pub faults: Vec<Arc<FaultConfig>>,
}

impl RunConfig {
    /// No visit or game starts at or after this time.
    pub fn closing_time(&self) -> Nanos {
        self.duration.unwrap_or(NEVER)
    }

    /// Refuses a network that cannot work.
    pub fn check_network(&self) -> Result<(), Problem> {
        if self.network.loss.is_certain() {
            let why = "no message would ever arrive";
            return Err(
                Problem::new(KeyPath::root().key("network").key("loss"), why)
                    .help("give a chance below 100%, or use a \"partition\" fault"),
            );
        }
        Ok(())
    }

    /// What can lose a message between these groups, if anything can.
    pub fn cause_of_loss(&self, groups: &[&str]) -> Option<&'static str> {
        if !self.network.loss.is_zero() {
            return Some("the network's `loss`");
        }
        self.faults.iter().find_map(|fault| {
            let cause = fault.as_cause_of_loss()?;
            let is_hit = match fault.kind {
                FaultKind::Split => matches!(groups, [from, to] if from == to && fault.may_hit(to)),
                FaultKind::Crash => groups.last().is_some_and(|target| fault.may_hit(target)),
                _ => groups.iter().any(|group| fault.may_hit(group)),
            };
            is_hit.then_some(cause)
        })
    }

    /// Refuses a `caller` at `at` that never gives up, if its messages can be lost. The last of the `groups`
    /// is the one that it calls, and its own may come before that.
    pub fn check_nothing_is_lost(
        &self,
        at: &KeyPath,
        caller: &str,
        groups: &[&str],
    ) -> Result<(), Problem> {
        let Some(cause) = self.cause_of_loss(groups) else {
            return Ok(());
        };
        let why = format!("this {caller} would wait forever for a message lost to {cause}");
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
