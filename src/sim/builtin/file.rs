//! A built-in model in a scenario file, whose top-level keys are its fields.

use std::fmt::Debug;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::RunConfig;
use crate::sim::keys::UserTables;
use crate::sim::model_keys::{
    BuildSetup, Description, Installation, ModelInfo, ModelKeys, ModelType,
};
use crate::sim::{Builder, Model};
use crate::value::Problem;

/// A model that is built for every scenario of `parlor`, and declares nothing if that does not use it.
pub(crate) trait BuiltIn: Model + Debug {
    const INFO: &ModelInfo;

    /// As [`ModelKeys::check`].
    fn check(&self, _run: &RunConfig) -> Result<(), Problem> {
        Ok(())
    }

    /// As [`ModelKeys::warnings`].
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

pub(crate) fn model_type<M: BuiltIn>() -> ModelType {
    ModelType::of::<TopLevel<M>>()
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
struct TopLevel<M>(M);

impl<M: BuiltIn> ModelKeys for TopLevel<M> {
    fn info(&self) -> &'static ModelInfo {
        M::INFO
    }

    fn check(&self, run: &RunConfig) -> Result<(), Problem> {
        self.0.check(run)
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn describe(&self, description: &mut Description) {
        declare(&description.setup, |builder| self.0.build(builder)).describe(description);
    }

    fn install(&self, installation: &mut Installation) {
        declare(&installation.setup, |builder| self.0.build(builder)).install(installation, false);
    }
}

pub(super) fn declare(setup: &BuildSetup, build: impl FnOnce(&mut Builder)) -> Builder {
    let mut builder = Builder::new(setup.clone(), UserTables::default());
    build(&mut builder);
    builder
}
