//! What the core keeps of each crowd.

use std::hash::Hash;

use super::keys::GroupKey;
use crate::engine::load::Schedule;
use crate::engine::stats::VisitStats;
use crate::engine::topology::VisitorsSpec;
use crate::engine::{GroupId, LoadConfig, RandomStream, RunSetup, ThreadHandle, Windowed};
use crate::value::Nanos;

/// A `max_active` is divided among the threads only if each gets this much. A smaller one would not
/// hold exactly, so its crowd stays on one thread.
const LEAST_SHARE: u64 = 1024;

#[derive(Debug)]
pub(super) struct CrowdState {
    /// The group that its members are named after.
    pub name: GroupId,
    pub config: LoadConfig,
    pub placement: MemberPlacement,
    /// The groups that its visits can lead to. Their metrics last as long as it does.
    pub reaches: Vec<GroupKey>,
    /// Whether it calls services, rather than visiting one game.
    pub calls_services: bool,
    /// `None` for the players of a game, whose one visit is the whole evening.
    pub stats: Option<Windowed<VisitStats>>,
    pub arrivals: Option<Box<Arrivals>>,
    /// How many of its members are on this thread now.
    pub active: u64,
    /// The active members, plus one while its schedule of arrivals runs.
    pub present: u64,
    /// When a member last left, or its schedule ended.
    pub last_exit: Nanos,
    /// Whether it may still begin a visit.
    pub is_loading: bool,
    /// How many have left.
    pub gone: u64,
    /// Once few members are left: when the load ends, unless another leaves by then.
    pub fades_at: Option<Nanos>,
}

/// Which of a crowd's members are on this thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum MemberPlacement {
    All,
    None,
    /// The members are dealt out to this many partitions, and the partitions to the threads. With a partition for
    /// each shard, a member is on the thread of its home.
    Dealt {
        partitions: u64,
    },
}

/// An open load: new members arrive on a schedule, whatever has become of the earlier ones.
///
/// Every thread follows the whole schedule, and releases its share. So the same members are due at the
/// same times on any number of threads.
#[derive(Debug)]
pub(super) struct Arrivals {
    pub schedule: Schedule,
    pub start: Nanos,
    /// When the schedule ends. It moves up if the crowd's `count` runs out first.
    pub end: Nanos,
    /// How many arrivals have been drawn, and when the last of them is due.
    pub drawn: u64,
    pub last_due: Nanos,
    pub state: ArrivalsState,
    /// This thread's share of `max_active`.
    pub max_active: u64,
    pub salt: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ArrivalsState {
    /// The next event is the last arrival that was drawn.
    Arriving,
    /// The next event is the schedule's end.
    Ending,
    Ended,
}

impl CrowdState {
    /// The crowds that make visits, and then the players of each game.
    pub fn all(setup: &RunSetup, handle: &ThreadHandle) -> Vec<Self> {
        let topology = &setup.topology;
        let may_divide_arrivals = handle.threads > 1 && !topology.has_light_arrivals();
        let visitors = topology.visitors.iter().zip(topology.reached_groups());
        let mut crowds = Vec::from_iter(visitors.map(|(spec, reaches)| {
            let placement = Self::place(spec, setup, handle, may_divide_arrivals);
            Self {
                calls_services: spec.actor.is_none(),
                stats: Some(VisitStats::windowed(&spec.origin.name, &setup.measurement)),
                ..Self::new(
                    setup.names.group(&spec.origin.name),
                    spec.load.clone(),
                    placement,
                    reaches,
                )
            }
        }));
        for (index, game) in topology.actors.iter().enumerate() {
            if let Some((count, _)) = game.players {
                let is_here = game.thread_of(0, handle.threads) == handle.index;
                let placement = if is_here {
                    MemberPlacement::All
                } else {
                    MemberPlacement::None
                };
                let config = LoadConfig {
                    count: Some(count),
                    ..LoadConfig::default()
                };
                crowds.push(Self::new(
                    setup.names.group(&game.origin.name),
                    config,
                    placement,
                    &[index],
                ));
            }
        }
        crowds
    }

    fn new(
        name: GroupId,
        config: LoadConfig,
        placement: MemberPlacement,
        reaches: &[usize],
    ) -> Self {
        Self {
            name,
            config,
            placement,
            reaches: reaches.iter().copied().map(GroupKey::new).collect(),
            calls_services: false,
            stats: None,
            arrivals: None,
            active: 0,
            present: 0,
            last_exit: 0,
            is_loading: true,
            gone: 0,
            fades_at: None,
        }
    }

    fn place(
        spec: &VisitorsSpec,
        setup: &RunSetup,
        handle: &ThreadHandle,
        may_divide_arrivals: bool,
    ) -> MemberPlacement {
        let threads = handle.threads as u64;
        let can_be_divided = !spec.load.arrives()
            || may_divide_arrivals && spec.load.max_active() >= LEAST_SHARE * threads;
        if threads > 1 && can_be_divided {
            let shards = spec
                .actor
                .map_or(1, |actor| setup.topology.actors[actor].replicas);
            MemberPlacement::Dealt {
                partitions: threads.max(shards),
            }
        } else if handle.index == 0 {
            MemberPlacement::All
        } else {
            MemberPlacement::None
        }
    }

    /// Whether the member with this number belongs on this `thread`, of so many.
    #[inline]
    pub fn hosts(&self, member: u64, thread: u16, threads: usize) -> bool {
        match self.placement {
            MemberPlacement::All => true,
            MemberPlacement::None => false,
            MemberPlacement::Dealt { partitions } => {
                member % partitions % threads as u64 == u64::from(thread)
            }
        }
    }

    /// A stream that depends only on the seed, the crowd's name and `purpose`.
    #[inline]
    pub fn stream(&self, setup: &RunSetup, purpose: impl Hash) -> RandomStream {
        crate::engine::stream(setup.seed, (setup.names.key(self.name.host()).0, purpose))
    }
}
