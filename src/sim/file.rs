//! A user's model as the rest of parlor sees it: some keys of a scenario file.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Model;
use super::builder::{Builder, mistake};
use super::keys::{ActorsEntry, ClientsEntry};
use super::model_run::CHECKS;
use super::panics;
use crate::system::{self, ModelInfo, ModelType, RunConfig, ShrinkHints};
use crate::value::{Problem, SECOND, Time};

pub(super) fn model_type<M: Model>() -> ModelType {
    panics::install_hook();
    ModelType::of::<ModelKeys<M>>()
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, bound = "M: Model")]
#[schemars(bound = "M: Model")]
struct ModelKeys<M> {
    /// The model's own settings.
    model: M,
    /// How long actors run on after the last client and fault, before the final checks; "1s" by default.
    settle: Option<Time>,
    /// The model's groups of actors.
    actors: Vec<ActorsEntry>,
    /// The crowds that call them.
    clients: Vec<ClientsEntry>,
}

impl<M: Model> ModelKeys<M> {
    fn declare(&self) -> Builder {
        let mut builder = Builder::new(&self.actors, &self.clients);
        self.model.build(&mut builder);
        builder
    }
}

impl<M: Model> system::Model for ModelKeys<M> {
    fn info(&self) -> &'static ModelInfo {
        &const {
            ModelInfo {
                shrink: ShrinkHints {
                    safeguards: &["replicas", "settle"],
                    delays: &["sync"],
                    settings: &["model"],
                    groups: &["actors"],
                    ..ShrinkHints::NONE
                },
                ..ModelInfo::new(M::NAME, CHECKS)
            }
        }
    }

    fn check(&self, _: &RunConfig) -> Result<(), Problem> {
        panics::catch(|| self.declare()).map_err(mistake)?.verify()
    }

    fn warnings(&self) -> Vec<String> {
        let warning = "no client runs, since the scenario has no `[[clients]]`";
        let is_idle = self.clients.is_empty() && self.declare().has_crowds();
        Vec::from_iter(is_idle.then(|| warning.to_owned()))
    }

    fn build(&self, builder: &mut system::Builder) {
        let settle = self.settle.map_or(SECOND, |time| time.0);
        self.declare().hand_over(builder, settle);
    }
}

impl<M: Model> fmt::Debug for ModelKeys<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(M::NAME)
    }
}
