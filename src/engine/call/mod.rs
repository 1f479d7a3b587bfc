//! A call from its first attempt to its end: routing, health checks, timeouts, retries, deadlines,
//! budgets, breakers and hedging. Every kind of caller goes through this, and only does the waiting itself.

mod backoff;
mod balancer;
mod breaker;
mod budget;
mod candidates;
mod config;
mod health;
mod health_check;
mod pending;
mod sender;
mod site;
mod state;
mod upstream;

pub(crate) use config::{CallConfig, Route};
pub(crate) use health::Health;
pub(crate) use health_check::{HealthCheck, HealthCheckKey};
pub(crate) use pending::ReplicaChoice;
pub(super) use sender::Sender;
pub(crate) use site::CallSite;
pub(super) use state::{CallState, CallStatus};

pub(crate) use upstream::Upstreams;
