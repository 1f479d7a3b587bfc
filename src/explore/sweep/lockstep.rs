//! Replays a seed on two threads in step, to find the first event that differs.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;
use std::{io, thread};

use tracing::Dispatch;

use crate::engine::{Command, Content, Names, Observation, Observer, TaskId, ThreadHandle};
use crate::report::Example;
use crate::report::human::Span;
use crate::report::text::Escaped;
use crate::run;
use crate::scenario::Scenario;
use crate::value::{Nanos, Time, seconds};

/// How many events one replay may be ahead of the other. This bounds memory.
const LEAD: usize = 256;
/// How long a silent replay may keep the sweep from halting.
const LOOK_EVERY: Duration = Duration::from_millis(20);

/// A difference between two runs, with a line for each version.
pub(super) fn example(task: &str, at: f64, lead: &str, versions: [String; 2]) -> Example {
    let [one, other] = versions.map(Escaped);
    Example {
        task: task.to_owned(),
        request: None,
        at,
        message: format!("{lead}\none:   {one}\nother: {other}"),
    }
}

/// `None` if these two replays agree.
pub(super) fn first_differing_event(
    scenario: &Scenario,
    seed: u64,
    sweep: &ThreadHandle,
) -> io::Result<Option<Example>> {
    let handles = [(); 2].map(|()| ThreadHandle::alone());
    thread::scope(|scope| {
        let [one, other] = handles.each_ref().map(|handle| {
            let (sender, events) = mpsc::sync_channel(LEAD);
            let replay = move || {
                let observer: Arc<dyn Observer> = Arc::new(Narrator(sender));
                let simulate = || run::simulate_observed(scenario, seed, handle, Some(&observer));
                // Only the run's events count, so its result is ignored.
                drop(tracing::dispatcher::with_default(
                    &Dispatch::none(),
                    simulate,
                ));
            };
            let spawned = thread::Builder::new().spawn_scoped(scope, replay);
            spawned.map(|_| events)
        });
        let found = one.and_then(|one| Ok(compare([one, other?], sweep)));
        for handle in &handles {
            handle.signal.send(Command::Halt);
        }
        found
    })
}

fn compare(replays: [Receiver<NarratedEvent>; 2], sweep: &ThreadHandle) -> Option<Example> {
    let next = |events: &Receiver<NarratedEvent>| {
        while !sweep.signal.is_halted() {
            match events.recv_timeout(LOOK_EVERY) {
                Err(RecvTimeoutError::Timeout) => {}
                event => return event.ok(),
            }
        }
        None
    };
    let mut pair = replays.each_ref().map(next);
    while pair[0] == pair[1] && pair[0].is_some() {
        pair = replays.each_ref().map(next);
    }
    let first = pair.iter().flatten().min_by_key(|event| event.at)?;
    let versions = pair.each_ref().map(|event| match event {
        Some(NarratedEvent { at, task, what }) => format!("at {}, {task} {what}", Time(*at)),
        None => "nothing more happens".to_owned(),
    });
    let lead = "two runs of this seed first differ here";
    Some(example(&first.task, seconds(first.at), lead, versions))
}

/// An event in words.
#[derive(PartialEq)]
struct NarratedEvent {
    at: Nanos,
    task: String,
    what: String,
}

struct Narrator(SyncSender<NarratedEvent>);

impl Observer for Narrator {
    fn see(&self, names: &Names, task: TaskId, at: Nanos, event: Observation<'_>) {
        let task = names.name(task).to_string();
        let what = narrate(names, event);
        // Nobody listens once a difference is found.
        _ = self.0.send(NarratedEvent { at, task, what });
    }

    fn is_replay(&self) -> bool {
        true
    }
}

fn narrate(names: &Names, event: Observation<'_>) -> String {
    let id = event.attempt().map(|attempt| attempt.request);
    let request = id.map(|id| format!("request {} of {}", id.number, names.name(id.client)));
    let request = request.unwrap_or_default();
    match event {
        Observation::BeginsVisit => "begins a visit".to_owned(),
        Observation::EndsVisit { went_well: true } => "ends a visit".to_owned(),
        Observation::EndsVisit { went_well: false } => "fails a visit".to_owned(),
        Observation::Sends(_, text, _) => format!("calls with {text}"),
        Observation::Posts(_, text, _) => format!("sends {text}"),
        Observation::Hears(_, reply) => format!("hears {} for {request}", Content::Reply(reply)),
        Observation::Cancels(_) => format!("cancels {request}"),
        Observation::Message(_, transit, content) => match (content, transit.is_lost) {
            (Content::Request(_), false) => format!("receives {content}, {request}"),
            (Content::Request(_), true) => format!("misses {content}, {request}"),
            (Content::Reply(_), false) => format!("has {content} delivered for {request}"),
            (Content::Reply(_), true) => format!("has {content} lost for {request}"),
        },
        Observation::Served(_, _, text) => format!("serves {text}, {request}"),
        Observation::Worked(..) => format!("works on {request}"),
        Observation::Replies(_, _, reply) => {
            format!("replies {} to {request}", Content::Reply(reply))
        }
        Observation::Ignores(_) => format!("ignores {request}"),
        Observation::BackgroundSpan { background, .. } => format!("ends a {}", background.name),
        Observation::Remark(_, text) => text.to_string(),
        Observation::Fault { kind, lasts } => format!("has a {kind} for {}", Span(lasts)),
    }
}
