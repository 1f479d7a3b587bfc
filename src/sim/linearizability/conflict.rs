//! Reduces a history that is not linearizable to the few calls that show it.
//!
//! No call is removed, since a read of a removed write would conflict for a false reason. Outcomes
//! are forgotten instead. That only allows more orders, so a conflict that remains is real.

use super::Specification;
use super::budget::StepBudget;
use super::invocation::Invocation;
use super::search::{Impasse, KeyHistory, SearchOutcome};
use crate::report::distinct::distinct;

/// The most calls that a conflict shows.
const MAX_SHOWN: usize = 12;

/// The places in the history of the calls whose outcomes conflict, and of the writes that they saw.
/// If those are too many, or the steps run out, it is the call that is stuck, those that could have given it its
/// outcome, and the last before it. The flag tells whether the conflict is whole.
pub(super) fn reduce<S: Specification>(
    problem: &KeyHistory<S>,
    impasse: &Impasse,
    steps: u64,
    is_halted: &dyn Fn() -> bool,
) -> (Vec<usize>, bool) {
    let until = impasse.instant;
    let calls = &problem.calls[..problem.calls.partition_point(|call| call.invoked < until)];
    let culprit = calls.iter().find(|call| call.deadline() == until);
    let culprit = culprit.expect("an impasse is at a return");
    let sources = sources_of_outcome(problem.initial, calls, culprit);
    let culprit = culprit.index;
    let mut reducer = Reducer {
        initial: problem.initial,
        calls,
        until,
        culprit,
        kept: (calls.iter())
            .filter(|call| call.returned.is_some() && call.index != culprit)
            .map(|call| call.index)
            .collect(),
        used: impasse.used.clone(),
        steps,
        is_halted,
    };
    reducer.keep_suffix(&sources);
    reducer.forget_chunks(reducer.kept.len().div_ceil(2));
    if reducer.kept.len().max(reducer.used.len()) <= MAX_SHOWN {
        reducer.recall_used();
    }

    let mut shown = vec![culprit];
    let is_whole = 1 + reducer.kept.len() + reducer.used.len() <= MAX_SHOWN;
    let sources = sources.iter().filter(|_| !is_whole);
    shown.extend(
        sources
            .chain(reducer.kept.iter().rev())
            .chain(reducer.used.iter().rev()),
    );
    let mut shown = distinct(shown.into_iter());
    shown.truncate(MAX_SHOWN);
    shown.sort_unstable();
    (shown, is_whole)
}

/// The last few calls that alone would give the `culprit` its outcome, as a write does for a stale read.
fn sources_of_outcome<S: Specification>(
    initial: &S,
    calls: &[Invocation<S>],
    culprit: &Invocation<S>,
) -> Vec<usize> {
    const MOST: usize = 3;
    let fits = |mut state: S| {
        culprit
            .returned
            .is_some_and(|(_, seen)| state.apply(culprit.operation) == *seen)
    };
    let is_source = |call: &&Invocation<S>| {
        let mut state = initial.clone();
        state.apply(call.operation);
        call.returned.is_some() && call.index != culprit.index && state != *initial && fits(state)
    };
    calls
        .iter()
        .rev()
        .filter(is_source)
        .take(MOST)
        .map(|call| call.index)
        .collect()
}

struct Reducer<'a, S: Specification> {
    initial: &'a S,
    /// The shortest prefix that fails.
    calls: &'a [Invocation<'a, S>],
    until: u64,
    /// The call whose return cannot be explained.
    culprit: usize,
    /// The other calls whose outcomes are not forgotten, in ascending order.
    kept: Vec<usize>,
    /// The unknown calls that explain those outcomes.
    used: Vec<usize>,
    steps: u64,
    is_halted: &'a dyn Fn() -> bool,
}

impl<S: Specification> Reducer<'_, S> {
    /// Most conflicts are among recent calls, and the `sources` of the outcome that is stuck, however old.
    fn keep_suffix(&mut self, sources: &[usize]) {
        let mut length = MAX_SHOWN;
        while length < self.kept.len() {
            let mut kept = [sources, &self.kept[self.kept.len() - length..]].concat();
            kept.sort_unstable();
            kept.dedup();
            if self.try_keeping(kept) {
                return;
            }
            length *= 2;
        }
    }

    /// Forgets later calls first, to show a write rather than the reads that repeat its value.
    fn forget_chunks(&mut self, mut size: usize) {
        loop {
            let mut end = self.kept.len();
            while end > 0 && !self.is_spent() {
                let start = end.saturating_sub(size);
                self.try_keeping([&self.kept[..start], &self.kept[end..]].concat());
                end = start;
            }
            if size <= 1 {
                return;
            }
            size = size.div_ceil(2);
        }
    }

    /// A call that is shown anyway may as well count with its outcome, and make others needless.
    fn recall_used(&mut self) {
        let returned = self.calls.iter().filter(|call| call.returned.is_some());
        let kept: Vec<_> = returned
            .map(|call| call.index)
            .filter(|index| self.kept.binary_search(index).is_ok() || self.used.contains(index))
            .collect();
        if kept != self.kept && self.try_keeping(kept) {
            self.forget_chunks(1);
        }
    }

    fn is_spent(&self) -> bool {
        self.steps < self.calls.len() as u64 || (self.is_halted)()
    }

    /// Forgets all other outcomes, if the conflict is proven to remain.
    fn try_keeping(&mut self, kept: Vec<usize>) -> bool {
        let calls = self.calls.iter().map(|call| {
            let is_kept = call.index == self.culprit || kept.binary_search(&call.index).is_ok();
            Invocation {
                returned: call.returned.filter(|_| is_kept),
                ..*call
            }
        });
        let problem = KeyHistory {
            initial: self.initial,
            calls: calls.collect(),
            until: self.until,
        };
        let budget = StepBudget::new(self.steps / 4, self.is_halted);
        let finding = problem.decide(&budget);
        self.steps = self.steps.saturating_sub(budget.spent());
        let Ok(SearchOutcome::Stuck(impasse)) = finding else {
            return false;
        };
        self.kept = kept;
        self.used = impasse.used;
        true
    }
}
