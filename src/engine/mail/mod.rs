//! The content of messages, which the core knows only by its keys.
//!
//! A request's content lies under the key of its call, where all its attempts and copies find it. An
//! answer lies under the key of its request. A user's are dropped when their call has ended. The others are
//! simply replaced when their keys are used again.

mod batch;
mod express;
mod outboxes;

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::hash::Hash;
use std::rc::Rc;

use self::batch::{Batch, CallBatch, Portable};
use self::outboxes::Outboxes;
use super::core::{
    Answered, CallKey, Core, Messages, RemoteMessage, RemoteReply, RemoteRequest, RequestKey,
};
use super::hash::Digest;
use super::link::ErasedBatch;
use super::thread::Channel;
use super::{Engine, Failure};

pub(crate) use self::express::{AnswerAll, Express, ExpressCall};

/// Values by the index of a key.
struct Shelf<T>(RefCell<Vec<Option<T>>>);

impl<T> Shelf<T> {
    /// Gives back what lay there. Dropping that may run a user's code, which the caller must allow for.
    #[inline]
    fn replace(&self, index: usize, value: Option<T>) -> Option<T> {
        let values = &mut *self.0.borrow_mut();
        if index >= values.len() {
            Self::grow(values, index + 1);
        }
        std::mem::replace(&mut values[index], value)
    }

    #[cold]
    fn grow(values: &mut Vec<Option<T>>, length: usize) {
        values.resize_with(length, || None);
    }

    #[inline]
    fn take(&self, index: usize) -> Option<T> {
        self.0.borrow_mut().get_mut(index)?.take()
    }

    #[inline]
    fn cloned(&self, index: usize) -> Option<T>
    where
        T: Clone,
    {
        self.0.borrow().get(index)?.clone()
    }

    /// A model that keeps no content, as when nobody is looking, is shown as `otherwise`.
    fn show(&self, index: usize, otherwise: &str, show: &mut dyn FnMut(&dyn Display))
    where
        T: Display,
    {
        match self.0.borrow().get(index) {
            Some(Some(value)) => show(value),
            _ => show(&otherwise),
        }
    }
}

/// The answers of the type `R`. It is all that is needed to reply to a request.
pub(crate) struct Replies<R> {
    pub engine: Rc<Engine>,
    answers: Shelf<R>,
    hash: fn(&R) -> u64,
}

impl<R> Replies<R> {
    /// Replies to a request that an actor was handed.
    #[inline]
    pub fn send(&self, request: RequestKey, reply: Result<R, Failure>) {
        let mut replaced = None;
        let outcome = reply.map(|answer| {
            // A run on the real clock does not repeat, so it has no digest.
            let hash = if self.engine.is_real() {
                0
            } else {
                (self.hash)(&answer)
            };
            replaced = self.answers.replace(request.index(), Some(answer));
            hash
        });
        self.engine.core().reply(request, outcome);
    }
}

/// How batches are packed and opened. They are functions, so that only the messages of a distributed
/// group must be [`Portable`].
struct Codec<Q, R> {
    erase: fn(CallBatch<Q, R>) -> ErasedBatch,
    open: fn(ErasedBatch) -> Option<CallBatch<Q, R>>,
}

/// The requests of the type `Q` with their answers of the type `R`, for all groups that take those.
pub(crate) struct Mail<Q: 'static, R: 'static> {
    requests: Shelf<Q>,
    pub replies: Rc<Replies<R>>,
    /// This channel's number among the thread's channels.
    channel: usize,
    outboxes: Outboxes<(RemoteRequest, Option<Q>), (RemoteReply, Option<R>)>,
    codec: Cell<Option<&'static Codec<Q, R>>>,
}

impl<Q: Clone + Hash + Display + 'static, R: Clone + Hash + Display + 'static> Mail<Q, R> {
    /// The thread's one mail of these types.
    pub fn of(engine: &Rc<Engine>) -> Rc<Self> {
        engine.channel(|channel| Self {
            requests: Shelf(RefCell::default()),
            replies: Rc::new(Replies {
                engine: Rc::clone(engine),
                answers: Shelf(RefCell::default()),
                hash: Digest::of,
            }),
            channel,
            outboxes: Outboxes::new(engine),
            codec: Cell::new(None),
        })
    }

    /// Lets its messages cross threads.
    pub fn distribute(&self)
    where
        Q: Portable,
        R: Portable,
    {
        self.codec.set(Some(&Codec {
            erase: Batch::erase,
            open: |batch| Batch::open(batch, Batch::rebase),
        }));
    }

    /// What stands for a request in the digest.
    #[inline]
    pub fn hash(&self, request: &Q) -> u64 {
        if self.replies.engine.is_real() {
            0
        } else {
            Digest::of(request)
        }
    }

    /// Keeps the content of a call that is about to be made. Gives back an earlier call's.
    #[inline]
    pub fn keep_request(&self, call: CallKey, request: Q) -> Option<Q> {
        self.requests.replace(call.index(), Some(request))
    }

    #[inline]
    pub fn request(&self, call: CallKey) -> Q {
        self.requests
            .cloned(call.index())
            .expect("a call's content stays as long as the call")
    }

    /// Looks at a call's content without cloning it.
    #[inline]
    pub fn with_request<T>(&self, call: CallKey, look: impl FnOnce(&Q) -> T) -> Option<T> {
        self.requests
            .0
            .borrow()
            .get(call.index())?
            .as_ref()
            .map(look)
    }

    /// The answer that was given to a request.
    pub fn answer_to(&self, request: RequestKey) -> Option<R> {
        self.replies.answers.cloned(request.index())
    }

    /// The answer to a call whose outcome has just been taken.
    #[inline]
    pub fn take_answer(&self, answered: Answered) -> R {
        let answer = if answered.must_stay {
            self.answer_to(answered.request)
        } else {
            self.replies.answers.take(answered.request.index())
        };
        answer.expect("an answer stays until its caller takes it")
    }

    fn dispatch(&self, thread: usize, batch: CallBatch<Q, R>) {
        let codec = self
            .codec
            .get()
            .expect("a run has several threads only if its messages can cross them");
        self.replies
            .engine
            .send(thread, self.channel, (codec.erase)(batch));
    }
}

impl<Q: Clone + Hash + Display + 'static, R: Clone + Hash + Display + 'static> Messages
    for Mail<Q, R>
{
    fn show_request(&self, call: CallKey, show: &mut dyn FnMut(&dyn Display)) {
        self.requests.show(call.index(), "a call", show);
    }

    fn show_reply(&self, request: RequestKey, show: &mut dyn FnMut(&dyn Display)) {
        self.replies.answers.show(request.index(), "ok", show);
    }

    fn need_drop(&self) -> bool {
        std::mem::needs_drop::<(Q, R)>()
    }

    fn discard(&self, call: CallKey, requests: &mut dyn Iterator<Item = RequestKey>) {
        drop(self.requests.take(call.index()));
        requests.for_each(|request| drop(self.replies.answers.take(request.index())));
    }

    fn copy_reply(&self, from: RequestKey, to: RequestKey) {
        self.replies
            .answers
            .replace(to.index(), self.answer_to(from));
    }

    fn forward(&self, thread: u16, message: RemoteMessage) {
        let add = |outbox: &mut CallBatch<Q, R>| match message {
            RemoteMessage::Request(request, call) => {
                outbox
                    .requests
                    .push((request, self.requests.cloned(call.index())));
            }
            RemoteMessage::Reply(reply, request) => {
                let answer = reply.failure.is_none().then(|| self.answer_to(request));
                outbox.replies.push((reply, answer.flatten()));
            }
            RemoteMessage::Notice(notice) => outbox.notices.push(notice),
        };
        self.outboxes
            .add(thread, add, |thread, batch| self.dispatch(thread, batch));
    }
}

impl<Q: Clone + Hash + Display + 'static, R: Clone + Hash + Display + 'static> Channel
    for Mail<Q, R>
{
    fn flush(&self) {
        self.outboxes
            .flush(|thread, batch| self.dispatch(thread, batch));
    }

    fn receive(&self, core: &mut Core, batch: ErasedBatch) -> bool {
        let Some(batch) = self.codec.get().and_then(|codec| (codec.open)(batch)) else {
            return false;
        };
        for (request, content) in batch.requests {
            core.import_request(batch.sender, request, |call| {
                self.requests.replace(call.index(), content);
            });
        }
        for notice in batch.notices {
            core.import_notice(notice);
        }
        for (reply, answer) in batch.replies {
            core.import_reply(reply, |request| {
                self.replies.answers.replace(request.index(), answer);
            });
        }
        true
    }
}
