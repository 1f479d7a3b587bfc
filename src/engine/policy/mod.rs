//! The rules by which callers route, retry and hold back, as plain values with no clock or task.

mod backoff;
mod balancer;
mod breaker;
mod budget;
mod candidates;
mod config;
mod health_check;
mod upstream;

pub(super) use backoff::draw as draw_backoff;
pub(super) use balancer::{Balancer, Routing};
pub(super) use breaker::Permit;
pub(super) use candidates::{Candidates, Tried};
pub(crate) use config::{CallConfig, Route};
pub(crate) use health_check::{HealthCheck, HealthCheckKey};
pub(super) use upstream::{Instance, Upstream, Upstreams};
