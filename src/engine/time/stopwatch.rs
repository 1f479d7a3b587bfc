//! Real time since a run began.

use crate::value::Nanos;

/// Reads the processor's time stamp counter where that is reliable. The system's clock costs
/// several times as much, which would be a fifth of a request.
#[derive(Debug, Clone)]
pub(crate) struct Stopwatch {
    source: quanta::Clock,
    started: u64,
}

impl Stopwatch {
    pub fn start() -> Self {
        let source = quanta::Clock::new();
        Self {
            started: source.raw(),
            source,
        }
    }

    #[inline]
    pub fn elapsed(&self) -> Nanos {
        self.source.delta_as_nanos(self.started, self.source.raw())
    }
}
