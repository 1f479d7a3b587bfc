//! Where replies are left: in reusable slots, which need no atomic operation.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::Waker;

use super::message::{Reply, SlotKey};
use super::time::{Waiter, Waiters};

/// One of the two attempts that a call can have under way at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The first attempt, or a retry.
    Primary,
    Hedge,
}

/// A slot for the replies to one call at a time, which are of the kind `T`.
pub(crate) struct ReplySlot<T> {
    /// The answer, or else the last failure.
    reply: Cell<Option<Reply<T>>>,
    /// That of the last primary attempt. Its hedge has the next.
    stamp: Cell<u32>,
    /// By role. The slot is deaf to an attempt that is not awaited.
    awaited: [Cell<bool>; 2],
    answered_by: Cell<Role>,
}

impl<T> Default for ReplySlot<T> {
    fn default() -> Self {
        Self {
            reply: Cell::new(None),
            stamp: Cell::new(0),
            awaited: Default::default(),
            answered_by: Cell::new(Role::Primary),
        }
    }
}

impl<T> ReplySlot<T> {
    /// Begins to await an attempt, and gives its stamp.
    #[inline]
    pub(super) fn open(&self, role: Role) -> u32 {
        if role == Role::Primary {
            self.stamp.update(|stamp| stamp.wrapping_add(2));
        }
        self.awaited[role as usize].set(true);
        self.stamp.get().wrapping_add(role as u32)
    }

    #[inline]
    pub(super) fn close(&self, role: Role) {
        self.awaited[role as usize].set(false);
    }

    #[inline]
    pub(super) fn awaits(&self, role: Role) -> bool {
        self.awaited[role as usize].get()
    }

    #[inline]
    pub(super) fn take(&self) -> Option<Reply<T>> {
        self.reply.take()
    }

    /// Which attempt the last reply was to.
    pub(super) fn answered_by(&self) -> Role {
        self.answered_by.get()
    }

    /// The role of the attempt with this stamp, if it is awaited.
    #[inline(always)]
    fn role_of(&self, stamp: u32) -> Option<Role> {
        let role = match stamp.wrapping_sub(self.stamp.get()) {
            0 => Role::Primary,
            1 => Role::Hedge,
            _ => return None,
        };
        self.awaits(role).then_some(role)
    }

    /// Takes a reply if it is awaited, and tells whether it was. An answer ends both attempts.
    #[inline(always)]
    fn offer(&self, stamp: u32, reply: Reply<T>) -> bool {
        let Some(role) = self.role_of(stamp) else {
            return false;
        };
        match reply {
            Ok(_) => self.awaited.iter().for_each(|awaited| awaited.set(false)),
            Err(_) => self.close(role),
        }
        self.answered_by.set(role);
        self.reply.set(Some(reply));
        true
    }
}

/// The slot of one call that a job makes. A task may have any number of them.
pub(super) struct JobSlot<T> {
    pub number: u32,
    pub replies: ReplySlot<T>,
    pub waker: RefCell<Waker>,
}

/// The numbers of jobs' slots begin here, far above those of clients.
const FIRST_OF_JOBS: u32 = 1 << 31;

/// Empty while its number is vacant, or it would keep the memory of a task that has ended.
type Occupant<T> = Option<Rc<Waiter<ReplySlot<T>>>>;

/// The slots of one thread's callers, by the numbers that messages carry.
pub(super) struct ReplySlots<T> {
    clients: RefCell<Vec<Occupant<T>>>,
    /// Each with the stamp that its next client goes on from.
    vacant: RefCell<Vec<SlotKey>>,
    jobs: RefCell<Vec<Rc<JobSlot<T>>>>,
    spare: RefCell<Vec<Rc<JobSlot<T>>>>,
}

impl<T> ReplySlots<T> {
    pub fn new() -> Self {
        Self {
            clients: RefCell::default(),
            vacant: RefCell::default(),
            jobs: RefCell::default(),
            spare: RefCell::default(),
        }
    }

    pub fn expect(&self, clients: usize) {
        self.clients.borrow_mut().reserve(clients);
    }

    /// Gives a client's slot a number.
    pub fn connect(&self, client: &Rc<Waiter<ReplySlot<T>>>) -> u32 {
        let mut clients = self.clients.borrow_mut();
        let SlotKey { slot, stamp } = self.vacant.borrow_mut().pop().unwrap_or_else(|| {
            clients.push(None);
            let slot = clients.len() as u32 - 1;
            SlotKey { slot, stamp: 0 }
        });
        client.mail.stamp.set(stamp);
        clients[slot as usize] = Some(Rc::clone(client));
        slot
    }

    pub fn disconnect(&self, slot: u32) {
        if let Some(client) = self.clients.borrow_mut()[slot as usize].take() {
            let stamp = client.mail.stamp.get();
            self.vacant.borrow_mut().push(SlotKey { slot, stamp });
        }
    }

    /// A slot for one call of a job.
    #[inline]
    pub fn acquire(&self) -> Rc<JobSlot<T>> {
        self.spare.borrow_mut().pop().unwrap_or_else(|| {
            let mut all = self.jobs.borrow_mut();
            let slot = Rc::new(JobSlot {
                number: FIRST_OF_JOBS + all.len() as u32,
                replies: ReplySlot::default(),
                waker: RefCell::new(Waker::noop().clone()),
            });
            all.push(Rc::clone(&slot));
            slot
        })
    }

    /// Takes back a slot that awaits nothing.
    #[inline]
    pub fn release(&self, slot: Rc<JobSlot<T>>) {
        slot.replies.take();
        self.spare.borrow_mut().push(slot);
    }

    /// Whether a job still waits for this attempt.
    #[inline]
    pub fn job_awaits(&self, to: SlotKey) -> bool {
        let job = &self.jobs.borrow()[(to.slot - FIRST_OF_JOBS) as usize];
        job.replies.role_of(to.stamp).is_some()
    }

    /// Hands a reply to its caller, unless that no longer waits for the attempt.
    #[inline(always)]
    pub fn deliver(&self, to: SlotKey, reply: Reply<T>, waiters: &Waiters) {
        match self.clients.borrow().get(to.slot as usize) {
            Some(Some(client)) => {
                if client.mail.offer(to.stamp, reply) {
                    waiters.wake(client);
                }
            }
            Some(None) => {}
            None => self.deliver_to_job(to, reply),
        }
    }

    #[inline(never)]
    fn deliver_to_job(&self, to: SlotKey, reply: Reply<T>) {
        let job = &self.jobs.borrow()[(to.slot - FIRST_OF_JOBS) as usize];
        if job.replies.offer(to.stamp, reply) {
            job.waker.borrow().wake_by_ref();
        }
    }
}
