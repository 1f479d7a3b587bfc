//! One shard of the firm, as an actor.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Serial;
use super::config::{FirmConfig, ReplyTime};
use super::ledger::{Entry, Ledger, Memo, PackedCombination, Parcel};
use super::padlock::Token;
use crate::engine::{Answering, RandomStream, note};
use crate::sim::builtin::nanos;
use crate::sim::{Actor, Context, RequestId, Responder};
use crate::value::{Delay, Nanos};

#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
pub(crate) enum Request {
    Buy,
    Recover { lock: Token, serial: u64 },
}

#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
pub(crate) enum Answer {
    Sold(Parcel),
    Told(PackedCombination),
    Denied,
}

/// Logs and traces show these, so they give no secret away.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Buy => f.write_str("buy"),
            Self::Recover { serial, .. } => write!(f, "recover {}", Serial::from(serial)),
        }
    }
}

impl fmt::Debug for Answer {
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

/// What a shard has on record, for the audit.
pub(super) struct Books {
    pub ledger: Ledger,
    pub casualties: Vec<Casualty>,
}

pub(crate) struct Firm {
    pub(super) books: Books,
    /// `None` if a sale is safe at once.
    sync_time: Option<Delay>,
    reply: ReplyTime,
    random: RandomStream,
    /// How many sales the syncs so far have made safe from a crash.
    synced: usize,
    /// Sales made while a sync is under way wait for the next.
    is_syncing: bool,
    /// The buyers of the unsafe sales, oldest first, if they are to wait.
    waiting: VecDeque<(Responder<Answer>, Parcel)>,
}

/// Makes a sale, or looks one up.
#[inline(always)]
pub(super) fn serve(
    ledger: &mut Ledger,
    request: Request,
    call: &impl Answering,
    at: Nanos,
) -> Answer {
    let Request::Recover { lock, serial } = request else {
        let request = call.attempt().request;
        let parcel = ledger.sell(Memo { request, at });
        note!(info, for call, "sells lock {}", Serial::from(parcel.serial));
        return Answer::Sold(parcel);
    };
    let setting = ledger.recover(lock, serial);
    let verb = || if setting.is_some() { "tells" } else { "denies" };
    note!(info, for call, "{} the combination for {}", verb(), Serial::from(serial));
    setting.map_or(Answer::Denied, Answer::Told)
}

impl Firm {
    pub(super) fn new(ledger: Ledger, config: &FirmConfig, random: RandomStream) -> Self {
        Self {
            books: Books {
                ledger,
                casualties: Vec::new(),
            },
            sync_time: Some(config.sync.clone()).filter(|time| !time.is_zero()),
            reply: config.reply,
            random,
            synced: 0,
            is_syncing: false,
            waiting: VecDeque::new(),
        }
    }

    #[inline(never)]
    fn begin_sync(&mut self, context: &Context<Self>) {
        let covers = self.books.ledger.len();
        if let Some(time) = &self.sync_time
            && !self.is_syncing
            && self.synced < covers
        {
            self.is_syncing = true;
            let time = Duration::from_nanos(time.draw(&mut self.random));
            context.in_background("sync", time, move |firm, context| {
                firm.end_sync(covers, context)
            });
        }
    }

    fn end_sync(&mut self, covers: usize, context: &Context<Self>) {
        let synced = covers - std::mem::replace(&mut self.synced, covers);
        note!(debug, context, sales = synced, "has synced its ledger");
        for (responder, parcel) in self.waiting.drain(..synced.min(self.waiting.len())) {
            responder.reply(Answer::Sold(parcel));
        }
        self.is_syncing = false;
        self.begin_sync(context);
    }
}

impl Actor for Firm {
    type Request = Request;
    type Reply = Answer;
    type Durable = ();

    const KINDS: &[&str] = &["buy", "recover"];

    #[inline]
    fn kind(request: &Request) -> usize {
        match request {
            Request::Buy => 0,
            Request::Recover { .. } => 1,
        }
    }

    #[inline]
    fn handle(&mut self, request: Request, responder: Responder<Answer>, context: &Context<Self>) {
        let answer = serve(
            &mut self.books.ledger,
            request,
            &responder,
            nanos(context.now()),
        );
        match (answer, self.reply) {
            (Answer::Sold(parcel), ReplyTime::AfterSync) if self.sync_time.is_some() => {
                std::hint::cold_path();
                self.waiting.push_back((responder, parcel));
            }
            _ => responder.reply(answer),
        }
        if self.sync_time.is_some() {
            self.begin_sync(context);
        }
    }

    /// The ledger is its disk, and loses what no sync has covered.
    fn survive_crash(mut self, context: &Context<Self>) -> Option<Self> {
        let Books { ledger, casualties } = &mut self.books;
        let crash = nanos(context.now());
        let safe = self
            .sync_time
            .as_ref()
            .map_or(ledger.len(), |_| self.synced);
        ledger.scan(safe, |entry| casualties.push(Casualty { entry, crash }));
        ledger.restart(safe);
        self.is_syncing = false;
        self.waiting.clear();
        Some(self)
    }

    fn remembers(&self, request: RequestId, answer: &Answer) -> bool {
        let Answer::Sold(parcel) = answer else {
            return false;
        };
        let entry = self.books.ledger.find(parcel.serial);
        entry.is_some_and(|entry| entry.memo.request == request)
    }
}

impl From<Firm> for Books {
    fn from(firm: Firm) -> Self {
        firm.books
    }
}

/// An actor that speaks for the firm: the firm itself, or in tests a broken one.
pub(crate) trait Seller: Actor<Request = Request, Reply = Answer> {
    /// The ledger, for requests that need nothing else of it. A broken one must see them all.
    const LEDGER: Option<fn(&mut Self) -> &mut Ledger> = None;
}

impl Seller for Firm {
    const LEDGER: Option<fn(&mut Self) -> &mut Ledger> = Some(|firm| &mut firm.books.ledger);
}
