//! The actors whose answers are what users see.

use super::{ActorHistory, Report};

impl Report {
    /// The actors that a crowd asks directly, with their histories.
    pub(super) fn front_actors(&self) -> impl Iterator<Item = (&str, &ActorHistory)> {
        let is_in_front = |name: &str| {
            let mut callers = self
                .calls
                .values()
                .filter(|ends| ends.to == name)
                .peekable();
            // The calls to a game's actor are not listed.
            callers.peek().is_none() || callers.any(|ends| self.is_calling_crowd(&ends.from))
        };
        let actors = self
            .actors
            .iter()
            .map(|(name, history)| (name.as_str(), history));
        actors.filter(move |(name, history)| history.series.len() > 1 && is_in_front(name))
    }
}
