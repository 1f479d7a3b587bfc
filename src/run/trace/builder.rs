//! Turns what tasks see into a trace's tracks, slices and arrows.
//!
//! A client has one attempt at a time, and an actor one service, so those are slices of the task's
//! own track. Waits, background work and faults overlap, so they are spans beside the actor's.

use std::fmt::Display;
use std::io::Write;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::engine::{Attempt, Content, Event, Failure, Names, ServiceSpan, TaskId};
use crate::report::Example;
use crate::report::human::Span;
use crate::report::trace::{Flow, Label, TraceFile, Track};
use crate::value::Nanos;

pub(super) struct TraceBuilder<W> {
    pub file: TraceFile<W>,
    /// The name of the one task to show, if not all.
    followed: Option<String>,
    groups: FxHashMap<String, u32>,
    /// By the task's name, which is all that a report tells of it.
    rows: FxHashMap<String, Track>,
    tracks: FxHashMap<TaskId, Track>,
    /// The arrows of attempts without a reply. One that timed out may be served all the same.
    arrows: FxHashMap<Attempt, Arrow>,
    attempts: u64,
}

struct Arrow {
    id: u64,
    is_served: bool,
}

/// Who saw something, and when.
#[derive(Clone, Copy)]
struct EventSite<'a> {
    names: &'a Names,
    task: TaskId,
    track: Track,
    at: Nanos,
}

impl EventSite<'_> {
    fn details(
        &self,
        Attempt {
            request, number, ..
        }: Attempt,
    ) -> Value {
        let mut details = json!({ "request": request.number, "attempt": number });
        if request.client != self.task {
            details["client"] = self.names.name(request.client).to_string().into();
        }
        details
    }
}

impl<W: Write> TraceBuilder<W> {
    pub fn new(file: TraceFile<W>, followed: Option<&str>) -> Self {
        Self {
            file,
            followed: followed.map(str::to_owned),
            groups: FxHashMap::default(),
            rows: FxHashMap::default(),
            tracks: FxHashMap::default(),
            arrows: FxHashMap::default(),
            attempts: 0,
        }
    }

    /// Writes an event, unless another task is followed. Returns false once the file refuses one.
    pub fn add(&mut self, names: &Names, task: TaskId, at: Nanos, event: Event<'_>) -> bool {
        if (self.followed.as_ref()).is_some_and(|it| !concerns(names.find(it), task, event)) {
            return true;
        }
        let track = self.track(names, task);
        let site = EventSite {
            names,
            task,
            track,
            at,
        };
        match event {
            Event::Sends(attempt, request, _) => self.send(site, attempt, request),
            Event::Hears(attempt, reply) => self.hear(site, attempt, Content::Reply(reply)),
            Event::Message(attempt, transit, content) if transit.is_lost || transit.is_copy => {
                let what = if transit.is_lost { "lost" } else { "copy" };
                let (name, details) = (format!("{what}: {content}"), site.details(attempt));
                let label = Label::new("network", &name, &details);
                self.file.instant(track, at, label);
            }
            Event::Served(attempt, service, request) => self.serve(site, attempt, service, request),
            Event::Replies(attempt, handled) if handled < at => {
                self.span(site, "held", handled, &site.details(attempt));
            }
            Event::Message(..) | Event::Replies(..) | Event::Cancels(..) | Event::Worked(..) => {}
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
        let track =
            (self.rows.get(task).copied()).unwrap_or_else(|| self.add_track(group, task.clone()));
        let name = format!("violation: {check}");
        let details = json!({ "request": example.request, "message": example.message });
        let label = Label::new("violation", &name, &details);
        self.file.instant(track, at, label);
        self.file.commit(at);
    }

    /// A task's track, which is added when it is first used.
    fn track(&mut self, names: &Names, task: TaskId) -> Track {
        if let Some(&track) = self.tracks.get(&task) {
            return track;
        }
        let track = self.add_track(names.group_name(task), names.name(task).to_string());
        self.tracks.insert(task, track);
        track
    }

    fn add_track(&mut self, group_name: &str, name: String) -> Track {
        // Viewers take a row with its group's number for a main thread, so they share one count.
        let next = (self.groups.len() + self.rows.len()) as u32 + 1;
        let group = *self.groups.entry(group_name.to_owned()).or_insert(next);
        if group == next {
            self.file.name_group(group, group_name);
        }
        let track = Track {
            group,
            row: next + u32::from(group == next),
        };
        self.file.name_track(track, &name);
        self.rows.insert(name, track);
        track
    }

    fn send(&mut self, site: EventSite<'_>, attempt: Attempt, request: &dyn Display) {
        self.attempts += 1;
        let arrow = Arrow {
            id: self.attempts,
            is_served: false,
        };
        let (details, flow) = (site.details(attempt), Some(Flow::Starts(arrow.id)));
        self.arrows.insert(attempt, arrow);
        let label = Label::new("request", request, &details);
        self.file.begin(site.track, site.at, label, flow);
    }

    fn hear(&mut self, site: EventSite<'_>, attempt: Attempt, reply: Content<'_>) {
        let flow = match reply {
            Content::Reply(Err(Failure::TimedOut)) => None,
            _ => self.arrows.remove(&attempt).map(|it| Flow::Ends(it.id)),
        };
        self.file.end(site.track, site.at);
        // A slice of no length, because Perfetto draws no arrow to an instant.
        let label = Label::new("reply", &reply, &Value::Null);
        self.file.begin(site.track, site.at, label, flow);
        self.file.end(site.track, site.at);
    }

    fn serve(
        &mut self,
        site: EventSite<'_>,
        attempt: Attempt,
        service: ServiceSpan,
        request: &dyn Display,
    ) {
        let mut details = site.details(attempt);
        if service.cut {
            details["crashed"] = true.into();
        }
        let waited = EventSite {
            at: service.began.unwrap_or(site.at),
            ..site
        };
        if service.arrived < waited.at {
            self.span(waited, "queue", service.arrived, &details);
        }
        let Some(began) = service.began else {
            return;
        };
        // The arrow passes through the first service, and not through that of a copy.
        let arrow = self.arrows.get_mut(&attempt).filter(|it| !it.is_served);
        let flow = arrow.map(|arrow| {
            arrow.is_served = true;
            Flow::Passes(arrow.id)
        });
        let label = Label::new("service", request, &details);
        self.file.begin(site.track, began, label, flow);
        self.file.end(site.track, site.at.max(began));
    }

    /// A span that ends now, named by its task and its kind.
    fn span(&mut self, site: EventSite<'_>, kind: &'static str, from: Nanos, details: &Value) {
        let name = format!("{} {kind}", site.names.name(site.task));
        let label = Label::new(kind, &name, details);
        self.file.span(site.track, from, site.at.max(from), label);
    }
}

/// Whether an event of `task` is the `followed` one's, is done for it, or is a fault.
fn concerns(followed: Option<TaskId>, task: TaskId, event: Event<'_>) -> bool {
    let client = match event {
        Event::Fault { .. } => return true,
        Event::Sends(..) | Event::Hears(..) | Event::Cancels(..) | Event::BackgroundSpan { .. } => {
            task
        }
        Event::Message(it, ..)
        | Event::Served(it, ..)
        | Event::Replies(it, _)
        | Event::Worked(it, _) => it.request.client,
    };
    followed.is_some_and(|it| it == task || it == client)
}
