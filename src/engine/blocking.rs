//! The one way into tokio's current-thread scheduler.

use std::pin::{Pin, pin};

use tokio::runtime::LocalRuntime;

/// Runs `future` to its end, and the runtime's tasks meanwhile.
///
/// tokio's scheduler loop is generic over the future. With the type erased, the program has one
/// copy of that loop and the compiler inlines its parts, which saves 3% of a request.
pub(crate) fn block_on<T>(runtime: &LocalRuntime, future: impl Future<Output = T>) -> T {
    let mut output = None;
    runtime.block_on::<Pin<&mut dyn Future<Output = ()>>>(pin!(async {
        output = Some(future.await);
    }));
    output.expect("a runtime blocks until its future has ended")
}
