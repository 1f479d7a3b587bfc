//! The two clocks a scenario can run on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `virtual` replays exactly from the seed; `real` is a stress test on real threads.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ClockKind {
    #[default]
    Virtual,
    Real,
}
