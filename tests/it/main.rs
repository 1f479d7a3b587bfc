//! End-to-end tests. They are modules of one binary, so that they are linked once.

mod support;

mod examples;
mod mastermind;
mod play;
