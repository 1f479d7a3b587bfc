//! The latest lines of the log, for the dashboard.

use std::collections::VecDeque;

use parking_lot::Mutex;

const MOST_LINES: usize = 200;

#[derive(Default)]
pub(in crate::cli) struct LogTail(Mutex<(VecDeque<String>, u64)>);

impl LogTail {
    pub(super) fn push(&self, line: &str) {
        let (lines, forgotten) = &mut *self.0.lock();
        if lines.len() == MOST_LINES {
            lines.pop_front();
            *forgotten += 1;
        }
        lines.push_back(line.to_owned());
    }

    /// Up to this many, oldest first, with their styles.
    pub fn last(&self, count: usize) -> Vec<String> {
        let (lines, _) = &*self.0.lock();
        lines
            .range(lines.len().saturating_sub(count)..)
            .cloned()
            .collect()
    }

    /// How many older lines the tail has dropped.
    pub(super) fn forgotten(&self) -> u64 {
        self.0.lock().1
    }
}
