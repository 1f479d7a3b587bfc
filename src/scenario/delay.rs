//! Reads a delay for a user's model, with the error that a scenario would give.

use std::str::FromStr;

use super::error::ScenarioError;
use crate::sim::Delay;

impl FromStr for Delay {
    type Err = ScenarioError;

    fn from_str(text: &str) -> Result<Self, ScenarioError> {
        Ok(Self(text.parse()?))
    }
}
