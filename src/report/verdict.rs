//! How a command ended. Its banner, its exit code and its JUnit file all follow from this one verdict.

use std::fmt::{self, Display};

use anstyle::Style;

use super::human::{Count, Counted};
use super::style::{BAD, GOOD, STRONG, WARN};
use super::text::Escaped;
use super::{Outcome, Report, Status, SweepFailure, SweepReport};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum VerdictKind {
    Passed,
    Failed,
    /// Sides were compared, with no limit to pass or fail.
    Compared,
    /// The command explained where the time goes, so there is nothing to pass or fail.
    Explained,
    /// Nothing failed, but what was asked is not shown to hold either.
    Undecided,
    Interrupted,
}

pub(crate) struct Conclusion {
    pub kind: VerdictKind,
    /// What the verdict rests on, as in `6 checks held`. It may be empty.
    pub grounds: String,
}

impl Conclusion {
    pub fn word(&self) -> (&'static str, Style) {
        match self.kind {
            VerdictKind::Passed => ("PASSED", GOOD),
            VerdictKind::Failed => ("FAILED", BAD),
            VerdictKind::Compared => ("COMPARED", STRONG),
            VerdictKind::Explained => ("EXPLAINED", STRONG),
            VerdictKind::Undecided => ("UNDECIDED", WARN),
            VerdictKind::Interrupted => ("INTERRUPTED", WARN),
        }
    }
}

impl Display for Conclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, style) = self.word();
        let gap = if self.grounds.is_empty() { "" } else { "  " };
        write!(f, "{style}{word}{style:#}{gap}{}", Escaped(&self.grounds))
    }
}

impl Report {
    pub(crate) fn verdict(&self) -> Conclusion {
        let (kind, grounds) = match self.outcome {
            Outcome::Passed => (VerdictKind::Passed, self.those_with(Status::Passed, "held")),
            Outcome::Failed => (
                VerdictKind::Failed,
                self.those_with(Status::Failed, "did not hold"),
            ),
            Outcome::Undecided => (
                VerdictKind::Undecided,
                self.those_with(Status::Undecided, "could not be decided"),
            ),
            Outcome::Interrupted => (
                VerdictKind::Interrupted,
                "these figures are partial".to_owned(),
            ),
        };
        Conclusion { kind, grounds }
    }

    fn those_with(&self, status: Status, verb: &str) -> String {
        let checks = Counted(self.checks_with(status).count() as u64, "check");
        let thresholds = Counted(self.thresholds_with(status).count() as u64, "threshold");
        match (checks.0, thresholds.0) {
            (0, 0) => String::new(),
            (_, 0) => format!("{checks} {verb}"),
            (0, _) => format!("{thresholds} {verb}"),
            _ => format!("{checks} and {thresholds} {verb}"),
        }
    }
}

impl SweepReport {
    pub(crate) fn verdict(&self) -> Conclusion {
        let (runs, failed) = self.totals();
        let runs = Counted(runs, "run");
        let failures = Count(failed);
        let (kind, grounds) = match (self.complete, failed) {
            (false, _) => (
                VerdictKind::Interrupted,
                format!("after {runs}, of which {failures} failed"),
            ),
            (true, 0) => (VerdictKind::Passed, runs.to_string()),
            _ if self.failures.iter().all(SweepFailure::is_undecided) => {
                (VerdictKind::Undecided, format!("{failures} of {runs}"))
            }
            (true, _) => (VerdictKind::Failed, format!("{failures} of {runs}")),
        };
        Conclusion { kind, grounds }
    }
}
