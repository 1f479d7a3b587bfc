//! A call from its first attempt to its end: routing, timeouts, retries, deadlines, budgets,
//! breakers and hedging. Every kind of caller goes through this, and only does the waiting itself.

mod balancer;
mod breaker;
mod budget;
mod config;
mod pending;
mod sender;
mod site;
mod state;
mod upstream;

pub(crate) use config::{CallConfig, Route};
pub(crate) use pending::ReplicaChoice;
pub(super) use sender::Sender;
pub(crate) use site::CallSite;
pub(super) use state::{CallState, CallStatus};

pub(crate) use upstream::Upstreams;
