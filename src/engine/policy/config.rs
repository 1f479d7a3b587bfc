//! The keys of every caller in a scenario file.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::value::{Chance, Delay, KeyPath, Problem, SECOND, Time, schema, within};

const MAX_RETRIES: u64 = 1_000;
const MAX_WINDOW: u64 = 1_000_000;

/// Which shard or replica gets a request that any of them could take.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Route {
    /// One drawn for each request.
    #[default]
    Random,
    /// The same one for all of a caller's requests.
    Home,
    /// Each in turn.
    RoundRobin,
    /// The one with the fewest of the caller's attempts under way.
    LeastLoaded,
    /// The less loaded of two that are drawn.
    TwoChoices,
}

impl Route {
    pub(crate) fn goes_by_load(self) -> bool {
        matches!(self, Self::LeastLoaded | Self::TwoChoices)
    }
}

/// A circuit breaker: while too many attempts fail, calls fail at once.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct BreakerConfig {
    /// The share of failed attempts at which it opens.
    #[schemars(transform = schema::not_zero)]
    pub failures: Chance,
    /// How many of the last attempts that is a share of.
    #[schemars(range(min = 1, max = MAX_WINDOW))]
    pub window: u64,
    /// How long it stays open.
    pub open_for: Time,
    /// How many attempts then decide whether it closes.
    #[schemars(range(min = 1, max = MAX_WINDOW))]
    pub probes: u64,
}

impl Default for BreakerConfig {
    fn default() -> Self {
        Self {
            failures: Chance::HALF,
            window: 100,
            open_for: Time(5 * SECOND),
            probes: 10,
        }
    }
}

impl BreakerConfig {
    fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        if self.failures.is_zero() {
            let why = "this breaker would open though nothing fails";
            return Err(Problem::new(at.key("failures"), why).help("give a share such as \"50%\""));
        }
        within(at.key("window"), self.window, 1..=MAX_WINDOW)?;
        within(at.key("probes"), self.probes, 1..=MAX_WINDOW)
    }
}

/// The keys of every caller.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct CallConfig {
    /// How long to wait for each attempt.
    #[schemars(transform = schema::not_zero)]
    pub timeout: Option<Time>,
    /// How often to try again after a timeout, a rejection, a crash or an error.
    #[schemars(range(max = MAX_RETRIES))]
    pub retries: Option<u64>,
    /// The delay before the first retry. It doubles with each further one.
    pub backoff: Option<Delay>,
    /// The longest wait, at which the range of `backoff` stops doubling; an hour by default.
    pub max_backoff: Option<Time>,
    /// How long the whole call may take, retries included. It travels with the request.
    #[schemars(transform = schema::not_zero)]
    pub deadline: Option<Time>,
    /// Retries and hedges, as a share of first attempts, beyond a reserve of 10.
    pub retry_budget: Option<Chance>,
    /// While too many attempts fail, calls fail at once.
    pub breaker: Option<BreakerConfig>,
    /// After this delay without an answer, one more attempt starts.
    pub hedge: Option<Delay>,
}

impl CallConfig {
    /// These keys, with those that are not given taken from `defaults`.
    pub fn or(&self, defaults: &Self) -> Self {
        Self {
            timeout: self.timeout.or(defaults.timeout),
            retries: self.retries.or(defaults.retries),
            backoff: self.backoff.clone().or_else(|| defaults.backoff.clone()),
            max_backoff: self.max_backoff.or(defaults.max_backoff),
            deadline: self.deadline.or(defaults.deadline),
            retry_budget: self.retry_budget.or(defaults.retry_budget),
            breaker: self.breaker.or(defaults.breaker),
            hedge: self.hedge.clone().or_else(|| defaults.hedge.clone()),
        }
    }

    /// The first key that is given, if any is.
    pub fn first_key(&self) -> Option<&'static str> {
        let keys = [
            ("timeout", self.timeout.is_some()),
            ("retries", self.retries.is_some()),
            ("backoff", self.backoff.is_some()),
            ("max_backoff", self.max_backoff.is_some()),
            ("deadline", self.deadline.is_some()),
            ("retry_budget", self.retry_budget.is_some()),
            ("breaker", self.breaker.is_some()),
            ("hedge", self.hedge.is_some()),
        ];
        keys.into_iter()
            .find_map(|(key, is_given)| is_given.then_some(key))
    }

    /// Whether a call ends even if no reply comes.
    pub fn gives_up(&self) -> bool {
        self.timeout.is_some() || self.deadline.is_some()
    }

    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        within(
            at.key("retries"),
            self.retries.unwrap_or(0),
            0..=MAX_RETRIES,
        )?;
        for (key, time) in [("timeout", self.timeout), ("deadline", self.deadline)] {
            if time == Some(Time(0)) {
                let why = format!("a {key} of zero lets no request finish");
                let help =
                    format!("give a time such as \"200ms\", or leave the key out for no {key}");
                return Err(Problem::new(at.key(key), why).help(help));
            }
        }
        self.breaker
            .map_or(Ok(()), |breaker| breaker.check(&at.key("breaker")))
    }
}
