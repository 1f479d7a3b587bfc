//! Replays a failed virtual run, to tell which messages led to its first violation.

mod causes;
mod message;
mod relevance;
mod remarks;
mod task;

use std::sync::Arc;

use parking_lot::Mutex;
use tracing::Dispatch;

use self::causes::CauseRecorder;
use self::message::{ObservedMessage, Wiretap};
use self::remarks::RemarkRecorder;
use self::task::TaskRecorder;
use crate::engine::{Names, Observation, Observer, TaskId};
use crate::report::{Outcome, Report, Sequence};
use crate::run::{self, Limits, Options};
use crate::scenario::Scenario;
use crate::value::{ClockKind, Nanos};

/// The sequence of the earliest violation in `report`, which is of a run of `scenario`.
///
/// There is none for the real clock, which does not repeat, or if `limits` cut the replay short.
pub(crate) fn retrace(scenario: &Scenario, report: &Report, limits: Limits) -> Option<Sequence> {
    if report.clock != ClockKind::Virtual || report.outcome != Outcome::Failed {
        return None;
    }
    let violation = report.first_violation()?.clone();
    let seed = ("seed".to_owned(), format!("\"{}\"", report.seed));
    let scenario = scenario.with(&[seed]).ok()?;
    let remarks = RemarkRecorder::new(violation.at);
    let recorder: Box<dyn SequenceRecorder> = if scenario.program().is_custom {
        Box::new(CauseRecorder::new(violation))
    } else {
        Box::new(TaskRecorder::new(violation))
    };
    let replay = Arc::new(Replay(Mutex::new((Wiretap::new(), recorder, remarks))));
    let observer: Arc<dyn Observer> = replay.clone();
    let options = Options {
        limits,
        observer: Some(&observer),
        ..Options::default()
    };
    // The threads keep quiet by themselves, but the audit is on this thread.
    let execute = || run::execute(&scenario, &options);
    let again = tracing::dispatcher::with_default(&Dispatch::none(), execute).ok()?;
    // A user's model may not repeat, and the messages of another run would mislead.
    let is_same = again.outcome == Outcome::Failed && again.digest == report.digest;
    is_same.then(|| {
        let (_, messages, remarks) = &*replay.0.lock();
        let mut sequence = messages.sequence();
        remarks.add_to(&mut sequence);
        sequence
    })
}

/// Chooses the messages of a sequence, in bounded memory.
trait SequenceRecorder: Send {
    /// Messages come in the order in which they arrive or are lost.
    fn record(&mut self, names: &Names, message: ObservedMessage<'_>);

    fn sequence(&self) -> Sequence;
}

struct Replay(Mutex<(Wiretap, Box<dyn SequenceRecorder>, RemarkRecorder)>);

impl Observer for Replay {
    fn see(&self, names: &Names, task: TaskId, at: Nanos, event: Observation<'_>) {
        let (wiretap, recorder, remarks) = &mut *self.0.lock();
        remarks.record(names, task, at, event);
        if let Some(message) = wiretap.message(task, at, event) {
            recorder.record(names, message);
        }
    }

    fn is_replay(&self) -> bool {
        true
    }
}
