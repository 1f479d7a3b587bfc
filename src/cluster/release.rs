//! Names this build, so that only builds that simulate alike work together.

use std::sync::LazyLock;

use tracing::subscriber::{NoSubscriber, with_default};

use crate::engine::ThreadHandle;
use crate::run;

/// A short run that draws every kind of random number.
const SAMPLE: &str = "
    network = { delay = 'exp(1ms)', loss = '5%' }
    firm = { shards = 2, service = '1ms..2ms' }
    buyers = [{ count = 20, rate = '100/s', timeout = '1s', retries = 3 }]
    bingo = [{ players = 2, timeout = '1m', retries = 9 }]
    mastermind = [{ players = 1, timeout = '1s', retries = 9 }]";

/// The version, a fingerprint of the source, and the digest of a run.
///
/// The digest stands for what the source does not fix: the platform, and the libraries of a build
/// without `--locked`. All three share the one field that every earlier version compares.
pub(super) static RELEASE: LazyLock<String> = LazyLock::new(|| {
    let scenario = SAMPLE.parse().expect("the probe is a valid scenario");
    let probe = || run::simulate(&scenario, 1, &ThreadHandle::alone());
    let digest = with_default(NoSubscriber::new(), probe).ok();
    format!(
        "{}+{}.{}",
        env!("CARGO_PKG_VERSION"),
        env!("PARLOR_SOURCE"),
        digest.and_then(|report| report.digest).unwrap_or_default()
    )
});
