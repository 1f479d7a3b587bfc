//! Finds the order of an endpoint's slots.
//!
//! A *stage* ends before the next begins. Within it, *lanes* run at once, and each has its slots in turn.

use std::collections::BTreeMap;

use pathfinding::undirected::connected_components::connected_components;
use rustc_hash::{FxHashMap, FxHashSet};

use super::slots::{CallSlot, RequestSample, SlottedCall};
use crate::traces::statistics::Coincidences;

/// Two slots run at once if their calls overlap in this share of the rarer one's requests.
const OVERLAPPING: f64 = 0.1;
/// With fewer requests, no test could show that slots depend on each other, so they are taken to.
const FEWEST_FOR_INDEPENDENCE: usize = 30;
/// How many optional slots are compared in pairs. With more, they are taken to depend on each other.
const MOST_OPTIONAL: usize = 100;

pub(super) type Lane = Vec<CallSlot>;
pub(super) type CallStage = Vec<Lane>;

#[derive(Default)]
struct SlotUse {
    requests: usize,
    /// The sum, over those, of how many other slots began before it.
    ranks: usize,
}

pub(super) struct SlotOrder {
    pub stages: Vec<CallStage>,
    uses: BTreeMap<CallSlot, SlotUse>,
}

impl SlotOrder {
    pub fn of(samples: &[RequestSample]) -> Self {
        let mut uses = BTreeMap::<_, SlotUse>::new();
        let mut overlaps = FxHashMap::<_, usize>::default();
        let mut firsts = FxHashMap::<_, usize>::default();
        for sample in samples {
            let mut seen = FxHashSet::default();
            let mut previous = None;
            for slot in sample
                .calls
                .iter()
                .map(|call| call.slot)
                .filter(|&slot| seen.insert(slot))
                .enumerate()
            {
                let (rank, slot) = slot;
                let used = uses.entry(slot).or_default();
                used.requests += 1;
                used.ranks += rank;
                if let Some(previous) = previous.replace(slot) {
                    *firsts.entry((previous, slot)).or_default() += 1;
                }
            }
            for pair in overlapping_slots(&sample.calls) {
                *overlaps.entry(pair).or_default() += 1;
            }
        }
        overlaps.retain(|(one, other), count| {
            *count as f64 >= OVERLAPPING * uses[one].requests.min(uses[other].requests) as f64
        });
        let are_concurrent = |one: CallSlot, other: CallSlot| {
            overlaps.contains_key(&(one.min(other), one.max(other)))
        };
        let slots = in_usual_order(&uses, &firsts);
        let mut partners = FxHashMap::<_, Vec<_>>::default();
        for &(one, other) in overlaps.keys() {
            partners.entry(one).or_default().push(other);
        }
        let groups = connected_components(&slots, |slot| {
            partners.get(slot).cloned().unwrap_or_default()
        });
        let group_of = FxHashMap::from_iter(
            (groups.iter().enumerate())
                .flat_map(|(nth, group)| group.iter().map(move |&slot| (slot, nth))),
        );
        let mut stages = Vec::<CallStage>::new();
        let mut stage_places = FxHashMap::default();
        for slot in slots {
            let place = *stage_places.entry(group_of[&slot]).or_insert(stages.len());
            stages.resize_with(stages.len().max(place + 1), Vec::new);
            let is_free = |lane: &&mut Lane| lane.iter().all(|&other| !are_concurrent(slot, other));
            match stages[place].iter_mut().find(is_free) {
                Some(lane) => lane.push(slot),
                None => stages[place].push(vec![slot]),
            }
        }
        Self { stages, uses }
    }

    /// The slots that some requests lack, and whose presence goes with that of another.
    pub fn dependent_slots(&self, samples: &[RequestSample]) -> FxHashSet<CallSlot> {
        let optional = self
            .uses
            .iter()
            .filter(|(_, used)| used.requests < samples.len());
        let optional = Vec::from_iter(optional.map(|(&slot, _)| slot));
        if optional.len() < 2 {
            return FxHashSet::default();
        }
        if samples.len() < FEWEST_FOR_INDEPENDENCE || optional.len() > MOST_OPTIONAL {
            return FxHashSet::from_iter(optional);
        }
        let mut together = FxHashMap::<_, usize>::default();
        let mut is_never_without = true;
        for sample in samples {
            let mut present = sample.slots();
            present.retain(|slot| optional.binary_search(slot).is_ok());
            is_never_without &= present.len() == 1;
            pairs(&present).for_each(|pair| *together.entry(pair).or_default() += 1);
        }
        // Rare choices exclude each other too, though no pair of them could show it.
        let are_dependent = |pair: &(CallSlot, CallSlot)| {
            let coincidences = Coincidences {
                cases: samples.len(),
                first: self.uses[&pair.0].requests,
                second: self.uses[&pair.1].requests,
                both: together.get(pair).copied().unwrap_or(0),
            };
            is_never_without || coincidences.are_dependent()
        };
        pairs(&optional)
            .filter(are_dependent)
            .flat_map(<[_; 2]>::from)
            .collect()
    }
}

/// By their mean rank. A slot that usually comes right before another is then moved ahead of it, since ranks
/// mislead where earlier slots are optional.
fn in_usual_order(
    uses: &BTreeMap<CallSlot, SlotUse>,
    firsts: &FxHashMap<(CallSlot, CallSlot), usize>,
) -> Vec<CallSlot> {
    let mean_rank = |slot: &CallSlot| uses[slot].ranks as f64 / uses[slot].requests as f64;
    let mut slots = Vec::from_iter(uses.keys().copied());
    slots.sort_by(|one, other| mean_rank(one).total_cmp(&mean_rank(other)));
    for place in 1..slots.len() {
        let (one, other) = (slots[place - 1], slots[place]);
        if firsts.get(&(other, one)) > firsts.get(&(one, other)) {
            slots.swap(place - 1, place);
        }
    }
    slots
}

fn pairs(sorted: &[CallSlot]) -> impl Iterator<Item = (CallSlot, CallSlot)> {
    (sorted.iter().enumerate())
        .flat_map(|(nth, &one)| sorted[nth + 1..].iter().map(move |&other| (one, other)))
}

/// Each pair has the lower slot first.
fn overlapping_slots(calls: &[SlottedCall]) -> FxHashSet<(CallSlot, CallSlot)> {
    let mut open = BTreeMap::new();
    let mut pairs = FxHashSet::default();
    for call in calls.iter().filter(|call| !call.slot.is_message) {
        open.retain(|_, end| *end > call.start);
        let others = open.keys().filter(|&&other| other != call.slot);
        pairs.extend(others.map(|&other| (call.slot.min(other), call.slot.max(other))));
        let end = open.entry(call.slot).or_insert(call.end);
        *end = call.end.max(*end);
    }
    pairs
}
