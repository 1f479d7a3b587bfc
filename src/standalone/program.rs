//! The program that has only a user's model, and one run of it.

use std::any::TypeId;
use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::report::Report;
use crate::run::RunError;
use crate::scenario::{Program, Scenario};
use crate::sim::{Model, model_type};

/// The program that has only `M`. Scenarios borrow it for good, so each is made just once.
pub(crate) fn program<M: Model>() -> &'static Program {
    static MADE: Mutex<BTreeMap<TypeId, &Program>> = Mutex::new(BTreeMap::new());
    MADE.lock().entry(TypeId::of::<M>()).or_insert_with(|| {
        let program = Program::custom(M::NAME, model_type::<M>(), M::SCENARIOS);
        Box::leak(Box::new(program))
    })
}

/// Runs the text of a scenario once, with its own seed or else a drawn one.
///
/// # Errors
///
/// If the scenario is not valid for `M`, or cannot be run. A failed check or threshold is no error:
/// see [`Report::passed`].
pub fn run<M: Model>(scenario: &str) -> Result<Report, RunError> {
    crate::run::run(&Scenario::parse(program::<M>(), scenario)?)
}
