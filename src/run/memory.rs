//! How much memory this process has, and could have.
//!
//! `sysinfo` tells what every platform has. The true peak and `ulimit` come from Linux's `/proc`.

use std::fs;
use std::sync::LazyLock;

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// Three quarters of the memory that is available now, within the limits of the process's control
/// group and of those above it.
pub(crate) fn default_memory_limit() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let own = this_process(&mut system).and_then(Process::cgroup_limits);
    // A container may show its group only as the root.
    let groups = own.into_iter().chain(system.cgroup_limits());
    let available = groups
        .map(|group| group.total_memory.saturating_sub(group.rss))
        .fold(system.available_memory(), u64::min);
    (available > 0).then_some(available / 4 * 3)
}

/// Returns freed memory to the system and resets the peak, so that one job's memory does not count
/// against the next.
#[cfg(feature = "nats")]
pub(crate) fn release_memory() {
    mimalloc::collect(true);
    // Where this fails, a peak below an earlier one is only sampled.
    let _ = fs::write("/proc/self/clear_refs", "5");
}

/// Follows the process's resident memory during one piece of work.
#[derive(Debug)]
pub(super) struct Memory {
    system: Option<System>,
    /// The kernel's high-water mark when the work began.
    earlier_peak: Option<u64>,
    peak: Option<u64>,
}

impl Memory {
    pub fn new() -> Self {
        Self {
            system: System::new().ok(),
            earlier_peak: kibibytes(&status(), "VmHWM:"),
            peak: None,
        }
    }

    /// The most bytes since the work began, if the platform tells.
    pub fn peak(&mut self) -> Option<u64> {
        // The mark misses nothing between samples, but it is this work's only once it has risen.
        let mark = kibibytes(&status(), "VmHWM:");
        let sample = mark
            .filter(|_| mark > self.earlier_peak)
            .or_else(|| Some(this_process(self.system.as_mut()?)?.memory()));
        self.peak = self.peak.max(sample);
        self.peak
    }
}

/// `ulimit -v`, in bytes. An allocation that would pass it aborts the process.
static MAX_MAPPED: LazyLock<Option<u64>> = LazyLock::new(|| ulimit("Max address space"));
/// `ulimit -d`, in bytes. An allocation that would pass it also aborts the process.
static MAX_DATA: LazyLock<Option<u64>> = LazyLock::new(|| ulimit("Max data size"));

pub(super) fn is_under_ulimit() -> bool {
    MAX_MAPPED.or(*MAX_DATA).is_some()
}

/// The most resident bytes that are safe under `ulimit`, in whole megabytes.
pub(super) fn ulimit_ceiling() -> Option<u64> {
    const MEGABYTE: u64 = 1_000_000;
    // Code and the C library's reserves for each thread take address space from the heap.
    let for_data = MAX_MAPPED.and_then(|most| {
        let status = status();
        let [all, data] = ["VmSize:", "VmData:"].map(|label| kibibytes(&status, label));
        Some(most.saturating_add(data?).saturating_sub(all?))
    });
    let room = for_data.into_iter().chain(*MAX_DATA).min()?;
    // A full vector maps twice its size beside itself in order to grow.
    Some(room / 3 / MEGABYTE * MEGABYTE)
}

fn this_process(system: &mut System) -> Option<&Process> {
    let id = sysinfo::get_current_pid().ok()?;
    let what = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, what);
    system.process(id)
}

fn ulimit(label: &str) -> Option<u64> {
    number(&fs::read_to_string("/proc/self/limits").ok()?, label)
}

/// Empty on a platform that lacks it.
fn status() -> String {
    fs::read_to_string("/proc/self/status").unwrap_or_default()
}

/// The first value in the row with this label, unless that is a word such as `unlimited`.
fn number(rows: &str, label: &str) -> Option<u64> {
    let row = rows.lines().find_map(|line| line.strip_prefix(label))?;
    row.split_whitespace().next()?.parse().ok()
}

/// The bytes of a row that counts in KiB.
fn kibibytes(rows: &str, label: &str) -> Option<u64> {
    number(rows, label)?.checked_mul(1024)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_peak_between_samples_counts_for_its_own_work_only() {
        // Far more than the tests beside this one hold, and unmapped as soon as it is freed.
        const SPIKE: usize = 600 << 20;
        let mut first = Memory::new();
        drop(std::hint::black_box(vec![1_u8; SPIKE]));
        assert!(first.peak() > Some(SPIKE as u64));
        assert!(Memory::new().peak().unwrap() < SPIKE as u64);
    }
}
