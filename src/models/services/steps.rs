//! Takes the steps of a request or a visit.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::message::Request;
use super::plan::{Action, Plan, Step};
use crate::sim::builtin::{cause, note, origin};
use crate::sim::{Actor, Address, Delay, Failure, Group, Task};

/// The plan as one thread has it.
pub(super) struct Interpreter<A> {
    pub plan: Arc<Plan>,
    /// The target of each of the plan's calls, as that reaches it.
    pub targets: Vec<Group<A>>,
    /// Whether messages are displayed anywhere.
    pub is_observed: bool,
}

impl<A: Actor<Request = Request>> Interpreter<A> {
    /// Takes steps in turn, up to the first that fails. A client may `think` before each that calls.
    pub async fn take_all(
        &self,
        caller: &Task,
        steps: &[Step],
        think: Option<&Delay>,
    ) -> Result<(), Failure> {
        for step in steps.iter().filter(|step| caller.chance(step.chance.get())) {
            if let Some(think) = think.filter(|_| step.makes_calls()) {
                caller.sleep(caller.draw(think)).await;
            }
            let went_well = match step.action {
                Action::Call(call) => {
                    self.call(caller, call, self.targets[call].into()).await || step.is_optional
                }
                // Boxed, since the rarer steps would double the size of every visit and handler.
                _ => Box::pin(self.take(caller, step)).await,
            };
            if !went_well {
                return Err(Failure::GaveUp);
            }
        }
        Ok(())
    }

    /// Tells whether it went well, as do the functions below.
    async fn take(&self, caller: &Task, step: &Step) -> bool {
        let went_well = match step.action {
            Action::Call(call) => self.call(caller, call, self.targets[call].into()).await,
            Action::FanOut { call, count, need } => {
                let replicas = caller.choose(self.targets[call], count);
                let calls = replicas.map(|to| self.call(caller, call, to.or_any()));
                quorum(calls.collect(), need).await
            }
            Action::All { ref steps, need } => {
                let taken = steps.iter().filter(|step| caller.chance(step.chance.get()));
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

    async fn call(&self, caller: &Task, call: usize, to: Address<A>) -> bool {
        let plan = &self.plan.calls[call];
        let request = Request {
            endpoint: plan.endpoint,
            label: self.is_observed.then(|| Arc::clone(&plan.label)),
        };
        let reply = caller.call(to, request).await;
        if reply.is_err() {
            note!(
                info,
                caller,
                origin = origin(caller),
                "gives up on {}: {}",
                plan.label,
                cause(caller)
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
