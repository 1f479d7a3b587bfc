//! The rules by which callers route, retry and hold back, as plain values with no clock or task.

mod autoscale;
mod backoff;
mod balancer;
mod breaker;
mod budget;
mod candidates;
mod config;
mod health_check;
mod pool;
mod rate_limit;
mod upstream;
mod weights;

pub(crate) use autoscale::AutoscaleConfig;
pub(super) use autoscale::ScalingRule;
pub(super) use balancer::{Balancer, Routing};
pub(super) use breaker::Permit;
pub(super) use candidates::{Candidates, Tried};
pub(super) use config::BreakerScope;
pub(crate) use config::{CallConfig, FailureKind, Route};
pub(crate) use health_check::{HealthCheck, HealthCheckKey};
pub(super) use pool::Pool;
pub(super) use rate_limit::{RateLimit, TokenBucket};
pub(super) use upstream::{Instance, Upstream, Upstreams};
pub(crate) use weights::draw_weighted;
