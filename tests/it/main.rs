//! End-to-end tests. They are modules of one binary, so that they are linked once.

mod support;

mod bingo;
mod cli;
mod examples;
mod logs;
mod mastermind;
mod play;
mod firm;
mod queues;
