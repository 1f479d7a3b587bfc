//! Names this build, so that only builds that simulate alike work together.

use std::sync::LazyLock;

use tracing::subscriber::{NoSubscriber, with_default};

use crate::engine::ThreadHandle;
use crate::run;

/// A short run with every model, which draws every kind of random number.
const SAMPLE: &str = include_str!("../../scenarios/chaos.toml");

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
