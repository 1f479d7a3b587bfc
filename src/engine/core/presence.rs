//! How long a crowd is there. The run lasts that long, and so do the metrics of the groups that it reaches.

use super::Core;
use super::crowd::ArrivalsState;
use super::keys::CrowdKey;
use crate::engine::stats::Activity;
use crate::value::Nanos;

/// A crowd may be down to its stragglers once only one in this many of its members is left.
const STRAGGLERS: u64 = 10;
/// The remaining members are stragglers if none leaves for this many times the mean gap between
/// departures.
const PAUSE_IN_GAPS: u64 = 10;
/// They are also stragglers if none leaves for one part in this many of the time so far.
const PAUSE_IN_TIME: u64 = 50;

impl Core {
    /// Notes that the run waits for one more member or schedule of this crowd.
    #[inline]
    pub(super) fn enter_crowd(&mut self, key: CrowdKey) {
        self.awaited += 1;
        let crowd = &mut self.crowds[key];
        crowd.present += 1;
        if crowd.present == 1 {
            for &group in &crowd.reaches {
                self.groups[group].meter.activity.crowd_began();
            }
        }
    }

    #[inline]
    pub(super) fn leave_crowd(&mut self, key: CrowdKey, at: Nanos) {
        self.awaited -= 1;
        self.last_exit = self.clock;
        let crowd = &mut self.crowds[key];
        crowd.present -= 1;
        crowd.gone += 1;
        crowd.last_exit = crowd.last_exit.max(at);
        let arrivals = crowd.arrivals.as_ref();
        if crowd.present == 0 {
            self.end_crowd(key);
        } else if arrivals.is_none_or(|arrivals| arrivals.state == ArrivalsState::Ended) {
            self.watch_for_stragglers(key);
        }
    }

    fn end_crowd(&mut self, key: CrowdKey) {
        let crowd = &mut self.crowds[key];
        let end = crowd.last_exit;
        for &group in &crowd.reaches {
            self.groups[group].meter.activity.crowd_ended(end);
        }
        if std::mem::take(&mut crowd.is_loading) {
            self.tell_of_load(key, |activity| activity.load_ended(end));
        } else if crowd.fades_at.is_some_and(|fades_at| end <= fades_at) {
            self.tell_of_load(key, |activity| activity.load_faded(end));
        }
    }

    /// Keeps a few slow members from stretching the load. What is counted cannot be taken back, so the
    /// load's end is set ahead of time, and put off while members leave.
    fn watch_for_stragglers(&mut self, key: CrowdKey) {
        let crowd = &mut self.crowds[key];
        let now = crowd.last_exit;
        if crowd.present * STRAGGLERS > crowd.gone + crowd.present || now == 0 {
            return;
        }
        let pause = now / (crowd.gone / PAUSE_IN_GAPS).max(PAUSE_IN_TIME);
        let end = now.saturating_add(pause);
        if std::mem::take(&mut crowd.is_loading) {
            crowd.fades_at = Some(end);
            self.tell_of_load(key, |activity| activity.load_fades(end));
        } else if let Some(fades_at) = crowd.fades_at.filter(|&fades_at| now <= fades_at) {
            crowd.fades_at = Some(end.max(fades_at));
            self.tell_of_load(key, |activity| activity.load_lasts_until(end));
        }
    }

    /// Tells the groups that a crowd reaches, except those for which it may have members on other threads.
    fn tell_of_load(&mut self, key: CrowdKey, tell: impl Fn(&mut Activity)) {
        for &group in &self.crowds[key].reaches {
            let activity = &mut self.groups[group].meter.activity;
            if !activity.is_shared() {
                tell(activity);
            }
        }
    }
}
