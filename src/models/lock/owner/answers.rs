//! What an owner makes of the firm's replies.

use std::cell::RefMut;

use super::{GaveUp, Holding, Owner};
use crate::models::lock::Serial;
use crate::models::lock::checks::BuyerChecks;
use crate::models::lock::firm::{Answer, Seller};
use crate::models::lock::tally::Recoveries;
use crate::sim::builtin::{Cause, Message, note};

impl<A: Seller> Owner<A> {
    #[inline(always)]
    pub(super) fn hear_sale(
        &mut self,
        reply: Result<Message<Answer>, Cause>,
    ) -> Result<(), GaveUp> {
        let Answer::Sold(parcel) = reply.map_err(|failure| self.give_up(failure))?.0 else {
            std::hint::cold_path();
            return Err(GaveUp);
        };
        self.checks().bought(&self.visitor.client, &parcel);
        self.holding = Holding::bought(parcel);
        self.has_bought = true;
        note!(
            info,
            self.visitor.client,
            request = self.request(),
            "buys lock {}",
            Serial::from(self.holding.serial())
        );
        Ok(())
    }

    #[inline(always)]
    pub(super) fn hear_combination(
        &mut self,
        reply: Result<Message<Answer>, Cause>,
    ) -> Result<(), GaveUp> {
        let Answer::Told(setting) = reply.map_err(|failure| self.give_up(failure))?.0 else {
            std::hint::cold_path();
            let serial = Serial::from(self.holding.serial());
            self.checks().disowned(&self.visitor.client, serial);
            self.count(|tally| tally.denied += 1);
            return Err(GaveUp);
        };
        let opens = self.holding.learn(setting);
        self.checks().recovered(&self.visitor.client, opens);
        note!(
            info,
            self.visitor.client,
            request = self.request(),
            "recovers the combination"
        );
        Ok(())
    }

    #[cold]
    pub(super) fn hear_denial(&self, reply: Result<Message<Answer>, Cause>) -> Result<(), GaveUp> {
        let answer = reply.map_err(|failure| self.give_up(failure))?.0;
        let (request, denied) = (self.request(), matches!(answer, Answer::Denied));
        self.checks().tried_wrongly(&self.visitor.client, denied);
        note!(
            info,
            self.visitor.client,
            request,
            "asks with a wrong lock or serial number: {answer:?}"
        );
        self.count(|tally| {
            tally.denied += u64::from(denied);
            tally.leaked += u64::from(!denied);
        });
        Ok(())
    }

    #[cold]
    fn give_up(&self, failure: Cause) -> GaveUp {
        let request = self.request();
        note!(
            info,
            self.visitor.client,
            request,
            "gives up the visit: the request {failure}"
        );
        GaveUp
    }

    /// Counts something of its last request.
    fn count(&self, count: impl Fn(&mut Recoveries)) {
        let due = self.visitor.client.request_due();
        self.market().recoveries.borrow_mut().count(due, count);
    }

    /// The number of its last request.
    fn request(&self) -> u64 {
        self.visitor.client.request_id().number
    }

    #[inline]
    fn checks(&self) -> RefMut<'_, BuyerChecks> {
        self.market().checks.borrow_mut()
    }
}
