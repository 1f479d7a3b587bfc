//! A user's model in a scenario file: `[model]`, `[[actors]]` and `[[clients]]`.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Model;
use super::builder::{Builder, mistake};
use super::keys::{ActorsEntry, ClientsEntry, UserTables, check_picks};
use super::metrics::EVENTS;
use super::model_keys::{
    BuildSetup, Description, Installation, ModelInfo, ModelKeys, ModelType, ShrinkHints,
};
use super::model_run::CHECKS;
use super::panics;
use crate::engine::{Check, RunConfig};
use crate::report::CheckResult;
use crate::value::{Problem, SECOND, Time};

/// Everyone is connected to every group, so their cost grows with their square.
const MAX_GROUPS: usize = 64;

pub(crate) fn model_type<M: Model>() -> ModelType {
    panics::install_hook();
    ModelType::of::<UserKeys<M>>()
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, bound = "M: Model")]
#[schemars(bound = "M: Model")]
struct UserKeys<M> {
    /// The model's own settings.
    model: M,
    /// How long actors run on after the last client and fault, before the final checks; "1s" by default.
    settle: Option<Time>,
    /// The model's groups of actors.
    actors: Vec<ActorsEntry>,
    /// The crowds that call them.
    clients: Vec<ClientsEntry>,
}

impl<M: Model> UserKeys<M> {
    fn declare(&self, setup: BuildSetup) -> Builder {
        let (actors, clients) = (self.actors.clone(), self.clients.clone());
        let mut builder = Builder::new(setup, UserTables { actors, clients });
        for name in CHECKS
            .iter()
            .chain(&[Check::ALL_ANSWERED, CheckResult::DETERMINISTIC])
        {
            builder.claim("checks", name);
        }
        builder.counter(EVENTS);
        self.model.build(&mut builder);
        builder
    }

    /// Refuses what the model and the scenario do not agree on.
    fn verify(&self, builder: Builder) -> Result<(), Problem> {
        let names = |kind| {
            Vec::from_iter(
                builder
                    .names
                    .iter()
                    .filter(|declared| declared.0 == kind)
                    .map(|declared| declared.1),
            )
        };
        let groups = self.actors.iter().map(|group| group.name.as_deref());
        check_picks("actors", groups, &names("actors"))?;
        let crowds = self
            .clients
            .iter()
            .map(|crowd| crowd.load.crowd.name.as_deref());
        check_picks("clients", crowds, &names("clients"))?;
        builder.problem.map_or(Ok(()), Err)?;
        let groups = builder.declared.groups.all();
        match groups.iter().find(|group| !group.is_made()) {
            Some(group) => {
                let name = group.spec().origin.short_name();
                Err(
                    mistake(format!("does not say how the actors `{name}` are made"))
                        .help("call `Builder::actors` for each group"),
                )
            }
            None if (1..=MAX_GROUPS).contains(&groups.len()) => Ok(()),
            None => Err(mistake(format!(
                "must have from 1 to {MAX_GROUPS} groups of actors"
            ))),
        }
    }
}

impl<M: Model> ModelKeys for UserKeys<M> {
    fn info(&self) -> &'static ModelInfo {
        &const {
            ModelInfo {
                shrink: ShrinkHints {
                    safeguards: &[
                        "replicas",
                        "settle",
                        "health_check",
                        "every",
                        "failures",
                        "successes",
                    ],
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
        self.verify(panics::catch(|| self.declare(BuildSetup::default())).map_err(mistake)?)
    }

    fn warnings(&self) -> Vec<String> {
        let warning = "no client runs, since the scenario has no `[[clients]]`";
        let has_crowds = || {
            self.declare(BuildSetup::default())
                .names
                .iter()
                .any(|declared| declared.0 == "clients")
        };
        let is_idle = self.clients.is_empty() && has_crowds();
        Vec::from_iter(is_idle.then(|| warning.to_owned()))
    }

    fn describe(&self, description: &mut Description) {
        description.topology.settle = Some(self.settle.map_or(SECOND, |time| time.0));
        self.declare(description.setup.clone())
            .describe(description);
    }

    fn install(&self, installation: &mut Installation) {
        self.declare(installation.setup.clone())
            .install(installation, true);
    }
}

impl<M: Model> fmt::Debug for UserKeys<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(M::NAME)
    }
}
