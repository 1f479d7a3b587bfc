//! Who is in front, where users see its answers, and who is behind it.

use std::collections::{BTreeMap, BTreeSet};

use pathfinding::directed::bfs::bfs_reach;

use super::{ActorHistory, Report};

impl Report {
    /// These crowds or actors, and every service that they call, directly or through others.
    pub(super) fn reached_from<'a>(
        &'a self,
        callers: impl IntoIterator<Item = &'a str>,
    ) -> BTreeSet<&'a str> {
        // The search has one start, which no name can equal.
        let mut targets = BTreeMap::from([("", Vec::from_iter(callers))]);
        for ends in self.calls.values() {
            targets.entry(&ends.from).or_default().push(&ends.to);
        }
        bfs_reach("", |caller| {
            targets.get(caller).cloned().unwrap_or_default()
        })
        .skip(1)
        .collect()
    }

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
