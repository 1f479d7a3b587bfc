//! How much of the machine a command may use, and stopping it with a signal.

use std::num::NonZeroUsize;

use super::shell::CommandLine;
use super::{Error, signals};
use crate::run::{Limits, MAX_THREADS, Options, default_memory_limit};
use crate::value::Size;

#[derive(clap::Args)]
#[command(next_help_heading = "Machine")]
pub(super) struct MachineArgs {
    /// Work on this many threads; one virtual run uses only one [default: the cores]
    #[arg(long, value_name = "N", value_parser = threads, allow_negative_numbers = true)]
    threads: Option<NonZeroUsize>,
    /// Stop with a partial report past this much memory [default: 75% of what is available]
    #[arg(long, value_name = "SIZE")]
    max_memory: Option<Size>,
}

fn threads(text: &str) -> Result<NonZeroUsize, String> {
    let threads = text.parse::<NonZeroUsize>().ok();
    threads
        .filter(|threads| threads.get() <= MAX_THREADS)
        .ok_or_else(|| format!("write a number from 1 to {MAX_THREADS}"))
}

impl MachineArgs {
    /// Takes over signals: the first asks the work to stop, and a later one ends the process.
    ///
    /// Call it once, after reading any input: a read that blocks would not heed the first.
    pub fn engage(&self) -> Result<Options<'static>, Error> {
        let interrupt =
            signals::listen().map_err(|error| Error::cannot("listen for signals", error))?;
        let max_memory = self.max_memory.map(|size| size.0);
        Ok(Options {
            threads: self.threads,
            limits: Limits {
                interrupt: Some(interrupt),
                max_memory: max_memory.or_else(default_memory_limit),
            },
            ..Options::default()
        })
    }

    /// Adds the flags that change what a run on the real clock measures.
    pub fn repeat(&self, line: &mut CommandLine) {
        if let Some(threads) = self.threads {
            line.flag("--threads", threads);
        }
    }
}

/// Starts the threads that `options` allow, for work that rayon shares out.
pub(super) fn thread_pool(options: &Options) -> Result<rayon::ThreadPool, Error> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(options.threads())
        .build()
        .map_err(|error| Error::cannot("start threads", error))
}
