//! Services that a scenario file describes, and the clients that call them.
//!
//! The file's keys (`config`) are resolved once into a `plan`, which `graph` checks as a whole. On
//! each thread of a run, replicas (`service`) and clients take its `steps`.

mod code;
mod config;
mod frame;
mod graph;
mod interpreter;
mod labels;
mod model;
mod plan;
mod resolve;
mod runtime;

pub(super) use model::ServicesModel;
