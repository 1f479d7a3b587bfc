//! What may cut work short: an interrupt, or too much memory.

use std::sync::atomic::{AtomicBool, Ordering};

use super::memory::{Memory, ulimit_ceiling};
use crate::value::Size;

/// What may cut work short.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Limits<'a> {
    /// Set from elsewhere, as by Ctrl-C.
    pub interrupt: Option<&'a AtomicBool>,
    /// The most bytes of resident memory. With one, work also stays within `ulimit`.
    pub max_memory: Option<u64>,
}

impl Limits<'_> {
    pub fn is_interrupted(&self) -> bool {
        self.interrupt
            .is_some_and(|flag| flag.load(Ordering::SeqCst))
    }
}

/// Why work was cut short.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum StopReason {
    #[error("interrupted")]
    Interrupt,
    #[error("stopped at the memory limit of {}; see --max-memory", Size(*.0))]
    Memory(u64),
    #[error("stopped at the memory limit of {}, which is all that `ulimit` leaves room for", Size(*.0))]
    Ulimit(u64),
}

/// Enforces [`Limits`].
#[derive(Debug)]
pub(crate) struct LimitGuard<'a> {
    limits: Limits<'a>,
    memory: Memory,
    cut: Option<StopReason>,
}

impl<'a> LimitGuard<'a> {
    pub fn new(limits: Limits<'a>) -> Self {
        Self {
            limits,
            memory: Memory::new(),
            cut: None,
        }
    }

    /// Looks afresh at whether work must stop.
    pub fn check(&mut self) -> Option<StopReason> {
        let peak = self.memory.peak();
        let passed = |limit: &u64| peak > Some(*limit);
        let found = match self.limits.max_memory {
            _ if self.limits.is_interrupted() => Some(StopReason::Interrupt),
            Some(limit) if passed(&limit) => Some(StopReason::Memory(limit)),
            Some(_) => ulimit_ceiling().filter(passed).map(StopReason::Ulimit),
            None => None,
        };
        self.cut = self.cut.or(found);
        self.cut
    }

    /// What the last [`check`](Self::check) found.
    pub fn cut(&self) -> Option<StopReason> {
        self.cut
    }

    pub fn peak_memory(&mut self) -> Option<u64> {
        self.memory.peak()
    }
}
