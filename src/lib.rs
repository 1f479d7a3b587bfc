//! An actor simulator and load tester on tokio.

pub mod bingo;
pub mod lock;
pub mod mastermind;

#[doc(hidden)]
pub mod cli;

mod engine;
mod explore;
mod report;
mod run;
mod scenario;
mod value;

pub use engine::Stopped;
pub use report::Report;
pub use run::{RunError, run};
pub use scenario::Scenario;
pub use scenario::ScenarioError;
