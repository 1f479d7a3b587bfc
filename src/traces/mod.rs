//! Distributed traces, of a real system or of a run: what `import`, `backtest` and `explain` work on.
//!
//! ```text
//! files ──▶ read ──────┐                                            ┌─▶ import    a scenario
//!                      ├─▶ SpanStore ─▶ trees ─▶ Recording ─────────┼─▶ backtest  measured beside simulated
//! a run ──▶ simulated ─┘                        (with its queueing) └─▶ explain   the critical path
//! ```
//!
//! A run tells how long each request was queued. For a real system, `limits` works that out.

mod backtest;
mod critical_path;
mod explain;
mod import;
mod limits;
mod names;
mod oddities;
mod read;
mod recording;
mod simulated;
mod span;
mod statistics;
mod trees;

pub(crate) use backtest::Backtest;
pub(crate) use explain::{explain_run, explain_traces};
pub(crate) use import::import;
pub(crate) use read::{ReadError, RealTraces, looks_like_traces};
