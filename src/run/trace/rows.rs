//! Finds each slice a row on which it overlaps no other.
//!
//! A task has one row, and gains another whenever all that it has are taken.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::Write;

use rustc_hash::FxHashMap;

use crate::engine::{Names, TaskId};
use crate::report::trace::{TraceFile, Track};
use crate::value::Nanos;

/// What a task uses some of its rows for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum RowKind {
    Own,
    /// Attempts that do not fit inside their visit or handler.
    Calls,
}

/// Rows that can stand in for each other: a task's, of one kind.
type Family = (u64, RowKind);

/// A row that is taken until it is [released](RowPool::release).
pub(super) struct TakenRow {
    pub track: Track,
    family: Family,
}

#[derive(Default)]
pub(super) struct RowPool {
    groups: FxHashMap<String, u32>,
    /// By the task's name, which is all that a report tells of it.
    named: FxHashMap<String, Track>,
    first: FxHashMap<TaskId, Track>,
    /// How many rows each family has gained.
    gained: FxHashMap<Family, u32>,
    /// Each with the time from which it is free.
    free: BTreeSet<(Family, Nanos, Reverse<Track>)>,
    /// Viewers take a row with its group's number for a main thread, so they share one count.
    last_number: u32,
}

impl RowPool {
    /// A task's first row, which is added when it is first used. Marks need not take it.
    pub fn first(
        &mut self,
        file: &mut TraceFile<impl Write>,
        names: &Names,
        task: TaskId,
    ) -> Track {
        if let Some(&track) = self.first.get(&task) {
            return track;
        }
        let track = self.named(file, names.group_name(task), &names.name(task).to_string());
        self.first.insert(task, track);
        (self.free).insert(((task.bits(), RowKind::Own), 0, Reverse(track)));
        track
    }

    /// The first row of the task with this name.
    pub fn named(&mut self, file: &mut TraceFile<impl Write>, group: &str, name: &str) -> Track {
        self.named.get(name).copied().unwrap_or_else(|| {
            let track = self.add(file, group, name);
            self.named.insert(name.to_owned(), track);
            track
        })
    }

    /// Takes the row that was the last to become free by `from`. A service is told of when it ends,
    /// so rows that have long been free are saved for long ones.
    pub fn take(
        &mut self,
        file: &mut TraceFile<impl Write>,
        names: &Names,
        (task, kind): (TaskId, RowKind),
        from: Nanos,
    ) -> TakenRow {
        let family = (task.bits(), kind);
        let mut earlier = self
            .free
            .range(..=(family, from, Reverse(Track::default())));
        if let Some(&free @ (_, _, Reverse(track))) =
            earlier.next_back().filter(|row| row.0 == family)
        {
            self.free.remove(&free);
            return TakenRow { track, family };
        }
        let name = names.name(task);
        let gained = self.gained.entry(family).or_default();
        *gained += 1;
        let name = match kind {
            RowKind::Own => format!("{name} #{}", *gained + 1),
            RowKind::Calls => format!("{name} calls #{gained}"),
        };
        let track = self.add(file, names.group_name(task), &name);
        TakenRow { track, family }
    }

    pub fn release(&mut self, row: TakenRow, at: Nanos) {
        self.free.insert((row.family, at, Reverse(row.track)));
    }

    fn add(&mut self, file: &mut TraceFile<impl Write>, group_name: &str, name: &str) -> Track {
        let group = *self.groups.entry(group_name.to_owned()).or_insert_with(|| {
            self.last_number += 1;
            file.name_group(self.last_number, group_name);
            self.last_number
        });
        self.last_number += 1;
        let row = self.last_number;
        file.name_track(Track { group, row }, name);
        Track { group, row }
    }
}
