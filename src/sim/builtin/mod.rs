//! What the games have besides the public items.
//!
//! Their actors and players are written against those. This adds what goes by released names, which a
//! user's model has in one fixed shape: their tables of a scenario file, their metrics and the fields of
//! their logs.

mod file;
mod tables;
#[cfg(test)]
mod testing;

use super::Task;
use crate::engine::{Failure, LogSource, LogStamp};

pub(crate) use self::file::{BuiltIn, model_type};
pub(crate) use self::tables::Tables;
#[cfg(test)]
pub(crate) use self::testing::run_alone;
pub(crate) use super::model_keys::{
    BuildSetup, Description, Installation, ModelInfo, ModelKeys, ModelType, ShrinkHints,
};
pub(crate) use super::values::{MailOf, Message, nanos};
pub(crate) use crate::report::layout::{Headline, Layout, Plot, Section, Shown};

impl LogSource for Task {
    fn log_stamp(&self) -> LogStamp<'_> {
        self.job.log_stamp()
    }
}

/// For the log: why the task's call has just failed, more exactly than its `Failure` tells.
pub(crate) fn cause(task: &Task) -> Failure {
    let failure = task.job.engine().core().last_failure(task.job.task);
    failure.expect("a call has just failed")
}
