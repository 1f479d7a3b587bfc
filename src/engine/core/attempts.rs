//! The attempts of a call: timeouts, retries, hedges, breakers and budgets. Every kind of caller goes
//! through this, and hears only the outcome.
//!
//! A retry is decided in [`Core::attempt_failed`], and nowhere else.

use super::Core;
use super::event::{Event, TieBreak, TiePhase};
use super::keys::{CallKey, RequestKey};
use super::state::AttemptRole::{self, Hedge, Primary};
use super::state::{AttemptState, CallStatus};
use crate::engine::policy::{BreakerScope, Permit};
use crate::engine::{Ending, Failure};
use crate::value::{HOUR, MILLISECOND, NEVER, Nanos, Shorthand};

/// The most attempts that may fail at one instant, for each client. A visit may make no more calls.
const MOST_INSTANT_FAILURES: u64 = 1_000_000;
const ENDLESS_RETRIES: &str = "time stands still: over a million attempts for each client have failed at this \
    instant, as layers of retries multiply. Give the calls a `backoff`, or fewer `retries`";

impl Core {
    /// Sends a new call's first attempt.
    #[inline(never)]
    pub(super) fn begin_attempts(&mut self, call: CallKey) {
        let sent = self.send_primary(call);
        self.settle(call, sent);
    }

    /// Does all that is due for a call: times attempts out, and sends its retry or its hedge. Tells how
    /// the run must end, if retries keep time from moving.
    pub(super) fn advance_call(&mut self, key: CallKey) -> Option<Ending> {
        self.calls[key].timer = None;
        if self.let_others_go_first(key) {
            return None;
        }
        if self.instant_failures.attempts_at(self.now) > MOST_INSTANT_FAILURES * self.awaited.max(1)
        {
            self.blame(self.name_of(self.calls[key].task()), None, ENDLESS_RETRIES);
            return Some(Ending::Panicked);
        }
        let mut so_far = Ok(());
        while so_far.is_ok() {
            let [primary, hedge] = self.calls[key].attempts;
            let (role, attempt) = if hedge.due < primary.due {
                (Hedge, hedge)
            } else {
                (Primary, primary)
            };
            if attempt.due > self.now {
                break;
            } else if attempt.is_awaited() {
                so_far = (self.connect_or_time_out(key, role))
                    .or_else(|failure| self.attempt_failed(key, role, failure));
            } else if role == Primary {
                so_far = self.send_primary(key);
            } else {
                self.send_hedge(key);
            }
        }
        self.settle(key, so_far);
        None
    }

    /// Takes the reply to a request, unless its attempt is no longer awaited.
    #[inline]
    pub(super) fn receive_reply(&mut self, key: RequestKey) {
        let request = &self.requests[key];
        let call = request.call;
        let failure = request.failure;
        let Some(role) = self.calls[call].awaited_role(request.number) else {
            return;
        };
        match failure {
            None => {
                self.end_attempt(call, role, Some(Ok(key)));
                self.end_call(call, CallStatus::Answered(key));
            }
            Some(failure) => {
                let so_far = self.attempt_failed(call, role, failure);
                self.settle(call, so_far);
            }
        }
    }

    /// Fails a call that has nothing left to try, or else sets its timer for what is due next.
    #[inline]
    fn settle(&mut self, key: CallKey, so_far: Result<(), Failure>) {
        match so_far {
            Ok(()) => self.set_call_timer(key),
            Err(failure) => self.end_call(key, CallStatus::Failed(failure)),
        }
    }

    #[inline]
    pub(super) fn set_call_timer(&mut self, key: CallKey) {
        let call = &mut self.calls[key];
        if let Some(timer) = call.timer.take() {
            self.agenda.cancel(timer);
        }
        let due = call.attempts[0].due.min(call.attempts[1].due);
        if due != NEVER {
            let tie_break = TieBreak {
                depth: call.depth,
                ..TieBreak::new(TiePhase::Timeouts, call.salt)
            };
            call.timer = Some(self.agenda.schedule(due, tie_break, Event::CallDue(key)));
        }
    }

    #[inline]
    fn end_call(&mut self, key: CallKey, status: CallStatus) {
        let call = &mut self.calls[key];
        debug_assert_eq!(call.status, CallStatus::UnderWay, "a call ends once");
        call.status = status;
        let task = call.task();
        let wakeup = call.wakeup;
        if call.timer.is_some() || call.attempts.iter().any(AttemptState::is_awaited) {
            self.cancel_attempts(key);
        }
        self.wake(task, wakeup);
    }

    pub(super) fn cancel_attempts(&mut self, key: CallKey) {
        for role in [Primary, Hedge] {
            if self.calls[key].attempts[role as usize].is_awaited() {
                self.end_attempt(key, role, None);
            }
        }
        // The timer goes last, since one attempt's connection may have passed to the other and set it.
        if let Some(timer) = self.calls[key].timer.take() {
            self.agenda.cancel(timer);
        }
    }

    /// When the caller gives up on the whole call: at its deadline, or after its `total_timeout`.
    #[inline]
    fn gives_up_at(&self, key: CallKey) -> Nanos {
        let call = &self.calls[key];
        match self.sites[call.site].config.total_timeout {
            Some(time) if call.kind.is_some() => {
                call.deadline.min(call.began.saturating_add(time.0))
            }
            _ => call.deadline,
        }
    }

    /// Sends the first attempt or a retry, unless the deadline or the breaker forbids that.
    #[inline]
    fn send_primary(&mut self, key: CallKey) -> Result<(), Failure> {
        let call = &self.calls[key];
        let site = &self.sites[call.site];
        let is_retry = call.attempts_sent() > 0;
        let has_hedge = site.config.hedge.is_some();
        let has_upstream = site.has_upstream;
        if self.now >= self.gives_up_at(key) {
            return Err(self.hold_back(key, Failure::Expired));
        }
        if is_retry {
            self.calls[key].attempts[Primary as usize].replica = self.next_replica(key);
        }
        let permit = if has_upstream {
            self.ask_breaker_and_budget(key, Primary)?
        } else {
            Permit::Ordinary
        };
        if is_retry {
            self.count_call(key, |stats| stats.retries += 1);
        }
        self.send_attempt(key, Primary, permit);
        if has_hedge {
            self.schedule_hedge(key);
        }
        Ok(())
    }

    fn schedule_hedge(&mut self, key: CallKey) {
        let call = &mut self.calls[key];
        if let Some(delay) = &self.sites[call.site].config.hedge
            && call.kind.is_some()
            && !call.is_hedged()
        {
            let delay = delay.draw(&mut self.tasks[call.task()].random);
            call.attempts[Hedge as usize].due = self.now.saturating_add(delay).min(NEVER - 1);
        }
    }

    fn send_hedge(&mut self, key: CallKey) {
        let is_in_time = self.now < self.gives_up_at(key);
        if is_in_time {
            self.calls[key].attempts[Hedge as usize].replica = self.next_replica(key);
        }
        let Some(Ok(permit)) = is_in_time.then(|| self.ask_breaker_and_budget(key, Hedge)) else {
            self.calls[key].attempts[Hedge as usize].due = NEVER;
            return;
        };
        self.count_call(key, |stats| stats.hedges += 1);
        self.send_attempt(key, Hedge, permit);
    }

    /// A first attempt earns the budget its share, and a hedge spends a token. A retry has spent its
    /// token before its backoff.
    fn ask_breaker_and_budget(
        &mut self,
        key: CallKey,
        role: AttemptRole,
    ) -> Result<Permit, Failure> {
        let call = &self.calls[key];
        if call.kind.is_none() {
            return Ok(Permit::Ordinary);
        }
        let config = &self.sites[call.site].config;
        let breaker = config.breaker;
        let budget = config.retry_budget;
        let now = self.clock;
        let is_first = call.attempts_sent() == 0;
        let replica = call.attempts[role as usize].replica;
        let upstream = self.upstream(call.task(), call.site);
        let permit = match breaker {
            Some(breaker) => upstream.breakers(breaker).admit(replica, now),
            None => Some(Permit::Ordinary),
        };
        let Some(permit) = permit else {
            return Err(self.hold_back(key, Failure::ShortCircuited));
        };
        match budget {
            Some(Shorthand(budget)) if is_first => upstream.budget(budget).deposit(),
            Some(Shorthand(budget)) if role == Hedge && !upstream.budget(budget).withdraw() => {
                if let Some(breaker) = breaker {
                    upstream.breakers(breaker).end(replica, permit, None, now);
                }
                return Err(Failure::Rejected);
            }
            _ => {}
        }
        Ok(permit)
    }

    #[inline]
    fn send_attempt(&mut self, key: CallKey, role: AttemptRole, permit: Permit) {
        let call = &self.calls[key];
        let site = &self.sites[call.site];
        let number = call.attempts_sent().saturating_add(1);
        let has_upstream = site.has_upstream;
        let timeout = match call.kind {
            Some(_) => site.config.timeout.map(|timeout| timeout.0),
            None => self.long_poll_timeout(key, number),
        };
        let times_out = timeout.map_or(NEVER, |timeout| self.read_clock().saturating_add(timeout));
        let times_out = times_out.min(self.gives_up_at(key));
        let attempt = &mut self.calls[key].attempts[role as usize];
        attempt.permit = Some(permit);
        attempt.due = times_out;
        attempt.number = number;
        let replica = attempt.replica;
        if self.is_observed {
            self.tell_sent(key, number, replica);
        }
        if !has_upstream || self.count_attempt_in(key, role) {
            self.send_request(key, number, replica, times_out);
        }
    }

    /// Tells the balancer, the roster and the pool of a new attempt. Gives whether it can be sent now.
    fn count_attempt_in(&mut self, key: CallKey, role: AttemptRole) -> bool {
        let call = &self.calls[key];
        let site = call.site;
        let replica = call.attempts[role as usize].replica;
        let is_long_poll = call.kind.is_none();
        self.upstream(call.task(), site)
            .balancer
            .attempt_began(replica);
        if is_long_poll {
            return true;
        }
        let site = &self.sites[site];
        if let Some(roster) = &mut self.groups[site.group].roster {
            roster.open_attempts[usize::from(replica)] += 1;
        }
        site.pool.is_none() || self.acquire_connection(key, role)
    }

    /// A long poll is sent again and again, so its timeout doubles with each attempt: one below the
    /// round trip would never hear an answer.
    fn long_poll_timeout(&self, key: CallKey, attempt: u32) -> Option<Nanos> {
        let config = &self.sites[self.calls[key].site].config;
        let first = config.timeout.or(config.time_limit())?.0;
        // At least half of all round trips take less than twice their mean.
        let one_way = self.setup.config.network.delay.mean();
        Some(doubled(first, attempt, HOUR.max(one_way.saturating_mul(4))))
    }

    /// Decides what follows a failed attempt: nothing while the other may still succeed, a retry if one
    /// is allowed, and otherwise the failure of the call.
    fn attempt_failed(
        &mut self,
        key: CallKey,
        role: AttemptRole,
        failure: Failure,
    ) -> Result<(), Failure> {
        let now = self.read_clock();
        self.instant_failures.count_attempt(now);
        self.end_attempt(key, role, Some(Err(failure)));
        if failure == Failure::TimedOut {
            self.count_call(key, |stats| stats.timeouts += 1);
        }
        let call = &mut self.calls[key];
        if call.attempts.iter().any(AttemptState::is_awaited) {
            return Ok(());
        }
        call.attempts[Hedge as usize].due = NEVER;
        let delay = match call.kind {
            Some(_) => self.retry_delay(key, failure),
            None => self.long_poll_delay(key, failure),
        };
        let due = now.saturating_add(delay.ok_or(failure)?);
        self.calls[key].attempts[Primary as usize].due = due.min(NEVER - 1);
        Ok(())
    }

    /// How long to wait before a retry, unless `retries`, `retry_on`, the time or the budget forbids one.
    fn retry_delay(&mut self, key: CallKey, failure: Failure) -> Option<Nanos> {
        let call = &self.calls[key];
        let gives_up_at = self.gives_up_at(key);
        let task = call.task();
        let config = &self.sites[call.site].config;
        let retry = call.attempts_sent() - u32::from(call.is_hedged());
        if u64::from(retry) > config.retries? || !config.retries_after(failure) {
            return None;
        }
        let random = &mut self.tasks[task].random;
        let delay = config
            .backoff()
            .map_or(0, |backoff| backoff.draw(retry, random));
        if self.clock.saturating_add(delay) >= gives_up_at {
            return None;
        }
        match config.retry_budget {
            Some(Shorthand(budget)) => {
                (self.upstream(task, call.site).budget(budget).withdraw()).then_some(delay)
            }
            None => Some(delay),
        }
    }

    /// How long to wait before a long poll is sent again, if it is to be.
    fn long_poll_delay(&mut self, key: CallKey, failure: Failure) -> Option<Nanos> {
        let call = &mut self.calls[key];
        // A game always has news in the end, but a user's actor may not.
        let may_never_answer = self.groups[self.sites[call.site].group].kind.is_service();
        if failure == Failure::Errored || may_never_answer && self.clock - call.began >= HOUR {
            return None;
        }
        if failure == Failure::TimedOut {
            return Some(0);
        }
        // The other failures come at once, so asking again must take time.
        let refusals = &mut call.details.get_or_insert_default().refusals;
        *refusals = refusals.saturating_add(1);
        Some(doubled(MILLISECOND, (*refusals).into(), HOUR))
    }

    /// Stops awaiting an attempt. Without an `outcome`, it is canceled.
    #[inline]
    fn end_attempt(
        &mut self,
        key: CallKey,
        role: AttemptRole,
        outcome: Option<Result<RequestKey, Failure>>,
    ) {
        let call = &mut self.calls[key];
        let attempt = call.attempts[role as usize];
        call.attempts[role as usize].permit = None;
        call.attempts[role as usize].due = NEVER;
        if self.sites[call.site].has_upstream {
            self.count_attempt_out(key, role, attempt, outcome.map(|outcome| outcome.is_err()));
        }
        if self.is_observed {
            self.tell_ended(key, attempt.number, outcome);
        }
    }

    /// Tells the balancer, the roster, the pool and the breaker how an attempt has ended.
    fn count_attempt_out(
        &mut self,
        key: CallKey,
        role: AttemptRole,
        attempt: AttemptState,
        has_failed: Option<bool>,
    ) {
        let call = &self.calls[key];
        let now = self.clock;
        let task = call.task();
        let site_key = call.site;
        let is_long_poll = call.kind.is_none();
        self.upstream(task, site_key)
            .balancer
            .attempt_ended(attempt.replica);
        if is_long_poll {
            return;
        }
        let site = &self.sites[site_key];
        if let Some(roster) = &mut self.groups[site.group].roster {
            roster.open_attempts[usize::from(attempt.replica)] -= 1;
        }
        let breaker = site.config.breaker;
        let was_sent = site.pool.is_none() || self.release_connection(key, role);
        if let Some((config, permit)) = breaker.zip(attempt.permit) {
            // An attempt that never left its pool says nothing against one replica.
            let has_failed = has_failed.filter(|_| was_sent || config.per == BreakerScope::Service);
            self.upstream(task, site_key).breakers(config).end(
                attempt.replica,
                permit,
                has_failed,
                now,
            );
        }
    }
}

/// The `nth` of a series that starts at `first`, and doubles until it reaches `most`.
fn doubled(first: Nanos, nth: u32, most: Nanos) -> Nanos {
    let factor = 2_u64.saturating_pow(nth - 1);
    first.saturating_mul(factor).min(most.max(first))
}
