//! The scenario module.

mod decode;
mod document;
mod edit;
mod encoding;
mod error;
mod locate;
mod mistake;
mod syntax;

pub(crate) use document::Document;
pub use error::ScenarioError;
