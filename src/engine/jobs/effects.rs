//! What an actor asks of its server: replies to send, and jobs to start.

use std::cell::{Cell, Ref, RefCell};
use std::collections::VecDeque;
use std::iter::once_with;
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
    pub job: Job,
}

/// Stands for a [`Responder`], which is too large to be moved about on every request's way. It must be
/// [answered](Effects::reply) or [abandoned](Effects::abandon), once.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ResponderKey(usize);

/// The requests that an actor has been handed, and whose answers have not been sent.
struct OpenRequests<T> {
    /// By key. Not a `Slab`, whose insertion is a call that copies.
    responders: Vec<Responder>,
    vacant: Vec<ResponderKey>,
    replies: Vec<(ResponderKey, Reply<T>)>,
}

/// Queues that an actor and its jobs fill, and that its server empties before it waits again. `T` is
/// its kind of answer.
pub(crate) struct Effects<T> {
    pub(in crate::engine) identity: Rc<Identity>,
    pub(super) jobs: RefCell<VecDeque<NewJob>>,
    open: RefCell<OpenRequests<T>>,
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
            open: RefCell::new(OpenRequests {
                responders: Vec::new(),
                vacant: Vec::new(),
                replies: Vec::new(),
            }),
            offers_worker: Cell::new(false),
        })
    }

    /// For a job that works for this request, or for none.
    #[inline]
    pub fn context(&self, request: Option<ResponderKey>) -> JobContext {
        let identity = Rc::clone(&self.identity);
        match request {
            Some(key) => JobContext::handling(identity, &self.responder(key)),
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
    pub(in crate::engine) fn open(&self, responder: Responder) -> ResponderKey {
        let open = &mut *self.open.borrow_mut();
        let key = open
            .vacant
            .pop()
            .unwrap_or(ResponderKey(open.responders.len()));
        match open.responders.get_mut(key.0) {
            Some(vacant) => *vacant = responder,
            None => open.responders.push(responder),
        }
        key
    }

    #[inline(always)]
    pub fn responder(&self, key: ResponderKey) -> Ref<'_, Responder> {
        Ref::map(self.open.borrow(), |open| &open.responders[key.0])
    }

    #[inline(always)]
    pub fn reply(&self, key: ResponderKey, reply: Reply<T>) {
        (self.open.borrow_mut().replies).extend(once_with(|| (key, reply)));
    }

    /// Leaves a request without an answer. Its caller learns of that only if a crash is the cause.
    #[cold]
    pub fn abandon(&self, key: ResponderKey) {
        if self.identity.is_crashing.get() {
            return self.reply(key, Err(Failure::Crashed));
        }
        let responder = *self.responder(key);
        self.open.borrow_mut().vacant.push(key);
        let is_awaited =
            responder.from.key != SlotKey::NONE && !responder.from.flags.is_long_poll();
        if is_awaited && !self.identity.scheduler.thread.is_over() {
            note!(info, self => responder, "drops a request without a reply");
        }
    }

    #[inline(always)]
    pub(in crate::engine) fn take_replies(&self, mut send: impl FnMut(&Responder, Reply<T>)) {
        let open = &mut *self.open.borrow_mut();
        if !open.replies.is_empty() {
            for (key, reply) in open.replies.drain(..) {
                send(&open.responders[key.0], reply);
                open.vacant.push(key);
            }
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
