//! Runs one model by itself, so that a test can swap its actor for a broken one.

use std::fmt;
use std::sync::Arc;

use toml_edit::DocumentMut;

use super::file::{BuiltIn, declare};
use crate::engine::{
    Endpoint, FinishedThread, Measurement, Names, RunConfig, RunSetup, Stats, ThreadHandle,
};
use crate::sim::Builder;
use crate::sim::System;
use crate::sim::model_keys::{Description, Installation, ModelInfo, ModelKeys};
use crate::value::decode::decode;

/// A model that is built by another function than its own.
struct Rebuilt<M, B>(M, B);

impl<M: fmt::Debug, B> fmt::Debug for Rebuilt<M, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<M: BuiltIn, B: Fn(&M, &mut Builder) + Send + Sync + 'static> ModelKeys for Rebuilt<M, B> {
    fn info(&self) -> &'static ModelInfo {
        M::INFO
    }

    fn describe(&self, description: &mut Description) {
        declare(&description.setup, |builder| self.1(&self.0, builder)).describe(description);
    }

    fn install(&self, installation: &mut Installation) {
        declare(&installation.setup, |builder| self.1(&self.0, builder))
            .install(installation, false);
    }
}

/// Reads a model's keys from `text`, runs what `build` makes of them with seed 1, and audits it.
pub(crate) fn run_alone<M: BuiltIn>(
    text: &str,
    build: impl Fn(&M, &mut Builder) + Send + Sync + 'static,
) -> Stats {
    let model = decode(text.parse::<DocumentMut>().unwrap().as_item(), &[]).unwrap();
    let config = RunConfig::default();
    let measurement = Arc::new(Measurement::default());
    let system = System::new(vec![Arc::new(Rebuilt(model, build))], &config, &measurement).unwrap();
    let setup = Arc::new(RunSetup {
        seed: 1,
        config,
        measurement,
        names: Arc::new(Names::new(system.topology().groups())),
        topology: Arc::clone(system.topology()),
        outcomes: false,
        stops_at_overload: false,
        recorded_arrivals: None,
        series: true,
        is_watched: false,
        pace: None,
        observer: None,
        reserves: true,
    });
    let (endpoint, _) = Endpoint::new(ThreadHandle::alone());
    let FinishedThread { mut result, audits } = system.run_thread(setup, endpoint, || ()).unwrap();
    audits
        .iter()
        .for_each(|audit| audit(&result.evidence, &mut result.stats));
    result.stats
}
