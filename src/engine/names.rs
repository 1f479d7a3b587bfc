//! Who is who: a task is a number in messages and a name in logs.

use std::collections::BTreeMap;
use std::fmt;

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::random::stream;

/// The most shards or replicas that an actor may have.
pub(crate) const MAX_SHARDS: u64 = 4_096;

/// A family of tasks that share a name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Group {
    pub name: String,
    /// How many tasks are named `NAME.0`, `NAME.1` and so on.
    pub members: u64,
    /// Whether a task bears the bare name: an actor whose players are the members.
    pub hosted: bool,
}

impl Group {
    /// For a group with actors: whether this names them all, or one of them.
    pub fn has_actor(&self, name: &str) -> bool {
        self.name == name || !self.hosted && self.has_task(name)
    }

    /// Whether one of its tasks has exactly this name.
    pub fn has_task(&self, name: &str) -> bool {
        let is_member = |text: &str| {
            text.parse()
                .is_ok_and(|index: u64| index < self.members && index.to_string() == text)
        };
        match name.strip_prefix(&self.name) {
            Some("") => self.hosted,
            Some(rest) => rest.strip_prefix('.').is_some_and(is_member),
            None => false,
        }
    }
}

/// A group's place in the [`Names`]. A scenario file is too small to hold 65,536 of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct GroupId(u16);

impl GroupId {
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// The task `NAME.index`.
    pub fn member(self, index: u64) -> TaskId {
        TaskId(u64::from(self.0) << TaskId::MEMBER_BITS | index)
    }

    /// The task that bears the group's bare name.
    pub fn host(self) -> TaskId {
        self.member(TaskId::HOST)
    }
}

/// A task's identity, the same in every thread of a run.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct TaskId(u64);

impl TaskId {
    const MEMBER_BITS: u32 = 48;
    const HOST: u64 = (1 << Self::MEMBER_BITS) - 1;

    /// The task's number within its group.
    pub fn index(self) -> u64 {
        self.0 & Self::HOST
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub fn group(self) -> GroupId {
        GroupId((self.0 >> Self::MEMBER_BITS) as u16)
    }
}

/// Every group of a run.
#[derive(Debug)]
pub(crate) struct Names {
    /// Each group with a hash of its name.
    groups: Vec<(Group, u64)>,
    ids: BTreeMap<String, GroupId>,
}

impl Names {
    pub fn new(groups: impl IntoIterator<Item = Group>) -> Self {
        let mut names = Self {
            groups: Vec::new(),
            ids: BTreeMap::new(),
        };
        for (index, group) in (0..=u16::MAX).zip(groups) {
            let key = stream(0, &group.name).next_u64();
            names.ids.insert(group.name.clone(), GroupId(index));
            names.groups.push((group, key));
        }
        names
    }

    /// The group with this name, which its model must have declared.
    pub fn group(&self, name: &str) -> GroupId {
        self.ids[name]
    }

    /// The task that would have this name.
    pub fn find(&self, name: &str) -> Option<TaskId> {
        let host = self.ids.get(name).map(|group| group.host());
        host.or_else(|| {
            let (group, index) = name.rsplit_once('.')?;
            Some(self.ids.get(group)?.member(index.parse().ok()?))
        })
    }

    /// How many members all groups have together.
    pub(super) fn members(&self) -> u64 {
        let members = self.groups.iter().map(|(group, _)| group.members);
        members.fold(0, u64::saturating_add)
    }

    pub fn name(&self, task: TaskId) -> impl fmt::Display + '_ {
        let group = self.group_name(task);
        fmt::from_fn(move |f| {
            f.write_str(group)?;
            match task.index() {
                TaskId::HOST => Ok(()),
                index => write!(f, ".{index}"),
            }
        })
    }

    /// For the log: the client whose visit a request belongs to, unless that is its `sender`.
    pub fn origin(&self, origin: TaskId, sender: TaskId) -> Option<impl tracing::Value + '_> {
        (origin != sender).then(|| tracing::field::display(self.name(origin)))
    }

    pub fn group_name(&self, task: TaskId) -> &str {
        &self.groups[usize::from(task.group().0)].0.name
    }

    /// Stands for the task's name, so that adding a group leaves every other's draws alone.
    pub(super) fn key(&self, task: TaskId) -> (u64, u64) {
        (self.groups[usize::from(task.group().0)].1, task.index())
    }
}
