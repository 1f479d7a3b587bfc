//! Sweeps and real-clock runs on workers, which a NATS server connects.
//!
//! NATS does the discovery, queueing and delivery. Everything here is blocking code over a small
//! background runtime, because the work between messages is blocking too.

mod access;
mod bus;
mod discovery;
mod pieces;
mod queue;
mod release;
mod server_errors;
mod stream;
mod stress;
mod sweep;
mod worker;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::run::RunError;
use crate::scenario::{Document, Program, ScenarioError};

pub(crate) use access::Access;
pub(crate) use bus::Bus;
pub(crate) use stress::coordinate;
pub(crate) use sweep::on_workers;
pub(crate) use worker::work;

/// How long a worker or a coordinator may be silent before it counts as gone.
const SILENCE: Duration = Duration::from_secs(5);

/// One of the waits of many seconds. A debug build cuts them to a fifth for a test that sets
/// `PARLOR_TEST_SHORT_WAITS`.
fn long_wait(wait: Duration) -> Duration {
    if cfg!(debug_assertions) && std::env::var_os("PARLOR_TEST_SHORT_WAITS").is_some() {
        wait / 5
    } else {
        wait
    }
}

/// Tells the user something while work goes on.
pub(crate) type Say<'a> = &'a dyn Fn(&str);

/// Why work on the cluster failed. No message holds a secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ClusterError {
    /// The command line is at fault.
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Failed(String),
    /// The server forbids something, so trying again cannot help.
    #[error("{0}")]
    Denied(String),
    #[error(transparent)]
    Run(#[from] RunError),
}

impl From<ScenarioError> for ClusterError {
    fn from(error: ScenarioError) -> Self {
        Self::Run(error.into())
    }
}

/// Builds the error for a failure to do `action`, as in `.map_err(cannot("subscribe"))`.
fn cannot<E: std::fmt::Display>(action: &str) -> impl Fn(E) -> ClusterError {
    move |error| ClusterError::Failed(format!("cannot {action}: {error}"))
}

/// A name for a worker, a sweep or a run that no other has.
fn unique_id() -> String {
    format!("{:016x}", rand::random::<u64>())
}

/// A scenario as it travels to workers.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct ScenarioText {
    name: String,
    text: String,
}

impl ScenarioText {
    fn new(name: &str, text: &str) -> Self {
        Self {
            name: name.to_owned(),
            text: text.to_owned(),
        }
    }

    fn template(&self, program: &'static Program) -> Result<Document, ScenarioError> {
        Document::load(
            program,
            self.text.as_bytes(),
            &self.name,
            Some(&self.name),
            &[],
        )
    }
}
