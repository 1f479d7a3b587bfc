//! Runs one model by itself, so that a test can swap its actor for a broken one.

use std::fmt;
use std::sync::Arc;

use toml_edit::DocumentMut;

use super::file::{BuiltIn, deploy};
use crate::engine::{Endpoint, Measurement, Names, RunConfig, RunSetup, Stats, ThreadHandle};
use crate::sim::Builder;
use crate::system::{Deployer, FinishedThread, ModelInfo, ModelKeys, System};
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

    fn deploy(&self, deployer: &mut Deployer) {
        deploy(deployer, |builder| self.1(&self.0, builder));
    }
}

/// Reads a model's keys from `text`, runs what `build` makes of them with seed 1, and audits it.
pub(crate) fn run_alone<M: BuiltIn>(
    text: &str,
    build: impl Fn(&M, &mut Builder) + Send + Sync + 'static,
) -> Stats {
    let model = decode(text.parse::<DocumentMut>().unwrap().as_item(), &[]).unwrap();
    let (config, measurement) = (RunConfig::default(), Arc::new(Measurement::default()));
    let system = System::new(vec![Arc::new(Rebuilt(model, build))], &config, &measurement).unwrap();
    let setup = Arc::new(RunSetup {
        seed: 1,
        config,
        measurement,
        names: Arc::new(Names::new(system.topology().groups())),
        outcomes: false,
        stops_at_overload: false,
        series: true,
        is_watched: false,
        pace: None,
        observer: None,
        reserves: true,
    });
    let (endpoint, _) = Endpoint::new(ThreadHandle::alone(), 0);
    let FinishedThread { mut result, audits } = system.run_thread(setup, endpoint, || ()).unwrap();
    audits
        .iter()
        .for_each(|audit| audit(&result.evidence, &mut result.stats));
    result.stats
}
