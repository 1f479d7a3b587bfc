//! What an owner makes of the firm's replies.

use std::cell::RefMut;
use std::task::Poll;

use super::{Awaited, GaveUp, Holding, Owner, Question};
use crate::engine::{CallKey, note};
use crate::models::lock::Serial;
use crate::models::lock::checks::BuyerChecks;
use crate::models::lock::firm::Answer;
use crate::models::lock::tally::Recoveries;

impl Owner<'_> {
    /// Takes in the answer to its request. If that has failed, it gives up the visit.
    #[inline]
    pub(super) fn poll_answer(&mut self, question: Question) -> Poll<Result<(), GaveUp>> {
        let kind = match question {
            Question::Call(call) => return self.copy().poll_call(call),
            Question::Express { kind } => kind,
        };
        let task = self.state.task;
        let express = self.crowd.express.as_ref();
        let Some(answer) = express.and_then(|express| express.take_answer(task)) else {
            return Poll::Pending;
        };
        self.core
            .end_express_call(task, self.crowd.site, kind, self.state.asked);
        Poll::Ready(self.handle_answer(answer))
    }

    #[inline(never)]
    fn poll_call(&mut self, call: CallKey) -> Poll<Result<(), GaveUp>> {
        self.core.take_outcome(call).map(|outcome| match outcome {
            Ok(answered) => self.handle_answer(self.crowd.mail.take_answer(answered).0),
            Err(failure) => {
                note!(
                    info,
                    self.customer(),
                    request = self.request(),
                    "gives up the visit: the request {failure}"
                );
                Err(GaveUp)
            }
        })
    }

    #[inline(always)]
    fn handle_answer(&mut self, answer: Answer) -> Result<(), GaveUp> {
        match self.state.awaited {
            Awaited::Sale(_) => self.handle_sale(answer),
            Awaited::Combination(_) => self.handle_combination(answer),
            _ => {
                self.copy().handle_denial(answer);
                Ok(())
            }
        }
    }

    #[inline]
    fn handle_sale(&mut self, answer: Answer) -> Result<(), GaveUp> {
        let Answer::Sold(parcel) = answer else {
            return Err(GaveUp);
        };
        self.checks().bought(self.customer(), &parcel);
        self.state.holding = Holding::bought(parcel);
        self.state.has_bought = true;
        note!(
            info,
            self.customer(),
            request = self.request(),
            "buys lock {}",
            Serial::from(parcel.serial)
        );
        Ok(())
    }

    #[inline]
    fn handle_combination(&mut self, answer: Answer) -> Result<(), GaveUp> {
        let Answer::Told(setting) = answer else {
            self.copy().handle_disowning();
            return Err(GaveUp);
        };
        let opens = self.state.holding.learn(setting);
        self.checks().recovered(self.customer(), opens);
        note!(
            info,
            self.customer(),
            request = self.request(),
            "recovers the combination"
        );
        Ok(())
    }

    /// The firm has denied the rightful owner.
    #[cold]
    fn handle_disowning(&self) {
        self.checks()
            .disowned(self.customer(), Serial::from(self.state.holding.serial()));
        self.count(|tally| tally.denied += 1);
    }

    #[inline(never)]
    fn handle_denial(&self, answer: Answer) {
        let denied = matches!(answer, Answer::Denied);
        self.checks().tried_wrongly(self.customer(), denied);
        note!(
            info,
            self.customer(),
            request = self.request(),
            "asks with a wrong lock or serial number: {answer:?}"
        );
        self.count(|tally| {
            tally.denied += u64::from(denied);
            tally.leaked += u64::from(!denied);
        });
    }

    /// Counts something of its last request.
    fn count(&self, count: impl Fn(&mut Recoveries)) {
        self.market()
            .recoveries
            .borrow_mut()
            .count(self.state.asked, count);
    }

    /// The number of its last request.
    #[inline]
    fn request(&self) -> u64 {
        self.customer().request_id().number
    }

    #[inline]
    fn checks(&self) -> RefMut<'_, BuyerChecks> {
        self.market().checks.borrow_mut()
    }
}
