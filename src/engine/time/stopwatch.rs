//! Real time since a run began.

use crate::value::{ClockKind, Nanos};

/// Reads the processor's time stamp counter where that is reliable. The system's clock costs
/// several times as much, which would be a fifth of a request.
#[derive(Debug, Clone)]
pub(crate) struct Stopwatch {
    source: quanta::Clock,
    started: u64,
}

impl Stopwatch {
    /// Starts one, unless time is virtual.
    pub fn start(clock: ClockKind) -> Option<Self> {
        (clock == ClockKind::Real).then(|| {
            let source = quanta::Clock::new();
            Self {
                started: source.raw(),
                source,
            }
        })
    }

    #[inline]
    pub fn elapsed(&self) -> Nanos {
        self.source.delta_as_nanos(self.started, self.source.raw())
    }
}
