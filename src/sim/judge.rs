//! A model's own checks: judged by its tasks, after every event, or at the end.

use std::cell::RefCell;

use super::history::{AnyRecorder, Judgment};
use super::linearizability::SEARCH_STEPS;
use super::world::World;
use crate::engine::{self, Engine, Stats, Violation};
use crate::report::human::{Count, listed};

/// The task that is blamed for what a final check finds.
const WHOLE_MODEL: &str = "model";

pub(super) type Rule = Box<dyn FnMut(&World) -> Result<(), String>>;

/// Each rule and history has the place of its check among `scores`.
#[derive(Default)]
pub(super) struct Judge {
    pub scores: RefCell<Vec<engine::Check>>,
    /// Each with whether it held after the last event.
    pub invariants: RefCell<Vec<(usize, Rule, bool)>>,
    pub final_checks: RefCell<Vec<(usize, Rule)>>,
    pub histories: Vec<(usize, Box<dyn AnyRecorder>)>,
    /// `None` for the default.
    pub max_search_steps: Option<u64>,
}

impl Judge {
    /// Whether any check looks at all actors, or at the operations of all clients.
    pub fn sees_everything(&self) -> bool {
        !(self.invariants.borrow().is_empty()
            && self.final_checks.borrow().is_empty()
            && self.histories.is_empty())
    }

    /// An invariant that stays broken counts once.
    #[inline]
    pub fn check_invariants(&self, world: &World, blame: impl Fn(String) -> Violation) {
        for (check, rule, held) in &mut *self.invariants.borrow_mut() {
            let verdict = rule(world);
            match (std::mem::replace(held, verdict.is_ok()), verdict) {
                (true, Err(message)) => self.scores.borrow_mut()[*check].fail(blame(message)),
                _ => self.scores.borrow_mut()[*check].pass(),
            }
        }
    }

    /// For a run that has finished.
    pub fn check_the_end(&self, world: &World, engine: &Engine) {
        let now = world.now.get();
        let scores = &mut *self.scores.borrow_mut();
        for (check, rule) in &mut *self.final_checks.borrow_mut() {
            match rule(world) {
                Ok(()) => scores[*check].pass(),
                Err(message) => scores[*check].fail(of_whole_model(world, message)),
            }
        }
        let steps = self.max_search_steps.unwrap_or(SEARCH_STEPS);
        for (check, history) in &self.histories {
            match history.judge(steps, engine) {
                Judgment::Holds(operations) => scores[*check].judged += operations,
                Judgment::Conflict(violation) => scores[*check].fail_late(now, violation),
                Judgment::Undecided(keys) => {
                    let keys = listed(&Vec::from_iter(keys.iter().map(|key| format!("key {key}"))));
                    let why = format!(
                        "the search for an order of the operations gave up on {keys} after {} steps; raise \
                         `max_search_steps`, or use fewer clients or timeouts, or more keys",
                        Count(steps)
                    );
                    scores[*check].is_undecided = true;
                    scores[*check].examples.push(of_whole_model(world, why));
                }
            }
        }
    }

    pub fn write_to(&self, stats: &mut Stats) {
        self.scores
            .borrow()
            .iter()
            .for_each(|check| stats.check(check.clone()));
    }
}

pub(super) fn of_whole_model(world: &World, message: String) -> Violation {
    Violation {
        task: WHOLE_MODEL.to_owned(),
        request: None,
        at: world.now.get(),
        message,
    }
}
