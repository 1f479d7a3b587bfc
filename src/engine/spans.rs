//! A set of times, kept as the spans that they form.

use std::ops::Range;

/// Spans in order and apart from each other. They count nanoseconds, or any other steps of time.
#[derive(Debug, Default)]
pub(super) struct Spans(Vec<Range<u64>>);

impl Spans {
    /// Joins spans that overlap or touch, and leaves out empty ones.
    pub fn new(spans: impl IntoIterator<Item = Range<u64>>) -> Self {
        let mut sorted = Vec::from_iter(spans.into_iter().filter(|span| !span.is_empty()));
        sorted.sort_by_key(|span| span.start);
        let mut all = Self::default();
        for span in sorted {
            all.add(span);
        }
        all
    }

    /// `span` must begin no earlier than those that were added before.
    pub fn add(&mut self, span: Range<u64>) {
        match self.0.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => self.0.push(span),
        }
    }

    pub fn contain(&self, time: u64) -> bool {
        let next = self.0.partition_point(|span| span.end <= time);
        self.0.get(next).is_some_and(|span| span.contains(&time))
    }

    pub fn as_slice(&self) -> &[Range<u64>] {
        &self.0
    }
}
