//! Follows the causes of a violation from task to task.
//!
//! A message is in the violation's causal past if the task that the violation names had it by then,
//! or if some task had it before sending another such message.

use rustc_hash::{FxHashMap, FxHashSet};

use super::SequenceRecorder;
use super::message::ObservedMessage;
use super::relevance::{LoggedMessage, most_relevant, with_few_clients};
use crate::engine::{Names, TaskId};
use crate::report::distinct::distinct;
use crate::report::{Example, Sequence};
use crate::value::seconds;

/// How many messages a sequence keeps.
const MOST_MESSAGES: usize = 48;
/// The log has this many of the latest messages as they are, and as many chosen from all before.
const LATEST: usize = 4096;

pub(super) struct CauseRecorder {
    violation: Example,
    /// `None` if the violation names the whole model.
    blamed: Option<TaskId>,
    /// The messages, in the order of arrival.
    log: Vec<LoggedMessage>,
    seen: u64,
}

/// Maps each task that is involved in the violation to the time until which it is involved.
#[derive(Default)]
struct Frontier(FxHashMap<TaskId, f64>);

impl Frontier {
    fn covers(&self, task: TaskId, at: f64) -> bool {
        self.0.get(&task).is_some_and(|&until| at <= until)
    }

    fn extend(&mut self, task: TaskId, at: f64) {
        let until = self.0.entry(task).or_insert(at);
        *until = until.max(at);
    }
}

impl CauseRecorder {
    pub fn new(violation: Example) -> Self {
        Self {
            violation,
            blamed: None,
            log: Vec::new(),
            seen: 0,
        }
    }

    /// The messages that tasks sent, received or missed in the causal past, with the replies to
    /// them. The replies show what else the causes did, which a check of all actors' state may have
    /// seen.
    fn causes(&self, blamed: TaskId) -> Vec<LoggedMessage> {
        let mut frontier = Frontier::default();
        for task in self.waited_for(blamed) {
            frontier.extend(task, self.violation.at);
        }
        for entry in self.log.iter().rev() {
            if (entry.shown.arrived).is_some_and(|at| frontier.covers(entry.to, at)) {
                frontier.extend(entry.from, entry.shown.sent);
            }
        }
        let is_past = |entry: &&LoggedMessage| {
            let sent = entry.shown.sent;
            frontier.covers(entry.from, sent)
                || frontier.covers(entry.to, entry.shown.arrived.unwrap_or(sent))
        };
        let attempts =
            FxHashSet::from_iter(self.log.iter().filter(is_past).map(|entry| entry.attempt));
        let causes = self
            .log
            .iter()
            .filter(|entry| attempts.contains(&entry.attempt));
        causes.cloned().collect()
    }

    /// Returns `blamed`, the tasks that owe it a reply, and so on. In a deadlock, the cause is what
    /// these tasks did.
    fn waited_for(&self, blamed: TaskId) -> FxHashSet<TaskId> {
        let replies = self.log.iter().filter(|entry| !entry.is_request);
        let answered = FxHashSet::from_iter(replies.map(|entry| entry.attempt));
        let mut debtors = FxHashMap::<_, Vec<_>>::default();
        for entry in &self.log {
            if entry.is_awaited
                && entry.shown.arrived.is_some()
                && !answered.contains(&entry.attempt)
            {
                debtors.entry(entry.from).or_default().push(entry.to);
            }
        }
        let mut tasks = FxHashSet::default();
        let mut next = vec![blamed];
        while let Some(task) = next.pop() {
            tasks.insert(task);
            next.extend(debtors.remove(&task).into_iter().flatten());
        }
        tasks
    }
}

impl SequenceRecorder for CauseRecorder {
    fn record(&mut self, names: &Names, message: ObservedMessage<'_>) {
        if seconds(message.at) > self.violation.at {
            return;
        }
        if self.seen == 0 {
            self.blamed = names.find(&self.violation.task);
        }
        self.log.push(LoggedMessage::new(names, message, self.seen));
        self.seen += 1;
        if self.log.len() >= 4 * LATEST {
            let latest = self.log.split_off(self.log.len() - LATEST);
            self.log = most_relevant(std::mem::take(&mut self.log), LATEST);
            self.log.extend(latest);
        }
    }

    fn sequence(&self) -> Sequence {
        let causes = (self.blamed).map_or_else(|| self.log.clone(), |task| self.causes(task));
        let causes = with_few_clients(&causes, &self.violation);
        let mut entries = most_relevant(causes, MOST_MESSAGES);
        entries.sort_by(|a, b| a.shown.sent.total_cmp(&b.shown.sent));
        let ends = (entries.iter())
            .flat_map(|entry| [(entry.from, &entry.shown.from), (entry.to, &entry.shown.to)]);
        let blamed = self.blamed.map(|task| (task, &self.violation.task));
        let mut tasks = Vec::from_iter(ends.chain(blamed));
        tasks.sort_by_key(|(task, _)| task.bits());
        Sequence {
            tasks: distinct(tasks.into_iter().map(|(_, name)| name.clone())),
            violation: self.violation.clone(),
            omitted: self.seen - entries.iter().map(|entry| entry.shown.times()).sum::<u64>(),
            is_selection: true,
            remarks: Vec::new(),
            messages: entries.into_iter().map(|entry| entry.shown).collect(),
        }
    }
}

#[cfg(test)]
mod tests;
