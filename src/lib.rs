//! An actor simulator and load tester on tokio.
//!
//! Three games give the actors their work: a firm that sells combination [`lock`]s, a [`bingo`]
//! caller and a [`mastermind`] board. Each comes in three forms.
//!
//! # The rules
//!
//! Plain values with no task or clock, such as [`lock::LockFirm`], [`bingo::BingoCalls`] and
//! [`mastermind::Board`].
//!
//! ```
//! let mut firm = parlor::lock::LockFirm::new(7);
//! let sale = firm.buy();
//! assert_eq!(firm.recover(&sale.lock, sale.serial), Ok(sale.combination));
//! ```
//!
//! # Handles
//!
//! [`lock::FirmHandle`], [`bingo::CallerHandle`] and [`mastermind::BoardHandle`] each spawn an actor
//! on your tokio runtime, of either kind. Clone a handle for every task that needs it, and drop them
//! all to stop the actor. A canceled request is served whole or not at all, and a request to an
//! actor whose runtime has shut down gives [`Stopped`].
//!
//! ```
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let firm = parlor::lock::FirmHandle::spawn(7);
//! let clone = firm.clone();
//! let sale = tokio::spawn(async move { clone.buy().await }).await??;
//! assert_eq!(firm.recover(&sale.lock, sale.serial).await?, sale.combination);
//! # Ok(())
//! # }
//! ```
//!
//! # Your own actors
//!
//! The module `sim` runs actors that you write under all of parlor.
//!
//! # Scenarios
//!
//! A [`Scenario`] describes actors, the crowds that use them and the faults they meet. [`run`] plays
//! it, in virtual time by default, and gives a [`Report`]. The same seed gives the same run.
//!
//! ```
//! let mut scenario: parlor::Scenario = "seed = 7\n[[bingo]]\nplayers = 20".parse()?;
//! scenario.set("bingo.main.games", "5")?;
//!
//! let report = parlor::run(&scenario)?;
//! assert!(report.passed());
//! assert_eq!(report.metric("bingo.main.games"), Some(5.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Some of what the layers offer is used only by the command line, or by one of its features.
#![cfg_attr(
    not(all(feature = "watch", feature = "prometheus", feature = "otlp")),
    allow(dead_code, unused_imports)
)]

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

#[cfg(feature = "nats")]
mod cluster;
mod engine;
#[cfg(feature = "cli")]
mod explore;
mod models;
mod report;
mod run;
mod scenario;
pub mod sim;
mod standalone;
#[cfg(all(test, feature = "cli"))]
mod tests;
#[cfg(feature = "cli")]
mod traces;
mod value;

pub use engine::Stopped;
pub use models::{bingo, lock, mastermind};
pub use report::{CheckResult, Example, Report, Status};
pub use run::{RunError, run};
pub use scenario::Scenario;
pub use scenario::ScenarioError;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;

#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../docs/models.md")]
struct ModelsPage;
