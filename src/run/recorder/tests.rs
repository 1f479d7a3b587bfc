//! Observations written by hand, of a client (task 0) and two actors (tasks 1 and 2).

use super::*;
use crate::engine::{Group, Names, RequestId};

const ROOMY: RecorderLimits = RecorderLimits {
    links: 100,
    open_services: 100,
};

fn task(index: u64) -> TaskId {
    let group = Group {
        name: "n".to_owned(),
        members: 3,
        hosted: false,
    };
    Names::new([group]).group("n").member(index)
}

fn attempt(sender: u64, number: u64) -> Attempt {
    Attempt {
        request: RequestId {
            client: task(sender),
            number,
        },
        number: 1,
        origin: task(0),
    }
}

fn sends(attempt: Attempt, cause: Option<&Attempt>) -> Observation<'_> {
    Observation::Sends(attempt, &"ask", cause)
}

/// A request that waited for one nanosecond, and was then served for one.
fn served(attempt: Attempt, handled: Nanos) -> Observation<'static> {
    let service = ServiceSpan {
        arrived: handled - 2,
        began: Some(handled - 1),
        handled: Some(handled),
        cut: false,
    };
    Observation::Served(attempt, service, &"ask")
}

fn replies(attempt: Attempt, handled: Nanos) -> Observation<'static> {
    Observation::Replies(attempt, handled, Ok(&"done"))
}

#[test]
fn a_request_that_is_served_after_its_visit_stays_in_that_tree() {
    let mut recorder = SpanRecorder::new(ROOMY);
    let mut record = |index, at, observation| recorder.record(task(index), at, observation);
    let (outer, inner) = (attempt(0, 1), attempt(1, 1));
    let visit = record(0, 0, Observation::BeginsVisit).unwrap();
    record(0, 1, sends(outer, None));
    let sent = record(0, 5, Observation::Hears(outer, Err(Failure::TimedOut))).unwrap();
    record(0, 5, Observation::EndsVisit { went_well: false });
    record(0, 6, Observation::BeginsVisit);
    record(1, 10, served(outer, 10));
    let call = record(1, 10, sends(inner, Some(&outer))).unwrap();
    let service = record(1, 20, replies(outer, 10)).unwrap();

    assert_eq!((sent.from, sent.to), (1, 5));
    assert_eq!(sent.ending, SpanEnding::Failed(Some(Failure::TimedOut)));
    assert_eq!((service.from, service.to, service.queued), (9, 20, 1));
    for (child, parent) in [(sent, visit), (service, sent), (call, service)] {
        assert_eq!(child.parent, Some(parent.key));
        assert_eq!(child.parent_id, Some(parent.id));
        assert_eq!(child.root, visit.id);
    }
    let mut unfinished = recorder.take_unfinished();
    unfinished.sort_by_key(|span| span.id);
    let times = unfinished.iter().map(|span| (span.from, span.to));
    assert_eq!(Vec::from_iter(times), [(6, 20), (10, 20)]);
}

#[test]
fn a_reply_ends_the_service_of_its_own_copy() {
    let mut recorder = SpanRecorder::new(ROOMY);
    let mut record = |index, at, observation| recorder.record(task(index), at, observation);
    let request = attempt(0, 1);
    record(0, 0, sends(request, None));
    let original = record(1, 10, served(request, 10)).unwrap();
    let copy = record(1, 12, served(request, 12)).unwrap();
    assert_eq!(record(1, 15, replies(request, 12)).unwrap().id, copy.id);
    assert_eq!(record(1, 16, replies(request, 10)).unwrap().id, original.id);
    assert_ne!(original.id, copy.id);
}

#[test]
fn a_one_way_message_leaves_nothing_open() {
    let mut recorder = SpanRecorder::new(ROOMY);
    let beat = attempt(1, 1);
    let posted = recorder.record(task(1), 0, Observation::Posts(beat, &"beat", None));
    recorder.record(task(2), 10, served(beat, 10));
    let service = recorder.record(task(2), 10, replies(beat, 10)).unwrap();
    assert_eq!(service.parent_id, Some(posted.unwrap().id));
    assert_eq!((service.to, service.ending), (10, SpanEnding::Ok));
    assert!(recorder.take_unfinished().is_empty());
}

#[test]
fn services_past_the_limits_are_counted_as_dropped() {
    let limits = RecorderLimits {
        links: 2,
        open_services: 1,
    };
    let mut recorder = SpanRecorder::sampling(limits, Chance::CERTAIN, 1);
    for number in 1..=5 {
        recorder.record(task(0), 0, sends(attempt(0, number), None));
    }
    let mut is_recorded = |observation| recorder.record(task(1), 10, observation).is_some();
    assert!(!is_recorded(served(attempt(0, 1), 10)), "it is forgotten");
    assert!(is_recorded(served(attempt(0, 4), 10)));
    assert!(!is_recorded(served(attempt(0, 5), 10)), "there is no room");
    assert!(is_recorded(replies(attempt(0, 4), 10)));
    assert!(is_recorded(served(attempt(0, 5), 10)));
    assert_eq!(recorder.dropped(), 2);
}
