//! The commands' way to the cluster.

use std::ops::ControlFlow;

use super::NatsArgs;
use super::access::access;
use crate::cli::{Error, console, progress};
use crate::cluster::{self, Bus, ClusterError};
use crate::explore::{Sweep, Trial};
use crate::report::Report;
use crate::run::Options;
use crate::scenario::{Program, Scenario};

pub(in crate::cli) struct Cluster {
    bus: Bus,
    program: &'static Program,
}

impl Cluster {
    pub(super) fn connect(
        program: &'static Program,
        url: &str,
        args: &NatsArgs,
    ) -> Result<Self, Error> {
        let bus = Bus::connect(&access(url, args)?, warn)?;
        Ok(Self { bus, program })
    }

    /// The server's URL, without secrets.
    pub fn address(&self) -> &str {
        &self.bus.address
    }

    pub fn sweep(
        &self,
        sweep: &Sweep,
        take: impl FnMut(Vec<Trial>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        Ok(cluster::on_workers(
            &self.bus,
            self.program,
            sweep,
            &warn,
            take,
        )?)
    }

    pub fn run(
        &self,
        scenario: &Scenario,
        workers: Option<usize>,
        options: &Options,
    ) -> Result<Report, Error> {
        Ok(cluster::coordinate(
            &self.bus, scenario, workers, options, &warn,
        )?)
    }

    pub fn work(&self, name: &str, options: &Options, say: &dyn Fn(&str)) -> Result<(), Error> {
        Ok(cluster::work(&self.bus, self.program, name, options, say)?)
    }
}

fn warn(text: &str) {
    progress::aside(|| console::warn(text));
}

impl From<ClusterError> for Error {
    fn from(error: ClusterError) -> Self {
        match error {
            ClusterError::Usage(text) => Self::Usage(text),
            ClusterError::Failed(text) | ClusterError::Denied(text) => Self::Machine(text),
            ClusterError::Run(error) => error.into(),
        }
    }
}
