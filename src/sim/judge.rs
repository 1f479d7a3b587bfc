//! A model's own checks: judged by its tasks, after every event, or at the end.

use std::cell::RefCell;

use super::history::{AnyRecorder, Judgment};
use super::world::World;
use crate::engine::{self, Engine, Stats, Violation};

/// The task that is blamed for what a final check finds.
const WHOLE_MODEL: &str = "model";

const UNDECIDED: &str = "the search for an order of the operations could not finish, so they are not known to \
    be linearizable; use fewer clients or timeouts, or more keys";

pub(super) type Rule = Box<dyn FnMut(&World) -> Result<(), String>>;

/// Each rule and history has the place of its check among `scores`.
#[derive(Default)]
pub(super) struct Judge {
    pub scores: RefCell<Vec<engine::Check>>,
    /// Each with whether it held after the last event.
    pub invariants: RefCell<Vec<(usize, Rule, bool)>>,
    pub final_checks: RefCell<Vec<(usize, Rule)>>,
    pub histories: Vec<(usize, Box<dyn AnyRecorder>)>,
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
        let (now, scores) = (world.now.get(), &mut *self.scores.borrow_mut());
        for (check, rule) in &mut *self.final_checks.borrow_mut() {
            match rule(world) {
                Ok(()) => scores[*check].pass(),
                Err(message) => scores[*check].fail(of_whole_model(world, message)),
            }
        }
        for (check, history) in &self.histories {
            match history.judge(&engine.setup.names, &|| engine.is_halted()) {
                Judgment::Holds(operations) => scores[*check].judged += operations,
                Judgment::Conflict(violation) => scores[*check].fail_late(now, violation),
                Judgment::Undecided => {
                    scores[*check].fail(of_whole_model(world, UNDECIDED.to_owned()))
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
