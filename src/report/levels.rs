//! The figures that some services have over time, beside their requests.

use super::{ActorHistory, Level};
use crate::value::Unit;

pub(super) struct LevelKind {
    /// The level's name in the report.
    key: &'static str,
    pub title: &'static str,
    pub subtitle: &'static str,
    pub unit: Unit,
}

const KINDS: [LevelKind; 3] = [
    LevelKind {
        key: "hit_share",
        title: "Hit share",
        subtitle: "of the lookups",
        unit: Unit::Share,
    },
    LevelKind {
        key: "backlog",
        title: "Backlog",
        subtitle: "messages that wait for a replica",
        unit: Unit::Number,
    },
    LevelKind {
        key: "replicas",
        title: "Replicas",
        subtitle: "that serve or drain",
        unit: Unit::Number,
    },
];

impl ActorHistory {
    /// The levels that have a course over time to show.
    pub(super) fn levels(&self) -> impl Iterator<Item = (&'static LevelKind, &[Level])> {
        let kinds = KINDS
            .iter()
            .filter_map(|kind| Some((kind, self.levels.get(kind.key)?.as_slice())));
        kinds.filter(|(_, levels)| levels.len() > 1)
    }
}

impl Level {
    /// Joins neighboring levels into their mean.
    pub(super) fn join(levels: &[Self]) -> Self {
        let known = levels
            .iter()
            .filter_map(|level| Some((level.value?, level.lasts)));
        let (sum, time) = known.fold((0.0, 0.0), |(sum, time), (value, lasts)| {
            (sum + value * lasts, time + lasts)
        });
        Self {
            at: levels[0].at,
            lasts: levels.iter().map(|level| level.lasts).sum(),
            value: (time > 0.0).then(|| sum / time),
        }
    }

    pub(super) fn end(&self) -> f64 {
        self.at + self.lasts
    }
}
