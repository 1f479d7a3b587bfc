//! Names this build, so that only builds that simulate alike work together.

use std::fs::File;
use std::hash::Hasher;
use std::io::Read;
use std::{env, io};

use rustc_hash::FxHasher;
use tracing::subscriber::{NoSubscriber, with_default};

use super::{ClusterError, cannot};
use crate::engine::ThreadHandle;
use crate::run;
use crate::scenario::Program;

/// A short run with every model, which draws every kind of random number.
const SAMPLE: &str = include_str!("../../scenarios/chaos.toml");

const BLOCK_BYTES: u64 = 1 << 20;

/// What a coordinator and its workers must agree on.
pub(super) fn release(program: &Program) -> Result<String, ClusterError> {
    if !program.is_custom {
        return Ok(of_source());
    }
    // The source of a user's model is out of reach, so only copies of one executable agree.
    let build = hash_executable().map_err(cannot("read this executable to identify its build"))?;
    let version = env!("CARGO_PKG_VERSION");
    Ok(format!("{version}+{}.{build:016x}", program.name))
}

fn hash_executable() -> io::Result<u64> {
    let file = File::open(env::current_exe()?)?;
    let mut hasher = FxHasher::default();
    let mut block = Vec::new();
    while (&file).take(BLOCK_BYTES).read_to_end(&mut block)? > 0 {
        hasher.write(&block);
        block.clear();
    }
    Ok(hasher.finish())
}

/// The version, a fingerprint of the source, and the digest of a run.
///
/// The digest stands for what the source does not fix: the platform, and the libraries of a build
/// without `--locked`.
fn of_source() -> String {
    let scenario = SAMPLE.parse().expect("the probe is a valid scenario");
    let probe = || run::simulate(&scenario, 1, &ThreadHandle::alone());
    let digest = with_default(NoSubscriber::new(), probe).ok();
    format!(
        "{}+{}.{}",
        env!("CARGO_PKG_VERSION"),
        env!("PARLOR_SOURCE"),
        digest.and_then(|report| report.digest).unwrap_or_default()
    )
}
