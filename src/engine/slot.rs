//! Where replies are left: each client has one reusable slot, which needs no atomic operation.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::message::{Reply, SlotKey};
use super::time::{Waiter, Waiters};

/// A client's slot for a reply of the kind `T`.
pub(crate) struct ReplySlot<T> {
    reply: Cell<Option<Reply<T>>>,
    /// Only a reply with this stamp is taken. It moves on when an attempt ends.
    stamp: Cell<u32>,
}

impl<T> Default for ReplySlot<T> {
    fn default() -> Self {
        Self {
            reply: Cell::new(None),
            stamp: Cell::new(0),
        }
    }
}

impl<T> ReplySlot<T> {
    /// That of the attempt under way, or else of the next.
    #[inline]
    pub(super) fn stamp(&self) -> u32 {
        self.stamp.get()
    }

    #[inline]
    pub(super) fn take(&self) -> Option<Reply<T>> {
        self.reply.take()
    }

    /// Ends the attempt under way. The slot is deaf to it from now on.
    #[inline]
    pub(super) fn settle(&self, reply: Option<Reply<T>>) {
        self.stamp.update(|stamp| stamp.wrapping_add(1));
        self.reply.set(reply);
    }
}

/// Empty while its number is vacant, or it would keep the memory of a task that has ended.
type Occupant<T> = Option<Rc<Waiter<ReplySlot<T>>>>;

/// The slots of one thread's clients, by the numbers that messages carry.
pub(super) struct ReplySlots<T> {
    clients: RefCell<Vec<Occupant<T>>>,
    /// Each with the stamp that its next client begins at.
    vacant: RefCell<Vec<SlotKey>>,
}

impl<T> ReplySlots<T> {
    pub fn new() -> Self {
        Self {
            clients: RefCell::default(),
            vacant: RefCell::default(),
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
            let stamp = client.mail.stamp().wrapping_add(1);
            self.vacant.borrow_mut().push(SlotKey { slot, stamp });
        }
    }

    /// Hands a reply to its client, unless it no longer waits for that attempt.
    #[inline(always)]
    pub fn deliver(&self, to: SlotKey, reply: Reply<T>, waiters: &Waiters) {
        if let Some(client) = &self.clients.borrow()[to.slot as usize]
            && client.mail.stamp() == to.stamp
        {
            client.mail.settle(Some(reply));
            waiters.wake(client);
        }
    }
}
