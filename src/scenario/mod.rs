//! Scenario files: the document, its overrides, and the rules it must meet.
//!
//! Models name a mistake by its key path; this module turns that into a place in the file.

mod delay;
mod document;
mod draft;
mod edit;
mod encoding;
mod entries;
mod error;
mod loaded;
mod locate;
mod log;
mod metric_keys;
mod metrics;
mod nesting;
mod program;
mod schema;
mod spec;
mod syntax;
mod template;
mod thresholds;
mod variants;

pub use error::ScenarioError;
pub use loaded::Scenario;

pub(crate) use document::Document;
pub(crate) use draft::{Change, Draft, Field};
#[cfg(feature = "cli")]
pub(crate) use encoding::to_text;
pub(crate) use log::{is_parlors, log_filter, log_hints, shared_filter};
pub(crate) use program::Program;
pub(crate) use schema::schema;
pub(crate) use template::ScenarioTemplate;
pub(crate) use thresholds::Threshold;
