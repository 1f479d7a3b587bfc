//! One replica of a service, as an actor.

use std::rc::Rc;

use super::message::{Done, Request};
use super::steps::Interpreter;
use crate::system::{Actor, Context, RandomStream, Responder};
use crate::value::Delay;

pub(super) struct Replica {
    pub interpreter: Rc<Interpreter<Self>>,
    /// Its service's place in the plan.
    pub service: usize,
    pub errors: RandomStream,
}

impl Actor for Replica {
    type Request = Request;
    type Answer = Done;

    const IS_SERVICE: bool = true;

    #[inline]
    fn service_time(&self, request: &Request) -> Option<&Delay> {
        Some(&self.interpreter.plan.services[self.service].endpoints[request.endpoint].service)
    }

    #[inline]
    fn handle(&mut self, request: &Request, responder: Responder, context: &mut Context<Done>) {
        let (service, endpoint) = (self.service, request.endpoint);
        let plan = &self.interpreter.plan.services[service];
        let errs = plan.endpoints[endpoint].errors.happens(&mut self.errors);
        match (plan.steps(endpoint), errs) {
            ([], false) => context.answer(responder, Done),
            ([], true) => context.error(responder),
            _ => {
                let it = Rc::clone(&self.interpreter);
                context.spawn(responder, plan.blocking, |caller| async move {
                    let steps = it.plan.services[service].steps(endpoint);
                    (it.take_all(&caller, steps, None).await && !errs).then_some(Done)
                });
            }
        }
    }

    fn crash(&mut self, _: &mut Context<Done>) {}
}
