//! A user's model in a scenario file: `[model]`, `[[actors]]`, `[[clients]]` and `[[nemeses]]`.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Model;
use super::builder::{Builder, mistake};
use super::keys::{ActorsEntry, ClientsEntry, NemesisEntry, UserTables, check_picks};
use super::metrics::EVENTS;
use super::model_keys::{
    BuildSetup, Description, Installation, ModelInfo, ModelKeys, ModelType, ShrinkHints,
};
use super::model_run::CHECKS;
use super::panics;
use crate::engine::{Check, RunConfig};
use crate::report::CheckResult;
use crate::value::{KeyPath, Problem, SECOND, Time, within};

/// Everyone is connected to every group, so their cost grows with their square.
const MAX_GROUPS: usize = 64;
/// A search keeps two bytes for each step.
const MAX_SEARCH_STEPS: u64 = 100_000_000_000;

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
    /// The most events in a row while no visit ends, in virtual time; 10 million by default.
    #[schemars(range(min = 1))]
    max_events: Option<u64>,
    /// The most steps that the check of linearizability takes for one key; 30 million by default.
    #[schemars(range(min = 1, max = MAX_SEARCH_STEPS))]
    max_search_steps: Option<u64>,
    /// The model's nemeses that are to run.
    nemeses: Vec<NemesisEntry>,
    /// The model's groups of actors.
    actors: Vec<ActorsEntry>,
    /// The crowds that call them.
    clients: Vec<ClientsEntry>,
}

impl<M: Model> UserKeys<M> {
    fn declare(&self, setup: BuildSetup) -> Builder {
        let tables = UserTables {
            actors: self.actors.clone(),
            clients: self.clients.clone(),
            nemeses: self.nemeses.clone(),
        };
        let mut builder = Builder::new(setup, tables);
        builder.max_events = self.max_events;
        builder.judge.max_search_steps = self.max_search_steps;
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
        check_picks(
            "nemeses",
            self.nemeses.iter().map(|entry| entry.name.as_deref()),
            &names("nemeses"),
        )?;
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
            None if groups.len() <= MAX_GROUPS => Ok(()),
            None => Err(mistake(format!(
                "may have at most {MAX_GROUPS} groups of actors"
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
                        "max_events",
                        "max_search_steps",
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

    fn check(&self, run: &RunConfig) -> Result<(), Problem> {
        let root = KeyPath::root();
        within(
            root.key("max_events"),
            self.max_events.unwrap_or(1),
            1..=i64::MAX as u64,
        )?;
        within(
            root.key("max_search_steps"),
            self.max_search_steps.unwrap_or(1),
            1..=MAX_SEARCH_STEPS,
        )?;
        if let Some(index) = self
            .nemeses
            .iter()
            .position(|entry| entry.until.is_none() && run.duration.is_none())
        {
            return Err(
                Problem::new(root.key("nemeses").index(index), "a nemesis needs an end")
                    .help("give it an `until`, or the scenario a `duration`"),
            );
        }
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
