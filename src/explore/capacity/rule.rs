//! When the runs of one set-up show that it holds.

use crate::explore::sweep::SweepPlan;
use crate::report::{SweepReport, WarningKind};

#[derive(Debug, Clone, Copy)]
pub(crate) struct PassRule {
    seeds: u64,
    /// How many of the seeds must pass.
    pub needed: u64,
}

impl PassRule {
    /// The share `pass` of the plan's seeds must pass. The plan is made to stop at an overload.
    pub(super) fn for_plan(plan: &mut SweepPlan, pass: f64) -> Self {
        (
            plan.has_headlines,
            plan.allows_real_clock,
            plan.stops_at_overload,
        ) = (true, true, true);
        let seeds = plan.seed_count();
        // A rounding error must not ask for one more.
        Self {
            seeds,
            needed: ((pass * seeds as f64 - 1e-9).ceil() as u64).max(1),
        }
    }

    /// The fewest runs that can show that a set-up fails, unless one is overloaded.
    pub(super) fn fewest_to_fail(self) -> u64 {
        self.seeds - self.needed + 1
    }

    /// Whether a set-up holds, once so many of its runs are in, and so many of those have failed.
    ///
    /// One run that is overloaded, as with a growing queue, is enough to fail it, as the load is then more
    /// than can be served.
    pub fn verdict(self, (runs, failed): (u64, u64), is_unbearable: bool) -> Option<bool> {
        if is_unbearable || failed >= self.fewest_to_fail() {
            return Some(false);
        }
        (runs - failed >= self.needed).then_some(true)
    }

    pub(super) fn judge(self, sweep: &SweepReport) -> Option<bool> {
        let is_unbearable =
            (sweep.rows.iter()).any(|row| row.warnings.has(WarningKind::rules_out_load));
        self.verdict(sweep.totals(), is_unbearable)
    }
}
