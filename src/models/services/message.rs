//! What services are asked, and what they answer.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Request {
    pub endpoint: usize,
    /// The target's name. Only a run that displays its messages pays for it.
    pub label: Option<Arc<str>>,
}

/// Without the label, so that observing a run leaves its digest alone.
impl Hash for Request {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.endpoint.hash(hasher);
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.label.as_deref().unwrap_or("a call"))
    }
}

#[derive(Clone, Hash, Serialize, Deserialize)]
pub(super) struct Done;

impl fmt::Debug for Done {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ok")
    }
}
