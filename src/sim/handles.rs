//! What a builder gives back for a check or a metric. Each is a place in one of the run's lists.

use std::fmt;
use std::marker::PhantomData;

/// A check that actors and clients evaluate in their own code, with [`Task::check`](super::Task::check).
#[derive(Debug, Clone, Copy)]
pub struct Check(pub(super) usize);

/// The metric `model.NAME`, which [`Task::count`](super::Task::count) adds to.
#[derive(Debug, Clone, Copy)]
pub struct Counter(pub(super) usize);

/// The metrics `model.NAME.p99` and so on, of the times that [`Task::time`](super::Task::time) records.
#[derive(Debug, Clone, Copy)]
pub struct Histogram(pub(super) usize);

/// The metrics `model.NAME.p99` and so on, of the whole numbers that
/// [`Task::sample`](super::Task::sample) records.
#[derive(Debug, Clone, Copy)]
pub struct Distribution(pub(super) usize);

/// Operations that must be linearizable, as [`Task::record`](super::Task::record) records them.
pub struct History<S>(pub(super) usize, pub(super) PhantomData<fn() -> S>);

impl<S> Copy for History<S> {}

impl<S> Clone for History<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> fmt::Debug for History<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("History").field(&self.0).finish()
    }
}
