//! Real time since a run began.

use crate::value::Nanos;

/// Reads the processor's time stamp counter where that is reliable. The system's clock costs
/// several times as much, which would be a fifth of a request.
#[derive(Debug, Clone)]
pub(crate) struct Stopwatch {
    source: quanta::Clock,
    started: u64,
    /// The nanoseconds in 2^32 counts.
    scale: u64,
}

impl Stopwatch {
    pub fn start() -> Self {
        let source = quanta::Clock::new();
        Self {
            scale: source.delta_as_nanos(0, 1 << 32),
            started: source.raw(),
            source,
        }
    }

    /// Runs this many times as fast as real time, so that a test need not wait.
    #[cfg(test)]
    pub fn sped_up(mut self, times: u64) -> Self {
        self.scale *= times;
        self
    }

    #[inline]
    pub fn elapsed(&self) -> Nanos {
        let counts = self.source.raw().saturating_sub(self.started);
        ((u128::from(counts) * u128::from(self.scale)) >> 32) as Nanos
    }
}
