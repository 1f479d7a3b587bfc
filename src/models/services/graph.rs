//! The rules that span services: no cycle among endpoints, and no endless wait.

use std::ops::Range;

use super::estimate::{Estimate, estimate_visits};
use super::plan::{CallKind, CallPlan, Plan};
use crate::engine::RunConfig;
use crate::value::{NEVER, Nanos, Problem};

/// How many names an error shows at each end of a cycle.
const SHOWN: usize = 6;

/// Checks the plan as a whole, and gives an estimate of each crowd's visit.
pub(super) fn check(plan: &Plan, run: &RunConfig) -> Result<Vec<Estimate>, Problem> {
    let calls = plan.scripts.iter().map(|script| script.calls.clone());
    let order = callees_first(calls.collect(), |call| {
        Some(plan.target(&plan.calls[call]).script)
    });
    let order = order.map_err(|cycle| refuse_cycle(plan, &cycle))?;
    let deadlines = longest_deadlines(plan, &order);
    check_every_call_ends(plan, &deadlines, run)?;
    estimate_visits(plan, run, &order, &deadlines)
}

/// Whether some services wait for each other, through different endpoints.
pub(super) fn has_circle_of_services(plan: &Plan) -> bool {
    let awaited =
        |call: usize| Some(&plan.calls[call]).filter(|call| call.kind != CallKind::Message);
    let calls = plan.services.iter().map(|service| service.calls.clone());
    callees_first(calls.collect(), |call| Some(awaited(call)?.service)).is_err()
}

/// Some nodes of which each calls the next, and the call by which the last leads back to the first.
struct Cycle {
    nodes: Vec<usize>,
    closing_call: usize,
}

/// Orders the nodes of a graph, each after all that it calls. `unwalked` has the calls of each node, and
/// `callee` tells where one leads. A chain may be too long for recursion.
fn callees_first(
    mut unwalked: Vec<Range<usize>>,
    callee: impl Fn(usize) -> Option<usize>,
) -> Result<Vec<usize>, Cycle> {
    let (mut is_seen, mut is_done) = (vec![false; unwalked.len()], vec![false; unwalked.len()]);
    let mut order = Vec::new();
    let mut path = Vec::new();
    for start in 0..unwalked.len() {
        if !std::mem::replace(&mut is_seen[start], true) {
            path.push(start);
        }
        while let Some(&node) = path.last() {
            match unwalked[node].find_map(|call| Some((call, callee(call)?))) {
                None => {
                    is_done[node] = true;
                    order.extend(path.pop());
                }
                Some((_, next)) if is_done[next] => {}
                Some((closing_call, next)) if is_seen[next] => {
                    let nodes = path.into_iter().skip_while(|&node| node != next).collect();
                    return Err(Cycle {
                        nodes,
                        closing_call,
                    });
                }
                Some((_, next)) => {
                    is_seen[next] = true;
                    path.push(next);
                }
            }
        }
    }
    Ok(order)
}

fn refuse_cycle(plan: &Plan, cycle: &Cycle) -> Problem {
    let scripts = cycle.nodes.iter().chain(cycle.nodes.first());
    let mut names = Vec::from_iter(scripts.map(|&script| plan.scripts[script].name.as_str()));
    if names.len() > 2 * SHOWN + 1 {
        names.splice(SHOWN..names.len() - SHOWN, ["…"]);
    }
    let why = format!("these calls form a cycle: {}", names.join(" → "));
    let call = &plan.calls[cycle.closing_call];
    Problem::new(call.at.key(call.kind.key()), why).help(
        "it would never end; make the part that is called back an endpoint with `steps` of its own",
    )
}

/// For each call, the longest that it may take under its own deadline and those that come down to it.
/// That is `NEVER` if some visit reaches it without any, and zero if no visit reaches it.
fn longest_deadlines(plan: &Plan, callees_first: &[usize]) -> Vec<Nanos> {
    let mut of_calls = vec![0; plan.calls.len()];
    let mut of_scripts = vec![0; plan.scripts.len()];
    let crowds = plan.crowds.iter().map(|crowd| (crowd, None));
    let scripts = callees_first
        .iter()
        .rev()
        .map(|&script| (&plan.scripts[script], Some(script)));
    for (caller, script) in crowds.chain(scripts) {
        let inherited = script.map_or(NEVER, |script| of_scripts[script]);
        for index in caller.calls.clone() {
            let call = &plan.calls[index];
            of_calls[index] = match call.kind {
                CallKind::Message if inherited > 0 => NEVER,
                _ => inherited.min(call.config.deadline.map_or(NEVER, |own| own.0)),
            };
            let target = plan.target(call).script;
            of_scripts[target] = of_scripts[target].max(of_calls[index]);
        }
    }
    of_calls
}

/// A call that may lose a message needs a timeout, unless a deadline always comes down to it.
fn check_every_call_ends(plan: &Plan, deadlines: &[Nanos], run: &RunConfig) -> Result<(), Problem> {
    for caller in plan.crowds.iter().chain(&plan.scripts) {
        for index in caller.calls.clone() {
            let CallPlan {
                service,
                kind,
                config,
                at,
                ..
            } = &plan.calls[index];
            if deadlines[index] == NEVER && *kind != CallKind::Message && !config.gives_up() {
                let target = &plan.services[*service].origin;
                run.check_nothing_is_lost(at, "call", &[&caller.origin.name, &target.name])?;
            }
        }
    }
    Ok(())
}
