//! Turns what tasks see into a trace's tracks, slices and arrows.
//!
//! A client has one attempt at a time, and an actor one service, so those are slices of the task's
//! own track. Waits, background work and faults overlap, so they are spans beside the actor's.

use std::fmt::Display;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::engine::{Attempt, Content, Event, Failure, Names, ServiceSpan, TaskId, Transit};
use crate::report::Example;
use crate::report::trace::{Events, Flow, Label, Track};
use crate::value::Nanos;

#[derive(Default)]
pub(super) struct TraceBuilder {
    events: Events,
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
    fn details(&self, Attempt { request, number }: Attempt) -> Value {
        let mut details = json!({ "request": request.number, "attempt": number });
        if request.client != self.task {
            details["client"] = self.names.name(request.client).to_string().into();
        }
        details
    }
}

fn label<'a>(
    category: &'static str,
    name: &'a dyn Display,
    details: &'a Value,
    flow: Option<Flow>,
) -> Label<'a> {
    Label {
        category,
        name,
        details,
        flow,
    }
}

impl TraceBuilder {
    /// The events for one event.
    pub fn add(&mut self, names: &Names, task: TaskId, at: Nanos, event: Event<'_>) -> &mut Events {
        let track = self.track(names, task);
        let site = EventSite {
            names,
            task,
            track,
            at,
        };
        match event {
            Event::Sends(attempt, request) => self.send(site, attempt, request),
            Event::Hears(attempt, reply) => self.hear(site, attempt, Content::Reply(reply)),
            Event::Message(attempt, transit, content) => {
                self.mishap(site, attempt, transit, content)
            }
            Event::Served(attempt, service, request) => self.serve(site, attempt, service, request),
            Event::Replies(attempt, handled) if handled < at => {
                self.span(site, "held", handled, &site.details(attempt));
            }
            Event::Replies(..) => {}
            Event::BackgroundSpan { background, cut } => {
                self.span(
                    site,
                    background.name,
                    background.began,
                    &json!({ "crashed": cut }),
                );
            }
            Event::Fault { kind, lasts } => {
                let name = format!("{} {kind}", names.name(task));
                let fault = label("fault", &name, &Value::Null, None);
                self.events.instant(track, at, fault);
                self.events.span(track, at, at.saturating_add(lasts), fault);
            }
        }
        &mut self.events
    }

    /// The mark for a violation of `check`, on the track of the task that it names.
    pub fn violation(&mut self, check: &str, example: &Example, at: Nanos) -> &mut Events {
        let Example {
            task,
            request,
            message,
            ..
        } = example;
        let group = task.rsplit_once('.').map_or(&**task, |(group, _)| group);
        let track =
            (self.rows.get(task).copied()).unwrap_or_else(|| self.add_track(group, task.clone()));
        let name = format!("violation: {check}");
        let details = json!({ "request": request, "message": message });
        self.events
            .instant(track, at, label("violation", &name, &details, None));
        &mut self.events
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
            self.events.name_group(group, group_name);
        }
        let track = Track {
            group,
            row: next + u32::from(group == next),
        };
        self.events.name_track(track, &name);
        self.rows.insert(name, track);
        track
    }

    fn send(&mut self, site: EventSite<'_>, attempt: Attempt, request: &dyn Display) {
        self.attempts += 1;
        let id = self.attempts;
        self.arrows.insert(
            attempt,
            Arrow {
                id,
                is_served: false,
            },
        );
        let details = site.details(attempt);
        let label = label("request", request, &details, Some(Flow::Starts(id)));
        self.events.begin(site.track, site.at, label);
    }

    fn hear(&mut self, site: EventSite<'_>, attempt: Attempt, reply: Content<'_>) {
        let flow = match reply {
            Content::Reply(Err(Failure::TimedOut)) => None,
            _ => self.arrows.remove(&attempt).map(|it| Flow::Ends(it.id)),
        };
        self.events.end(site.track, site.at);
        // A slice of no length, because Perfetto draws no arrow to an instant.
        let label = label("reply", &reply, &Value::Null, flow);
        self.events.begin(site.track, site.at, label);
        self.events.end(site.track, site.at);
    }

    /// Marks a message that the network lost or copied.
    fn mishap(
        &mut self,
        site: EventSite<'_>,
        attempt: Attempt,
        transit: Transit,
        content: Content<'_>,
    ) {
        let name = match transit {
            Transit { is_lost: true, .. } => format!("lost: {content}"),
            Transit { is_copy: true, .. } => format!("copy: {content}"),
            _ => return,
        };
        let details = site.details(attempt);
        self.events
            .instant(site.track, site.at, label("network", &name, &details, None));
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
        self.events
            .begin(site.track, began, label("service", request, &details, flow));
        self.events.end(site.track, site.at.max(began));
    }

    /// A span that ends now, named by its task and its kind.
    fn span(&mut self, site: EventSite<'_>, kind: &'static str, from: Nanos, details: &Value) {
        let name = format!("{} {kind}", site.names.name(site.task));
        let label = label(kind, &name, details, None);
        self.events.span(site.track, from, site.at.max(from), label);
    }
}
