//! One call of a history, as the search sees it.

use super::{Recorded, Specification};

/// A view of a recorded call, whose outcome may be forgotten.
pub(super) struct Invocation<'a, S: Specification> {
    /// The invocation's place in the whole history.
    pub index: usize,
    pub operation: &'a S::Operation,
    pub invoked: u64,
    pub returned: Option<&'a (u64, S::Outcome)>,
}

impl<'a, S: Specification> Invocation<'a, S> {
    pub fn new(index: usize, recorded: &'a Recorded<S>) -> Self {
        Self {
            index,
            operation: &recorded.operation,
            invoked: recorded.invoked,
            returned: recorded.returned.as_ref(),
        }
    }

    /// The instant by which it must have taken effect.
    pub fn deadline(&self) -> u64 {
        self.returned.map_or(u64::MAX, |(instant, _)| *instant)
    }
}
