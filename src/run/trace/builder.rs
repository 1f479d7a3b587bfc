//! Draws the recorder's spans, and what else tasks see, as a trace's slices and arrows.
//!
//! Attempts, services, visits and handlers are slices, since arrows join only those. Waits,
//! background work and faults are spans, which viewers lay out beside the task's rows.
//!
//! A service's calls nest in its handler, which ends with its reply. A user's actor may call after it
//! has replied, or never reply, so its calls have rows of their own, with an arrow from its first.

use std::fmt::Display;
use std::io::Write;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::arguments::SliceArguments;
use super::rows::{RowKind, RowPool, TakenRow};
use super::scopes::OpenScopes;
use crate::engine::{Attempt, Content, Failure, Names, Observation, ServiceSpan, TaskId};
use crate::report::Example;
use crate::report::human::Span;
use crate::report::trace::{Flow, Label, TraceFile, Track};
use crate::run::recorder::{RecordedSpan, RecorderLimits, SpanId, SpanKey, SpanRecorder};
use crate::value::Nanos;

pub(super) struct TraceBuilder<W> {
    pub file: TraceFile<W>,
    /// The name of the one task to show, if not all.
    followed: Option<String>,
    /// Whether handlers are slices, with their calls inside.
    nests_calls: bool,
    recorder: SpanRecorder,
    arguments: SliceArguments,
    rows: RowPool,
    scopes: OpenScopes,
    attempts: FxHashMap<SpanId, AttemptSlice>,
    /// The id of each arrow that has not ended. An attempt that was given up may be served all the same.
    arrows: FxHashMap<Attempt, u64>,
    last_arrow: u64,
    /// The time of the latest event.
    reached: Nanos,
}

/// The slice of an attempt that its caller waits for.
struct AttemptSlice {
    track: Track,
    /// `None` if it is inside its parent's slice.
    row: Option<TakenRow>,
}

/// Who saw something, and when.
#[derive(Clone, Copy)]
struct EventSite<'a> {
    names: &'a Names,
    task: TaskId,
    /// The task's first row.
    track: Track,
    at: Nanos,
}

impl<W: Write> TraceBuilder<W> {
    pub fn new(file: TraceFile<W>, followed: Option<&str>, nests_calls: bool) -> Self {
        // The file's limit bounds the recorder too, since recording stops when the file is full.
        let limits = RecorderLimits {
            links: usize::MAX,
            // Only the slice of a handler lasts until the reply.
            open_services: if nests_calls { usize::MAX } else { 0 },
        };
        Self {
            file,
            followed: followed.map(str::to_owned),
            nests_calls,
            recorder: SpanRecorder::new(limits),
            arguments: SliceArguments::default(),
            rows: RowPool::default(),
            scopes: OpenScopes::default(),
            attempts: FxHashMap::default(),
            arrows: FxHashMap::default(),
            last_arrow: 0,
            reached: 0,
        }
    }

    /// Writes an event, unless another task is followed. Returns false once the file refuses one.
    pub fn add(&mut self, names: &Names, task: TaskId, at: Nanos, event: Observation<'_>) -> bool {
        self.reached = self.reached.max(at);
        if let Some(followed) = &self.followed
            && !concerns(names.find(followed), task, event)
        {
            return true;
        }
        let track = self.rows.first(&mut self.file, names, task);
        let site = EventSite {
            names,
            task,
            track,
            at,
        };
        match (event, self.recorder.record(task, at, event)) {
            (Observation::BeginsVisit, Some(visit)) => self.begin_visit(site, &visit),
            (Observation::EndsVisit { went_well }, Some(visit)) => {
                let outcome = if went_well { "ok" } else { "failed" };
                self.end_scope(&visit, &outcome);
            }
            (Observation::Sends(attempt, request, _), Some(span)) => {
                self.send(site, &span, attempt, request)
            }
            (Observation::Posts(attempt, message, _), Some(span)) => {
                self.post(site, &span, attempt, message)
            }
            (Observation::Hears(attempt, reply), Some(span)) => {
                let is_reply = !matches!(reply, Err(Failure::TimedOut));
                let arrow = is_reply.then(|| self.arrows.remove(&attempt)).flatten();
                self.end_attempt(&span, &Content::Reply(reply), arrow);
            }
            (Observation::Cancels(_), Some(span)) => self.end_attempt(&span, &"canceled", None),
            (Observation::Message(attempt, transit, content), _)
                if transit.is_lost || transit.is_copy =>
            {
                let what = if transit.is_lost { "lost" } else { "copy" };
                let name = format!("{what}: {content}");
                let details = self.details(site, attempt);
                let label = Label::new("network", &name, &details);
                self.file.instant(track, at, label);
            }
            (Observation::Served(attempt, service, request), span) => {
                self.serve(site, span, attempt, service, request)
            }
            (Observation::Worked(attempt, began), _) => self.work(site, attempt, began),
            (Observation::Replies(attempt, handled, reply), span) => {
                let outcome = Content::Reply(reply);
                let ends_handler = span.is_some_and(|span| self.end_scope(&span, &outcome));
                if !ends_handler && handled < at {
                    self.span(site, "held", handled, &self.details(site, attempt));
                    self.mark_late_reply(site, attempt, &outcome);
                }
            }
            (Observation::Ignores(_), Some(span)) => {
                self.end_scope(&span, &"outdated");
            }
            (Observation::BackgroundSpan { background, cut }, _) => {
                let details = json!({ "crashed": cut });
                self.span(site, background.name, background.began, &details);
            }
            (Observation::Fault { kind, lasts }, _) => {
                let name = format!("{} {kind}", names.name(task));
                let fault = Label::new("fault", &name, &Value::Null);
                self.file.instant(track, at, fault);
                self.file.span(track, at, at.saturating_add(lasts), fault);
            }
            // The arrow shows a message that arrives, and a span that never began has no slice to end.
            (Observation::Message(..) | Observation::Remark(..), _) | (_, None) => {}
        }
        self.file.commit(at)
    }

    /// Marks a violation of `check` on the track of the task that it names, unless another is followed.
    pub fn violation(&mut self, check: &str, example: &Example) {
        let task = &example.task;
        let Span(at) = Span::from_seconds(example.at);
        if self
            .followed
            .as_ref()
            .is_some_and(|followed| followed != task)
        {
            return;
        }
        let group = task.rsplit_once('.').map_or(&**task, |(group, _)| group);
        let track = self.rows.named(&mut self.file, group, task);
        let name = format!("violation: {check}");
        let details = json!({ "request": example.request, "message": example.message });
        let label = Label::new("violation", &name, &details);
        self.file.instant(track, at, label);
        self.file.commit(at);
    }

    /// Ends the slices that the end of the run has left open.
    pub fn end_unfinished(&mut self) {
        let attempts = self.attempts.drain().map(|(_, slice)| slice.track);
        let mut tracks = Vec::from_iter(attempts.chain(self.scopes.close_all()));
        tracks.sort_unstable();
        for track in tracks {
            self.file.end(track, self.reached, Some(&"unfinished"));
            self.file.commit(self.reached);
        }
    }

    fn begin_visit(&mut self, site: EventSite<'_>, visit: &RecordedSpan) {
        let row = self.take_row(site, RowKind::Own, site.at);
        let details = self.arguments.add_visit(site.names, visit);
        let label = Label::new("visit", &"visit", &details);
        self.file.begin(row.track, site.at, label, None);
        self.scopes.open(visit.id, row, site.at);
    }

    /// Ends the slice of a visit or a handler, and tells whether there was one.
    fn end_scope(&mut self, span: &RecordedSpan, outcome: &dyn Display) -> bool {
        let copies = self.recorder.open_spans(span.key);
        let Some((row, free_from)) = self.scopes.close(span, copies) else {
            return false;
        };
        let at = span.to.max(free_from);
        self.file.end(row.track, at, Some(outcome));
        self.rows.release(row, at);
        true
    }

    fn send(
        &mut self,
        site: EventSite<'_>,
        span: &RecordedSpan,
        attempt: Attempt,
        request: &dyn Display,
    ) {
        let details = self.sent_details(site, span, attempt);
        let id = self.add_arrow(attempt);
        let from = span.from;
        let mut flow = Flow::Starts(id);
        let parents = self.recorder.open_parents(span);
        let (track, row) = if let Some(scope) = self.scopes.with_room(parents, from) {
            scope.free_from = None;
            (scope.row.track, None)
        } else {
            // What is not inside its parent gets an arrow from there.
            if let Some(track) = self.parent_track(site, span) {
                let label = Label::new("call", request, &Value::Null);
                self.file.point(track, from, label, Some(flow));
                flow = Flow::Passes(id);
            }
            let is_own = span.parent.is_none() && self.nests_calls;
            let row = self.take_row(
                site,
                if is_own { RowKind::Own } else { RowKind::Calls },
                from,
            );
            (row.track, Some(row))
        };
        let label = Label::new("request", request, &details);
        self.file.begin(track, from, label, Some(flow));
        self.attempts.insert(span.id, AttemptSlice { track, row });
    }

    fn post(
        &mut self,
        site: EventSite<'_>,
        span: &RecordedSpan,
        attempt: Attempt,
        message: &dyn Display,
    ) {
        let details = self.sent_details(site, span, attempt);
        let track = self.parent_track(site, span).unwrap_or(site.track);
        let flow = Flow::Starts(self.add_arrow(attempt));
        let label = Label::new("send", message, &details);
        self.file.point(track, site.at, label, Some(flow));
    }

    /// An attempt's details as it leaves, which name its parent.
    fn sent_details(
        &mut self,
        site: EventSite<'_>,
        span: &RecordedSpan,
        attempt: Attempt,
    ) -> Value {
        if span.parent.is_some() || !self.nests_calls {
            self.arguments.identify(attempt);
        }
        let mut details = self.details(site, attempt);
        if let Some(id) = self.arguments.parent_id(site.names, span) {
            details["parent"] = id.into();
        }
        details
    }

    fn add_arrow(&mut self, attempt: Attempt) -> u64 {
        self.last_arrow += 1;
        self.arrows.insert(attempt, self.last_arrow);
        self.last_arrow
    }

    /// How an attempt's arrow meets the service that has just been recorded. It meets only the first
    /// service, not that of a copy, and ends there if no reply follows.
    fn flow_at_service(&mut self, attempt: Attempt) -> Option<Flow> {
        let link = self.recorder.link(attempt)?;
        if link.services > 1 {
            None
        } else if link.is_one_way {
            self.arrows.remove(&attempt).map(Flow::Ends)
        } else {
            self.arrows.get(&attempt).copied().map(Flow::Passes)
        }
    }

    /// Where an arrow from the span's parent starts.
    fn parent_track(&mut self, site: EventSite<'_>, span: &RecordedSpan) -> Option<Track> {
        let parents = self.recorder.open_spans(span.parent?);
        let track = self.scopes.oldest(parents).map(|scope| scope.row.track);
        track.or((!self.nests_calls).then_some(site.track))
    }

    /// Leads the arrow through the time at which a user's actor replies.
    fn mark_late_reply(&mut self, site: EventSite<'_>, attempt: Attempt, reply: &dyn Display) {
        if !self.nests_calls {
            let flow = self.arrows.get(&attempt).copied().map(Flow::Passes);
            let details = self.details(site, attempt);
            let label = Label::new("answer", reply, &details);
            self.file.point(site.track, site.at, label, flow);
        }
    }

    fn end_attempt(&mut self, span: &RecordedSpan, outcome: &dyn Display, arrow: Option<u64>) {
        let Some(slice) = self.attempts.remove(&span.id) else {
            return;
        };
        self.file
            .end(slice.track, span.to, span.parent.map(|_| outcome));
        let label = Label::new("reply", outcome, &Value::Null);
        self.file
            .point(slice.track, span.to, label, arrow.map(Flow::Ends));
        if let Some(row) = slice.row {
            self.rows.release(row, span.to);
        } else if let Some(scope) = self.scopes.oldest(self.recorder.open_parents(span)) {
            scope.free_from = Some(span.to);
        }
    }

    fn serve(
        &mut self,
        site: EventSite<'_>,
        span: Option<RecordedSpan>,
        attempt: Attempt,
        service: ServiceSpan,
        request: &dyn Display,
    ) {
        let waited = EventSite {
            at: service.began.unwrap_or(site.at),
            ..site
        };
        let has_waited = service.arrived < waited.at;
        if service.handled.is_some() && (has_waited || service.began.is_some()) {
            self.arguments.identify(attempt);
        }
        let mut details = self.details(site, attempt);
        if service.cut {
            details["crashed"] = true.into();
        }
        if has_waited {
            self.span(waited, "queue", service.arrived, &details);
        }
        let Some(began) = service.began else {
            return;
        };
        let flow = self.flow_at_service(attempt);
        let ended = site.at.max(began);
        let label = Label::new("service", request, &details);
        if let Some(span) = span
            && service.handled.is_some()
            && self.nests_calls
        {
            let row = self.take_row(site, RowKind::Own, began);
            let handler = Label::new("handler", request, &details);
            self.file.begin(row.track, began, handler, flow);
            let label = Label::new("service", &"service", &details);
            self.file.slice(row.track, began, ended, label, None);
            self.scopes.open(span.id, row, ended);
        } else if began == ended {
            self.file.point(site.track, began, label, flow);
        } else {
            let row = self.take_row(site, RowKind::Own, began);
            self.file.slice(row.track, began, ended, label, flow);
            self.rows.release(row, ended);
        }
    }

    fn work(&mut self, site: EventSite<'_>, attempt: Attempt, began: Nanos) {
        let details = self.details(site, attempt);
        let ended = site.at.max(began);
        let handlers = self.recorder.open_spans(SpanKey::Service(attempt));
        match self.scopes.with_room(handlers, began) {
            Some(scope) => {
                scope.free_from = Some(ended);
                let label = Label::new("work", &"work", &details);
                self.file.slice(scope.row.track, began, ended, label, None);
            }
            None => self.span(site, "work", began, &details),
        }
    }

    /// A span that ends now, named by its task and its kind.
    fn span(&mut self, site: EventSite<'_>, kind: &'static str, from: Nanos, details: &Value) {
        let name = format!("{} {kind}", site.names.name(site.task));
        let label = Label::new(kind, &name, details);
        self.file.span(site.track, from, site.at.max(from), label);
    }

    fn take_row(&mut self, site: EventSite<'_>, kind: RowKind, from: Nanos) -> TakenRow {
        (self.rows).take(&mut self.file, site.names, (site.task, kind), from)
    }

    fn details(&self, site: EventSite<'_>, attempt: Attempt) -> Value {
        let root = self.recorder.link(attempt).map(|link| link.root);
        self.arguments
            .of_attempt(site.names, site.task, attempt, root)
    }
}

/// Whether an event of `task` is the `followed` one's, is done for it or its visit, or is a fault.
fn concerns(followed: Option<TaskId>, task: TaskId, event: Observation<'_>) -> bool {
    let is_for = |attempt: Attempt| {
        [attempt.request.client, attempt.origin]
            .map(Some)
            .contains(&followed)
    };
    followed == Some(task)
        || matches!(event, Observation::Fault { .. })
        || event.attempt().is_some_and(is_for)
}
