//! Log events, stamped with the run's time and their task.

/// Logs an event stamped with the run's time and the task: `note!(info, client, "text")`.
///
/// The second argument is a client or a context. With `context => responder` the event
/// also names the request it belongs to. Arguments must not draw randomness, since they are
/// evaluated only when the level is on.
macro_rules! note {
    (@warn) => { tracing::Level::WARN };
    (@info) => { tracing::Level::INFO };
    (@debug) => { tracing::Level::DEBUG };
    ($level:ident, $context:expr => $responder:expr, $($event:tt)+) => {
        $crate::engine::note!(
            $level,
            $context,
            client = %$context.names().name($responder.id().client),
            origin = $context.names().origin($responder.origin(), $responder.id().client),
            request = $responder.id().number,
            attempt = $responder.attempt(),
            $($event)+
        )
    };
    ($level:ident, $task:expr, $($event:tt)+) => {
        if $crate::engine::note!(@$level) <= tracing::level_filters::LevelFilter::current() {
            std::hint::cold_path();
            tracing::$level!(
                // Filters name a model by its public path, which has no `models`.
                target: const_str::replace!(module_path!(), "::models::", "::"),
                time = $task.now(),
                task = %$task.name(),
                $($event)+
            )
        }
    };
}
pub(crate) use note;
