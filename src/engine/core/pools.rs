//! Connection pools: an attempt has a connection from when its request is sent until the attempt ends.
//!
//! An attempt that waits for one has begun all the same, so its timeout runs. When its turn comes, it is
//! not sent at once but by its call's timer. The caller may be paused or crashing just then, or may cancel
//! or time out the attempt in the same instant.

use super::Core;
use super::keys::{CallKey, GroupKey};
use super::state::{AttemptRole, PoolWait};
use crate::engine::policy::Pool;
use crate::engine::stats::QueueTrend;
use crate::engine::topology::PoolSpec;
use crate::engine::{Failure, Stats};
use crate::value::{NEVER, Shorthand};

/// The pools that the replicas of one caller have for one target. A crowd has a single one.
#[derive(Debug)]
pub(super) struct CallerPools {
    size: u64,
    target: GroupKey,
    /// By the caller's replica, as far as those have made calls.
    each: Vec<(Pool<(CallKey, AttemptRole)>, QueueTrend)>,
}

impl CallerPools {
    pub fn new(spec: &PoolSpec) -> Self {
        Self {
            size: spec.size,
            target: GroupKey::new(spec.target),
            each: Vec::new(),
        }
    }

    /// How many attempts wait for a connection.
    pub fn waiting(&self) -> usize {
        self.each.iter().map(|(pool, _)| pool.waiting()).sum()
    }
}

impl Core {
    /// Takes a connection for an attempt that has just begun, or has it wait for one. Tells whether its
    /// request can be sent now.
    pub(super) fn acquire_connection(&mut self, key: CallKey, role: AttemptRole) -> bool {
        let Some(Err(ticket)) = self.pool_of(key).map(|pool| pool.acquire((key, role))) else {
            self.count_call(key, |stats| stats.pool_wait.record(0));
            return true;
        };
        let call = &mut self.calls[key];
        let attempt = &mut call.attempts[role as usize];
        let wait = PoolWait {
            ticket: Some(ticket),
            since: self.now,
            times_out: attempt.due,
        };
        let max_wait = self.sites[call.site]
            .config
            .pool
            .and_then(|Shorthand(pool)| pool.max_wait);
        attempt.due = attempt
            .due
            .min(max_wait.map_or(NEVER, |time| self.now.saturating_add(time.0)));
        call.details.get_or_insert_default().pool_waits[role as usize] = Some(wait);
        false
    }

    /// Acts on an awaited attempt whose time has come. If that was for its connection, its request is sent.
    /// Otherwise this tells why it fails.
    pub(super) fn connect_or_time_out(
        &mut self,
        key: CallKey,
        role: AttemptRole,
    ) -> Result<(), Failure> {
        let details = self.calls[key].details.as_ref();
        let wait = details.and_then(|details| details.pool_waits[role as usize]);
        let wait = wait.ok_or(Failure::TimedOut)?;
        let is_in_time = self.now < wait.times_out;
        if !is_in_time || wait.ticket.is_some() {
            self.count_call(key, |stats| stats.pool_timeouts += 1);
            return Err(if is_in_time {
                Failure::NoConnection
            } else {
                Failure::TimedOut
            });
        }
        self.end_pool_wait(key, role);
        let attempt = &mut self.calls[key].attempts[role as usize];
        attempt.due = wait.times_out;
        let number = attempt.number;
        let replica = attempt.replica;
        self.send_request(key, number, replica, wait.times_out);
        Ok(())
    }

    /// Passes on the connection of an attempt that has ended, or gives up its place in the queue. Tells
    /// whether its request was ever sent.
    pub(super) fn release_connection(&mut self, key: CallKey, role: AttemptRole) -> bool {
        let wait = self.end_pool_wait(key, role);
        let Some(pool) = self.pool_of(key) else {
            return true;
        };
        if let Some(ticket) = wait.and_then(|wait| wait.ticket) {
            pool.give_up(ticket);
        } else if let Some((next, role)) = pool.release() {
            let call = &mut self.calls[next];
            if let Some(wait) = &mut call.details.get_or_insert_default().pool_waits[role as usize]
            {
                wait.ticket = None;
            }
            call.attempts[role as usize].due = self.now;
            self.set_call_timer(next);
        }
        wait.is_none()
    }

    fn end_pool_wait(&mut self, key: CallKey, role: AttemptRole) -> Option<PoolWait> {
        let wait = self.calls[key].details.as_mut()?.pool_waits[role as usize].take()?;
        let time = self.now.saturating_sub(wait.since);
        self.count_call(key, |stats| stats.pool_wait.record(time));
        Some(wait)
    }

    /// The pool of a call, if it has one, for a change that happens now.
    fn pool_of(&mut self, key: CallKey) -> Option<&mut Pool<(CallKey, AttemptRole)>> {
        let call = &self.calls[key];
        let place = self.sites[call.site].pool?;
        let caller = usize::from(self.instance(call.task()).replica);
        let pools = &mut self.pools[place as usize];
        if caller >= pools.each.len() {
            pools.each.resize_with(caller + 1, || {
                (Pool::new(pools.size), QueueTrend::default())
            });
        }
        let (pool, trend) = &mut pools.each[caller];
        let load_end = self.groups[pools.target].meter.activity.load_end();
        trend.hold(
            pool.waiting(),
            self.now
                .min(load_end)
                .min(self.setup.measurement.measured().until),
        );
        Some(pool)
    }

    /// Writes what waited for each pool when the load ended.
    pub(super) fn write_pool_backlogs(&self, stats: &mut Stats) {
        for (pools, spec) in self.pools.iter().zip(&self.setup.topology.pools) {
            let activity = &self.groups[pools.target].meter.activity;
            let end = activity
                .covered_until()
                .min(self.setup.measurement.measured().until);
            for (pool, trend) in pools.each.iter().filter(|_| activity.has_open_load()) {
                stats
                    .backlogs
                    .entry(spec.name.clone())
                    .or_default()
                    .merge(trend.backlog(pool.waiting(), end));
            }
        }
    }
}
