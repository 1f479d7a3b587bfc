//! Builds the tree of spans that traces, OpenTelemetry and sequence diagrams read.
//!
//! The engine reports single moments: an attempt leaves, a request is served, a reply is heard. The
//! recorder pairs each beginning with its end, and links each span to its parent:
//!
//! ```text
//! visit                  of a client
//! └─ attempt             until the client hears a reply, times out or cancels
//!    └─ service          at the actor, until it replies, even if the client has given up
//!       └─ attempt       that the actor sends while it handles the request
//! ```
//!
//! An attempt outside any visit or service, such as a timer's, is the root of a tree of its own.
//!
//! The tree is never in memory as a whole. The recorder hands out each span as it begins and again
//! as it ends, and keeps only the open spans and a small link for each recent attempt.

mod links;
mod span;
#[cfg(test)]
mod tests;

use rustc_hash::{FxHashMap, FxHashSet};

use self::links::{RecentLinks, SpanLink};
pub(crate) use self::span::{RecordedSpan, SpanEnding, SpanId, SpanKey};
use crate::engine::{
    Attempt, Content, Failure, Observation, RandomStream, ServiceSpan, TaskId, stream,
};
use crate::value::{Chance, Nanos};

/// Bounds on what a recorder keeps. Open visits and attempts need none, since the run holds them too.
#[derive(Clone, Copy)]
pub(crate) struct RecorderLimits {
    /// How many of the latest attempts can still be found as the parents of new spans.
    pub links: usize,
    /// A user's actor may never reply. Past this many open services, new ones are dropped.
    pub open_services: usize,
}

/// Chooses the trees to record.
struct TreeSample {
    share: Chance,
    /// A stream of its own, so that a seed has the same sample each time, and the same run.
    random: RandomStream,
    /// The clients whose current visit is left out.
    skipped_visits: FxHashSet<TaskId>,
}

pub(crate) struct SpanRecorder {
    /// The spans under each key, oldest first. No list is empty.
    open: FxHashMap<SpanKey, Vec<RecordedSpan>>,
    links: RecentLinks,
    /// How many more services may be open.
    room_for_services: usize,
    sample: Option<TreeSample>,
    last_id: u64,
    /// The time of the latest observation.
    reached: Nanos,
    dropped: u64,
}

impl SpanRecorder {
    /// Records every span, even one whose parent it has not seen. So it can be shown just a part of a run.
    pub fn new(limits: RecorderLimits) -> Self {
        Self {
            open: FxHashMap::default(),
            links: RecentLinks::new(limits.links),
            room_for_services: limits.open_services,
            sample: None,
            last_id: 0,
            reached: 0,
            dropped: 0,
        }
    }

    /// Records a `share` of the trees. It leaves out every span whose parent it does not know.
    pub fn sampling(limits: RecorderLimits, share: Chance, seed: u64) -> Self {
        let sample = TreeSample {
            share,
            random: stream(seed, "span sampling"),
            skipped_visits: FxHashSet::default(),
        };
        Self {
            sample: Some(sample),
            ..Self::new(limits)
        }
    }

    /// Takes in what `task` saw at the time `at`, and gives the span that this begins or ends.
    ///
    /// The span of a one-way message is given only once, already ended, since no reply follows.
    pub fn record(
        &mut self,
        task: TaskId,
        at: Nanos,
        observation: Observation<'_>,
    ) -> Option<RecordedSpan> {
        self.reached = self.reached.max(at);
        let (span, ending) = match observation {
            Observation::BeginsVisit => return self.begin_visit(task, at),
            Observation::Sends(attempt, _, cause) => {
                let span = self.begin_attempt(attempt, cause, at, false)?;
                return Some(self.keep_open(span));
            }
            Observation::Served(attempt, service, _) => {
                return self.begin_service(task, attempt, service, at);
            }
            Observation::Message(attempt, transit, Content::Request(_)) => {
                let span = &mut self.open.get_mut(&SpanKey::Attempt(attempt))?[0];
                span.peer = Some(task);
                span.queued = transit.sent.saturating_sub(span.from);
                return None;
            }
            Observation::Posts(attempt, _, cause) => {
                let span = self.begin_attempt(attempt, cause, at, true)?;
                (span, SpanEnding::Ok)
            }
            Observation::EndsVisit { went_well: true } => (self.take_visit(task)?, SpanEnding::Ok),
            Observation::EndsVisit { went_well: false } => {
                (self.take_visit(task)?, SpanEnding::Failed(None))
            }
            Observation::Hears(attempt, reply) => (self.take_attempt(attempt)?, ending_of(reply)),
            Observation::Cancels(attempt) => (self.take_attempt(attempt)?, SpanEnding::Canceled),
            Observation::Replies(attempt, handled, reply) => {
                (self.take_service(attempt, handled)?, ending_of(reply))
            }
            Observation::Ignores(attempt) => {
                (self.take_service(attempt, at)?, SpanEnding::Canceled)
            }
            Observation::Message(..)
            | Observation::Worked(..)
            | Observation::BackgroundSpan { .. }
            | Observation::Remark(..)
            | Observation::Fault { .. } => return None,
        };
        Some(span.ended(at, ending))
    }

    /// The open spans under a key, oldest first.
    pub fn open_spans(&self, key: SpanKey) -> &[RecordedSpan] {
        self.open.get(&key).map_or(&[], Vec::as_slice)
    }

    /// The open spans under the key of a span's parent, oldest first.
    pub fn open_parents(&self, span: &RecordedSpan) -> &[RecordedSpan] {
        span.parent.map_or(&[], |parent| self.open_spans(parent))
    }

    /// Where an attempt is in its tree, even if the attempt is over.
    pub fn link(&self, attempt: Attempt) -> Option<SpanLink> {
        self.links.get(attempt)
    }

    /// An id that no span will have, and that is above those of all spans so far.
    pub fn spare_id(&mut self) -> SpanId {
        self.last_id += 1;
        SpanId(self.last_id)
    }

    /// Records half as many of the trees from now on.
    pub fn halve_sample(&mut self) {
        if let Some(sample) = &mut self.sample {
            sample.share = sample.share.halved();
        }
    }

    /// How many services are known to be missing because of the limits.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// Removes the spans that the end of the run has left open. They last until the latest observation.
    pub fn take_unfinished(&mut self) -> Vec<RecordedSpan> {
        let open = self.open.drain().flat_map(|(_, spans)| spans);
        open.map(|span| span.ended(self.reached, SpanEnding::Unfinished))
            .collect()
    }

    fn begin_visit(&mut self, client: TaskId, at: Nanos) -> Option<RecordedSpan> {
        if let Some(sample) = &mut self.sample
            && !sample.share.happens(&mut sample.random)
        {
            sample.skipped_visits.insert(client);
            return None;
        }
        let span = self.new_root(SpanKey::Visit(client), client, at);
        Some(self.keep_open(span))
    }

    /// `cause` is the request that the sender is handling, if the sender is an actor.
    fn begin_attempt(
        &mut self,
        attempt: Attempt,
        cause: Option<&Attempt>,
        at: Nanos,
        is_one_way: bool,
    ) -> Option<RecordedSpan> {
        let sender = attempt.request.client;
        let mut span = self.new_root(SpanKey::Attempt(attempt), sender, at);
        if let Some(&cause) = cause {
            span.parent = Some(SpanKey::Service(cause));
            if let Some(link) = self.links.get(cause) {
                span.root = link.root;
                span.parent_id = link.first_service;
            } else if self.sample.is_some() {
                return None;
            }
        } else if let Some(visit) = self.open_spans(SpanKey::Visit(sender)).last() {
            span.parent = Some(visit.key);
            span.root = visit.root;
            span.parent_id = Some(visit.id);
        } else if let Some(sample) = &mut self.sample
            && (sample.skipped_visits.contains(&sender)
                || !sample.share.happens(&mut sample.random))
        {
            return None;
        }
        let link = SpanLink {
            root: span.root,
            attempt: Some(span.id),
            first_service: None,
            services: 0,
            is_one_way,
        };
        self.links.set(attempt, link);
        Some(span)
    }

    /// The engine tells of a service once its service time is over, so the span begins before `at`.
    fn begin_service(
        &mut self,
        actor: TaskId,
        attempt: Attempt,
        service: ServiceSpan,
        at: Nanos,
    ) -> Option<RecordedSpan> {
        let began = service.began?;
        let mut span = self.new_root(SpanKey::Service(attempt), actor, began);
        let mut link = match (self.links.get(attempt), &self.sample) {
            (Some(link), _) => link,
            (None, None) => SpanLink {
                root: span.id,
                attempt: None,
                first_service: None,
                services: 0,
                is_one_way: false,
            },
            (None, Some(sample)) => {
                // In a smaller sample, a forgotten attempt looks just like one that was left out.
                self.dropped += u64::from(sample.share.is_certain());
                return None;
            }
        };
        link.first_service.get_or_insert(span.id);
        link.services += 1;
        self.links.set(attempt, link);

        span.root = link.root;
        span.parent = Some(SpanKey::Attempt(attempt));
        span.parent_id = link.attempt;
        span.queued = began.saturating_sub(service.arrived);
        span.handled = service.handled;
        // A service tells when it has handled a message. Other actors do that at once.
        if link.is_one_way && service.handled.is_none() {
            let ending = if service.cut {
                SpanEnding::Failed(Some(Failure::Crashed))
            } else {
                SpanEnding::Ok
            };
            return Some(span.ended(at, ending));
        }
        if self.room_for_services == 0 {
            self.dropped += 1;
            return None;
        }
        self.room_for_services -= 1;
        Some(self.keep_open(span))
    }

    /// A span that has no parent yet.
    fn new_root(&mut self, key: SpanKey, task: TaskId, from: Nanos) -> RecordedSpan {
        let id = self.spare_id();
        RecordedSpan {
            id,
            key,
            root: id,
            parent: None,
            parent_id: None,
            task,
            from,
            to: from,
            ending: SpanEnding::Unfinished,
            peer: None,
            queued: 0,
            handled: None,
        }
    }

    fn keep_open(&mut self, span: RecordedSpan) -> RecordedSpan {
        let spans = self.open.entry(span.key).or_default();
        // A second span under one key is rare, and `push` alone would make room for four.
        spans.reserve_exact(1);
        spans.push(span);
        span
    }

    fn take_visit(&mut self, client: TaskId) -> Option<RecordedSpan> {
        if let Some(sample) = &mut self.sample {
            sample.skipped_visits.remove(&client);
        }
        self.take_oldest(SpanKey::Visit(client), |_| true)
    }

    fn take_attempt(&mut self, attempt: Attempt) -> Option<RecordedSpan> {
        self.take_oldest(SpanKey::Attempt(attempt), |_| true)
    }

    fn take_service(&mut self, attempt: Attempt, handled: Nanos) -> Option<RecordedSpan> {
        let is_answered = |span: &RecordedSpan| span.handled.is_none_or(|time| time == handled);
        let span = self.take_oldest(SpanKey::Service(attempt), is_answered)?;
        self.room_for_services += 1;
        Some(span)
    }

    fn take_oldest(
        &mut self,
        key: SpanKey,
        is_wanted: impl Fn(&RecordedSpan) -> bool,
    ) -> Option<RecordedSpan> {
        let spans = self.open.get_mut(&key)?;
        let span = spans.remove(spans.iter().position(is_wanted)?);
        if spans.is_empty() {
            self.open.remove(&key);
        }
        Some(span)
    }
}

fn ending_of<T>(reply: Result<T, Failure>) -> SpanEnding {
    match reply {
        Ok(_) => SpanEnding::Ok,
        Err(failure) => SpanEnding::Failed(Some(failure)),
    }
}
