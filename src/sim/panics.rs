//! Turns a panic in a model's code into a message.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use tracing::level_filters::LevelFilter;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    /// Where the last panic that was caught began.
    static PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Keeps the panics that [`catch`] catches off standard error, where a sweep would repeat them by
/// the thousand, unless every message is logged. All others go to the hook that was there.
pub(super) fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let other = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            PLACE.set(panic.location().map(ToString::to_string));
            if !IS_CATCHING.get() || LevelFilter::current() >= LevelFilter::DEBUG {
                other(panic);
            }
        }));
    });
}

#[inline]
pub(super) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    let was_catching = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(code));
    IS_CATCHING.set(was_catching);
    outcome.map_err(|payload| describe(&*payload))
}

#[cold]
fn describe(payload: &(dyn std::any::Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text
        .or(payload.downcast_ref::<&str>().copied())
        .unwrap_or("no message");
    let place = PLACE
        .take()
        .map(|place| format!(" at {place}"))
        .unwrap_or_default();
    // tokio's own advice, to enable its timers or I/O, cannot be followed here.
    if text.contains("Tokio 1.x") {
        format!(
            "used a task, a timer or I/O of tokio's{place}, which is outside the simulation; use an \
             actor's `context.spawn`, and the task's own `sleep`, `timeout` and `call`"
        )
    } else {
        format!("panicked{place}: {text}")
    }
}
