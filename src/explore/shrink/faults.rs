//! Edits that turn faults which repeat, draw or aim into a plain list of those that happened.

use serde_json::{Map, Value, json};

use super::{Edit, Run, times};
use crate::report::FaultTime;
use crate::report::human::Span;
use crate::scenario::{Change, Draft};
use crate::value::{Delay, MILLISECOND, Nanos, Offset, SECOND, Time};

/// A longer list would pass the size limit of a scenario.
const MOST_PINNED: usize = 2_000;

fn has_endless_faults(draft: &Draft) -> bool {
    let repeats = |(_, fault): (String, &Value)| !fault["every"].is_null();
    draft.entries("nemeses").next().is_some() || draft.entries("faults").any(repeats)
}

/// Ends a run with repeating faults sooner. Another seed may fail early, with few faults before that, and
/// such a seed is far easier to find while the faults still aim than once they are pinned.
pub(super) fn end_sooner(draft: &Draft, best: &Run) -> Vec<Edit> {
    let mut fields = draft.keys().into_iter();
    let duration = fields
        .find(|field| field.place == "/duration")
        .and_then(|field| times::delay(&field));
    let Some(duration) = duration
        .filter(|_| has_endless_faults(draft))
        .map(|delay| delay.mean())
    else {
        return Vec::new();
    };
    let violation = best
        .report
        .first_violation()
        .map(|violation| nanos(violation.at) + MILLISECOND);
    let ends = violation
        .into_iter()
        .chain([duration / 2, duration / 4 * 3]);
    let ends = ends
        .map(|end| end / MILLISECOND * MILLISECOND)
        .filter(|end| (1..duration).contains(end));
    let ending_at = |end: Nanos| {
        let later = draft.keys().into_iter().filter(|field| {
            field.key == "until" && times::delay(field).is_some_and(|until| until.mean() > end)
        });
        let places = later
            .map(|field| field.place)
            .chain(["/duration".to_owned()]);
        places
            .map(|place| Change::Set(place, Time(end).to_string().into()))
            .collect()
    };
    ends.map(ending_at).collect()
}

/// Lists each fault as it happened. Removing one then changes no other's times or replicas.
pub(super) fn pin(draft: &Draft, best: &Run) -> Vec<Edit> {
    let entries = Vec::from_iter(draft.entries("faults").map(|(_, fault)| fault));
    let is_drawn = |fault: &&Value| {
        let is_fixed = |key| {
            fault[key]
                .as_str()
                .is_none_or(|text| matches!(text.parse(), Ok(Delay::Fixed(_))))
        };
        !fault["pick"].is_null() || !is_fixed("at") || !is_fixed("for")
    };
    // A lone fault disturbs no other's draws, and its own let other seeds find a smaller failure.
    let disturb_each_other = entries.len() > 1 && entries.iter().any(is_drawn);
    if !has_endless_faults(draft) && !disturb_each_other {
        return Vec::new();
    }
    let happened = best
        .report
        .faults
        .iter()
        .take(MOST_PINNED.max(entries.len()));
    let pinned = happened.map(|fault| match fault.index {
        Some(index) => of_entry(entries[index], fault),
        None => of_nemesis(fault),
    });
    vec![vec![
        Change::Set("/faults".to_owned(), pinned.collect()),
        Change::Unset("/nemeses".to_owned()),
    ]]
}

fn of_entry(entry: &Value, fault: &FaultTime) -> Value {
    let mut table = entry.as_object().cloned().unwrap_or_default();
    table.retain(|key, _| !matches!(key.as_str(), "every" | "until"));
    if table.shift_remove("pick").is_some() {
        table.insert("target".to_owned(), target(fault));
    }
    table.insert("at".to_owned(), Time(nanos(fault.at)).to_string().into());
    // The report has the duration of a whole rolling restart, not of each replica's restart.
    if fault.kind != "restart" {
        table.insert(
            "for".to_owned(),
            Time(nanos(fault.lasts)).to_string().into(),
        );
    }
    table.into()
}

fn of_nemesis(fault: &FaultTime) -> Value {
    let table = json!({
        "kind": fault.kind,
        "target": target(fault),
        // A nemesis acts after the event that it has seen, and an entry before all events of its instant.
        "at": Time(nanos(fault.at) + 1).to_string(),
        "for": Time(nanos(fault.lasts)).to_string(),
        "peer": fault.peer,
        "one_way": fault.one_way,
        "silent": fault.silent,
        "wipe": fault.wipe,
        "factor": fault.factor,
        "offset": fault.offset.map(|offset| Offset((offset * SECOND as f64).round() as i64).to_string()),
        "delay": fault.delay,
        "loss": fault.loss,
    });
    let keys = table.as_object().into_iter().flatten();
    let given = keys.filter(|(_, value)| !value.is_null() && **value != false);
    Map::from_iter(given.map(|(key, value)| (key.clone(), value.clone()))).into()
}

fn target(fault: &FaultTime) -> Value {
    match fault.targets() {
        [only] => json!(only),
        several => json!(several),
    }
}

fn nanos(seconds: f64) -> Nanos {
    Span::from_seconds(seconds).0
}
