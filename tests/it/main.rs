//! End-to-end tests. They are modules of one binary, so that they are linked once.

mod support;

mod bingo;
mod cli;
mod docs;
mod examples;
mod faults;
mod firm;
mod follow;
mod generated;
mod handles;
mod inputs;
mod logs;
mod mastermind;
mod page;
mod pitfalls;
mod play;
mod queues;
mod real_clock;
mod schema;
mod shrink;
mod solve;
mod stress;
mod sweep;
mod trace;
