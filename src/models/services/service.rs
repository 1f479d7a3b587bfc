//! One replica of a service, as an actor.

use std::rc::Rc;

use super::message::{Done, Request};
use super::steps::Interpreter;
use crate::sim::builtin::RandomStream;
use crate::sim::{Actor, Context, Delay, Responder};

pub(super) struct Replica {
    pub interpreter: Rc<Interpreter<Self>>,
    /// Its service's place in the plan.
    pub service: usize,
    pub errors: RandomStream,
}

impl Actor for Replica {
    type Request = Request;
    type Reply = Done;
    type Durable = ();

    #[inline]
    fn service_time(&self, request: &Request) -> Option<&Delay> {
        Some(&self.interpreter.plan.services[self.service].endpoints[request.endpoint].service)
    }

    #[inline]
    fn handle(&mut self, request: Request, responder: Responder<Done>, context: &Context<Self>) {
        let (service, endpoint) = (self.service, request.endpoint);
        let plan = &self.interpreter.plan.services[service];
        let errs = plan.endpoints[endpoint].errors.happens(&mut self.errors);
        if plan.steps(endpoint).is_empty() {
            return answer(responder, !errs);
        }
        let it = Rc::clone(&self.interpreter);
        let work = async move |context: &Context<Self>| {
            let steps = it.plan.services[service].steps(endpoint);
            let went_well = it.take_all(context, steps, None).await.is_ok();
            answer(responder, went_well && !errs);
        };
        match plan.blocking {
            true => context.spawn_blocking(work),
            false => context.spawn(work),
        }
    }

    /// It has nothing to lose, and must not draw the same errors again.
    fn survive_crash(self, _: &Context<Self>) -> Option<Self> {
        Some(self)
    }
}

#[inline]
fn answer(responder: Responder<Done>, went_well: bool) {
    match went_well {
        true => responder.reply(Done),
        false => responder.fail(),
    }
}
