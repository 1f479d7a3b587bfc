//! What an owner makes of the firm's replies.

use std::cell::RefMut;

use super::{GaveUp, Holding, Owner};
use crate::engine::{Failure, note};
use crate::models::lock::Serial;
use crate::models::lock::checks::BuyerChecks;
use crate::models::lock::firm::{Answer, Seller};

impl<A: Seller> Owner<A> {
    #[inline(always)]
    pub(super) fn hear_sale(&mut self, reply: Result<Answer, Failure>) -> Result<(), GaveUp> {
        let Answer::Sold(parcel) = reply.map_err(|failure| self.give_up(failure))? else {
            std::hint::cold_path();
            return Err(GaveUp);
        };
        self.buyer_checks().bought(&self.client, &parcel);
        self.holding = Holding::bought(parcel);
        self.has_bought = true;
        note!(
            info,
            self.client,
            request = self.request(),
            "buys lock {}",
            Serial::from(self.holding.serial())
        );
        Ok(())
    }

    #[inline(always)]
    pub(super) fn hear_combination(
        &mut self,
        reply: Result<Answer, Failure>,
    ) -> Result<(), GaveUp> {
        let Answer::Told(setting) = reply.map_err(|failure| self.give_up(failure))? else {
            std::hint::cold_path();
            let serial = Serial::from(self.holding.serial());
            self.buyer_checks().disowned(&self.client, serial);
            self.count(self.client.request_due(), |tally| tally.denied += 1);
            return Err(GaveUp);
        };
        let opens = self.holding.learn(setting);
        self.buyer_checks().recovered(&self.client, opens);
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
        self.buyer_checks().tried_wrongly(&self.client, denied);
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
    fn buyer_checks(&self) -> RefMut<'_, BuyerChecks> {
        self.buyers.buyer_checks.borrow_mut()
    }
}
