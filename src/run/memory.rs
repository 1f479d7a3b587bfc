//! How much memory this process has, and could have.

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// Three quarters of the memory that is available now, within a container's limit if there is one.
pub(crate) fn default_memory_limit() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let contained = system
        .cgroup_limits()
        .map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let available = contained.unwrap_or(u64::MAX).min(system.available_memory());
    (available > 0).then_some(available / 4 * 3)
}

/// Samples the process's resident memory.
#[derive(Debug)]
pub(super) struct Memory {
    system: Option<System>,
    process: Option<Pid>,
    peak: Option<u64>,
}

impl Memory {
    pub fn new() -> Self {
        Self {
            system: System::new().ok(),
            process: sysinfo::get_current_pid().ok(),
            peak: None,
        }
    }

    /// The most bytes at this or any earlier sample, if the platform tells.
    pub fn peak(&mut self) -> Option<u64> {
        let (system, process) = (self.system.as_mut()?, self.process?);
        let what = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[process]), false, what);
        self.peak = self
            .peak
            .max(system.process(process).map(sysinfo::Process::memory));
        self.peak
    }
}
