//! What a service does apart from any one request: jobs of its own, and answers at any time.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use futures_util::FutureExt;

use super::set::Job;
use super::{Identity, JobContext};
use crate::engine::message::{Reply, SlotKey};
use crate::engine::{Failure, Responder, note};
use crate::value::Nanos;

/// Queues that a replica and its jobs fill, and that its server empties before it waits again. `T` is
/// its kind of answer.
pub(crate) struct Detached<T> {
    identity: Rc<Identity>,
    /// Each with when it begins.
    pub(super) jobs: RefCell<VecDeque<(Nanos, Job<Option<T>>)>>,
    pub(super) replies: RefCell<VecDeque<(Responder, Reply<T>)>>,
    /// Whether a crash is dropping the replica's jobs and state.
    pub(in crate::engine) is_crashing: Cell<bool>,
}

impl<T> Detached<T> {
    pub(super) fn new(identity: &Rc<Identity>) -> Rc<Self> {
        Rc::new(Self {
            identity: Rc::clone(identity),
            jobs: RefCell::default(),
            replies: RefCell::default(),
            is_crashing: Cell::new(false),
        })
    }

    /// For a job that works for this request, or for none.
    #[inline]
    pub fn context(&self, request: Option<&Responder>) -> JobContext {
        match request {
            Some(request) => JobContext::handling(&self.identity, request, false),
            None => JobContext::without_request(Rc::clone(&self.identity)),
        }
    }

    pub fn spawn(&self, job: impl Future<Output = ()> + 'static) {
        // An `async` block would hold the job twice.
        let job = Box::pin(job.map(|()| None));
        (self.jobs.borrow_mut()).push_back((self.identity.scheduler.now(), job));
    }

    #[inline]
    pub fn answer(&self, responder: Responder, answer: T) {
        self.replies.borrow_mut().push_back((responder, Ok(answer)));
    }

    /// Leaves a request without an answer. Its caller learns of that only if a crash is the cause.
    pub fn abandon(&self, responder: Responder) {
        let job = self.context(Some(&responder));
        if self.is_crashing.get() {
            (self.replies.borrow_mut()).push_back((responder, Err(Failure::Crashed)));
        } else if responder.from.key != SlotKey::NONE && !job.thread().is_over() {
            note!(
                info,
                job,
                client = %job.thread().setup.names.name(responder.id().client),
                origin = job.origin(),
                request = responder.id().number,
                "drops a request without a reply"
            );
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.jobs.borrow().is_empty() && self.replies.borrow().is_empty()
    }
}
