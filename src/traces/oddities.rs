//! Counts the spans that are not as they should be, so that none is changed or dropped in silence.

use std::collections::BTreeMap;

use crate::report::human::Count;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Oddity {
    NoId,
    NoStart,
    NoDuration,
    NoService,
    Duplicate,
    NoParent,
    Skewed,
    OutlivesParent,
    Unreachable,
}

impl Oddity {
    /// What is odd about the spans, and what became of them.
    fn words(self) -> &'static str {
        match self {
            Self::NoId => "without an id, which are left out",
            Self::NoStart => "without a start time, which are left out",
            Self::NoDuration => "without a sound end, which count as taking no time",
            Self::NoService => "without a service, which count for one named `unknown`",
            Self::Duplicate => "that repeat another's id, which are left out",
            Self::NoParent => {
                "whose parent is missing, which begin a visit or else count as its messages"
            }
            Self::Skewed => "that lie outside their parent by their clock, which are moved into it",
            Self::OutlivesParent => "that outlive their parent, which count as messages",
            Self::Unreachable => {
                "in a circle of parents or over 200 calls deep, which are left out"
            }
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Oddities(BTreeMap<Oddity, u64>);

impl Oddities {
    pub fn count(&mut self, oddity: Oddity) {
        self.add(oddity, 1);
    }

    pub fn add(&mut self, oddity: Oddity, spans: usize) {
        if spans > 0 {
            *self.0.entry(oddity).or_default() += spans as u64;
        }
    }

    pub fn sentences(&self) -> impl Iterator<Item = String> {
        let sentence = |(oddity, &count): (&Oddity, &u64)| {
            format!("spans {}: {}", oddity.words(), Count(count))
        };
        self.0.iter().map(sentence)
    }
}
