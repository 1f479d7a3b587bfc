//! Stands in for the cluster in a build without the `nats` feature.

use std::ops::ControlFlow;

use super::NatsArgs;
use crate::cli::Error;
use crate::explore::{Sweep, Trial};
use crate::report::Report;
use crate::run::Options;
use crate::scenario::{Program, Scenario};

/// This type has no values, because a build without NATS cannot have a cluster.
pub(in crate::cli) enum Cluster {}

impl Cluster {
    pub(super) fn connect(program: &Program, _: &str, _: &NatsArgs) -> Result<Self, Error> {
        Err(Error::missing_feature(program, "NATS", "nats"))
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
