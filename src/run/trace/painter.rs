//! Turns what tasks see into a trace's tracks, slices and arrows.
//!
//! A client has one attempt at a time, and an actor one service, so those are slices of the task's
//! own track. Waits, chores and faults overlap, so they are spans beside the actor's.

use std::fmt::Display;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::engine::{Attempt, Content, Failure, Roster, Sight, TaskId, Trip, Turn};
use crate::report::Example;
use crate::report::trace::{Events, Flow, Label, Track};
use crate::value::Nanos;

#[derive(Default)]
pub(super) struct Painter {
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
struct Scene<'a> {
    roster: &'a Roster,
    task: TaskId,
    track: Track,
    at: Nanos,
}

impl Scene<'_> {
    fn details(&self, Attempt { request, number }: Attempt) -> Value {
        let mut details = json!({ "request": request.number, "attempt": number });
        if request.client != self.task {
            details["client"] = self.roster.name(request.client).to_string().into();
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

impl Painter {
    /// The events for one sight.
    pub fn paint(
        &mut self,
        roster: &Roster,
        task: TaskId,
        at: Nanos,
        sight: Sight<'_>,
    ) -> &mut Events {
        let track = self.track(roster, task);
        let scene = Scene {
            roster,
            task,
            track,
            at,
        };
        match sight {
            Sight::Sends(attempt, request) => self.send(scene, attempt, request),
            Sight::Hears(attempt, reply) => self.hear(scene, attempt, Content::Reply(reply)),
            Sight::Message(attempt, trip, content) => self.mishap(scene, attempt, trip, content),
            Sight::Served(attempt, turn, request) => self.serve(scene, attempt, turn, request),
            Sight::Replies(attempt, handled) if handled < at => {
                self.span(scene, "held", handled, &scene.details(attempt));
            }
            Sight::Replies(..) => {}
            Sight::Chore { chore, cut } => {
                self.span(scene, chore.name, chore.began, &json!({ "crashed": cut }));
            }
            Sight::Fault { kind, lasts } => {
                let name = format!("{} {kind}", roster.name(task));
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
        let role = task.rsplit_once('.').map_or(&**task, |(role, _)| role);
        let track =
            (self.rows.get(task).copied()).unwrap_or_else(|| self.add_track(role, task.clone()));
        let name = format!("violation: {check}");
        let details = json!({ "request": request, "message": message });
        self.events
            .instant(track, at, label("violation", &name, &details, None));
        &mut self.events
    }

    /// A task's track, which is added when it is first used.
    fn track(&mut self, roster: &Roster, task: TaskId) -> Track {
        if let Some(&track) = self.tracks.get(&task) {
            return track;
        }
        let track = self.add_track(roster.role_name(task), roster.name(task).to_string());
        self.tracks.insert(task, track);
        track
    }

    fn add_track(&mut self, role: &str, name: String) -> Track {
        // Viewers take a row with its group's number for a main thread, so they share one count.
        let next = (self.groups.len() + self.rows.len()) as u32 + 1;
        let group = *self.groups.entry(role.to_owned()).or_insert(next);
        if group == next {
            self.events.name_group(group, role);
        }
        let track = Track {
            group,
            row: next + u32::from(group == next),
        };
        self.events.name_track(track, &name);
        self.rows.insert(name, track);
        track
    }

    fn send(&mut self, scene: Scene<'_>, attempt: Attempt, request: &dyn Display) {
        self.attempts += 1;
        let id = self.attempts;
        self.arrows.insert(
            attempt,
            Arrow {
                id,
                is_served: false,
            },
        );
        let details = scene.details(attempt);
        let label = label("request", request, &details, Some(Flow::Starts(id)));
        self.events.begin(scene.track, scene.at, label);
    }

    fn hear(&mut self, scene: Scene<'_>, attempt: Attempt, reply: Content<'_>) {
        let flow = match reply {
            Content::Reply(Err(Failure::TimedOut)) => None,
            _ => self.arrows.remove(&attempt).map(|it| Flow::Ends(it.id)),
        };
        self.events.end(scene.track, scene.at);
        // A slice of no length, because Perfetto draws no arrow to an instant.
        let label = label("reply", &reply, &Value::Null, flow);
        self.events.begin(scene.track, scene.at, label);
        self.events.end(scene.track, scene.at);
    }

    /// Marks a message that the network lost or copied.
    fn mishap(&mut self, scene: Scene<'_>, attempt: Attempt, trip: Trip, content: Content<'_>) {
        let name = match trip {
            Trip { is_lost: true, .. } => format!("lost: {content}"),
            Trip { is_copy: true, .. } => format!("copy: {content}"),
            _ => return,
        };
        let details = scene.details(attempt);
        self.events.instant(
            scene.track,
            scene.at,
            label("network", &name, &details, None),
        );
    }

    fn serve(&mut self, scene: Scene<'_>, attempt: Attempt, turn: Turn, request: &dyn Display) {
        let mut details = scene.details(attempt);
        if turn.cut {
            details["crashed"] = true.into();
        }
        let waited = Scene {
            at: turn.began.unwrap_or(scene.at),
            ..scene
        };
        if turn.arrived < waited.at {
            self.span(waited, "queue", turn.arrived, &details);
        }
        let Some(began) = turn.began else {
            return;
        };
        // The arrow passes through the first service, and not through that of a copy.
        let arrow = self.arrows.get_mut(&attempt).filter(|it| !it.is_served);
        let flow = arrow.map(|arrow| {
            arrow.is_served = true;
            Flow::Passes(arrow.id)
        });
        self.events.begin(
            scene.track,
            began,
            label("service", request, &details, flow),
        );
        self.events.end(scene.track, scene.at.max(began));
    }

    /// A span that ends now, named as in `firm.0 queue`.
    fn span(&mut self, scene: Scene<'_>, kind: &'static str, from: Nanos, details: &Value) {
        let name = format!("{} {kind}", scene.roster.name(scene.task));
        let label = label(kind, &name, details, None);
        self.events
            .span(scene.track, from, scene.at.max(from), label);
    }
}
