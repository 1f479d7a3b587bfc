//! A crowd's visits, whatever its members do in them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::config::LoadConfig;
use super::stats::VisitStats;
use crate::engine::stats::Presence;
use crate::engine::{GroupId, Stats, ThreadState, Windowed};
use crate::value::{NEVER, Nanos, Repeat};

/// What the members of one crowd on one thread share.
pub(crate) struct VisitorCrowd {
    pub(super) thread: Rc<ThreadState>,
    pub(super) config: LoadConfig,
    pub(super) group: GroupId,
    pub(super) presence: Rc<Presence>,
    pub(super) active: Cell<u64>,
    pub(super) stats: RefCell<Windowed<VisitStats>>,
    /// From when until when its members arrive, and whether they still do.
    pub(super) arrivals: Cell<(Nanos, Nanos)>,
    pub(super) is_arriving: Cell<bool>,
    /// How many shards its members have their homes on.
    shards: usize,
}

impl VisitorCrowd {
    pub(super) fn new(
        thread: &Rc<ThreadState>,
        name: &str,
        config: &LoadConfig,
        presence: Rc<Presence>,
        shards: usize,
    ) -> Rc<Self> {
        Rc::new(Self {
            thread: Rc::clone(thread),
            config: config.clone(),
            group: thread.group(name),
            presence,
            active: Cell::new(0),
            arrivals: Cell::default(),
            is_arriving: Cell::new(false),
            stats: RefCell::new(VisitStats::windowed(name, &thread.setup.measurement)),
            shards,
        })
    }

    pub fn write_to(&self, stats: &mut Stats) {
        let name = self.thread.setup.names.group_name(self.group.host());
        let ((start, mut end), windows) = (self.arrivals.get(), &mut *self.stats.borrow_mut());
        if self.is_arriving.get() {
            end = end.min(self.thread.now());
        }
        windows.each(|window, it| it.span = window.overlap(start, end));
        VisitStats::write_to(windows, name, &self.config, stats);
    }

    /// Whether a member belongs on this thread, if the crowd is divided.
    pub(super) fn hosts(&self, member: u64) -> bool {
        self.thread
            .hosts(self.thread.partition(member, self.shards))
    }
}

/// The visits of one member.
pub(super) struct Visits {
    pub crowd: Rc<VisitorCrowd>,
    made: u64,
    /// When the one under way began, or else `NEVER`.
    began: Nanos,
}

impl Visits {
    pub fn new(crowd: &Rc<VisitorCrowd>) -> Self {
        crowd.active.update(|active| active + 1);
        Self {
            crowd: Rc::clone(crowd),
            made: 0,
            began: NEVER,
        }
    }

    /// Whether the member makes another one, if that would be due at this time.
    #[inline(always)]
    pub fn go_on(&self, due: Nanos) -> bool {
        self.crowd.config.repeat != Repeat::Times(self.made) && due < self.crowd.thread.closing_time
    }

    #[inline]
    pub fn is_under_way(&self) -> bool {
        self.began != NEVER
    }

    #[inline(always)]
    pub fn begin(&mut self, due: Nanos) {
        self.began = due;
        self.made += 1;
    }

    /// Counts the visit under way as one that went well, or as failed.
    #[inline(always)]
    pub fn end(&mut self, went_well: bool, at: Nanos) {
        if went_well {
            let took = at.saturating_sub(self.began);
            self.count(move |stats| stats.visit_time.record(took));
        } else {
            self.count(|stats| stats.failed += 1);
        }
        self.began = NEVER;
    }

    #[inline(always)]
    fn count(&self, count: impl Fn(&mut VisitStats)) {
        self.crowd.stats.borrow_mut().count(self.began, count);
    }
}

impl Drop for Visits {
    fn drop(&mut self) {
        self.crowd.active.update(|active| active - 1);
        if self.is_under_way() {
            self.count(|stats| stats.cut_short += 1);
        }
    }
}
