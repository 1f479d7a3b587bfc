//! One shard of the firm, as an actor.

use std::collections::VecDeque;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Serial;
use super::config::{FirmConfig, ReplyTime};
use super::ledger::{Entry, Ledger, Memo, Parcel, Setting};
use super::padlock::Token;
use crate::engine::{Actor, Chore, Desk, RequestId, Stream, Ticket, note};
use crate::value::{Delay, NEVER, Nanos};

#[derive(Debug, Clone, Copy, Hash, Serialize, Deserialize)]
pub(crate) enum Request {
    Buy,
    Recover { lock: Token, serial: u64 },
}

#[derive(Debug, Clone, Copy, Hash, Serialize, Deserialize)]
pub(crate) enum Answer {
    Sold(Parcel),
    Told(Setting),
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
    random: Stream,
    /// How many sales the syncs so far have made safe from a crash.
    synced: usize,
    sync: Option<Sync>,
    /// The buyers of the unsafe sales, oldest first, if they are to wait.
    waiting: VecDeque<(Ticket, Parcel)>,
}

impl Firm {
    pub(super) fn new(ledger: Ledger, config: &FirmConfig, random: Stream) -> Self {
        Self {
            ledger,
            casualties: Vec::new(),
            sync_time: Some(config.sync).filter(|time| !time.is_zero()),
            reply: config.reply,
            random,
            synced: 0,
            sync: None,
            waiting: VecDeque::new(),
        }
    }

    #[inline(always)]
    fn sell(&mut self, ticket: Ticket, desk: &mut impl Desk<Answer>) {
        let (request, at) = (ticket.id(), desk.now());
        let parcel = self.ledger.sell(Memo { request, at });
        note!(info, desk => ticket, "sells lock {}", Serial::from(parcel.serial));
        if self.sync_time.is_none() {
            return desk.answer(ticket, Answer::Sold(parcel));
        }
        std::hint::cold_path();
        match self.reply {
            ReplyTime::AfterSync => self.waiting.push_back((ticket, parcel)),
            ReplyTime::BeforeSync => desk.answer(ticket, Answer::Sold(parcel)),
        }
        self.begin_sync(desk.now());
    }

    fn begin_sync(&mut self, now: Nanos) {
        if let (None, Some(time)) = (self.sync, self.sync_time)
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

    const METERED: &[&str] = &["buy", "recover"];
    const SYNCS: bool = true;

    #[inline]
    fn meter(request: &Request) -> Option<usize> {
        Some(match request {
            Request::Buy => 0,
            Request::Recover { .. } => 1,
        })
    }

    #[inline(always)]
    fn handle(&mut self, request: &Request, ticket: Ticket, desk: &mut impl Desk<Answer>) {
        let Request::Recover { lock, serial } = *request else {
            return self.sell(ticket, desk);
        };
        let setting = self.ledger.recover(lock, serial);
        let verb = || if setting.is_some() { "tells" } else { "denies" };
        note!(info, desk => ticket, "{} the combination for {}", verb(), Serial::from(serial));
        desk.answer(ticket, setting.map_or(Answer::Denied, Answer::Told));
    }

    #[inline]
    fn timer(&self, _busy: bool) -> Nanos {
        self.sync.map_or(NEVER, |sync| sync.ends)
    }

    fn on_timer(&mut self, desk: &mut impl Desk<Answer>) {
        let Some(Sync { covers, .. }) = self.sync.take() else {
            return;
        };
        let synced = covers - std::mem::replace(&mut self.synced, covers);
        note!(debug, desk, sales = synced, "has synced its ledger");
        for (ticket, parcel) in self.waiting.drain(..synced.min(self.waiting.len())) {
            desk.answer(ticket, Answer::Sold(parcel));
        }
        self.begin_sync(desk.now());
    }

    fn chore(&self) -> Option<Chore> {
        let began = self.sync?.began;
        Some(Chore {
            name: "sync",
            began,
        })
    }

    fn crash(&mut self, desk: &mut impl Desk<Answer>) {
        let crash = desk.now();
        let safe = self.sync_time.map_or(self.ledger.len(), |_| self.synced);
        let lose = |entry| self.casualties.push(Casualty { entry, crash });
        self.ledger.scan(safe, lose);
        self.ledger.restart(safe);
        self.sync = None;
        self.waiting
            .drain(..)
            .for_each(|(ticket, _)| desk.fail(ticket));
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
