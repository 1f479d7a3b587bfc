//! The asking side: think, send, time out, back off, try again.

use std::fmt::Display;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use super::message::{Address, Envelope, Reply};
use super::observer::shown;
use super::random::Ahead;
use super::{
    Actor, Attempt, CrowdConfig, Exchange, Failure, RequestId, Sight, Stream, Task, TaskId,
    Violation, note,
};
use crate::value::{Delay, HOUR, MILLISECOND, NEVER, Nanos};

/// What the members of a crowd have in common.
pub(crate) struct Crowd<A: Actor> {
    exchange: Rc<Exchange<A>>,
    config: CrowdConfig,
    thinks: bool,
    repeatable: bool,
}

impl<A: Actor> Crowd<A> {
    pub fn new(exchange: &Rc<Exchange<A>>, config: CrowdConfig) -> Rc<Self> {
        let copied = !exchange.stage.setting.plan.network.duplicate.is_zero();
        Rc::new(Self {
            exchange: Rc::clone(exchange),
            config,
            thinks: config.think != Delay::Fixed(0),
            repeatable: copied || config.retries > 0,
        })
    }

    /// Makes room for this many members, on all parts together.
    pub fn expect(&self, members: usize) {
        self.exchange.expect(members);
    }
}

/// One member of a crowd. The run ends when the last one is dropped.
///
/// A client keeps its own schedule: [`due`](Self::due) is when its next action should happen. On
/// the real clock it may be running later than that, and the difference counts as latency.
pub(crate) struct Client<A: Actor> {
    task: Task,
    crowd: Rc<Crowd<A>>,
    due: Nanos,
    /// How long it thinks before its next request.
    thought: Ahead,
    /// The number of the current or last request.
    request: u64,
    request_due: Nanos,
    attempt: u32,
    line: u32,
    /// That of the attempt under way, or else of the next.
    stamp: u32,
}

impl<A: Actor> Client<A> {
    /// A member that begins after the crowd's `start` delay.
    pub fn new(crowd: &Rc<Crowd<A>>, id: TaskId) -> Self {
        let mut task = Task::awaited(&crowd.exchange.stage, id);
        let due = crowd.config.start.draw(&mut task.random);
        Self::with_task(crowd, task, due)
    }

    /// A member that begins at `due`.
    pub fn arriving(crowd: &Rc<Crowd<A>>, id: TaskId, due: Nanos) -> Self {
        Self::with_task(crowd, Task::awaited(&crowd.exchange.stage, id), due)
    }

    fn with_task(crowd: &Rc<Crowd<A>>, mut task: Task, due: Nanos) -> Self {
        let (line, stamp) = crowd.exchange.connect(task.slot);
        Self {
            thought: Ahead::new(&crowd.config.think, &mut task.random),
            task,
            crowd: Rc::clone(crowd),
            due,
            request: 0,
            request_due: 0,
            attempt: 0,
            line,
            stamp,
        }
    }

    pub fn id(&self) -> TaskId {
        self.task.id()
    }

    pub fn name(&self) -> impl Display + '_ {
        self.task.name()
    }

    pub fn now(&self) -> Nanos {
        self.task.now()
    }

    pub fn due(&self) -> Nanos {
        self.due
    }

    pub fn random(&mut self) -> &mut Stream {
        &mut self.task.random
    }

    /// The current or last request.
    pub fn request_id(&self) -> RequestId {
        RequestId {
            client: self.id(),
            number: self.request,
        }
    }

    /// When the current or last request was due to be sent.
    pub fn request_due(&self) -> Nanos {
        self.request_due
    }

    /// Whether it is too late to start a visit or a game.
    pub fn is_closing_time(&self) -> bool {
        self.due >= self.task.stage.closing_time
    }

    /// Whether metrics count what was due at `time`.
    pub fn measures(&self, time: Nanos) -> bool {
        self.task.stage.is_measuring(time)
    }

    /// A violation that this client saw just now, at its last request.
    pub fn violation(&self, message: impl Into<String>) -> Violation {
        let request = Some(self.request).filter(|&number| number > 0);
        self.task.violation(request, message)
    }

    /// Puts the next action off, without waiting yet.
    pub fn postpone(&mut self, delay: Nanos) {
        self.due = self.due.saturating_add(delay).min(NEVER - 1);
    }

    /// Puts the next action off after a failed visit or game, so that failing takes time.
    pub fn rest(&mut self) {
        self.postpone(MILLISECOND);
    }

    /// Waits until the next action is due.
    pub fn ready(&self) -> impl Future<Output = ()> {
        self.task.sleep_until(self.due)
    }

    /// Lets other tasks run, and time pass, in a loop that would otherwise never wait.
    pub async fn breathe(&mut self) {
        self.task.step_aside().await;
        self.due = self.due.max(self.task.tick());
    }

    /// Thinks, then sends a request to the `actor`th actor until it is answered or out of retries.
    ///
    /// This is one small state machine because nested futures would double the size of a task.
    #[inline]
    pub fn request(
        &mut self,
        actor: u16,
        request: A::Request,
    ) -> impl Future<Output = Reply<A::Answer>> {
        if self.crowd.thinks {
            let think = self
                .thought
                .take(&self.crowd.config.think, &mut self.task.random);
            self.postpone(think);
        }
        self.attempt = 0;
        let mut in_flight = None;
        poll_fn(move |context| {
            loop {
                if let Some(deadline) = in_flight {
                    match ready!(self.poll_reply(context, deadline)) {
                        Ok(answer) => {
                            self.succeed(A::meter(&request));
                            return Poll::Ready(Ok(answer));
                        }
                        Err(failure) if self.will_retry(A::meter(&request), failure) => {
                            in_flight = None
                        }
                        Err(failure) => return Poll::Ready(Err(failure)),
                    }
                }
                ready!(self.task.poll_until(context, self.due));
                if self.attempt == 0 {
                    self.begin(&request);
                }
                let deadline = *in_flight.insert(self.send(actor, &request));
                // No reply can be here before this task has yielded.
                ready!(self.task.poll_until(context, deadline));
            }
        })
    }

    /// Sends a question until it is answered, with no thinking and no limit on retries.
    pub async fn ask(&mut self, actor: u16, question: A::Request) -> A::Answer {
        self.ready().await;
        self.begin(&question);
        let mut pause = MILLISECOND;
        loop {
            let deadline = self.send(actor, &question);
            match poll_fn(|context| self.poll_reply(context, deadline)).await {
                Ok(answer) => {
                    self.succeed(None);
                    return answer;
                }
                Err(Failure::TimedOut) => {}
                // These fail at once, so asking again must take time.
                Err(Failure::Crashed | Failure::Rejected) => {
                    self.postpone(pause);
                    pause = (pause * 2).min(HOUR);
                    self.ready().await;
                }
            }
        }
    }

    #[inline]
    fn begin(&mut self, request: &A::Request) {
        self.request += 1;
        self.request_due = self.due;
        self.attempt = 0;
        if let Some(kind) = A::meter(request) {
            self.task.stage.meters.borrow_mut().sent(kind, self.due);
        }
    }

    /// Sends the next attempt, and returns when it times out.
    #[inline(always)]
    fn send(&mut self, actor: u16, request: &A::Request) -> Nanos {
        self.attempt = self.attempt.saturating_add(1);
        let deadline = self.crowd.config.timeout.map_or(NEVER, |timeout| {
            let patience = self.patience(timeout.0, request);
            self.task.tick().saturating_add(patience)
        });
        let stage = &self.task.stage;
        stage.digest((actor, self.request_id(), self.attempt, request));
        stage.aside(|| self.tell_sent(request));
        self.crowd.exchange.send(actor.into(), || Envelope {
            from: Address {
                id: self.request_id(),
                attempt: self.attempt,
                part: self.task.stage.place.part as u16,
                line: self.line,
                stamp: self.stamp,
                repeatable: self.crowd.repeatable && !A::is_question(request),
            },
            request: request.clone(),
            arrived: self.now(),
            deadline,
        });
        deadline
    }

    /// How long the current attempt may take. A question is asked until it is answered, so its
    /// timeout doubles with each attempt: one below the round trip would never hear an answer.
    #[inline(always)]
    fn patience(&self, timeout: Nanos, request: &A::Request) -> Nanos {
        if !A::is_question(request) {
            return timeout;
        }
        // At least half of all round trips take less than twice their mean.
        let one_way = self.task.stage.setting.plan.network.delay.mean();
        doubled(timeout, self.attempt, HOUR.max(one_way.saturating_mul(4)))
    }

    #[inline(always)]
    fn poll_reply(&mut self, context: &Context, deadline: Nanos) -> Poll<Reply<A::Answer>> {
        let reply = match self.crowd.exchange.take_reply(self.line) {
            Some(reply) => reply,
            None => Err(ready!(self.poll_timeout(context, deadline))),
        };
        self.stamp = self.stamp.wrapping_add(1);
        self.due = self.task.tick();
        // A clone, so that the reply itself can stay in registers.
        self.task.stage.aside(|| self.tell_heard(&reply.clone()));
        Poll::Ready(reply)
    }

    #[cold]
    fn poll_timeout(&self, context: &Context, deadline: Nanos) -> Poll<Failure> {
        ready!(self.task.poll_until(context, deadline));
        self.crowd.exchange.give_up(self.line);
        Poll::Ready(Failure::TimedOut)
    }

    #[cold]
    fn tell_sent(&self, sent: &A::Request) {
        let (request, attempt) = (self.request, self.attempt);
        note!(debug, self, request, attempt, "sends: {sent}");
        self.show(|attempt| Sight::Sends(attempt, sent));
    }

    #[cold]
    fn tell_heard(&self, reply: &Reply<A::Answer>) {
        let (request, attempt) = (self.request, self.attempt);
        match reply {
            Ok(answer) => note!(debug, self, request, attempt, "receives: {answer}"),
            Err(failure) => note!(debug, self, request, attempt, "{failure}"),
        }
        self.show(|attempt| Sight::Hears(attempt, shown(reply)));
    }

    fn show<'a>(&self, sight: impl FnOnce(Attempt) -> Sight<'a>) {
        let attempt = Attempt {
            request: self.request_id(),
            number: self.attempt,
        };
        self.task.stage.show(self.id(), self.now(), sight(attempt));
    }

    /// Ends the request with its answer. `kind` is its meter.
    #[inline(always)]
    fn succeed(&self, kind: Option<usize>) {
        let stage = &self.task.stage;
        stage.ended.update(|ended| ended + 1);
        if let Some(kind) = kind {
            let mut meters = stage.meters.borrow_mut();
            meters.answered(kind, self.request_id(), self.request_due, self.due);
        }
    }

    /// Tallies a failed attempt, and schedules another if one is left.
    #[cold]
    fn will_retry(&mut self, kind: Option<usize>, failure: Failure) -> bool {
        let retry = u64::from(self.attempt) <= self.crowd.config.retries;
        if let Some(kind) = kind {
            let mut meters = self.task.stage.meters.borrow_mut();
            meters.failed(kind, failure, retry, self.request_due, self.due);
        }
        if retry {
            let first = self.crowd.config.backoff.draw(&mut self.task.random);
            self.postpone(backoff(first, self.attempt));
        } else {
            self.task.stage.ended.update(|ended| ended + 1);
        }
        retry
    }
}

/// The wait before the `retry`th retry: `first`, doubled each time, but not past an hour.
fn backoff(first: Nanos, retry: u32) -> Nanos {
    doubled(first, retry, HOUR)
}

/// The `nth` of a series that starts at `first`, and doubles until it reaches `most`.
fn doubled(first: Nanos, nth: u32, most: Nanos) -> Nanos {
    first
        .saturating_mul(2_u64.saturating_pow(nth - 1))
        .min(most.max(first))
}

impl<A: Actor> Drop for Client<A> {
    fn drop(&mut self) {
        self.crowd.exchange.disconnect(self.line);
        if self.task.stage.stalled.get() {
            let violation = self.violation("the run stalled while this request awaited its answer");
            self.task.stage.unanswered.borrow_mut().fail(violation);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::SECOND;

    #[test]
    fn backoff_doubles_up_to_an_hour() {
        let waits = [1, 2, 3, 13, 1000].map(|retry| backoff(SECOND, retry));
        assert_eq!(waits, [SECOND, 2 * SECOND, 4 * SECOND, HOUR, HOUR]);
        assert_eq!(backoff(0, 1000), 0);
    }
}
