//! A user's model as a program of its own.

use std::any::TypeId;
use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::Model;
use super::file::model_type;
use crate::scenario::Program;

/// The program that has only `M`. Scenarios borrow it for good, so each is made just once.
pub(crate) fn program<M: Model>() -> &'static Program {
    static MADE: Mutex<BTreeMap<TypeId, &Program>> = Mutex::new(BTreeMap::new());
    MADE.lock().entry(TypeId::of::<M>()).or_insert_with(|| {
        let program = Program::custom(M::NAME, model_type::<M>(), M::SCENARIOS);
        Box::leak(Box::new(program))
    })
}
