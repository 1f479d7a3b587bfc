//! Turns what tasks see into the spans of distributed traces.
//!
//! A visit is a trace. An attempt is a client span, and its service a server span below that, which
//! lasts until the reply. An attempt that belongs to no visit is a trace by itself.

use std::fmt::Display;
use std::mem;

use rand::{Rng, SeedableRng};
use rustc_hash::FxHashMap;

use crate::engine::{Attempt, Content, Event, Failure, RandomStream, ServiceSpan, TaskId, stream};
use crate::value::{Chance, Nanos};

/// A request may be served long after its caller gave up. At least this many of the latest are known.
const MOST_LINKS: usize = 200_000;
/// A user's actor may never reply. Past this many open services, new ones are dropped.
const MOST_SERVICES: usize = 500_000;
const MOST_TEXT_BYTES: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SpanRole {
    Visit,
    Attempt,
    /// A message that gets no reply.
    Post,
    Service,
}

#[derive(Debug)]
pub(crate) struct SpanRecord {
    pub trace: u128,
    pub id: u64,
    /// Zero for a root.
    pub parent: u64,
    pub role: SpanRole,
    pub task: TaskId,
    pub from: Nanos,
    pub to: Nanos,
    /// With its request in words. A visit has none.
    pub attempt: Option<(Attempt, String)>,
    /// Where an attempt went.
    pub peer: Option<TaskId>,
    /// How long a request waited in the mailbox before its service.
    pub queued: Nanos,
    pub ending: SpanEnding,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum SpanEnding {
    Ok,
    /// A visit has no one cause.
    Failed(Option<Failure>),
    Canceled,
    /// The run ended first.
    Unfinished,
}

/// What the spans below an attempt need of it.
#[derive(Clone, Copy)]
struct SpanLink {
    trace: u128,
    attempt: u64,
    /// That of its first service. The network may make it have more.
    service: u64,
    is_served: bool,
    is_one_way: bool,
}

pub(crate) struct SpanBuilder {
    share: Chance,
    /// A stream of its own, so that a seed has the same sample each time, and the same run.
    sampling: RandomStream,
    /// Not seeded, or a collector would join the traces of two runs.
    ids: RandomStream,
    /// Of each client that is in a visit; `None` outside the sample.
    visits: FxHashMap<TaskId, Option<SpanRecord>>,
    attempts: FxHashMap<Attempt, SpanRecord>,
    /// Each with when its request was handled, which tells it from that of a copy.
    services: FxHashMap<Attempt, Vec<(Option<Nanos>, SpanRecord)>>,
    /// The latest, and those before.
    links: [FxHashMap<Attempt, SpanLink>; 2],
    /// The time of the latest event.
    reached: Nanos,
    /// How many spans there was no room to keep open.
    pub dropped: u64,
}

impl SpanBuilder {
    pub fn new(seed: u64, share: Chance) -> Self {
        Self {
            share,
            sampling: stream(seed, "span sampling"),
            ids: RandomStream::from_rng(&mut rand::rng()),
            visits: FxHashMap::default(),
            attempts: FxHashMap::default(),
            services: FxHashMap::default(),
            links: Default::default(),
            reached: 0,
            dropped: 0,
        }
    }

    /// Gives the span that this event ends, if any.
    pub fn add(&mut self, task: TaskId, at: Nanos, event: Event<'_>) -> Option<SpanRecord> {
        self.reached = self.reached.max(at);
        let ending = |failure: Option<Failure>| {
            failure.map_or(SpanEnding::Ok, |it| SpanEnding::Failed(Some(it)))
        };
        let (span, ending) = match event {
            Event::BeginsVisit => {
                let span = self
                    .sample()
                    .map(|trace| self.open((trace, 0), SpanRole::Visit, task, at));
                self.visits.insert(task, span);
                return None;
            }
            Event::EndsVisit { went_well: true } => (self.visits.remove(&task)??, SpanEnding::Ok),
            Event::EndsVisit { .. } => (self.visits.remove(&task)??, SpanEnding::Failed(None)),
            Event::Sends(attempt, request, cause) => {
                let span = self.send(SpanRole::Attempt, (attempt, request), cause, at)?;
                self.attempts.insert(attempt, span);
                return None;
            }
            Event::Posts(attempt, message, cause) => (
                self.send(SpanRole::Post, (attempt, message), cause, at)?,
                SpanEnding::Ok,
            ),
            Event::Message(attempt, _, Content::Request(_)) => {
                self.attempts.get_mut(&attempt)?.peer = Some(task);
                return None;
            }
            Event::Hears(attempt, reply) => (self.attempts.remove(&attempt)?, ending(reply.err())),
            Event::Cancels(attempt) => (self.attempts.remove(&attempt)?, SpanEnding::Canceled),
            Event::Served(attempt, service, request) => {
                self.serve(task, (attempt, request), service)?
            }
            Event::Replies(attempt, handled, reply) => {
                (self.take_service(attempt, handled)?, ending(reply.err()))
            }
            Event::Ignores(attempt) => (self.take_service(attempt, at)?, SpanEnding::Canceled),
            Event::Message(..)
            | Event::Worked(..)
            | Event::BackgroundSpan { .. }
            | Event::Fault { .. } => return None,
        };
        Some(SpanRecord {
            to: at.max(span.from),
            ending,
            ..span
        })
    }

    /// The spans that the end of the run has left open.
    pub fn unfinished(&mut self) -> impl Iterator<Item = SpanRecord> {
        let (visits, attempts) = (
            self.visits.drain().filter_map(|it| it.1),
            self.attempts.drain().map(|it| it.1),
        );
        let services = self.services.drain().flat_map(|it| it.1).map(|it| it.1);
        let reached = self.reached;
        (visits.chain(attempts).chain(services)).map(move |span| SpanRecord {
            to: reached,
            ..span
        })
    }

    /// The id of a new trace, if that is in the sample.
    fn sample(&mut self) -> Option<u128> {
        let is_sampled = self.share.happens(&mut self.sampling);
        is_sampled.then(|| u128::from(self.id()) << u64::BITS | u128::from(self.id()))
    }

    fn id(&mut self) -> u64 {
        self.ids.next_u64().max(1)
    }

    fn open(
        &mut self,
        (trace, parent): (u128, u64),
        role: SpanRole,
        task: TaskId,
        from: Nanos,
    ) -> SpanRecord {
        let (id, ending) = (self.id(), SpanEnding::Unfinished);
        SpanRecord {
            trace,
            id,
            parent,
            role,
            task,
            from,
            to: from,
            attempt: None,
            peer: None,
            queued: 0,
            ending,
        }
    }

    fn link(&mut self, attempt: &Attempt) -> Option<&mut SpanLink> {
        self.links
            .iter_mut()
            .find_map(|links| links.get_mut(attempt))
    }

    fn send(
        &mut self,
        role: SpanRole,
        (attempt, request): (Attempt, &dyn Display),
        cause: Option<&Attempt>,
        at: Nanos,
    ) -> Option<SpanRecord> {
        let sender = attempt.request.client;
        let parent = match (cause, self.visits.get(&sender)) {
            (Some(cause), _) => self.link(cause).map(|it| (it.trace, it.service))?,
            (None, Some(visit)) => visit.as_ref().map(|it| (it.trace, it.id))?,
            (None, None) => (self.sample()?, 0),
        };
        let span = SpanRecord {
            attempt: Some((attempt, text(request))),
            ..self.open(parent, role, sender, at)
        };
        if self.links[0].len() >= MOST_LINKS {
            self.links[1] = mem::take(&mut self.links[0]);
        }
        let link = SpanLink {
            trace: span.trace,
            attempt: span.id,
            service: self.id(),
            is_served: false,
            is_one_way: role == SpanRole::Post,
        };
        self.links[0].insert(attempt, link);
        Some(span)
    }

    /// Opens the span of a service, and gives it if no reply will end it.
    fn serve(
        &mut self,
        task: TaskId,
        (attempt, request): (Attempt, &dyn Display),
        service: ServiceSpan,
    ) -> Option<(SpanRecord, SpanEnding)> {
        let began = service.began?;
        let Some(link) = self.link(&attempt) else {
            self.dropped += u64::from(self.share.is_certain());
            return None;
        };
        let link = mem::replace(
            link,
            SpanLink {
                is_served: true,
                ..*link
            },
        );
        let mut span = self.open((link.trace, link.attempt), SpanRole::Service, task, began);
        span.id = if link.is_served {
            span.id
        } else {
            link.service
        };
        (span.attempt, span.queued) = (
            Some((attempt, text(request))),
            began.saturating_sub(service.arrived),
        );
        if service.cut {
            return Some((span, SpanEnding::Failed(Some(Failure::Crashed))));
        } else if link.is_one_way {
            return Some((span, SpanEnding::Ok));
        } else if self.services.len() < MOST_SERVICES {
            self.services
                .entry(attempt)
                .or_default()
                .push((service.handled, span));
        } else {
            self.dropped += 1;
        }
        None
    }

    fn take_service(&mut self, attempt: Attempt, handled: Nanos) -> Option<SpanRecord> {
        let open = self.services.get_mut(&attempt)?;
        let (_, span) = open.remove(
            open.iter()
                .position(|it| it.0.is_none_or(|it| it == handled))?,
        );
        if open.is_empty() {
            self.services.remove(&attempt);
        }
        Some(span)
    }
}

fn text(message: &dyn Display) -> String {
    let mut text = message.to_string();
    text.truncate(text.floor_char_boundary(MOST_TEXT_BYTES));
    text.shrink_to_fit();
    text
}
