//! `parlor schema`: the JSON Schema of scenario files.

use super::destination::Destination;
use super::{Error, Exit};
use crate::scenario::{Program, schema};

pub(super) const AFTER_HELP: &str = "Example:
  parlor schema > parlor.schema.json

Editors that use Taplo or Tombi then complete and check a scenario whose first line is:
  #:schema ./parlor.schema.json";

pub(super) fn execute(program: &Program) -> Result<Exit, Error> {
    Destination::Stdout.write(&format!("{:#}\n", schema(program).as_value()))?;
    Ok(Exit::Passed)
}
