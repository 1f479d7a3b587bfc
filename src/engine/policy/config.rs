//! The keys of every caller in a scenario file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::backoff::Backoff;
use super::budget::BudgetConfig;
use super::pool::PoolConfig;
use crate::engine::Failure;
use crate::value::{
    Chance, Delay, KeyPath, Problem, SECOND, Shorthand, Time, number_within, schema, within,
};

const MAX_RETRIES: u64 = 1_000;
const MAX_WINDOW: u64 = 1_000_000;
const MAX_BACKOFF_FACTOR: f64 = 100.0;
const MAX_PRIORITY: i32 = 1_000;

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

/// Why an attempt has failed, as `retry_on` names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FailureKind {
    /// No reply came in time.
    Timeout,
    /// The replica was down, or crashed while it had the request.
    Crash,
    /// A mailbox, a rate limit or a pool turned it away.
    Rejection,
    /// The answer was an error.
    Error,
}

impl From<Failure> for FailureKind {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::TimedOut | Failure::Expired => Self::Timeout,
            Failure::Crashed => Self::Crash,
            Failure::Rejected
            | Failure::WaitedTooLong
            | Failure::RateLimited
            | Failure::NoConnection
            | Failure::ShortCircuited => Self::Rejection,
            Failure::Errored => Self::Error,
        }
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
    pub per: BreakerScope,
}

/// What one breaker guards.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum BreakerScope {
    /// All replicas of the target together; the default.
    Service,
    /// Each replica has its own, and routing passes over it while that is open: outlier ejection.
    Replica,
}

impl Default for BreakerConfig {
    fn default() -> Self {
        Self {
            failures: Chance::HALF,
            window: 100,
            open_for: Time(5 * SECOND),
            probes: 10,
            per: BreakerScope::Service,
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
    /// Which failures are retried; all by default.
    pub retry_on: Option<Vec<FailureKind>>,
    /// The delay before the first retry. It grows with each further one.
    pub backoff: Option<Delay>,
    /// What `backoff` is multiplied by with each further retry; 2 by default.
    #[schemars(range(min = 1, max = MAX_BACKOFF_FACTOR))]
    pub backoff_factor: Option<f64>,
    /// The longest wait, at which the range of `backoff` stops growing; an hour by default.
    pub max_backoff: Option<Time>,
    /// How long the whole call may take, retries included. It travels with the request.
    #[schemars(transform = schema::not_zero)]
    pub deadline: Option<Time>,
    /// As `deadline`, but it does not travel, so servers go on with abandoned work.
    #[schemars(transform = schema::not_zero)]
    pub total_timeout: Option<Time>,
    /// Retries and hedges, as a share of first attempts, beyond a reserve.
    pub retry_budget: Option<Shorthand<BudgetConfig>>,
    /// While too many attempts fail, calls fail at once.
    pub breaker: Option<BreakerConfig>,
    /// After this delay without an answer, one more attempt starts.
    pub hedge: Option<Delay>,
    /// The most attempts that a replica or a crowd has under way to one service. Others wait their turn.
    pub pool: Option<Shorthand<PoolConfig>>,
    /// Of these calls and all that they lead to. Where `queue = "priority"`, higher goes first; 0 by default.
    #[schemars(range(min = -MAX_PRIORITY, max = MAX_PRIORITY))]
    pub priority: Option<i32>,
}

impl CallConfig {
    /// These keys, with those that are not given taken from `defaults`.
    pub fn or(&self, defaults: &Self) -> Self {
        Self {
            timeout: self.timeout.or(defaults.timeout),
            retries: self.retries.or(defaults.retries),
            backoff: self.backoff.clone().or_else(|| defaults.backoff.clone()),
            retry_on: self.retry_on.clone().or_else(|| defaults.retry_on.clone()),
            backoff_factor: self.backoff_factor.or(defaults.backoff_factor),
            total_timeout: self.total_timeout.or(defaults.total_timeout),
            pool: self.pool.or(defaults.pool),
            priority: self.priority.or(defaults.priority),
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
            ("retry_on", self.retry_on.is_some()),
            ("backoff_factor", self.backoff_factor.is_some()),
            ("total_timeout", self.total_timeout.is_some()),
            ("pool", self.pool.is_some()),
            ("priority", self.priority.is_some()),
        ];
        keys.into_iter()
            .find_map(|(key, is_given)| is_given.then_some(key))
    }

    /// Whether a call ends even if no reply comes.
    pub fn gives_up(&self) -> bool {
        self.timeout.is_some() || self.time_limit().is_some()
    }

    /// How long the whole call may take, if its own keys say.
    pub fn time_limit(&self) -> Option<Time> {
        self.deadline.into_iter().chain(self.total_timeout).min()
    }

    /// Whether `retry_on` has this failure.
    pub fn retries_after(&self, failure: Failure) -> bool {
        (self.retry_on.as_ref()).is_none_or(|kinds| kinds.contains(&failure.into()))
    }

    /// `None` if retries do not wait.
    pub fn backoff(&self) -> Option<Backoff<'_>> {
        Some(Backoff {
            first: self.backoff.as_ref()?,
            factor: self.backoff_factor.unwrap_or(2.0),
            max: self.max_backoff,
        })
    }

    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        within(
            at.key("retries"),
            self.retries.unwrap_or(0),
            0..=MAX_RETRIES,
        )?;
        for (key, time) in [
            ("timeout", self.timeout),
            ("deadline", self.deadline),
            ("total_timeout", self.total_timeout),
        ] {
            if time == Some(Time(0)) {
                let why = format!("a {key} of zero lets no request finish");
                let help =
                    format!("give a time such as \"200ms\", or leave the key out for no {key}");
                return Err(Problem::new(at.key(key), why).help(help));
            }
        }
        let factor = self.backoff_factor.unwrap_or(1.0);
        number_within(at.key("backoff_factor"), factor, 1.0..=MAX_BACKOFF_FACTOR)?;
        let priority = self.priority.unwrap_or(0);
        let highest = f64::from(MAX_PRIORITY);
        number_within(at.key("priority"), priority.into(), -highest..=highest)?;
        if let Some(Shorthand(pool)) = self.pool {
            pool.check(&at.key("pool"))?;
        }
        if let Some(Shorthand(budget)) = self.retry_budget {
            budget.check(&at.key("retry_budget"))?;
        }
        self.breaker
            .map_or(Ok(()), |breaker| breaker.check(&at.key("breaker")))
    }
}
