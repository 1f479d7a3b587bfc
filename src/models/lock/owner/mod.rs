//! An owner: a task that walks through its crowd's steps, visit after visit.
//!
//! An owner is a state machine rather than `async` code on a `Task`: there are millions, and their
//! speed is that of a stress test.

mod answers;
mod holding;
mod steps;

use std::cell::RefCell;
use std::rc::Rc;
use std::task::{Poll, ready};

use slab::Slab;

use self::holding::Holding;
use super::checks::{BuyerChecks, Customer};
use super::firm::{Answer, Firm, Request};
use super::serial::Numbering;
use super::step::Step;
use super::tally::Recoveries;
use crate::engine::{
    AnswerAll, CallKey, Core, Engine, Express, Members, NewCall, Process, ProcessKey,
    ReplicaChoice, SiteKey, TaskKey, TiePhase, TimerKey, Wakeup, Windowed, spawn_member,
};
use crate::sim::Actor;
use crate::sim::builtin::{MailOf, Message};
use crate::value::{Delay, Nanos};

/// What all owners on one thread share.
pub(super) struct Market {
    pub shards: u16,
    pub dial_size: u32,
    pub numbering: Numbering,
    pub checks: RefCell<BuyerChecks>,
    pub recoveries: RefCell<Windowed<Recoveries>>,
}

impl Market {
    /// The shard to ask about a serial number, which may be made up.
    fn shard_of(&self, serial: u64) -> u16 {
        self.numbering
            .spot(serial.into())
            .shard()
            .min(self.shards - 1)
    }
}

/// What the owners of one crowd do.
pub(super) struct Routine {
    pub market: Rc<Market>,
    pub steps: Box<[Step]>,
    /// The delay before each request.
    pub think: Delay,
}

/// The owners of one crowd on one thread.
struct Owners {
    routine: Routine,
    engine: Rc<Engine>,
    mail: Rc<MailOf<Firm>>,
    /// Takes the place of `mail` if the crowd's calls can neither fail nor wait.
    express: Option<Rc<Express<Request, Answer>>>,
    site: SiteKey,
    process: ProcessKey,
    /// The owners' states in virtual time. On the real clock, each owner's state is in its tokio
    /// task.
    states: RefCell<Slab<OwnerState>>,
}

/// An owner on the real clock.
struct SpawnedOwner {
    crowd: Rc<Owners>,
    state: OwnerState,
}

/// The token of every spawned owner, which the core wakes by its task alone.
const SPAWNED: u32 = u32::MAX;

/// What an owner waits for.
#[derive(Clone, Copy)]
enum Awaited {
    Visit,
    /// The owner can take its next step.
    Nothing,
    Wait(TimerKey),
    /// The end of its thought before the request of its next step.
    Thought(TimerKey),
    Sale(Question),
    Combination(Question),
    Denial(Question),
}

/// A request whose answer an owner waits for.
#[derive(Clone, Copy)]
enum Question {
    Call(CallKey),
    Express { kind: u16 },
}

struct OwnerState {
    task: TaskKey,
    awaited: Awaited,
    next_step: u32,
    holding: Holding,
    /// When its last request was due.
    asked: Nanos,
    /// The shard that sold its lock.
    seller: u16,
    /// Whether it has bought a lock in this visit.
    has_bought: bool,
}

/// One owner in the middle of its turn.
struct Owner<'a> {
    core: &'a mut Core,
    crowd: &'a Owners,
    state: &'a mut OwnerState,
    token: u32,
}

/// The visit cannot go on.
struct GaveUp;

impl Routine {
    /// The members of a crowd that reaches the firm through `site`.
    pub fn members(
        self,
        engine: &Rc<Engine>,
        site: SiteKey,
        answer_all: Option<AnswerAll<Request, Answer>>,
    ) -> Members {
        // Each thread takes express calls, even if it cannot make them itself.
        let express = answer_all.map(|answer_all| Express::of(engine, site, answer_all));
        let express = express.filter(|_| engine.core().is_express(site));
        let owners = engine.add_process(|process| Owners {
            routine: self,
            engine: Rc::clone(engine),
            mail: MailOf::<Firm>::of(engine),
            express,
            site,
            process,
            states: RefCell::default(),
        });
        Box::new(move |task| owners.add(task))
    }
}

impl Owners {
    fn add(self: &Rc<Self>, task: TaskKey) -> Wakeup {
        let state = OwnerState {
            task,
            awaited: Awaited::Visit,
            next_step: 0,
            holding: Holding::nothing(),
            asked: 0,
            seller: 0,
            has_bought: false,
        };
        if !self.engine.is_real() {
            return self.wakeup(self.states.borrow_mut().insert(state) as u32);
        }
        let crowd = Rc::clone(self);
        let mut owner = SpawnedOwner { crowd, state };
        spawn_member(&self.engine, task, move |engine| {
            let SpawnedOwner { crowd, state } = &mut owner;
            crowd.poll_owner(&mut engine.core(), state, SPAWNED)
        });
        self.wakeup(SPAWNED)
    }

    /// Lets an owner go on until it must wait. Ready once it has made its last visit.
    fn poll_owner(&self, core: &mut Core, state: &mut OwnerState, token: u32) -> Poll<()> {
        let mut owner = Owner {
            core,
            crowd: self,
            state,
            token,
        };
        owner.take_steps()
    }

    #[inline]
    fn wakeup(&self, token: u32) -> Wakeup {
        Wakeup {
            process: self.process,
            token,
        }
    }
}

impl Process for Owners {
    fn resume(&self, task: TaskKey, token: u32) {
        let states = &mut *self.states.borrow_mut();
        let Some(state) = states
            .get_mut(token as usize)
            .filter(|state| state.task == task)
        else {
            return;
        };
        if self
            .poll_owner(&mut self.engine.core(), state, token)
            .is_ready()
        {
            states.remove(token as usize);
        }
    }
}

impl Drop for SpawnedOwner {
    /// The core keeps no record of an express call, so it cannot count one that a halt cuts short.
    fn drop(&mut self) {
        use Awaited::{Combination, Denial, Sale};
        if let Sale(question) | Combination(question) | Denial(question) = self.state.awaited
            && let Question::Express { kind } = question
        {
            let mut core = self.crowd.engine.core();
            core.cut_express_call_short(self.crowd.site, kind, self.state.asked);
        }
    }
}

impl Owner<'_> {
    /// Reborrows the owner, for a function off the hot path of a stress test. Passing that function
    /// a copy lets the compiler keep the original in registers.
    #[inline]
    fn copy(&mut self) -> Owner<'_> {
        Owner {
            core: self.core,
            crowd: self.crowd,
            state: self.state,
            token: self.token,
        }
    }

    #[inline]
    fn take_steps(&mut self) -> Poll<()> {
        let task = self.state.task;
        let steps = &self.crowd.routine.steps;
        loop {
            let has_thought = matches!(self.state.awaited, Awaited::Thought(_));
            let outcome = match self.state.awaited {
                Awaited::Visit => {
                    if !ready!(self.core.begin_visit(task)) {
                        return Poll::Ready(());
                    }
                    self.state.next_step = 0;
                    self.state.has_bought = false;
                    Ok(())
                }
                Awaited::Nothing => Ok(()),
                Awaited::Wait(timer) | Awaited::Thought(timer) if self.core.has_fired(timer) => {
                    Ok(())
                }
                Awaited::Wait(_) | Awaited::Thought(_) => return Poll::Pending,
                Awaited::Sale(question)
                | Awaited::Combination(question)
                | Awaited::Denial(question) => ready!(self.poll_answer(question)),
            };
            let next_step = steps
                .get(self.state.next_step as usize)
                .filter(|_| outcome.is_ok());
            let Some(step) = next_step else {
                self.core.end_visit(task, outcome.is_ok());
                self.state.awaited = Awaited::Visit;
                continue;
            };
            if !has_thought && let Some(timer) = self.think_before(step) {
                self.state.awaited = Awaited::Thought(timer);
                return Poll::Pending;
            }
            self.state.next_step += 1;
            self.take_step(step);
            if !matches!(self.state.awaited, Awaited::Nothing) {
                return Poll::Pending;
            }
        }
    }

    /// Begins to think, if the step makes a request and the thought takes any time.
    #[inline]
    fn think_before(&mut self, step: &Step) -> Option<TimerKey> {
        let think = &self.crowd.routine.think;
        if matches!(think, Delay::Fixed(0)) || !step.asks_the_firm() {
            return None;
        }
        let time = think.draw(self.core.random(self.state.task));
        self.copy().sleep(time)
    }

    /// Sets a timer, unless the time is zero.
    fn sleep(&mut self, time: Nanos) -> Option<TimerKey> {
        let due = self.core.now().saturating_add(time);
        let wakeup = self.crowd.wakeup(self.token);
        (time > 0).then(|| {
            self.core
                .set_timer(self.state.task, wakeup, due, TiePhase::Beginnings)
        })
    }

    /// Sends a request to a shard. Retries go to the same shard, because that shard has the state.
    #[inline(always)]
    fn ask(&mut self, shard: u16, request: Request) -> Question {
        self.state.asked = self.core.now();
        let kind = Firm::kind(&request) as u16;
        let Some(express) = &self.crowd.express else {
            return Question::Call(self.copy().call(shard, kind, request));
        };
        express.send(self.core, self.state.task, shard, request);
        Question::Express { kind }
    }

    #[inline(never)]
    fn call(&mut self, shard: u16, kind: u16, request: Request) -> CallKey {
        let mail = &self.crowd.mail;
        let request = Message(request);
        let call = NewCall {
            task: self.state.task,
            parent: None,
            site: self.crowd.site,
            replica: ReplicaChoice::Only(shard),
            kind: Some(kind),
            hash: mail.hash(&request),
        };
        mail.keep_request(self.core.next_call_key(), request);
        self.core.call(call, self.crowd.wakeup(self.token))
    }

    #[inline]
    fn market(&self) -> &Market {
        &self.crowd.routine.market
    }

    #[inline]
    fn customer(&self) -> Customer<'_> {
        Customer {
            core: self.core,
            task: self.state.task,
        }
    }
}
