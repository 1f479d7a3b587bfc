//! Takes the steps of a request or a visit. Each method tells whether it went well.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::message::Request;
use super::plan::{Action, Plan, Step};
use crate::system::ReplicaChoice::{self, First, Routed};
use crate::system::{Actor, Connection, JobContext, note};
use crate::value::Delay;

/// The plan as one thread has it.
pub(super) struct Interpreter<A: Actor> {
    pub plan: Arc<Plan>,
    /// One for each of the plan's calls.
    pub connections: Vec<Connection<A>>,
}

impl<A: Actor<Request = Request>> Interpreter<A> {
    /// Takes steps in turn, up to the first that fails. A client may `think` before each that calls.
    pub async fn take_all(
        &self,
        caller: &JobContext,
        steps: &[Step],
        think: Option<&Delay>,
    ) -> bool {
        for step in steps.iter().filter(|step| caller.happens(step.chance)) {
            if let Some(think) = think.filter(|_| step.makes_calls()) {
                caller.sleep(caller.draw(think)).await;
            }
            let went_well = match step.action {
                Action::Call(call) => self.call(caller, call, Routed).await || step.is_optional,
                // Boxed, since the rarer steps would double the size of every visit and handler.
                _ => Box::pin(self.take(caller, step)).await,
            };
            if !went_well {
                return false;
            }
        }
        true
    }

    async fn take(&self, caller: &JobContext, step: &Step) -> bool {
        let went_well = match step.action {
            Action::Call(call) => self.call(caller, call, Routed).await,
            Action::FanOut { call, count, need } => {
                let replicas = self.connections[call].choose_many(caller, count);
                let calls = replicas
                    .into_iter()
                    .map(|it| self.call(caller, call, First(it)));
                quorum(calls.collect(), need).await
            }
            Action::All { ref steps, need } => {
                let taken = steps.iter().filter(|step| caller.happens(step.chance));
                quorum(taken.map(|step| self.take(caller, step)).collect(), need).await
            }
            Action::Work(ref time) => {
                caller.work(caller.draw(time)).await;
                true
            }
            Action::Wait(ref time) => {
                caller.sleep(caller.draw(time)).await;
                true
            }
        };
        went_well || step.is_optional
    }

    async fn call(&self, caller: &JobContext, call: usize, replica: ReplicaChoice) -> bool {
        let plan = &self.plan.calls[call];
        let request = Request {
            endpoint: plan.endpoint,
            label: caller.is_observed().then(|| Arc::clone(&plan.label)),
        };
        let reply = self.connections[call].call(caller, replica, request).await;
        if let Err(failure) = &reply {
            note!(
                info,
                caller,
                origin = caller.origin(),
                "gives up on {}: {failure}",
                plan.label
            );
        }
        reply.is_ok()
    }
}

/// Waits until `need` of them have gone well, or all if there are fewer, or until that is out of
/// reach. The rest are canceled.
async fn quorum(mut pending: FuturesUnordered<impl Future<Output = bool>>, need: usize) -> bool {
    let mut missing = need.min(pending.len());
    while (1..=pending.len()).contains(&missing) {
        missing -= usize::from(pending.next().await == Some(true));
    }
    missing == 0
}
