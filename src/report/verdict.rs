//! The outcome of a run or a sweep, in one line.

use std::fmt::{self, Display};

use anstyle::Style;

use super::human::{Count, Counted};
use super::style::{BAD, GOOD, WARN};
use super::text::Escaped;
use super::{Outcome, Report, Status, SweepReport};

pub(super) struct Conclusion {
    pub outcome: Outcome,
    /// What the outcome rests on, as in `6 checks held`. It may be empty.
    pub grounds: String,
}

impl Conclusion {
    pub fn word(&self) -> (&'static str, Style) {
        match self.outcome {
            Outcome::Passed => ("PASSED", GOOD),
            Outcome::Failed => ("FAILED", BAD),
            Outcome::Interrupted => ("INTERRUPTED", WARN),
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
    pub(super) fn verdict(&self) -> Conclusion {
        let outcome = self.outcome;
        let grounds = match outcome {
            Outcome::Passed => self.those_with(Status::Passed, "held"),
            Outcome::Failed => self.those_with(Status::Failed, "did not hold"),
            Outcome::Interrupted => "these figures are partial".to_owned(),
        };
        Conclusion { outcome, grounds }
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
    pub(super) fn verdict(&self) -> Conclusion {
        let (runs, failed) = self.totals();
        let (runs, failures) = (Counted(runs, "run"), Count(failed));
        let (outcome, grounds) = match (self.complete, failed) {
            (false, _) => (
                Outcome::Interrupted,
                format!("after {runs}, of which {failures} failed"),
            ),
            (true, 0) => (Outcome::Passed, runs.to_string()),
            (true, _) => (Outcome::Failed, format!("{failures} of {runs}")),
        };
        Conclusion { outcome, grounds }
    }
}
