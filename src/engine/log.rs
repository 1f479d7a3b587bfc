//! Log events, stamped with the run's time and their task.

use super::{Attempt, Names, TaskId};
use crate::value::Nanos;

/// Who logs an event, and when.
#[derive(Clone, Copy)]
pub(crate) struct LogStamp<'a> {
    pub time: Nanos,
    pub task: TaskId,
    pub names: &'a Names,
}

/// What [`note`] can speak for.
pub(crate) trait LogSource {
    fn log_stamp(&self) -> LogStamp<'_>;
}

impl LogSource for LogStamp<'_> {
    fn log_stamp(&self) -> LogStamp<'_> {
        *self
    }
}

/// An actor with the request that it is answering.
pub(crate) trait Answering: LogSource {
    fn attempt(&self) -> Attempt;
}

/// Logs an event stamped with the run's time and the task: `note!(info, task, "text")`.
///
/// The second argument is a [`LogSource`]. With `for request`, which is [`Answering`], or with
/// `actor => attempt`, the event also names the request. Arguments must not draw randomness, since
/// they are evaluated only when the level is on.
macro_rules! note {
    (@warn) => { tracing::Level::WARN };
    (@info) => { tracing::Level::INFO };
    (@debug) => { tracing::Level::DEBUG };
    (@about $attempt:expr, $level:ident, $actor:expr, $($event:tt)+) => {
        $crate::engine::note!(
            $level,
            $actor,
            client = %$actor.log_stamp().names.name($attempt.request.client),
            origin = $actor.log_stamp().names.origin($attempt.origin, $attempt.request.client),
            request = $attempt.request.number,
            attempt = $attempt.number,
            $($event)+
        )
    };
    ($level:ident, for $request:ident, $($event:tt)+) => {
        $crate::engine::note!(@about $crate::engine::Answering::attempt($request), $level, $request, $($event)+)
    };
    ($level:ident, $actor:expr => $attempt:expr, $($event:tt)+) => {
        $crate::engine::note!(@about $attempt, $level, $actor, $($event)+)
    };
    ($level:ident, $source:expr, $($event:tt)+) => {
        if $crate::engine::note!(@$level) <= tracing::level_filters::LevelFilter::current() {
            #[allow(unused_imports, reason = "a generic source brings it along")]
            use $crate::engine::LogSource as _;
            std::hint::cold_path();
            let source = &$source;
            let stamp = source.log_stamp();
            tracing::$level!(
                // Filters name a model by its public path, which has no `models`.
                target: const_str::replace!(module_path!(), "::models::", "::"),
                time = stamp.time,
                task = %stamp.names.name(stamp.task),
                $($event)+
            )
        }
    };
}

pub(crate) use note;
