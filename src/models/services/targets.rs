//! The names that steps can call: those of services, and of their endpoints.

use std::collections::BTreeMap;

use super::config::ServiceConfig;
use crate::engine::Origin;
use crate::value::decode::choices;
use crate::value::{KeyPath, Problem, replica_of, unquoted};

/// By name: the place of a service, and that of its endpoint. Place 0 is the service itself.
pub(super) struct CallTargets(BTreeMap<String, (usize, usize)>);

impl CallTargets {
    pub fn new(services: &[ServiceConfig], origins: &[Origin]) -> Result<Self, Problem> {
        let mut targets = BTreeMap::new();
        let mut dotted = Vec::new();
        for (index, (service, origin)) in services.iter().zip(origins).enumerate() {
            let own = (origin.path(), &service.name, service.name.clone());
            let endpoints = service.endpoints.iter().enumerate().map(|(nth, endpoint)| {
                (
                    origin.path().key("endpoints").index(nth),
                    &endpoint.name,
                    format!("{}.{}", service.name, endpoint.name),
                )
            });
            for (place, (at, own_name, name)) in [own].into_iter().chain(endpoints).enumerate() {
                let at = at.key("name");
                if own_name.is_empty() {
                    return Err(Problem::new(at, "a name cannot be empty"));
                }
                if targets.insert(name.clone(), (index, place)).is_some() {
                    return Err(Problem::new(at, format!("there is another `{name}`"))
                        .help("calls and metrics go by name, so each needs its own"));
                }
                dotted.extend(own_name.contains('.').then_some((at, name)));
            }
        }
        let targets = Self(targets);
        dotted
            .into_iter()
            .try_for_each(|(at, name)| targets.refuse_look_alike(at, &name))?;
        Ok(targets)
    }

    /// Refuses a name with dots that metrics already use for a service's replica, or for its calls.
    fn refuse_look_alike(&self, at: KeyPath, name: &str) -> Result<(), Problem> {
        let as_replica = replica_of(name).map(|(service, _)| (service, "a replica"));
        let as_calls = name
            .match_indices(".calls.")
            .map(|(end, _)| (&name[..end], "the calls"));
        let is_service = |(name, _): &(&str, &str)| matches!(self.0.get(*name), Some((_, 0)));
        match as_replica.into_iter().chain(as_calls).find(is_service) {
            Some((service, part)) => Err(Problem::new(
                at,
                format!("`{name}` would also name {part} of `{service}`"),
            )
            .help("use `-` or `_` in place of a dot")),
            None => Ok(()),
        }
    }

    /// The places of the service and the endpoint that the key `at` names.
    pub fn find(&self, target: &str, at: KeyPath) -> Result<(usize, usize), Problem> {
        let plain = unquoted(target);
        let found = self.0.get(target).or_else(|| self.0.get(&plain));
        found.copied().ok_or_else(|| self.unknown(&plain, at))
    }

    fn unknown(&self, target: &str, at: KeyPath) -> Problem {
        let names = Vec::from_iter(self.0.keys().map(String::as_str));
        let bare = target
            .strip_prefix("services.")
            .filter(|name| names.contains(name));
        let owner =
            target
                .rmatch_indices('.')
                .find_map(|(dot, _)| match self.0.get(&target[..dot]) {
                    Some(&(service, 0)) => Some((service, dot)),
                    _ => None,
                });
        let help = match (bare, owner) {
            _ if names.is_empty() => "add it as a `[[services]]` table with that `name`".to_owned(),
            (Some(bare), _) => format!("did you mean `{bare}`?"),
            (_, Some((service, dot))) => {
                let own = self
                    .0
                    .iter()
                    .filter(|(_, places)| places.0 == service)
                    .map(|(name, _)| name.as_str());
                let help = choices(target, &Vec::from_iter(own), "ways to call it");
                let why = format!(
                    "the service `{}` has no endpoint `{}`",
                    &target[..dot],
                    &target[dot + 1..]
                );
                return Problem::new(at, why).help(help);
            }
            _ => choices(target, &names, "services"),
        };
        Problem::new(at, format!("there is no service `{target}`")).help(help)
    }
}
