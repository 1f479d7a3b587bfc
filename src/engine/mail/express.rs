//! A shortcut for stress tests: calls that can neither fail nor wait.
//!
//! On the real clock, a [plain](Core::is_express) call to an actor that takes no time and has no faults
//! has only one possible course. So the core keeps no record of it. The request goes into a list for the
//! replica's task, which answers all of them in one loop, and wakes their callers.

use std::cell::RefCell;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::Shelf;
use super::batch::{Batch, Portable};
use super::outboxes::Outboxes;
use crate::engine::core::{Core, ProcessKey, ReplicaKey, SiteKey, TaskKey, Wakeup};
use crate::engine::link::ErasedBatch;
use crate::engine::thread::{Channel, Process};
use crate::engine::{Answering, Attempt, Engine, LogSource, LogStamp, RequestId};

#[derive(Serialize, Deserialize)]
pub(crate) struct ExpressRequest<Q> {
    pub content: Q,
    id: RequestId,
    /// The request's caller, on the caller's thread. A caller has one call at a time.
    caller: TaskKey,
    thread: u16,
    /// The replica's number in its group.
    replica: u16,
}

/// Adds the answers of the replica with this number to a list, in the order of the requests.
pub(crate) type AnswerAll<Q, R> = Box<dyn Fn(usize, LogStamp, &[ExpressRequest<Q>], &mut Vec<R>)>;

type ExpressBatch<Q, R> = Batch<ExpressRequest<Q>, (TaskKey, R)>;

/// The express calls to one group, on one thread.
pub(crate) struct Express<Q, R> {
    engine: Rc<Engine>,
    answer_all: AnswerAll<Q, R>,
    first_replica: ReplicaKey,
    process: ProcessKey,
    channel: usize,
    /// What waits for each replica.
    inboxes: RefCell<Vec<Vec<ExpressRequest<Q>>>>,
    /// Kept between two turns of a replica for its memory only.
    new_answers: RefCell<Vec<R>>,
    /// By caller.
    answers: Shelf<R>,
    outboxes: Outboxes<ExpressRequest<Q>, (TaskKey, R)>,
}

impl<Q: Portable, R: Portable> Express<Q, R> {
    /// The thread's one express of these types, to the group that `site` calls.
    pub fn of(engine: &Rc<Engine>, site: SiteKey, answer_all: AnswerAll<Q, R>) -> Rc<Self> {
        let (first_replica, replicas) = engine.core().replicas_of(site);
        engine.channel_process(|channel, process| Self {
            engine: Rc::clone(engine),
            answer_all,
            first_replica,
            process,
            channel,
            inboxes: RefCell::new((0..replicas).map(|_| Vec::new()).collect()),
            new_answers: RefCell::default(),
            answers: Shelf(RefCell::default()),
            outboxes: Outboxes::new(engine),
        })
    }

    /// Sends a member's request to the replica with this number. The member is woken for the answer.
    #[inline]
    pub fn send(&self, core: &mut Core, caller: TaskKey, replica: u16, content: Q) {
        let request = ExpressRequest {
            content,
            id: core.next_request_id(caller),
            caller,
            thread: core.thread(),
            replica,
        };
        let thread = core.thread_of(self.replica(replica.into()));
        if thread == request.thread {
            self.deliver(core, request);
        } else {
            self.forward(core, thread, |outbox| outbox.requests.push(request));
        }
    }

    /// The answer for a member, if that has come. It must then [count](Core::end_express_call) its call.
    #[inline]
    pub fn take_answer(&self, caller: TaskKey) -> Option<R> {
        self.answers.take(caller.index())
    }

    #[inline]
    fn replica(&self, number: usize) -> ReplicaKey {
        ReplicaKey::new(self.first_replica.index() + number)
    }

    #[inline(always)]
    fn deliver(&self, core: &mut Core, request: ExpressRequest<Q>) {
        let number = usize::from(request.replica);
        let inbox = &mut self.inboxes.borrow_mut()[number];
        inbox.push(request);
        if inbox.len() == 1 {
            let wakeup = Wakeup {
                process: self.process,
                token: number as u32,
            };
            core.wake_for_express(self.replica(number), wakeup);
        }
    }

    #[inline(always)]
    fn deliver_answer(&self, core: &mut Core, caller: TaskKey, answer: R) {
        self.answers.replace(caller.index(), Some(answer));
        core.wake_member(caller);
    }

    #[inline]
    fn forward(&self, core: &mut Core, thread: u16, add: impl FnOnce(&mut ExpressBatch<Q, R>)) {
        self.outboxes
            .add(thread, add, |thread, batch| self.dispatch(thread, batch));
        core.ask_for_flush();
    }

    fn dispatch(&self, thread: usize, batch: ExpressBatch<Q, R>) {
        self.engine.send(thread, self.channel, batch.erase());
    }
}

impl<Q: Portable, R: Portable> Process for Express<Q, R> {
    /// Has the replica whose number is the `token` answer all that waits for it.
    fn resume(&self, task: TaskKey, token: u32) {
        let core = &mut *self.engine.core();
        let number = token as usize;
        let inbox = &mut self.inboxes.borrow_mut()[number];
        let answers = &mut *self.new_answers.borrow_mut();
        core.serve_express(self.replica(number), inbox.len() as u64);
        (self.answer_all)(number, core.stamp(task), inbox, answers);
        for (request, answer) in inbox.iter().zip(answers.drain(..)) {
            if request.thread == core.thread() {
                self.deliver_answer(core, request.caller, answer);
            } else {
                let reply = (request.caller, answer);
                self.forward(core, request.thread, |outbox| outbox.replies.push(reply));
            }
        }
        inbox.clear();
    }
}

impl<Q: Portable, R: Portable> Channel for Express<Q, R> {
    fn flush(&self) {
        self.outboxes
            .flush(|thread, batch| self.dispatch(thread, batch));
    }

    fn receive(&self, core: &mut Core, batch: ErasedBatch) -> bool {
        let Some(batch) = ExpressBatch::<Q, R>::open(batch, |_, _| ()) else {
            return false;
        };
        for request in batch.requests {
            self.deliver(core, request);
        }
        for (caller, answer) in batch.replies {
            self.deliver_answer(core, caller, answer);
        }
        true
    }
}

/// A replica with the express request that it is answering.
pub(crate) struct ExpressCall<'a> {
    replica: LogStamp<'a>,
    id: RequestId,
}

impl<'a> ExpressCall<'a> {
    #[inline]
    pub fn new<Q>(replica: LogStamp<'a>, request: &ExpressRequest<Q>) -> Self {
        Self {
            replica,
            id: request.id,
        }
    }
}

impl LogSource for ExpressCall<'_> {
    #[inline]
    fn log_stamp(&self) -> LogStamp<'_> {
        self.replica
    }
}

impl Answering for ExpressCall<'_> {
    #[inline]
    fn attempt(&self) -> Attempt {
        Attempt {
            request: self.id,
            number: 1,
            origin: self.id.client,
        }
    }
}
