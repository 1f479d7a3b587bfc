//! What makes a run's figures less trustworthy.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Warning {
    pub kind: WarningKind,
    /// The crowd, service or other part of the scenario that it is about. Warnings of several runs
    /// count as the same one if they have the same kind and subject.
    pub subject: Option<String>,
    /// The whole warning in words. It names the subject too.
    pub message: String,
}

/// Programs read these names in JSON, so they do not change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WarningKind {
    /// A part of the scenario is valid, but does nothing, or less than it says.
    NoEffect,
    /// A crowd did nothing in the measured span.
    IdleCrowd,
    /// An actor got more than it could serve, and its queue still grew when the load ended.
    QueueGrowing,
    /// An actor got more work than its workers can do while the load lasts.
    Overloaded,
    /// Most of an actor's requests came after the load had ended, so its rates leave them out.
    AfterLoad,
    /// Arrivals never began, so the load was less than the scenario asked for.
    DroppedArrivals,
    /// Arrivals began late, on the real clock.
    LateArrivals,
    /// Timers fired so late on the real clock that latency shows it.
    LateTimers,
    /// A percentile leaves out more failures than lie beyond it.
    HiddenFailures,
    /// The run was stopped before its end.
    Partial,
    /// The run reached the limit of a run's length.
    TooLong,
    /// The trace reached its size limit.
    TraceCut,
    /// The collector did not get every span.
    DroppedSpans,
    /// A mean of recovery times leaves out runs that never recovered.
    NeverRecovered,
    /// A check failed on a side of a comparison.
    FailedCheck,
    /// A search has no threshold to go by.
    NoThresholds,
    /// A search goes by services whose limits are not known.
    UnknownLimit,
    /// Some values of a search went against its limit.
    NotMonotonic,
}

impl WarningKind {
    /// Whether it shows that the run's load is not known to be one that the system can bear for long.
    pub fn rules_out_load(self) -> bool {
        matches!(
            self,
            Self::QueueGrowing | Self::Overloaded | Self::AfterLoad
        )
    }
}

impl Warning {
    /// A warning about the run as a whole.
    pub fn new(kind: WarningKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            subject: None,
            message: message.into(),
        }
    }

    /// A warning whose message reads `SUBJECT: PROBLEM`.
    pub fn about(kind: WarningKind, subject: &str, problem: impl Display) -> Self {
        Self {
            kind,
            subject: Some(subject.to_owned()),
            message: format!("{subject}: {problem}"),
        }
    }

    /// Gives a kind to a message that reads `SUBJECT: PROBLEM`, or that has no subject and no colon.
    pub fn from_message(kind: WarningKind, message: &str) -> Self {
        match message.split_once(": ") {
            Some((subject, problem)) => Self::about(kind, subject, problem),
            None => Self::new(kind, message),
        }
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
