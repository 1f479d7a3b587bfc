//! What a run found, and the forms it is shown in.

mod model;
pub(crate) mod style;
pub(crate) mod text;

pub use model::Report;
pub(crate) use model::*;
