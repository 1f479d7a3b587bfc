//! Whether a history of calls is linearizable, and if not, which of them conflict.

mod budget;
mod conflict;
mod invocation;
mod search;
mod states;
#[cfg(test)]
mod tests;
mod unknown;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hash;

use budget::StepBudget;
use invocation::Invocation;
use search::{KeyHistory, SearchOutcome};

/// The steps that each search of a key may take for each of its operations.
const STEPS_PER_OPERATION: u64 = 1000;
/// The first round of searches gets one part in this many of the steps.
const QUICK_ROUND: u64 = 32;
/// The default of `max_search_steps`: the further steps of each key's exhaustive search. Reducing a conflict may
/// take as many.
pub(super) const SEARCH_STEPS: u64 = 30_000_000;

/// How an object behaves when its operations run one at a time. A value is one state of the object.
///
/// A history is linearizable if each operation can be given an instant between its call and its
/// return, such that applying them in that order gives the outcomes that the callers saw. An
/// operation whose outcome is unknown may take effect at any time after its call, or never.
///
/// The check copies, compares and hashes states at every step, so keep them small.
///
/// ```
/// use parlor::sim::Specification;
///
/// #[derive(Clone, Debug, PartialEq, Eq, Hash)]
/// struct Register(u64);
///
/// #[derive(Clone, Debug)]
/// enum Operation {
///     Read,
///     Write(u64),
/// }
///
/// impl Specification for Register {
///     type Operation = Operation;
///     type Outcome = u64;
///
///     fn apply(&mut self, operation: &Operation) -> u64 {
///         if let Operation::Write(value) = operation {
///             self.0 = *value;
///         }
///         self.0
///     }
/// }
///
/// let mut register = Register(0);
/// register.apply(&Operation::Write(7));
/// assert_eq!(register.apply(&Operation::Read), 7);
/// ```
pub trait Specification: Clone + Eq + Hash + Debug + 'static {
    /// What a caller asks for.
    type Operation: Clone + Debug;
    /// What a caller is told.
    type Outcome: Clone + Debug + PartialEq;

    /// Performs an operation.
    ///
    /// The outcome and the new state must depend only on the operation and the old state. The check
    /// tries orders that never happened, so any operation may meet any state, and must not panic.
    fn apply(&mut self, operation: &Self::Operation) -> Self::Outcome;

    /// The part of the object that an operation concerns, such as a key of a store.
    ///
    /// Operations with different keys are independent, and are checked apart, each from the initial
    /// state. That is much faster, and lets one register specify a whole store.
    fn key(_operation: &Self::Operation) -> u64 {
        0
    }
}

/// One call of a history. Its two instants are distinct numbers from the history's one counter.
pub(super) struct Recorded<S: Specification> {
    pub operation: S::Operation,
    pub invoked: u64,
    /// `None` if the outcome is unknown.
    pub returned: Option<(u64, S::Outcome)>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Linearizability {
    Linearizable,
    /// The indices of the few operations that show the flaw, in ascending order.
    Conflict(Vec<usize>),
    /// The indices of some operations of a flaw that takes more operations than are shown.
    PartOfConflict(Vec<usize>),
    /// The search of these keys ran out of steps, or was halted.
    Undecided(Vec<u64>),
}

/// Judges a history that is in order of `invoked`. Each key has `search_steps` to itself.
pub(super) fn check<S: Specification>(
    search_steps: u64,
    initial: &S,
    history: &[Recorded<S>],
    is_halted: &dyn Fn() -> bool,
) -> Linearizability {
    let own_steps = |problem: &KeyHistory<S>| STEPS_PER_OPERATION * problem.calls.len() as u64;
    let mut by_key = BTreeMap::<u64, Vec<Invocation<S>>>::new();
    for (index, recorded) in history.iter().enumerate() {
        let calls = by_key.entry(S::key(&recorded.operation)).or_default();
        calls.push(Invocation::new(index, recorded));
    }

    let mut doubtful = Vec::new();
    for (key, calls) in by_key {
        let problem = KeyHistory::new(initial, calls);
        if !problem.is_plainly_linearizable(&StepBudget::new(own_steps(&problem), is_halted)) {
            doubtful.push((key, problem));
        }
    }

    // A quick round comes first, so that a hard key does not hold up a plain conflict in a later one.
    for steps in [search_steps / QUICK_ROUND, search_steps] {
        for (key, problem) in std::mem::take(&mut doubtful) {
            match problem.decide(&StepBudget::new(own_steps(&problem) + steps, is_halted)) {
                Ok(SearchOutcome::Linearizable) => {}
                Ok(SearchOutcome::Stuck(impasse)) => {
                    return match conflict::reduce(&problem, &impasse, search_steps, is_halted) {
                        (shown, true) => Linearizability::Conflict(shown),
                        (shown, false) => Linearizability::PartOfConflict(shown),
                    };
                }
                Err(budget::Exhausted) => doubtful.push((key, problem)),
            }
        }
    }
    if doubtful.is_empty() {
        return Linearizability::Linearizable;
    }
    Linearizability::Undecided(doubtful.into_iter().map(|(key, _)| key).collect())
}
