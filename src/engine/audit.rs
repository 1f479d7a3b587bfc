//! Checks that only the end of a run can judge: an actor's state against what its clients were told.
//!
//! The clients may be on other threads or workers, so what they know travels as bytes.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::{Names, Stats};
use crate::value::Nanos;

/// What the clients of one actor have learned.
pub(crate) trait Evidence: Default + Serialize + DeserializeOwned + 'static {
    /// Adds another thread's, and writes any violation that the two show together.
    fn merge(&mut self, other: Self, stats: &mut Stats);
}

/// One shard after the run.
pub(crate) struct Audited<'a, A> {
    pub actor: &'a A,
    pub shard: u16,
    pub names: &'a Names,
    /// When its thread ended, after all that it logged.
    pub closed: Nanos,
}

/// [`Evidence::merge`] for the encoded evidence of one actor.
pub(crate) type MergeEvidence = fn(&[u8], &[u8], &mut Stats) -> Vec<u8>;

pub(crate) fn merge_encoded<E: Evidence>(ours: &[u8], theirs: &[u8], stats: &mut Stats) -> Vec<u8> {
    let mut ours: E = decode(ours);
    ours.merge(decode(theirs), stats);
    encode(&ours)
}

/// Encoded evidence, by the name of its actor.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct EvidenceSet(BTreeMap<String, Vec<u8>>);

impl EvidenceSet {
    pub fn insert(&mut self, actor: &str, evidence: &impl Evidence) {
        self.0.insert(actor.to_owned(), encode(evidence));
    }

    pub fn get<E: Evidence>(&self, actor: &str) -> E {
        self.0
            .get(actor)
            .map(|bytes| decode(bytes))
            .unwrap_or_default()
    }

    pub fn merge(
        &mut self,
        other: Self,
        ways: &BTreeMap<String, MergeEvidence>,
        stats: &mut Stats,
    ) {
        for (actor, theirs) in other.0 {
            let merged = match self.0.get(&actor) {
                Some(ours) => ways[&actor](ours, &theirs, stats),
                None => theirs,
            };
            self.0.insert(actor, merged);
        }
    }
}

fn encode(evidence: &impl Evidence) -> Vec<u8> {
    postcard::to_stdvec(evidence).expect("evidence is plain data")
}

fn decode<E: Evidence>(bytes: &[u8]) -> E {
    postcard::from_bytes(bytes).expect("only builds of one source share a run")
}

/// What one thread found, or several that were merged.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunStats {
    pub stats: Stats,
    pub evidence: EvidenceSet,
}

/// Judges one thread's shards of one actor, once the evidence of all threads is in.
pub(crate) type Audit = Box<dyn Fn(&EvidenceSet, &mut Stats) + Send + Sync>;

/// What a thread leaves behind.
#[derive(Default)]
pub(crate) struct FinishedThread {
    pub result: RunStats,
    pub audits: Vec<Audit>,
}
