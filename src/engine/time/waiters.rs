//! The tasks of one thread, and what each waits for.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::task::Waker;

use super::ready::{ReadyTasks, TaskKey};
use super::timer_slots::{TieBreak, TimerSlots};
use crate::value::{NEVER, Nanos};

/// An `Option` would make every waiter a word longer.
const NO_TIMER: u32 = u32::MAX;

/// Waking only a task that waits lets a thousand messages to one actor cost one wake-up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum WaitState {
    /// It has never waited, so it has given no waker.
    New,
    Awake,
    /// Most waits need no timer, and then never touch the timer slots.
    Waiting,
    WaitingWithTimer,
    /// A message came before its timer, which is canceled when it next waits.
    AwakeWithTimer,
}

/// A task as its clock knows it. Whoever may have to wake the task holds it too.
#[derive(Debug)]
pub(crate) struct Waiter<M: ?Sized = ()> {
    /// Kept for the task's whole life, since cloning a waker costs two atomic operations.
    waker: OnceCell<Waker>,
    /// In place of that, for a task of the run queue.
    key: Cell<TaskKey>,
    state: Cell<WaitState>,
    /// Its number among the timer slots; [`NO_TIMER`] until its first timer.
    timer_slot: Cell<u32>,
    rank: TieBreak,
    /// What is left for the task when it is woken.
    pub mail: M,
}

/// A waiter with any kind of mail.
type AnyWaiter = Waiter<dyn Any>;

pub(in crate::engine) struct Waiters {
    pub ready: ReadyTasks,
    registered: Cell<u32>,
    /// How many tasks are running or about to.
    awake: Cell<usize>,
    /// When the first timer is due, since every reading of the clock asks for it.
    next_timer: Cell<Nanos>,
    timer_slots: RefCell<TimerSlots<Rc<AnyWaiter>>>,
    /// The tasks to wake when the signal notifies.
    listeners: RefCell<Vec<Rc<Waiter>>>,
}

impl Default for Waiters {
    fn default() -> Self {
        Self {
            ready: ReadyTasks::default(),
            registered: Cell::new(0),
            awake: Cell::new(0),
            next_timer: Cell::new(NEVER),
            timer_slots: RefCell::default(),
            listeners: RefCell::default(),
        }
    }
}

impl Waiters {
    #[inline]
    pub fn awake(&self) -> usize {
        self.awake.get()
    }

    #[inline]
    pub fn next_timer(&self) -> Nanos {
        self.next_timer.get()
    }

    /// Admits a new task. `salt` orders its timers among others of the same instant.
    pub fn register<M: Default>(&self, salt: u32) -> Rc<Waiter<M>> {
        self.awake.update(|awake| awake + 1);
        let serial = self.registered.get();
        self.registered.set(serial.wrapping_add(1));
        Rc::new(Waiter {
            waker: OnceCell::new(),
            key: Cell::new(TaskKey::NONE),
            state: Cell::new(WaitState::New),
            timer_slot: Cell::new(NO_TIMER),
            rank: TieBreak { salt, serial },
            mail: M::default(),
        })
    }

    /// Has the signal wake this task, which must live as long as the thread.
    pub fn listen(&self, waiter: &Rc<Waiter>) {
        self.listeners.borrow_mut().push(Rc::clone(waiter));
    }

    pub fn release<M: ?Sized>(&self, waiter: &Waiter<M>) {
        self.end_wait(waiter);
        self.awake.update(|awake| awake - 1);
        if waiter.timer_slot.get() != NO_TIMER {
            self.change(|timer_slots| timer_slots.remove(waiter.timer_slot.get()));
        }
    }

    #[inline]
    pub fn park<M: Any>(&self, waiter: &Rc<Waiter<M>>, waker: &Waker, deadline: Nanos) {
        if waiter.state.get() != WaitState::Awake && self.prepare(waiter, waker, deadline) {
            return;
        }
        waiter.state.set(WaitState::Waiting);
        self.awake.update(|awake| awake - 1);
        if deadline != NEVER {
            self.set_timer(waiter, deadline);
        }
    }

    /// Returns whether the task has gone back to its last wait, whose timer is still right.
    #[cold]
    fn prepare<M: ?Sized>(&self, waiter: &Waiter<M>, waker: &Waker, deadline: Nanos) -> bool {
        let resumes = waiter.state.get() == WaitState::AwakeWithTimer
            && self
                .timer_slots
                .borrow()
                .timers
                .due(waiter.timer_slot.get())
                == deadline;
        if resumes {
            waiter.state.set(WaitState::WaitingWithTimer);
            self.awake.update(|awake| awake - 1);
        } else {
            match self.ready.current.get() {
                TaskKey::NONE => _ = waiter.waker.get_or_init(|| waker.clone()),
                key => waiter.key.set(key),
            }
            self.end_wait(waiter);
        }
        resumes
    }

    /// Undoes what is left of a task's last wait.
    #[inline]
    fn end_wait<M: ?Sized>(&self, waiter: &Waiter<M>) {
        let state = waiter.state.replace(WaitState::Awake);
        if matches!(state, WaitState::Waiting | WaitState::WaitingWithTimer) {
            self.awake.update(|awake| awake + 1);
        }
        if let WaitState::WaitingWithTimer | WaitState::AwakeWithTimer = state {
            self.change(|timer_slots| timer_slots.timers.cancel(waiter.timer_slot.get()));
        }
    }

    #[inline(never)]
    fn set_timer<M: Any>(&self, waiter: &Rc<Waiter<M>>, due: Nanos) {
        self.change(|timer_slots| {
            if waiter.timer_slot.get() == NO_TIMER {
                let owner = Rc::<Waiter<M>>::clone(waiter);
                waiter.timer_slot.set(timer_slots.add(owner));
            }
            waiter.state.set(WaitState::WaitingWithTimer);
            timer_slots.timers.set(waiter.timer_slot.get(), due);
        });
    }

    #[inline]
    pub fn wake<M: ?Sized>(&self, waiter: &Waiter<M>) {
        if waiter.state.get() == WaitState::Waiting {
            return self.schedule(waiter, WaitState::Awake);
        }
        std::hint::cold_path();
        if waiter.state.get() == WaitState::WaitingWithTimer {
            self.schedule(waiter, WaitState::AwakeWithTimer);
        }
    }

    #[inline]
    fn schedule<M: ?Sized>(&self, waiter: &Waiter<M>, state: WaitState) {
        waiter.state.set(state);
        self.awake.update(|awake| awake + 1);
        match waiter.waker.get() {
            Some(waker) => waker.wake_by_ref(),
            None => self.ready.push(waiter.key.get()),
        }
    }

    /// Wakes the tasks whose timers are due.
    #[inline]
    pub fn fire(&self, now: Nanos) {
        let wake = |waiter: &Rc<AnyWaiter>| match waiter.state.get() {
            WaitState::WaitingWithTimer => self.schedule(waiter, WaitState::Awake),
            // A message has woken it already.
            _ => waiter.state.set(WaitState::Awake),
        };
        self.change(|timer_slots| timer_slots.fire(now, |it| it.rank, wake));
    }

    #[inline]
    fn change(&self, change: impl FnOnce(&mut TimerSlots<Rc<AnyWaiter>>)) {
        let mut timer_slots = self.timer_slots.borrow_mut();
        change(&mut timer_slots);
        self.next_timer.set(timer_slots.timers.next());
    }

    #[cold]
    pub fn wake_listeners(&self) {
        self.listeners.borrow().iter().for_each(|it| self.wake(it));
    }
}
