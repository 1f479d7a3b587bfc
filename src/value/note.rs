//! Something that a game shows besides its figures.

use serde::{Deserialize, Serialize};

/// Lines of text under a title, laid out for a font of fixed width.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Note {
    pub title: String,
    pub lines: Vec<String>,
}
