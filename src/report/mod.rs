//! What a run found, and the forms it is shown in.

mod model;

pub use model::Report;
pub(crate) use model::*;
