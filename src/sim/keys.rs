//! `[[actors]]`, `[[clients]]` and `[[nemeses]]` in the scenario of a user's model.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::{ActorConfig, CallConfig, HealthCheckKey, LoadConfig, MAX_SHARDS, Route};
use crate::value::decode::choices;
use crate::value::{Delay, KeyPath, Problem, Time};

/// The lists of a scenario that pick and adjust a model's parts.
#[derive(Default)]
pub(super) struct UserTables {
    pub actors: Vec<ActorsEntry>,
    pub clients: Vec<ClientsEntry>,
    pub nemeses: Vec<NemesisEntry>,
}

/// One of the model's nemeses.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct NemesisEntry {
    /// Which of the model's nemeses runs. It may be left out if there is only one.
    pub name: Option<String>,
    /// When it stops, and its faults are healed. The default is `duration`.
    pub until: Option<Time>,
}

/// A group of actors. Its keys of callers are for the calls that it makes.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct ActorsEntry {
    /// Which of the model's groups this is for. It may be left out if there is only one.
    pub name: Option<String>,
    /// How many actors there are; by default, as the model says.
    #[schemars(range(min = 1, max = MAX_SHARDS))]
    pub replicas: Option<u64>,
    /// How long it takes to persist state; "1ms" by default.
    pub sync: Option<Delay>,
    /// Checks that keep callers of the group from an actor that is down; none by default.
    pub health_check: Option<HealthCheckKey>,
    pub route: Route,
    #[serde(rename = "..actor")]
    #[schemars(flatten)]
    pub actor: ActorConfig,
    #[serde(rename = "..calls")]
    #[schemars(flatten)]
    pub calls: CallConfig,
}

/// One of the model's crowds. `think` is the delay before each visit.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct ClientsEntry {
    #[serde(rename = "..load")]
    #[schemars(flatten)]
    pub load: LoadConfig,
}

/// The place of the entry that is for `name`. One without a name is for whatever is declared.
pub(super) fn find<'a>(
    mut entries: impl Iterator<Item = Option<&'a str>>,
    name: &str,
) -> Option<usize> {
    entries.position(|entry| entry.is_none_or(|given| given == name))
}

/// Refuses an entry of the list `key` that does not pick one of the `declared` names by itself.
pub(super) fn check_picks<'a>(
    key: &str,
    entries: impl Iterator<Item = Option<&'a str>>,
    declared: &[&'a str],
) -> Result<(), Problem> {
    let mut picked = Vec::new();
    for (index, name) in entries.enumerate() {
        let at = KeyPath::root().key(key).index(index);
        let name = match (name, declared) {
            (_, []) => return Err(Problem::new(at, format!("this model has no {key}"))),
            (Some(name), _) | (None, &[name]) => name,
            (None, _) => {
                let help = format!("the model's {key} are `{}`", declared.join("`, `"));
                return Err(Problem::new(at, "this table needs a `name`").help(help));
            }
        };
        if !declared.contains(&name) {
            let why = format!("this model has no {key} named `{name}`");
            return Err(Problem::new(at.key("name"), why).help(choices(name, declared, "names")));
        }
        if picked.contains(&name) {
            return Err(
                Problem::new(at, format!("another table is for `{name}` too")).help("join the two"),
            );
        }
        picked.push(name);
    }
    Ok(())
}
