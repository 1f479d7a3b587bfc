//! The states that a search has met, each kept once.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Specification;
use super::budget::{Exhausted, StepBudget};

/// About what it takes to keep a state, besides its contents.
const ENTRY_BYTES: u64 = 96;

pub(super) type StateId = u32;

/// A state, and the steps that it costs to apply an operation to it.
pub(super) struct SpecState<S> {
    pub value: S,
    cost: u64,
}

impl<S: Specification> SpecState<S> {
    pub fn new(value: S) -> Self {
        let mut words = WordCount(0);
        value.hash(&mut words);
        let cost = words.finish().max(1);
        Self { value, cost }
    }

    /// The state that follows an operation, and its outcome.
    pub fn after(
        &self,
        operation: &S::Operation,
        budget: &StepBudget,
    ) -> Result<(Self, S::Outcome), Exhausted> {
        budget.spend(self.cost)?;
        let mut value = self.value.clone();
        let outcome = value.apply(operation);
        Ok((Self::new(value), outcome))
    }
}

impl<S: PartialEq> PartialEq for SpecState<S> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<S: Eq> Eq for SpecState<S> {}

impl<S: Hash> Hash for SpecState<S> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.value.hash(hasher);
    }
}

/// Measures a value by what it hashes, which includes what it keeps on the heap.
struct WordCount(u64);

impl Hasher for WordCount {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len().div_ceil(8) as u64;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

pub(super) struct States<S> {
    ids: FxHashMap<Rc<SpecState<S>>, StateId>,
    states: Vec<Rc<SpecState<S>>>,
}

impl<S: Specification> States<S> {
    pub fn new() -> Self {
        Self {
            ids: FxHashMap::default(),
            states: Vec::new(),
        }
    }

    pub fn get(&self, id: StateId) -> Rc<SpecState<S>> {
        Rc::clone(&self.states[id as usize])
    }

    pub fn iter(&self) -> impl Iterator<Item = &SpecState<S>> {
        self.states.iter().map(Rc::as_ref)
    }

    pub fn intern(
        &mut self,
        state: &SpecState<S>,
        budget: &StepBudget,
    ) -> Result<StateId, Exhausted> {
        if let Some(&id) = self.ids.get(state) {
            return Ok(id);
        }
        budget.keep(ENTRY_BYTES + 8 * state.cost)?;
        let id = self.states.len() as StateId;
        let state = Rc::new(SpecState::new(state.value.clone()));
        self.ids.insert(Rc::clone(&state), id);
        self.states.push(state);
        Ok(id)
    }
}
