//! The visits and calls under way, which tell who waits for whom if the run stalls.

use std::cell::RefCell;
use std::collections::BTreeMap;

use slab::Slab;

use crate::engine::{Engine, JobContext, TaskId, Violation};

/// How many stalled clients are explained.
const MOST_CLIENTS: usize = 10;

pub(super) struct PendingWait {
    pub from: TaskId,
    pub origin: TaskId,
    pub to: TaskId,
}

#[derive(Default)]
pub(super) struct Waits {
    pub visits: RefCell<Slab<TaskId>>,
    pub calls: RefCell<Slab<PendingWait>>,
}

/// Keeps an entry in its list until it is dropped. If the run's end drops it, the entry stays.
pub(super) struct Listed<'a, T> {
    list: &'a RefCell<Slab<T>>,
    key: usize,
    job: &'a JobContext,
}

impl<'a, T> Listed<'a, T> {
    #[inline]
    pub fn new(list: &'a RefCell<Slab<T>>, entry: T, job: &'a JobContext) -> Self {
        let key = list.borrow_mut().insert(entry);
        Self { list, key, job }
    }
}

impl<T> Drop for Listed<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if !self.job.engine().core().is_over() {
            self.list.borrow_mut().remove(self.key);
        }
    }
}

impl Waits {
    /// For each of the first clients that are in a visit: what it waits for, and why in vain.
    pub fn explain(&self, engine: &Engine) -> Vec<Violation> {
        let visits = self.visits.borrow();
        let violations = visits
            .iter()
            .take(MOST_CLIENTS)
            .map(|(_, &client)| Violation {
                task: engine.setup.names.name(client).to_string(),
                request: None,
                at: engine.core().clock(),
                message: self.chain(client, engine),
            });
        violations.collect()
    }

    fn chain(&self, client: TaskId, engine: &Engine) -> String {
        // Of an actor's calls, one that serves this client is the likeliest to hold it up.
        let mut targets = BTreeMap::new();
        for (_, call) in self.calls.borrow().iter() {
            if call.origin == client || !targets.contains_key(&call.from.bits()) {
                targets.insert(call.from.bits(), call.to);
            }
        }
        let mut chain = Vec::new();
        let mut waiting = client;
        while let Some(next) = targets.remove(&waiting.bits()) {
            chain.push(next);
            waiting = next;
        }
        let Some((last, others)) = chain.split_last() else {
            return "waits for something outside the simulation, or that nobody will do".to_owned();
        };
        let names = &engine.setup.names;
        let links = Vec::from_iter(
            chain
                .iter()
                .map(|&task| format!("waits for {}", names.name(task))),
        );
        let ending = if others.contains(last) {
            ": a deadlock"
        } else if engine.handle.threads > 1 {
            // The calls on other threads are not known here.
            ", which never replies; a run in virtual time can tell why"
        } else {
            ", which never replies: it dropped or kept the request, or waits for something outside \
             the simulation, or a message was lost and the call has no timeout"
        };
        links.join(", which ") + ending
    }
}
