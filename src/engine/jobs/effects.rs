//! What an actor asks of its server: replies to send, and jobs to start.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use super::set::Job;
use super::{Identity, Instance, JobContext, Scheduler};
use crate::engine::message::{Reply, SlotKey};
use crate::engine::{Failure, LogSource, LogStamp, Responder, Task, note};
use crate::value::Nanos;

pub(super) struct NewJob {
    pub begins: Nanos,
    /// Whether it keeps the worker of the request that it was started for.
    pub has_worker: bool,
    pub job: Job<()>,
}

/// Queues that an actor and its jobs fill, and that its server empties before it waits again. `T` is
/// its kind of answer.
pub(crate) struct Effects<T> {
    pub(in crate::engine) identity: Rc<Identity>,
    pub(super) jobs: RefCell<VecDeque<NewJob>>,
    replies: RefCell<Vec<(Responder, Reply<T>)>>,
    /// Whether the request that is being handled has a worker that a job may keep.
    pub(in crate::engine) offers_worker: Cell<bool>,
}

impl<T> Effects<T> {
    pub(in crate::engine) fn new(task: &Task) -> Rc<Self> {
        let scheduler = Scheduler::new(&task.thread, Some(&task.waiter));
        let instance = Instance {
            replica: task.id().index() as u16,
            crashes: 0,
        };
        Rc::new(Self {
            identity: Identity::new(&scheduler, task.id(), instance),
            jobs: RefCell::default(),
            replies: RefCell::default(),
            offers_worker: Cell::new(false),
        })
    }

    /// For a job that works for this request, or for none.
    #[inline]
    pub fn context(&self, request: Option<&Responder>) -> JobContext {
        let identity = Rc::clone(&self.identity);
        match request {
            Some(request) => JobContext::handling(identity, request),
            None => JobContext::without_request(identity),
        }
    }

    /// Starts a job for the same request as `parent`. If it `blocks`, it keeps that request's worker,
    /// unless another job has, or the request's service is past.
    #[inline]
    pub fn spawn<F: Future<Output = ()> + 'static>(
        &self,
        parent: &JobContext,
        blocks: bool,
        job: impl FnOnce(JobContext) -> F,
    ) {
        let has_worker = blocks && self.offers_worker.take();
        let job = NewJob {
            begins: parent.now(),
            has_worker,
            job: Box::pin(job(parent.child(has_worker))),
        };
        self.jobs.borrow_mut().push_back(job);
    }

    #[inline(always)]
    pub fn reply(&self, responder: Responder, reply: Reply<T>) {
        self.replies
            .borrow_mut()
            .extend(std::iter::once_with(|| (responder, reply)));
    }

    /// Leaves a request without an answer. Its caller learns of that only if a crash is the cause.
    #[cold]
    pub fn abandon(&self, responder: Responder) {
        let (from, thread) = (responder.from, &self.identity.scheduler.thread);
        if self.identity.is_crashing.get() {
            self.reply(responder, Err(Failure::Crashed));
        } else if from.key != SlotKey::NONE && !from.is_long_poll && !thread.is_over() {
            note!(info, self => responder, "drops a request without a reply");
        }
    }

    #[inline(always)]
    pub(in crate::engine) fn take_replies(&self, mut send: impl FnMut(Responder, Reply<T>)) {
        let mut replies = self.replies.borrow_mut();
        // Nearly always there is just one, and it need not pay for a `Drain`.
        match replies.len() {
            0 => {}
            1 if let Some((responder, reply)) = replies.pop() => send(responder, reply),
            _ => send_all(&mut replies, &mut send),
        }
    }

    pub fn has_new_jobs(&self) -> bool {
        !self.jobs.borrow().is_empty()
    }

    /// A job that has not begun may hold the queue that it is in.
    pub(in crate::engine) fn drop_new_jobs(&self) {
        drop(self.jobs.take());
    }
}

impl<T> LogSource for Effects<T> {
    #[inline]
    fn log_stamp(&self) -> LogStamp<'_> {
        self.identity.log_stamp()
    }
}

#[cold]
fn send_all<T>(replies: &mut Vec<(Responder, T)>, send: &mut dyn FnMut(Responder, T)) {
    replies
        .drain(..)
        .for_each(|(responder, reply)| send(responder, reply));
}
