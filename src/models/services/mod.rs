//! Services that a scenario file describes, and the clients that call them.
//!
//! The file's keys (`config`) are resolved once into a `plan`, which `graph` checks as a whole. On
//! each thread of a run, the `interpreter` takes its steps for replicas and clients.

mod branches;
mod code;
mod config;
mod estimate;
mod frame;
mod graph;
mod interpreter;
mod labels;
mod model;
mod nesting;
mod plan;
mod resolve;
mod runtime;
mod steps;
mod targets;

pub(super) use model::ServicesModel;
