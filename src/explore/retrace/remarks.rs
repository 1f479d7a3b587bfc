//! Keeps the latest of what tasks did besides sending messages.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;

use crate::engine::{BackgroundSpan, Names, Observation, RemarkKind, TaskId};
use crate::report::human::Span;
use crate::report::{Sequence, SequenceRemark};
use crate::value::{Nanos, seconds};

/// How many of each kind are kept until it is known which tasks a diagram has.
const MOST_KEPT: usize = 200;
const MOST_TEXT_BYTES: usize = 200;

pub(super) struct RemarkRecorder {
    /// When the violation happened, in seconds.
    until: f64,
    latest: BTreeMap<RemarkKind, VecDeque<SequenceRemark>>,
}

impl RemarkRecorder {
    pub fn new(until: f64) -> Self {
        Self {
            until,
            latest: BTreeMap::new(),
        }
    }

    pub fn record(&mut self, names: &Names, task: TaskId, at: Nanos, event: Observation<'_>) {
        let mut keep = |kind, text: &dyn Display| {
            let mut text = text.to_string();
            text.truncate(text.floor_char_boundary(MOST_TEXT_BYTES));
            let is_marked = matches!(kind, RemarkKind::LostSync | RemarkKind::Witness);
            let latest = self.latest.entry(kind).or_default();
            latest.push_back(SequenceRemark {
                at: seconds(at),
                task: names.name(task).to_string(),
                text,
                is_marked,
            });
            if latest.len() > MOST_KEPT {
                latest.pop_front();
            }
        };
        match event {
            _ if seconds(at) > self.until => {}
            Observation::Remark(kind, text) => keep(kind, text),
            Observation::BackgroundSpan {
                background: BackgroundSpan { name, began },
                cut,
            } => {
                let time = Span(at - began);
                if cut {
                    keep(
                        RemarkKind::LostSync,
                        &format_args!("the crash cuts a {name} short, after {time}"),
                    );
                } else {
                    keep(RemarkKind::Sync, &format_args!("ends a {name} of {time}"));
                }
            }
            _ => {}
        }
    }

    /// Adds the last few of each kind, as far as they concern the diagram's tasks.
    pub fn add_to(&self, sequence: &mut Sequence) {
        let first_message = sequence
            .messages
            .first()
            .map_or(0.0, |message| message.sent);
        for (kind, remarks) in &self.latest {
            let (most, since) = match kind {
                RemarkKind::Witness => (MOST_KEPT, 0.0),
                RemarkKind::Log => (16, 0.0),
                RemarkKind::LostSync => (6, first_message),
                RemarkKind::Timer | RemarkKind::Sync => (4, first_message),
            };
            let shown = remarks.iter().filter(|remark| {
                remark.at >= since
                    && (*kind == RemarkKind::Witness || sequence.tasks.contains(&remark.task))
            });
            let shown = Vec::from_iter(shown.cloned());
            sequence
                .remarks
                .extend_from_slice(&shown[shown.len().saturating_sub(most)..]);
        }
        sequence
            .remarks
            .sort_by(|one, other| one.at.total_cmp(&other.at));
        for remark in &sequence.remarks {
            if !sequence.tasks.contains(&remark.task) {
                sequence.tasks.push(remark.task.clone());
            }
        }
    }
}
