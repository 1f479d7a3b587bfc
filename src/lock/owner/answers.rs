//! What an owner makes of the firm's replies.

use std::cell::RefMut;

use super::{GaveUp, Owner};
use crate::engine::{Failure, note};
use crate::lock::checks::Witness;
use crate::lock::firm::{Answer, Seller};
use crate::lock::{Sale, Serial};

impl<A: Seller> Owner<A> {
    #[inline(always)]
    pub(super) fn hear_sale(&mut self, reply: Result<Answer, Failure>) -> Result<(), GaveUp> {
        let Answer::Sold(parcel) = reply.map_err(|failure| self.give_up(failure))? else {
            return Err(GaveUp);
        };
        self.witness().bought(&self.client, &parcel);
        let Sale {
            lock,
            combination,
            serial,
        } = parcel.into();
        (self.lock, self.remembered, self.serial) = (lock, combination, parcel.serial);
        self.has_bought = true;
        note!(
            info,
            self.client,
            request = self.request(),
            "buys lock {serial}"
        );
        Ok(())
    }

    #[inline(always)]
    pub(super) fn hear_combination(
        &mut self,
        reply: Result<Answer, Failure>,
    ) -> Result<(), GaveUp> {
        let Answer::Told(setting) = reply.map_err(|failure| self.give_up(failure))? else {
            let serial = Serial::from(self.serial);
            self.witness().disowned(&self.client, serial);
            self.count(self.client.request_due(), |tally| tally.denied += 1);
            return Err(GaveUp);
        };
        self.witness()
            .recovered(&self.client, &self.lock, setting.into());
        self.remembered = setting.into();
        note!(
            info,
            self.client,
            request = self.request(),
            "recovers the combination"
        );
        Ok(())
    }

    #[inline(never)]
    pub(super) fn hear_denial(&self, reply: Result<Answer, Failure>) -> Result<(), GaveUp> {
        let answer = reply.map_err(|failure| self.give_up(failure))?;
        let (request, denied) = (self.request(), matches!(answer, Answer::Denied));
        self.witness().tried_wrongly(&self.client, denied);
        note!(
            info,
            self.client,
            request,
            "asks with a wrong lock or serial number: {answer}"
        );
        self.count(self.client.request_due(), |tally| {
            tally.denied += u64::from(denied);
            tally.leaked += u64::from(!denied);
        });
        Ok(())
    }

    #[cold]
    fn give_up(&self, failure: Failure) -> GaveUp {
        let request = self.request();
        note!(
            info,
            self.client,
            request,
            "gives up the visit: the request {failure}"
        );
        GaveUp
    }

    /// The number of its last request.
    fn request(&self) -> u64 {
        self.client.request_id().number
    }

    #[inline]
    pub(super) fn witness(&self) -> RefMut<'_, Witness> {
        self.buyers.witness.borrow_mut()
    }
}
