//! One shard of the firm, as an actor.

use std::collections::VecDeque;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Serial;
use super::config::{FirmConfig, ReplyTime};
use super::ledger::{Entry, Ledger, Memo, PackedCombination, Parcel};
use super::padlock::Token;
use crate::system::{Actor, BackgroundSpan, Context, RandomStream, RequestId, Responder, note};
use crate::value::{Delay, NEVER, Nanos};

#[derive(Debug, Clone, Copy, Hash, Serialize, Deserialize)]
pub(crate) enum Request {
    Buy,
    Recover { lock: Token, serial: u64 },
}

#[derive(Debug, Clone, Copy, Hash, Serialize, Deserialize)]
pub(crate) enum Answer {
    Sold(Parcel),
    Told(PackedCombination),
    Denied,
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Buy => f.write_str("buy"),
            Self::Recover { serial, .. } => write!(f, "recover {}", Serial::from(serial)),
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sold(parcel) => write!(f, "sold {}", Serial::from(parcel.serial)),
            Self::Told(_) => f.write_str("the combination"),
            Self::Denied => f.write_str("denied"),
        }
    }
}

/// A sale that a crash took. Only the audit reads it, to say whose it was.
#[derive(Debug)]
pub(super) struct Casualty {
    pub entry: Entry,
    pub crash: Nanos,
}

/// A sync under way. Sales made after it began wait for the next.
#[derive(Debug, Clone, Copy)]
struct Sync {
    began: Nanos,
    ends: Nanos,
    covers: usize,
}

pub(crate) struct Firm {
    pub(super) ledger: Ledger,
    pub(super) casualties: Vec<Casualty>,
    /// `None` if a sale is safe at once.
    sync_time: Option<Delay>,
    reply: ReplyTime,
    random: RandomStream,
    /// How many sales the syncs so far have made safe from a crash.
    synced: usize,
    sync: Option<Sync>,
    /// The buyers of the unsafe sales, oldest first, if they are to wait.
    waiting: VecDeque<(Responder, Parcel)>,
}

impl Firm {
    pub(super) fn new(ledger: Ledger, config: &FirmConfig, random: RandomStream) -> Self {
        Self {
            ledger,
            casualties: Vec::new(),
            sync_time: Some(config.sync.clone()).filter(|time| !time.is_zero()),
            reply: config.reply,
            random,
            synced: 0,
            sync: None,
            waiting: VecDeque::new(),
        }
    }

    #[inline(always)]
    fn sell(&mut self, responder: Responder, context: &mut Context<Answer>) {
        let (request, at) = (responder.id(), context.now());
        let parcel = self.ledger.sell(Memo { request, at });
        note!(info, context => responder, "sells lock {}", Serial::from(parcel.serial));
        if self.sync_time.is_none() {
            return context.answer(responder, Answer::Sold(parcel));
        }
        std::hint::cold_path();
        match self.reply {
            ReplyTime::AfterSync => self.waiting.push_back((responder, parcel)),
            ReplyTime::BeforeSync => context.answer(responder, Answer::Sold(parcel)),
        }
        self.begin_sync(context.now());
    }

    fn begin_sync(&mut self, now: Nanos) {
        if let (None, Some(time)) = (self.sync, &self.sync_time)
            && self.synced < self.ledger.len()
        {
            let ends = now + time.draw(&mut self.random);
            self.sync = Some(Sync {
                began: now,
                ends,
                covers: self.ledger.len(),
            });
        }
    }
}

impl Actor for Firm {
    type Request = Request;
    type Answer = Answer;

    const KINDS: &[&str] = &["buy", "recover"];
    const SYNCS: bool = true;

    #[inline]
    fn kind(request: &Request) -> usize {
        match request {
            Request::Buy => 0,
            Request::Recover { .. } => 1,
        }
    }

    #[inline(always)]
    fn handle(&mut self, request: &Request, responder: Responder, context: &mut Context<Answer>) {
        let Request::Recover { lock, serial } = *request else {
            return self.sell(responder, context);
        };
        let setting = self.ledger.recover(lock, serial);
        let verb = || if setting.is_some() { "tells" } else { "denies" };
        note!(info, context => responder, "{} the combination for {}", verb(), Serial::from(serial));
        context.answer(responder, setting.map_or(Answer::Denied, Answer::Told));
    }

    #[inline]
    fn timer(&self, _busy: bool) -> Nanos {
        self.sync.map_or(NEVER, |sync| sync.ends)
    }

    fn on_timer(&mut self, context: &mut Context<Answer>) {
        let Some(Sync { covers, .. }) = self.sync.take() else {
            return;
        };
        let synced = covers - std::mem::replace(&mut self.synced, covers);
        note!(debug, context, sales = synced, "has synced its ledger");
        for (responder, parcel) in self.waiting.drain(..synced.min(self.waiting.len())) {
            context.answer(responder, Answer::Sold(parcel));
        }
        self.begin_sync(context.now());
    }

    fn background(&self) -> Option<BackgroundSpan> {
        let began = self.sync?.began;
        Some(BackgroundSpan {
            name: "sync",
            began,
        })
    }

    fn crash(&mut self, context: &mut Context<Answer>) {
        let crash = context.now();
        let safe = self
            .sync_time
            .as_ref()
            .map_or(self.ledger.len(), |_| self.synced);
        let lose = |entry| self.casualties.push(Casualty { entry, crash });
        self.ledger.scan(safe, lose);
        self.ledger.restart(safe);
        self.sync = None;
        self.waiting
            .drain(..)
            .for_each(|(responder, _)| context.fail(responder));
    }

    fn remembers(&self, request: RequestId, answer: &Answer) -> bool {
        let Answer::Sold(parcel) = answer else {
            return false;
        };
        self.ledger
            .find(parcel.serial)
            .is_some_and(|entry| entry.memo.request == request)
    }
}

/// An actor that speaks for the firm: the firm itself, or in tests a broken one.
pub(crate) trait Seller: Actor<Request = Request, Answer = Answer> {}

impl<A: Actor<Request = Request, Answer = Answer>> Seller for A {}
