//! Removes the streams of sweeps whose coordinator is gone.
//!
//! NATS can expire a consumer, but not a stream. So the consumer of a sweep's results, which only
//! its coordinator pulls from, is the lease on both streams, and whoever finds it expired removes
//! them.

use std::time::{Duration, SystemTime};

use async_nats::jetstream::Context;
use futures_util::TryStreamExt;

use super::{result_queue, work_queue};
use crate::cluster::queue::QueueState;
use crate::cluster::stream::CONSUMER;
use crate::cluster::{Bus, ClusterError, long_wait};

/// How long a sweep's streams outlast their coordinator.
pub(super) const LEASE: Duration = Duration::from_secs(30);
/// Other work waits meanwhile. What is left is removed next time.
const LONGEST: Duration = Duration::from_secs(2);

/// Fails only if the server denies something.
pub(in crate::cluster) fn remove_expired(bus: &Bus) -> Result<(), ClusterError> {
    let removal = async {
        let context = &bus.jetstream;
        let names: Vec<String> = context.stream_names().try_collect().await.ok()?;
        for name in names {
            if has_expired(context, &name).await == Some(true) {
                let _ = context.delete_stream(name).await;
            }
        }
        Some(())
    };
    bus.ask(LONGEST, removal).map(drop)
}

/// The sweep that a stream belongs to, if it is one of parlor's.
fn sweep_of(stream: &str) -> Option<&str> {
    let id = stream.split('-').nth(1)?;
    let is_id = id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id && (stream == work_queue(id) || stream == result_queue(id))).then_some(id)
}

/// Gives `None` for another program's stream, or if the server does not tell.
async fn has_expired(context: &Context, stream: &str) -> Option<bool> {
    let results = result_queue(sweep_of(stream)?);
    let created = context.get_stream(stream).await.ok()?.cached_info().created;
    // A new stream has no lease yet.
    if SystemTime::from(created).elapsed().ok()? < long_wait(LEASE) {
        return Some(false);
    }
    let results = context.get_stream_no_info(results).await.ok()?;
    Some(QueueState::of(results.consumer_info(CONSUMER).await).ok()? == QueueState::Gone)
}
