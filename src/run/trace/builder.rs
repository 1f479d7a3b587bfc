//! Turns what tasks see into a trace's slices and arrows.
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

use super::rows::{RowKind, RowPool, TakenRow};
use super::tree::{Parent, Scope, Tree};
use crate::engine::{Attempt, Content, Event, Failure, Names, ServiceSpan, TaskId};
use crate::report::Example;
use crate::report::human::Span;
use crate::report::trace::{Flow, Label, TraceFile, Track};
use crate::value::Nanos;

pub(super) struct TraceBuilder<W> {
    pub file: TraceFile<W>,
    /// The name of the one task to show, if not all.
    followed: Option<String>,
    /// Whether handlers are slices, with their calls inside.
    nests_calls: bool,
    rows: RowPool,
    tree: Tree,
    open: FxHashMap<Attempt, OpenAttempt>,
    /// The arrows of attempts without a reply. One that was given up may be served all the same.
    arrows: FxHashMap<Attempt, Arrow>,
    attempts: u64,
    /// The time of the latest event.
    reached: Nanos,
}

/// The slice of an attempt that its caller waits for.
struct OpenAttempt {
    track: Track,
    from: Nanos,
    parent: Option<Parent>,
    /// `None` if it is inside its parent's slice.
    row: Option<TakenRow>,
}

struct Arrow {
    id: u64,
    is_served: bool,
    /// Whether it ends at its service, since no reply follows.
    is_one_way: bool,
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
        Self {
            file,
            followed: followed.map(str::to_owned),
            nests_calls,
            rows: RowPool::default(),
            tree: Tree::default(),
            open: FxHashMap::default(),
            arrows: FxHashMap::default(),
            attempts: 0,
            reached: 0,
        }
    }

    /// Writes an event, unless another task is followed. Returns false once the file refuses one.
    pub fn add(&mut self, names: &Names, task: TaskId, at: Nanos, event: Event<'_>) -> bool {
        self.reached = self.reached.max(at);
        if (self.followed.as_ref()).is_some_and(|it| !concerns(names.find(it), task, event)) {
            return true;
        }
        let track = self.rows.first(&mut self.file, names, task);
        let site = EventSite {
            names,
            task,
            track,
            at,
        };
        match event {
            Event::BeginsVisit => self.begin_visit(site),
            Event::EndsVisit { went_well } => {
                let outcome = if went_well { "ok" } else { "failed" };
                self.end_scope(Parent::Visit(task), None, at, &outcome);
            }
            Event::Sends(attempt, request, cause) => self.send(site, attempt, request, cause),
            Event::Posts(attempt, message, cause) => self.post(site, attempt, message, cause),
            Event::Hears(attempt, reply) => {
                let is_reply = !matches!(reply, Err(Failure::TimedOut));
                let arrow = is_reply.then(|| self.arrows.remove(&attempt)).flatten();
                self.end_attempt(attempt, at, &Content::Reply(reply), arrow);
            }
            Event::Cancels(attempt) => self.end_attempt(attempt, at, &"canceled", None),
            Event::Message(attempt, transit, content) if transit.is_lost || transit.is_copy => {
                let what = if transit.is_lost { "lost" } else { "copy" };
                let (name, details) = (format!("{what}: {content}"), self.details(site, attempt));
                let label = Label::new("network", &name, &details);
                self.file.instant(track, at, label);
            }
            Event::Message(..) => {}
            Event::Served(attempt, service, request) => self.serve(site, attempt, service, request),
            Event::Worked(attempt, began) => self.work(site, attempt, began),
            Event::Replies(attempt, handled, reply) => {
                let (handler, outcome) = (Parent::Handler(attempt), Content::Reply(reply));
                if !self.end_scope(handler, Some(handled), at, &outcome) && handled < at {
                    self.span(site, "held", handled, &self.details(site, attempt));
                    self.mark_late_reply(site, attempt, &outcome);
                }
            }
            Event::Ignores(attempt) => {
                self.end_scope(Parent::Handler(attempt), Some(at), at, &"outdated");
            }
            Event::BackgroundSpan { background, cut } => {
                let details = json!({ "crashed": cut });
                self.span(site, background.name, background.began, &details);
            }
            Event::Fault { kind, lasts } => {
                let name = format!("{} {kind}", names.name(task));
                let fault = Label::new("fault", &name, &Value::Null);
                self.file.instant(track, at, fault);
                self.file.span(track, at, at.saturating_add(lasts), fault);
            }
        }
        self.file.commit(at)
    }

    /// Marks a violation of `check` on the track of the task that it names, unless another is followed.
    pub fn violation(&mut self, check: &str, example: &Example) {
        let (task, Span(at)) = (&example.task, Span::from_seconds(example.at));
        if self.followed.as_ref().is_some_and(|it| it != task) {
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
        let attempts = self.open.drain().map(|(_, it)| it.track);
        let mut tracks =
            Vec::from_iter(attempts.chain(self.tree.close_all().map(|it| it.row.track)));
        tracks.sort_unstable();
        for track in tracks {
            self.file.end(track, self.reached, Some(&"unfinished"));
            self.file.commit(self.reached);
        }
    }

    fn begin_visit(&mut self, site: EventSite<'_>) {
        let row = self.take_row(site, RowKind::Own, site.at);
        let details = self.tree.add_visit(site.names, site.task);
        let label = Label::new("visit", &"visit", &details);
        self.file.begin(row.track, site.at, label, None);
        let scope = Scope {
            row,
            handled: None,
            free_from: Some(site.at),
        };
        self.tree.open(Parent::Visit(site.task), scope);
    }

    /// Ends the slice of a visit or a handler, and tells whether there was one.
    fn end_scope(
        &mut self,
        parent: Parent,
        handled: Option<Nanos>,
        at: Nanos,
        outcome: &dyn Display,
    ) -> bool {
        let Some((row, free_from)) = self.tree.close(parent, handled) else {
            return false;
        };
        let at = at.max(free_from);
        self.file.end(row.track, at, Some(outcome));
        self.rows.release(row, at);
        true
    }

    fn send(
        &mut self,
        site: EventSite<'_>,
        attempt: Attempt,
        request: &dyn Display,
        cause: Option<&Attempt>,
    ) {
        let (parent, details) = self.add_sent(site, attempt, cause);
        let (id, from) = (self.add_arrow(attempt, false), site.at);
        let mut flow = Flow::Starts(id);
        let (track, row) = if let Some(scope) = parent.and_then(|it| self.tree.room(it, from)) {
            scope.free_from = None;
            (scope.row.track, None)
        } else {
            // What is not inside its parent gets an arrow from there.
            if let Some(track) = self.track_of(site, parent) {
                let label = Label::new("call", request, &Value::Null);
                self.file.point(track, from, label, Some(flow));
                flow = Flow::Passes(id);
            }
            let is_own = parent.is_none() && self.nests_calls;
            let row = self.take_row(
                site,
                if is_own { RowKind::Own } else { RowKind::Calls },
                from,
            );
            (row.track, Some(row))
        };
        let label = Label::new("request", request, &details);
        self.file.begin(track, from, label, Some(flow));
        let open = OpenAttempt {
            track,
            from,
            parent,
            row,
        };
        self.open.insert(attempt, open);
    }

    fn post(
        &mut self,
        site: EventSite<'_>,
        attempt: Attempt,
        message: &dyn Display,
        cause: Option<&Attempt>,
    ) {
        let (parent, details) = self.add_sent(site, attempt, cause);
        let track = self.track_of(site, parent).unwrap_or(site.track);
        let flow = Flow::Starts(self.add_arrow(attempt, true));
        let label = Label::new("send", message, &details);
        self.file.point(track, site.at, label, Some(flow));
    }

    /// Gives an attempt's parent and details, as it leaves.
    fn add_sent(
        &mut self,
        site: EventSite<'_>,
        attempt: Attempt,
        cause: Option<&Attempt>,
    ) -> (Option<Parent>, Value) {
        let (parent, parent_id) = self.tree.add_sent(site.names, attempt, cause).unzip();
        if !self.nests_calls {
            self.tree.add_attempt(attempt);
        }
        let mut details = self.details(site, attempt);
        if let Some(id) = parent_id {
            details["parent"] = id.into();
        }
        (parent, details)
    }

    fn add_arrow(&mut self, attempt: Attempt, is_one_way: bool) -> u64 {
        self.attempts += 1;
        let arrow = Arrow {
            id: self.attempts,
            is_served: false,
            is_one_way,
        };
        self.arrows.insert(attempt, arrow);
        self.attempts
    }

    /// Where an arrow from this parent starts.
    fn track_of(&mut self, site: EventSite<'_>, parent: Option<Parent>) -> Option<Track> {
        let scope = self.tree.scopes(parent?).first().map(|it| it.row.track);
        scope.or((!self.nests_calls).then_some(site.track))
    }

    /// Leads the arrow through the time at which a user's actor replies.
    fn mark_late_reply(&mut self, site: EventSite<'_>, attempt: Attempt, reply: &dyn Display) {
        if !self.nests_calls {
            let flow = self.arrows.get(&attempt).map(|it| Flow::Passes(it.id));
            let details = self.details(site, attempt);
            let label = Label::new("answer", reply, &details);
            self.file.point(site.track, site.at, label, flow);
        }
    }

    fn end_attempt(
        &mut self,
        attempt: Attempt,
        at: Nanos,
        outcome: &dyn Display,
        arrow: Option<Arrow>,
    ) {
        let Some(open) = self.open.remove(&attempt) else {
            return;
        };
        let (at, flow) = (at.max(open.from), arrow.map(|it| Flow::Ends(it.id)));
        self.file.end(open.track, at, open.parent.map(|_| outcome));
        let label = Label::new("reply", outcome, &Value::Null);
        self.file.point(open.track, at, label, flow);
        if let Some(row) = open.row {
            self.rows.release(row, at);
        } else if let Some([scope, ..]) = open.parent.map(|it| self.tree.scopes(it)) {
            scope.free_from = Some(at);
        }
    }

    fn serve(
        &mut self,
        site: EventSite<'_>,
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
            self.tree.add_attempt(attempt);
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
        // The arrow passes through the first service, and not through that of a copy.
        let arrow = self.arrows.get_mut(&attempt).filter(|it| !it.is_served);
        let flow = arrow.map(|arrow| {
            arrow.is_served = true;
            match arrow.is_one_way {
                true => Flow::Ends(arrow.id),
                false => Flow::Passes(arrow.id),
            }
        });
        if let Some(Flow::Ends(_)) = flow {
            self.arrows.remove(&attempt);
        }
        let (ended, label) = (site.at.max(began), Label::new("service", request, &details));
        if service.handled.is_some() && self.nests_calls {
            let row = self.take_row(site, RowKind::Own, began);
            let handler = Label::new("handler", request, &details);
            self.file.begin(row.track, began, handler, flow);
            let label = Label::new("service", &"service", &details);
            self.file.slice(row.track, began, ended, label, None);
            let scope = Scope {
                row,
                handled: service.handled,
                free_from: Some(ended),
            };
            self.tree.open(Parent::Handler(attempt), scope);
        } else if began == ended {
            self.file.point(site.track, began, label, flow);
        } else {
            let row = self.take_row(site, RowKind::Own, began);
            self.file.slice(row.track, began, ended, label, flow);
            self.rows.release(row, ended);
        }
    }

    fn work(&mut self, site: EventSite<'_>, attempt: Attempt, began: Nanos) {
        let (details, ended) = (self.details(site, attempt), site.at.max(began));
        match self.tree.room(Parent::Handler(attempt), began) {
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
        self.tree.details(site.names, site.task, attempt)
    }
}

/// Whether an event of `task` is the `followed` one's, is done for it or its visit, or is a fault.
fn concerns(followed: Option<TaskId>, task: TaskId, event: Event<'_>) -> bool {
    let is_for = |it: Attempt| [it.request.client, it.origin].map(Some).contains(&followed);
    followed == Some(task)
        || matches!(event, Event::Fault { .. })
        || event.attempt().is_some_and(is_for)
}
