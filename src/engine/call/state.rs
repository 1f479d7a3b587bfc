//! The one retry loop: a state machine that is told of replies, and tells how long to wait.

use super::breaker::Permit;
use super::sender::{Departure, Sender};
use super::{CallSite, backoff};
use crate::engine::message::Reply;
use crate::engine::slot::Role::{self, Hedge, Primary};
use crate::engine::stats::CallStats;
use crate::engine::{Behavior, Failure, RequestId};
use crate::value::{HOUR, MILLISECOND, NEVER, Nanos};

pub(in crate::engine) enum CallStatus {
    /// It must be advanced at this time, or when a reply comes.
    Waits(Nanos),
    Failed(Failure),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum AttemptPhase {
    None,
    Scheduled,
    Sent(Permit),
}

#[derive(Debug, Clone, Copy)]
struct AttemptState {
    phase: AttemptPhase,
    /// When it is to be sent, or else when it times out.
    due: Nanos,
    /// That of the last attempt that was sent in this role.
    number: u32,
    replica: u16,
}

impl AttemptState {
    const NONE: Self = Self {
        phase: AttemptPhase::None,
        due: NEVER,
        number: 0,
        replica: 0,
    };

    fn is_sent(&self) -> bool {
        matches!(self.phase, AttemptPhase::Sent(_))
    }

    fn schedule(&mut self, due: Nanos) {
        (self.phase, self.due) = (AttemptPhase::Scheduled, due.min(NEVER - 1));
    }

    fn clear(&mut self) {
        (self.phase, self.due) = (AttemptPhase::None, NEVER);
    }
}

#[derive(Debug)]
pub(in crate::engine) struct CallState {
    /// When it was due to be sent.
    pub began: Nanos,
    /// By role.
    attempts: [AttemptState; 2],
    /// Which metrics count it. A long poll has none, and no policy but its timeout.
    kind: Option<u16>,
    /// How often a long poll has failed at once.
    refusals: u8,
    is_under_way: bool,
}

impl CallState {
    pub const NONE: Self = Self {
        began: 0,
        attempts: [AttemptState::NONE; 2],
        kind: None,
        refusals: 0,
        is_under_way: false,
    };

    /// One whose first attempt is due at `replica`.
    #[inline(always)]
    pub fn new<A: Behavior>(request: &A::Request, replica: u16, due: Nanos) -> Self {
        let first = AttemptState {
            phase: AttemptPhase::Scheduled,
            due,
            number: 0,
            replica,
        };
        Self {
            began: due,
            attempts: [first, AttemptState::NONE],
            kind: kind_of::<A>(request),
            refusals: 0,
            is_under_way: true,
        }
    }

    #[inline]
    pub fn is_under_way(&self) -> bool {
        self.is_under_way
    }

    /// Where its last primary attempt went.
    #[inline]
    pub fn replica(&self) -> u16 {
        self.attempts[Primary as usize].replica
    }

    /// Sends the first attempt of a call that has no policy, and that nobody records.
    #[inline(always)]
    pub fn send_plainly<A: Behavior>(&mut self, sender: &Sender<A>, request: A::Request) {
        let first = &mut self.attempts[Primary as usize];
        (first.phase, first.due, first.number) = (AttemptPhase::Sent(Permit::Ordinary), NEVER, 1);
        let departure = Departure {
            role: Primary,
            number: 1,
            replica: first.replica,
            due: self.began,
            times_out: NEVER,
            deadline: NEVER,
            repeatable: false,
        };
        sender.post(departure, request);
    }

    /// Sends the first attempt.
    #[inline(always)]
    pub fn start<A: Behavior>(
        &mut self,
        sender: &mut Sender<A>,
        request: &A::Request,
    ) -> CallStatus {
        let sent = self.send_primary(sender, request);
        self.status(sender.site, sent)
    }

    /// Takes in a `refusal` from the slot, if there is one, and does all that is due.
    #[inline(never)]
    pub fn advance<A: Behavior>(
        &mut self,
        sender: &mut Sender<A>,
        request: &A::Request,
        refusal: Option<Failure>,
    ) -> CallStatus {
        let tried = self.keep_trying(sender, request, refusal);
        self.status(sender.site, tried)
    }

    #[inline(always)]
    fn status<A: Behavior>(
        &mut self,
        site: &CallSite<A>,
        so_far: Result<(), Failure>,
    ) -> CallStatus {
        let [primary, hedge] = &self.attempts;
        match so_far {
            Ok(()) => CallStatus::Waits(primary.due.min(hedge.due)),
            Err(failure) => {
                self.fail(site, failure);
                CallStatus::Failed(failure)
            }
        }
    }

    #[inline(always)]
    fn keep_trying<A: Behavior>(
        &mut self,
        sender: &mut Sender<A>,
        request: &A::Request,
        refusal: Option<Failure>,
    ) -> Result<(), Failure> {
        if let Some(failure) = refusal {
            for role in [Primary, Hedge] {
                if self.attempts[role as usize].is_sent() && !sender.slot.awaits(role) {
                    self.attempt_failed(sender, role, failure)?;
                }
            }
        }
        loop {
            let [primary, hedge] = &self.attempts;
            let role = if hedge.due < primary.due {
                Hedge
            } else {
                Primary
            };
            let attempt = self.attempts[role as usize];
            if attempt.due > sender.now() {
                return Ok(());
            } else if attempt.is_sent() {
                self.attempt_failed(sender, role, Failure::TimedOut)?;
            } else if role == Primary {
                self.send_primary(sender, request)?;
            } else {
                self.send_hedge(sender, request);
            }
        }
    }

    #[inline(always)]
    fn send_primary<A: Behavior>(
        &mut self,
        sender: &mut Sender<A>,
        request: &A::Request,
    ) -> Result<(), Failure> {
        let due = self.due(sender, Primary);
        if due >= self.deadline(sender) {
            return Err(self.hold_back(sender, Failure::Expired));
        }
        let permit = match sender.site.has_upstream() {
            true => self.admit(sender, Primary)?,
            false => Permit::Ordinary,
        };
        if self.sent() > 0 {
            self.count(sender.site, |it| it.retries += 1);
            self.attempts[Primary as usize].replica = sender.reroute(self.replica(), request);
        }
        self.send(sender, request, Primary, permit);
        if let Some(delay) = &sender.site.config.hedge
            && self.kind.is_some()
            && !self.is_hedged()
        {
            self.attempts[Hedge as usize].schedule(due.saturating_add(delay.draw(sender.random)));
        }
        Ok(())
    }

    #[cold]
    fn send_hedge<A: Behavior>(&mut self, sender: &mut Sender<A>, request: &A::Request) {
        let is_in_time = self.due(sender, Hedge) < self.deadline(sender);
        let Some(Ok(permit)) = is_in_time.then(|| self.admit(sender, Hedge)) else {
            return self.attempts[Hedge as usize].clear();
        };
        self.count(sender.site, |it| it.hedges += 1);
        self.attempts[Hedge as usize].replica = sender.reroute(self.replica(), request);
        self.send(sender, request, Hedge, permit);
    }

    /// Asks the breaker, and settles with the budget. A retry has paid before its backoff.
    #[inline(never)]
    fn admit<A: Behavior>(&self, sender: &Sender<A>, role: Role) -> Result<Permit, Failure> {
        let config = &sender.site.config;
        let mut upstream = sender.site.upstream(sender.instance);
        let breaker = config.breaker.filter(|_| self.kind.is_some());
        let permit = match breaker {
            Some(breaker) => upstream.breaker(breaker).admit(&breaker, sender.now()),
            None => Some(Permit::Ordinary),
        };
        let permit = permit.ok_or_else(|| self.hold_back(sender, Failure::ShortCircuited))?;
        match config.retry_budget.filter(|_| self.kind.is_some()) {
            Some(share) if self.sent() == 0 => upstream.budget(share).deposit(share),
            Some(share) if role == Hedge && !upstream.budget(share).withdraw() => {
                if let Some(breaker) = breaker {
                    upstream.breaker(breaker).cancel(permit);
                }
                return Err(Failure::Rejected);
            }
            _ => {}
        }
        Ok(permit)
    }

    /// Logs why the next attempt is not sent.
    #[cold]
    fn hold_back<A: Behavior>(&self, sender: &Sender<A>, why: Failure) -> Failure {
        sender.tell(self.sent() + 1, why);
        why
    }

    #[inline(always)]
    fn send<A: Behavior>(
        &mut self,
        sender: &Sender<A>,
        request: &A::Request,
        role: Role,
        permit: Permit,
    ) {
        let (site, number) = (sender.site, self.sent().saturating_add(1));
        let (due, deadline) = (self.due(sender, role), self.deadline(sender));
        let timeout = match self.kind {
            Some(_) => site.config.timeout.map(|timeout| timeout.0),
            None => long_poll_timeout(site, number),
        };
        let times_out = timeout.map_or(NEVER, |it| site.thread().clock.tick().saturating_add(it));
        let attempt = &mut self.attempts[role as usize];
        let departure = Departure {
            role,
            number,
            replica: attempt.replica,
            due,
            times_out: times_out.min(deadline),
            deadline,
            repeatable: site.repeatable && self.kind.is_some(),
        };
        (attempt.phase, attempt.due, attempt.number) =
            (AttemptPhase::Sent(permit), departure.times_out, number);
        if site.has_upstream() {
            (site.upstream(sender.instance).balancer).attempt_began(departure.replica);
        }
        sender.send(departure, request);
    }

    /// Schedules a retry if one is left, unless the other attempt may still succeed.
    #[cold]
    fn attempt_failed<A: Behavior>(
        &mut self,
        sender: &mut Sender<A>,
        role: Role,
        failure: Failure,
    ) -> Result<(), Failure> {
        let now = sender.site.thread().clock.tick();
        self.end_attempt(sender, role, Some(&Err(failure)));
        sender.site.thread().attempt_failed(sender.id.client);
        if failure == Failure::TimedOut {
            self.count(sender.site, |it| it.timeouts += 1);
        }
        if self.attempts.iter().any(AttemptState::is_sent) {
            return Ok(());
        }
        self.attempts[Hedge as usize].clear();
        let delay = match (self.kind, failure) {
            (Some(_), _) => self.retry_delay(sender).ok_or(failure)?,
            (None, Failure::Errored) => return Err(failure),
            // A game always has news in the end, but a user's actor may not.
            (None, _) if sender.site.router.hosting.is_service() && now - self.began >= HOUR => {
                return Err(failure);
            }
            (None, Failure::TimedOut) => 0,
            // The others fail at once, so asking again must take time.
            (None, _) => {
                self.refusals = self.refusals.saturating_add(1);
                doubled(MILLISECOND, self.refusals.into(), HOUR)
            }
        };
        self.attempts[Primary as usize].schedule(now.saturating_add(delay));
        Ok(())
    }

    /// How long to wait before a retry, if there is to be one.
    fn retry_delay<A: Behavior>(&self, sender: &mut Sender<A>) -> Option<Nanos> {
        let (site, retry) = (sender.site, self.sent() - u32::from(self.is_hedged()));
        if u64::from(retry) > site.config.retries? {
            return None;
        }
        let delay = site.config.backoff.as_ref().map_or(0, |first| {
            backoff::draw(first, site.config.max_backoff, retry, sender.random)
        });
        let is_in_time = sender.now().saturating_add(delay) < self.deadline(sender);
        let can_pay = || {
            let budget = site.config.retry_budget;
            budget.is_none_or(|share| site.upstream(sender.instance).budget(share).withdraw())
        };
        (is_in_time && can_pay()).then_some(delay)
    }

    /// Without a reply, the attempt is canceled.
    fn end_attempt<A: Behavior>(
        &mut self,
        sender: &Sender<A>,
        role: Role,
        reply: Option<&Reply<A::Answer>>,
    ) {
        let (site, attempt) = (sender.site, self.attempts[role as usize]);
        self.attempts[role as usize].clear();
        let AttemptPhase::Sent(permit) = attempt.phase else {
            return;
        };
        sender.slot.close(role);
        if site.has_upstream() {
            let upstream = &mut *site.upstream(sender.instance);
            upstream.balancer.attempt_ended(attempt.replica);
            if let Some(config) = site.config.breaker.filter(|_| self.kind.is_some()) {
                let breaker = upstream.breaker(config);
                match reply {
                    Some(reply) => breaker.record(&config, permit, reply.is_err(), sender.now()),
                    None => breaker.cancel(permit),
                }
            }
        }
        if site.thread().is_observed() {
            sender.tell_end(attempt.number, reply);
        }
    }

    /// Ends the attempts of a call that has its answer. It is needed only where the site
    /// [follows attempts](CallSite::follows_attempts).
    #[inline(never)]
    pub fn end_attempts<A: Behavior>(&mut self, sender: &Sender<A>, answer: A::Answer) {
        self.end_attempt(sender, sender.slot.answered_by(), Some(&Ok(answer)));
        self.cancel_attempts(sender);
    }

    fn cancel_attempts<A: Behavior>(&mut self, sender: &Sender<A>) {
        for role in [Primary, Hedge] {
            self.end_attempt(sender, role, None);
        }
    }

    /// Counts the call as answered just now.
    #[inline(always)]
    pub fn succeed<A: Behavior>(
        &mut self,
        site: &CallSite<A>,
        id: impl FnOnce() -> RequestId,
        now: Nanos,
    ) {
        self.end(site);
        let Some(kind) = self.kind else {
            return;
        };
        if !site.is_measuring(now) {
            return self.count_unfinished(site, false);
        }
        let latency = now - self.began;
        site.router.meter.answered(id, self.began, now);
        site.count(kind, self.began, move |it| it.latency.record(latency));
    }

    #[cold]
    fn fail<A: Behavior>(&mut self, site: &CallSite<A>, failure: Failure) {
        let (thread, is_unsent) = (site.thread(), self.sent() == 0);
        self.end(site);
        thread.failed.update(|failed| failed + 1);
        if !site.is_measuring(thread.now()) {
            return self.count_unfinished(site, false);
        }
        if self.kind.is_some() {
            site.router.meter.failed(self.began, thread.now());
        }
        self.count(site, |it| {
            it.failed += 1;
            it.unsent += u64::from(is_unsent);
            it.short_circuited += u64::from(failure == Failure::ShortCircuited);
        });
    }

    /// Ends a call that is under way, since its caller or the run has no more use for it.
    #[cold]
    pub fn abandon<A: Behavior>(&mut self, sender: &Sender<A>) {
        let is_canceled = !sender.site.thread().is_over.get();
        if is_canceled {
            self.cancel_attempts(sender);
        }
        self.count_unfinished(sender.site, is_canceled);
    }

    #[cold]
    fn count_unfinished<A: Behavior>(&self, site: &CallSite<A>, is_canceled: bool) {
        if let Some(kind) = self.kind.filter(|_| site.is_measuring(self.began)) {
            site.router.meter.unfinished(self.began);
            site.count(kind, self.began, |it| match is_canceled {
                true => it.canceled += 1,
                false => it.cut_short += 1,
            });
        }
    }

    #[inline(always)]
    fn end<A: Behavior>(&mut self, site: &CallSite<A>) {
        self.is_under_way = false;
        site.thread().ended.update(|ended| ended + 1);
    }

    fn count<A: Behavior>(&self, site: &CallSite<A>, count: impl Fn(&mut CallStats) + Copy) {
        if let Some(kind) = self.kind.filter(|_| site.is_measuring(site.thread().now())) {
            site.count(kind, self.began, count);
        }
    }

    /// How many attempts have been sent.
    #[inline]
    fn sent(&self) -> u32 {
        let [primary, hedge] = &self.attempts;
        primary.number.max(hedge.number)
    }

    /// When a scheduled attempt leaves.
    #[inline]
    fn due<A: Behavior>(&self, sender: &Sender<A>, role: Role) -> Nanos {
        self.attempts[role as usize].due.max(sender.earliest)
    }

    fn is_hedged(&self) -> bool {
        self.attempts[Hedge as usize].number > 0
    }

    #[inline]
    fn deadline<A: Behavior>(&self, sender: &Sender<A>) -> Nanos {
        let own = sender.site.config.deadline.filter(|_| self.kind.is_some());
        own.map_or(NEVER, |it| self.began.saturating_add(it.0))
            .min(sender.deadline)
    }
}

/// Which metrics count a request, if any do.
#[inline]
pub(super) fn kind_of<A: Behavior>(request: &A::Request) -> Option<u16> {
    let kind = (!A::is_long_poll(request)).then(|| A::kind(request))?;
    assert!(
        kind < A::KINDS.len().max(1),
        "`Actor::kind` is past the end of `KINDS`"
    );
    Some(kind as u16)
}

/// A long poll is sent again and again, so its timeout doubles with each attempt: one below the
/// round trip would never hear an answer.
fn long_poll_timeout<A: Behavior>(site: &CallSite<A>, attempt: u32) -> Option<Nanos> {
    let first = site.config.timeout.or(site.config.deadline)?.0;
    // At least half of all round trips take less than twice their mean.
    let one_way = site.thread().setup.config.network.delay.mean();
    Some(doubled(first, attempt, HOUR.max(one_way.saturating_mul(4))))
}

/// The `nth` of a series that starts at `first`, and doubles until it reaches `most`.
fn doubled(first: Nanos, nth: u32, most: Nanos) -> Nanos {
    let factor = 2_u64.saturating_pow(nth - 1);
    first.saturating_mul(factor).min(most.max(first))
}
