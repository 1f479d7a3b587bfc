//! The operations whose outcomes are unknown, arranged so that a search need try few of them.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Specification;
use super::budget::{Exhausted, StepBudget};
use super::invocation::Invocation;
use super::states::{SpecState, StateId, States};

/// Which unknown calls are taken to be interchangeable.
#[derive(Clone, Copy)]
pub(super) enum Grouping {
    /// Groups the calls whose operations print alike. This is a guess, which `Unknowns::agree_on` tests.
    ByText,
    None,
}

/// The unknown calls that have taken effect, as a bit for each.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Used(Rc<Vec<u64>>);

impl Used {
    fn contains(&self, call: usize) -> bool {
        let word = self.0.get(call / 64);
        word.is_some_and(|word| word >> (call % 64) & 1 == 1)
    }

    pub fn with(&self, call: usize, budget: &StepBudget) -> Result<Self, Exhausted> {
        let mut words = Vec::clone(&self.0);
        words.resize(words.len().max(call / 64 + 1), 0);
        words[call / 64] |= 1 << (call % 64);
        budget.keep(64 + 8 * words.len() as u64)?;
        Ok(Self(Rc::new(words)))
    }
}

struct Class<S> {
    /// The class's calls, which take effect in order of invocation.
    calls: Range<usize>,
    /// The state that it makes of the initial one, if that is another.
    writes: Option<SpecState<S>>,
}

/// Unknown calls, in classes of interchangeable ones. Classes are in order of their first calls.
pub(super) struct Unknowns<'a, S: Specification> {
    calls: Vec<&'a Invocation<'a, S>>,
    classes: Vec<Class<S>>,
    irregular: FxHashMap<StateId, Rc<[usize]>>,
}

impl<'a, S: Specification> Unknowns<'a, S> {
    pub fn new(
        initial: &SpecState<S>,
        calls: impl Iterator<Item = &'a Invocation<'a, S>>,
        grouping: Grouping,
        budget: &StepBudget,
    ) -> Result<Self, Exhausted> {
        let mut groups = Vec::<Vec<_>>::new();
        let mut by_text = FxHashMap::default();
        for call in calls {
            let mut group = groups.len();
            if let Grouping::ByText = grouping {
                let text = format!("{:?}", call.operation);
                budget.spend(16 + text.len() as u64 / 8)?;
                group = *by_text.entry(text).or_insert(group);
            }
            match groups.get_mut(group) {
                Some(group) => group.push(call),
                None => groups.push(vec![call]),
            }
        }

        let mut calls = Vec::new();
        let mut classes = Vec::new();
        for group in groups {
            let (state, _) = initial.after(group[0].operation, budget)?;
            classes.push(Class {
                calls: calls.len()..calls.len() + group.len(),
                writes: (state != *initial).then_some(state),
            });
            calls.extend(group);
        }
        Ok(Self {
            calls,
            classes,
            irregular: FxHashMap::default(),
        })
    }

    pub fn operation(&self, call: usize) -> &'a S::Operation {
        self.calls[call].operation
    }

    /// The places in the history of the calls that were used.
    pub fn indices(&self, used: &Used) -> Vec<usize> {
        let used = (0..self.calls.len()).filter(|&call| used.contains(call));
        used.map(|call| self.calls[call].index).collect()
    }

    /// How many classes have a call that was invoked before an instant.
    pub fn classes_before(&self, instant: u64) -> usize {
        self.classes
            .partition_point(|class| self.calls[class.calls.start].invoked < instant)
    }

    /// The first unused call of a class, if it was invoked before an instant.
    pub fn next_of(&self, class: usize, used: &Used, instant: u64) -> Option<usize> {
        let calls = &self.classes[class].calls;
        let mut unused = calls.clone();
        while !unused.is_empty() {
            let middle = unused.start.midpoint(unused.end);
            if used.contains(middle) {
                unused.start = middle + 1;
            } else {
                unused.end = middle;
            }
        }
        Some(unused.start).filter(|&call| call < calls.end && self.calls[call].invoked < instant)
    }

    /// The classes that act on a state otherwise than on the initial one, as a plain read or write
    /// never does. Only these can have a use for another unknown call just before them.
    pub fn irregular(
        &mut self,
        id: StateId,
        state: &SpecState<S>,
        budget: &StepBudget,
    ) -> Result<Rc<[usize]>, Exhausted> {
        if let Some(classes) = self.irregular.get(&id) {
            return Ok(Rc::clone(classes));
        }
        let mut classes = Vec::new();
        for (index, class) in self.classes.iter().enumerate() {
            let (next, _) = state.after(self.operation(class.calls.start), budget)?;
            if next != *class.writes.as_ref().unwrap_or(state) {
                classes.push(index);
            }
        }
        budget.keep(48 + 8 * classes.len() as u64)?;
        Ok(Rc::clone(
            self.irregular.entry(id).or_insert(classes.into()),
        ))
    }

    /// Whether the calls of each class have the same effect on each of these states.
    pub fn agree_on(&self, states: &States<S>, budget: &StepBudget) -> Result<bool, Exhausted> {
        for class in self.classes.iter().filter(|class| class.calls.len() > 1) {
            for state in states.iter() {
                let (expected, _) = state.after(self.operation(class.calls.start), budget)?;
                for call in class.calls.clone().skip(1) {
                    if state.after(self.operation(call), budget)?.0 != expected {
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }
}
