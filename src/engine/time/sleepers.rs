//! The tasks of one part, and what each waits for.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::hint::black_box;
use std::rc::Rc;
use std::task::Waker;

use super::alarms::{Alarms, Rank};
use crate::value::{NEVER, Nanos};

/// An `Option` would make every sleeper a word longer.
const NO_ALARM: u32 = u32::MAX;

/// Waking only a task that waits lets a thousand messages to one actor cost one wake-up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    /// It has never waited, so it has given no waker.
    New,
    Awake,
    /// Most waits need no timer, and then never touch the alarms.
    Waiting,
    WaitingWithTimer,
    /// A message came before its timer, which is canceled when it next waits.
    AwakeWithTimer,
}

/// A task as its clock knows it. Whoever may have to wake the task holds it too.
#[derive(Debug)]
pub(crate) struct Sleeper<M: ?Sized = ()> {
    /// Kept for the task's whole life, since cloning a waker costs two atomic operations.
    waker: OnceCell<Waker>,
    state: Cell<State>,
    /// Its number among the alarms; [`NO_ALARM`] until its first timer.
    alarm: Cell<u32>,
    rank: Rank,
    /// What is left for the task when it is woken.
    pub mail: M,
}

/// A sleeper with any kind of mail.
type Anyone = Sleeper<dyn Any>;

#[derive(Debug)]
pub(super) struct Sleepers {
    enrolled: Cell<u32>,
    /// How many tasks are running or about to.
    awake: Cell<usize>,
    /// When the first timer is due, since every reading of the clock asks for it.
    next_timer: Cell<Nanos>,
    alarms: RefCell<Alarms<Rc<Anyone>>>,
    /// The tasks to wake when the bell rings.
    listeners: RefCell<Vec<Rc<Sleeper>>>,
}

impl Default for Sleepers {
    fn default() -> Self {
        Self {
            enrolled: Cell::new(0),
            awake: Cell::new(0),
            next_timer: Cell::new(NEVER),
            alarms: RefCell::default(),
            listeners: RefCell::default(),
        }
    }
}

impl Sleepers {
    #[inline]
    pub fn awake(&self) -> usize {
        self.awake.get()
    }

    #[inline]
    pub fn next_timer(&self) -> Nanos {
        self.next_timer.get()
    }

    /// Admits a new task. `salt` orders its timers among others of the same instant.
    pub fn enroll<M: Default>(&self, salt: u32) -> Rc<Sleeper<M>> {
        self.awake.update(|awake| awake + 1);
        let seniority = self.enrolled.replace(self.enrolled.get().wrapping_add(1));
        Rc::new(Sleeper {
            waker: OnceCell::new(),
            state: Cell::new(State::New),
            alarm: Cell::new(NO_ALARM),
            rank: Rank { salt, seniority },
            mail: M::default(),
        })
    }

    /// Has the bell wake this task, which must live as long as the part.
    pub fn listen(&self, sleeper: &Rc<Sleeper>) {
        self.listeners.borrow_mut().push(Rc::clone(sleeper));
    }

    pub fn release<M: ?Sized>(&self, sleeper: &Sleeper<M>) {
        self.end_wait(sleeper);
        self.awake.update(|awake| awake - 1);
        if sleeper.alarm.get() != NO_ALARM {
            self.alarms.borrow_mut().remove(sleeper.alarm.get());
        }
    }

    #[inline(always)]
    pub fn park<M: Any>(&self, sleeper: &Rc<Sleeper<M>>, waker: &Waker, deadline: Nanos) {
        if sleeper.state.get() != State::Awake {
            self.prepare(sleeper, waker);
        }
        sleeper.state.set(State::Waiting);
        self.awake.update(|awake| awake - 1);
        if deadline != NEVER {
            self.set_timer(sleeper, deadline);
        }
    }

    #[cold]
    fn prepare<M: ?Sized>(&self, sleeper: &Sleeper<M>, waker: &Waker) {
        sleeper.waker.get_or_init(|| waker.clone());
        self.end_wait(sleeper);
    }

    /// Undoes what is left of a task's last wait.
    #[inline]
    fn end_wait<M: ?Sized>(&self, sleeper: &Sleeper<M>) {
        let state = sleeper.state.replace(State::Awake);
        if matches!(state, State::Waiting | State::WaitingWithTimer) {
            self.awake.update(|awake| awake + 1);
        }
        if matches!(state, State::WaitingWithTimer | State::AwakeWithTimer) {
            self.change(|alarms| alarms.cancel(sleeper.alarm.get()));
        }
    }

    #[inline(never)]
    fn set_timer<M: Any>(&self, sleeper: &Rc<Sleeper<M>>, due: Nanos) {
        self.change(|alarms| {
            if sleeper.alarm.get() == NO_ALARM {
                let owner = Rc::<Sleeper<M>>::clone(sleeper);
                sleeper.alarm.set(alarms.add(owner, sleeper.rank));
            }
            sleeper.state.set(State::WaitingWithTimer);
            alarms.set(sleeper.alarm.get(), due);
        });
    }

    #[inline(always)]
    pub fn wake<M: ?Sized>(&self, sleeper: &Sleeper<M>) {
        if sleeper.state.get() == State::Waiting {
            return self.rouse(sleeper, State::Awake);
        }
        std::hint::cold_path();
        if sleeper.state.get() == State::WaitingWithTimer {
            self.rouse(sleeper, State::AwakeWithTimer);
        }
    }

    #[inline(always)]
    fn rouse<M: ?Sized>(&self, sleeper: &Sleeper<M>, state: State) {
        sleeper.state.set(state);
        self.awake.update(|awake| awake + 1);
        if let Some(waker) = sleeper.waker.get() {
            waker.wake_by_ref();
        }
    }

    /// Wakes the tasks whose timers are due.
    #[inline(always)]
    pub fn fire(&self, now: Nanos) {
        let wake = |sleeper: &Rc<Anyone>| match sleeper.state.get() {
            State::WaitingWithTimer => self.rouse(sleeper, State::Awake),
            // A message has woken it already.
            _ => sleeper.state.set(State::Awake),
        };
        // A long sleeper is out of the cache. Reading the next one now overlaps the two misses.
        let fetch = |sleeper: &Rc<Anyone>| _ = black_box(sleeper.state.get());
        self.change(|alarms| alarms.ring(now, wake, fetch));
    }

    #[inline(always)]
    fn change(&self, change: impl FnOnce(&mut Alarms<Rc<Anyone>>)) {
        let mut alarms = self.alarms.borrow_mut();
        change(&mut alarms);
        self.next_timer.set(alarms.next());
    }

    #[cold]
    pub fn wake_listeners(&self) {
        self.listeners.borrow().iter().for_each(|it| self.wake(it));
    }
}
