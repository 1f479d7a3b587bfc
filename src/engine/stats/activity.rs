//! How long a group of actors is under load, and how long its requests are counted.

use crate::value::{NEVER, Nanos};

/// A group's two ends. Its rates and means over time stop with its [load](Self::load_end). Its counts,
/// latencies and timeline go on to the [end](Self::end) of the requests still under way.
#[derive(Debug)]
pub(crate) struct Activity {
    /// The crowds that still have members.
    crowds: u64,
    end: Nanos,
    /// Nothing that the group does after this time counts.
    cutoff: Nanos,
    /// Whether it has clients on other threads, which this one cannot see end.
    is_shared: bool,
    /// Whether its metrics last through the work that its clients left behind.
    drains: bool,
    /// The crowds that may still begin a visit, and when the last of the others stopped.
    loading_crowds: u64,
    last_load: Nanos,
    /// The crowds that are down to their stragglers. Their load ends before those do.
    fading_crowds: u64,
    latest_load_end: Nanos,
    load_end: Nanos,
    has_open_load: bool,
}

impl Activity {
    pub fn new(is_shared: bool, drains: bool) -> Self {
        Self {
            crowds: 0,
            end: 0,
            cutoff: NEVER,
            is_shared,
            drains,
            loading_crowds: 0,
            last_load: 0,
            fading_crowds: 0,
            latest_load_end: NEVER,
            load_end: NEVER,
            has_open_load: false,
        }
    }

    pub fn crowd_began(&mut self) {
        self.crowds += 1;
    }

    /// Whether it has clients on other threads, which this one cannot see end.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// A crowd's last member on this thread has left.
    pub fn crowd_ended(&mut self, at: Nanos) {
        self.crowds -= 1;
        self.end = self.end.max(at);
        if self.crowds == 0 && !self.drains && !self.is_shared {
            self.cutoff = self.end;
        }
    }

    pub fn load_began(&mut self) {
        self.loading_crowds += 1;
    }

    pub fn open_load_began(&mut self) {
        self.has_open_load = true;
    }

    /// One crowd will begin no more visits. A fixed crowd may hand over all its work in one instant,
    /// as messages that need no reply, so without arrivals the load lasts as long as that work.
    pub fn load_ended(&mut self, at: Nanos) {
        self.loading_crowds -= 1;
        self.load_lasts_until(at);
    }

    /// One crowd is down to its last members. Its load ends `at` this time, unless that is put off.
    pub fn load_fades(&mut self, at: Nanos) {
        self.fading_crowds += 1;
        self.load_ended(at);
    }

    /// A fading crowd's last member has left in time, so it had no stragglers after all.
    pub fn load_faded(&mut self, at: Nanos) {
        self.fading_crowds -= 1;
        self.load_lasts_until(at);
    }

    pub fn load_lasts_until(&mut self, at: Nanos) {
        self.last_load = self.last_load.max(at);
        let is_bounded = self.has_open_load || self.fading_crowds > 0;
        let has_ended = self.loading_crowds == 0 && is_bounded;
        let end = if has_ended { self.last_load } else { NEVER };
        self.load_end = end.min(self.latest_load_end);
    }

    pub fn end_load_by(&mut self, latest: Nanos) {
        self.latest_load_end = self.latest_load_end.min(latest);
        self.load_end = self.load_end.min(latest);
    }

    /// When the load ends: at `duration`, or with the arrivals. It is `NEVER` until that is known.
    #[inline]
    pub fn load_end(&self) -> Nanos {
        self.load_end
    }

    /// Whether requests keep coming however slow the actors are, so that their queues have no bound.
    pub fn has_open_load(&self) -> bool {
        self.has_open_load
    }

    /// The clients of all threads have ended.
    pub fn run_ended(&mut self, at: Nanos) {
        if self.is_shared {
            self.cutoff = at;
        }
    }

    #[inline]
    pub fn cutoff(&self) -> Nanos {
        self.cutoff
    }

    /// How far up to `time` metrics reach. They last until then, to cover all that was counted.
    #[inline]
    pub fn clip(&mut self, time: Nanos) -> Nanos {
        let time = time.min(self.cutoff);
        self.end = self.end.max(time);
        time
    }

    /// Whether something that happens at this time still counts.
    #[inline]
    pub fn covers(&mut self, time: Nanos) -> bool {
        self.clip(time) == time
    }

    /// The time up to which its rates and means over time reach.
    pub fn covered_until(&self) -> Nanos {
        self.end.min(self.load_end)
    }

    /// The time of the last thing that was counted.
    pub fn end(&self) -> Nanos {
        self.end
    }
}
