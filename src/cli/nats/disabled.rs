//! Stands in for the cluster in a build without the `nats` feature.

use std::ops::ControlFlow;

use super::NatsArgs;
use crate::cli::Error;
use crate::explore::{Sweep, Trial};
use crate::report::Report;
use crate::run::Options;
use crate::scenario::{Program, Scenario};

/// There can be none.
pub(in crate::cli) enum Cluster {}

impl Cluster {
    pub(super) fn connect(program: &Program, _: &str, _: &NatsArgs) -> Result<Self, Error> {
        let remedy = if program.is_custom {
            "turn on the `nats` feature of parlor in its Cargo.toml"
        } else {
            "add `--features nats` to the `cargo install` or `cargo build` that made it"
        };
        let why = format!("this {} was built without NATS", program.name);
        Err(Error::Usage(format!("{why}; {remedy}")))
    }

    pub fn address(&self) -> &str {
        match *self {}
    }

    pub fn sweep(
        &self,
        _: &Sweep,
        _: impl FnMut(Vec<Trial>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        match *self {}
    }

    pub fn run(&self, _: &Scenario, _: Option<usize>, _: &Options) -> Result<Report, Error> {
        match *self {}
    }

    pub fn work(&self, _: &str, _: &Options, _: &dyn Fn(&str)) -> Result<(), Error> {
        match *self {}
    }
}
