//! Linearizability as a path through a graph, which `pathfinding` searches best first.
//!
//! As in the algorithm of Wing, Gong and Lowe, a node is the calls that have taken effect and the
//! state that they left, and an edge adds a call that was invoked before any of the others returned.
//!
//! If there is a linearization, there is one with the fewest unknown calls, each as late as it can
//! be. So the graph has no edge for an unknown call that changes nothing, that the next call
//! overwrites, or that could as well follow the next known call. The crates that are made for this
//! job prune no such calls, and cannot count their steps, so their verdicts would depend on the machine.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use pathfinding::directed::astar::astar;

use super::Specification;
use super::budget::{Exhausted, StepBudget};
use super::invocation::Invocation;
use super::states::{SpecState, StateId, States};
use super::unknown::{Grouping, Unknowns, Used};

/// About what it takes to keep a node, besides its open calls.
const NODE_BYTES: u64 = 160;
/// What one call adds to a node's distance. Smaller amounts order the children of a node.
const CALL_DISTANCE: u64 = 16;
/// How many classes of unknown calls a node tries at first.
const FIRST_BATCH: usize = 8;

/// The calls of one key, in order of invocation.
pub(super) struct KeyHistory<'a, S: Specification> {
    pub initial: &'a S,
    pub calls: Vec<Invocation<'a, S>>,
    /// Calls that return after this instant need not take effect.
    pub until: u64,
}

pub(super) enum SearchOutcome {
    Linearizable,
    Stuck(Impasse),
}

/// The furthest that any order gets.
pub(super) struct Impasse {
    /// The instant of the first return that cannot be explained.
    pub instant: u64,
    /// The places in the history of the unknown calls that it took to get so far.
    pub used: Vec<usize>,
}

impl<'a, S: Specification> KeyHistory<'a, S> {
    pub fn new(initial: &'a S, calls: Vec<Invocation<'a, S>>) -> Self {
        Self {
            initial,
            calls,
            until: u64::MAX,
        }
    }

    /// Looks among the few orders that a register with unique values needs. A miss proves nothing.
    pub fn is_plainly_linearizable(&self, budget: &StepBudget) -> bool {
        let finding = OrderSearch::new(self, Grouping::ByText, budget).and_then(|mut search| {
            search.is_exhaustive = false;
            search.run()
        });
        matches!(finding, Ok(SearchOutcome::Linearizable))
    }

    pub fn decide(&self, budget: &StepBudget) -> Result<SearchOutcome, Exhausted> {
        let mut search = OrderSearch::new(self, Grouping::ByText, budget)?;
        let finding = search.run()?;
        // An order that was found is real. That none was found rests on the grouping.
        if matches!(finding, SearchOutcome::Linearizable)
            || search.unknowns.agree_on(&search.states, budget)?
        {
            return Ok(finding);
        }
        OrderSearch::new(self, Grouping::None, budget)?.run()
    }
}

/// Which known calls have taken effect: the first `invoked`, except for those that are `open`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct SearchProgress {
    invoked: usize,
    /// The calls that may come next, in order of return.
    open: Rc<[u32]>,
}

/// Which of a node's edges are to be followed. Unlikely ones are put off, since they are many.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Edges {
    Known,
    Unknown {
        /// How many classes have been tried, from the latest back.
        tried: usize,
        /// The state before the last call, if that was unknown too.
        previous: Option<StateId>,
    },
}

#[derive(Clone)]
struct SearchNode {
    progress: SearchProgress,
    state: StateId,
    used: Used,
    /// Stands for `used` in the hash, since that grows with the history.
    used_hash: u64,
    edges: Edges,
    /// The node with the least is expanded first. It is no part of a node's identity.
    distance: u64,
}

impl PartialEq for SearchNode {
    fn eq(&self, other: &Self) -> bool {
        (self.state, self.edges, &self.progress, &self.used)
            == (other.state, other.edges, &other.progress, &other.used)
    }
}

impl Eq for SearchNode {}

impl Hash for SearchNode {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.state, self.edges, &self.progress, self.used_hash).hash(hasher);
    }
}

struct OrderSearch<'a, S: Specification> {
    initial: SpecState<S>,
    known: Vec<&'a Invocation<'a, S>>,
    unknowns: Unknowns<'a, S>,
    states: States<S>,
    until: u64,
    /// If not, no unknown call follows another, and a call that fits and changes nothing comes next.
    is_exhaustive: bool,
    budget: &'a StepBudget<'a>,
    /// The children of the node that is being expanded.
    children: Vec<SearchNode>,
}

impl<'a, S: Specification> OrderSearch<'a, S> {
    fn new(
        problem: &'a KeyHistory<'a, S>,
        grouping: Grouping,
        budget: &'a StepBudget<'a>,
    ) -> Result<Self, Exhausted> {
        budget.spend(problem.calls.len() as u64)?;
        let initial = SpecState::new(problem.initial.clone());
        let (known, unknown): (Vec<_>, Vec<_>) =
            (problem.calls.iter()).partition(|call| call.returned.is_some());
        Ok(Self {
            unknowns: Unknowns::new(&initial, unknown.into_iter(), grouping, budget)?,
            initial,
            known,
            states: States::new(),
            until: problem.until,
            is_exhaustive: true,
            budget,
            children: Vec::new(),
        })
    }

    fn run(&mut self) -> Result<SearchOutcome, Exhausted> {
        let start = SearchNode {
            progress: self.admit(0, Vec::new()),
            state: self.states.intern(&self.initial, self.budget)?,
            used: Used::default(),
            used_hash: 0,
            edges: Edges::Known,
            distance: self.known.len() as u64 * CALL_DISTANCE,
        };
        let mut furthest = (self.deadline(&start), Used::default());
        // `astar` can only be stopped by reaching its goal, so `None` is that, however it comes.
        let mut result = Ok(());
        let path = astar(
            &Some(start),
            |node| {
                let node = node.as_ref().expect("the goal is not expanded");
                let deadline = self.deadline(node);
                if deadline > furthest.0 {
                    furthest = (deadline, node.used.clone());
                }
                let mut is_over = node.progress.open.is_empty() || deadline > self.until;
                if !is_over {
                    result = self.expand(node);
                    is_over = result.is_err();
                }
                let children = std::mem::take(&mut self.children).into_iter().map(Some);
                (children.chain(is_over.then_some(None))).map(|child| (child, 0))
            },
            |node| node.as_ref().map_or(0, |node| 1 + node.distance),
            Option::is_none,
        );
        result?;
        Ok(match path {
            Some(_) => SearchOutcome::Linearizable,
            None => SearchOutcome::Stuck(Impasse {
                instant: furthest.0,
                used: self.unknowns.indices(&furthest.1),
            }),
        })
    }

    /// The first return of a call that has yet to take effect.
    fn deadline(&self, node: &SearchNode) -> u64 {
        let first = node.progress.open.first();
        first.map_or(u64::MAX, |&call| self.known[call as usize].deadline())
    }

    /// Opens the calls that were invoked before any open one returned.
    fn admit(&self, mut invoked: usize, mut open: Vec<u32>) -> SearchProgress {
        let deadline = |call: &u32| self.known[*call as usize].deadline();
        while let Some(call) = self.known.get(invoked)
            && open
                .first()
                .is_none_or(|first| call.invoked < deadline(first))
        {
            let place = open.partition_point(|other| deadline(other) < call.deadline());
            open.insert(place, invoked as u32);
            invoked += 1;
        }
        let open = open.into();
        SearchProgress { invoked, open }
    }

    fn expand(&mut self, node: &SearchNode) -> Result<(), Exhausted> {
        let state = self.states.get(node.state);
        match node.edges {
            Edges::Known => self.follow_known(node, &state),
            Edges::Unknown { tried, previous } => {
                self.follow_unknown(node, &state, tried, previous)
            }
        }
    }

    fn follow_known(&mut self, node: &SearchNode, state: &SpecState<S>) -> Result<(), Exhausted> {
        for place in 0..node.progress.open.len() {
            if let Some(next) = self.try_known(node, place, state)? {
                // Seldom wrong: only for a write of the value that is there already.
                if !self.is_exhaustive && next == *state {
                    self.children.clear();
                    return self.add_known(node, place, state, &next);
                }
                self.add_known(node, place, state, &next)?;
            }
        }
        if self.unknowns.classes_before(self.deadline(node)) > 0 {
            self.put_off(node, 0, None, 0)?;
        }
        Ok(())
    }

    fn follow_unknown(
        &mut self,
        node: &SearchNode,
        state: &SpecState<S>,
        tried: usize,
        previous: Option<StateId>,
    ) -> Result<(), Exhausted> {
        let untried = self.unknowns.classes_before(self.deadline(node)) - tried;
        let batch = FIRST_BATCH.max(3 * tried).min(untried);
        if batch < untried {
            // The search backs up further, the more classes it is about to try.
            self.put_off(node, tried + batch, previous, batch.isqrt() as u64)?;
        }
        let previous = previous.map(|id| self.states.get(id));
        for class in (untried - batch..untried).rev() {
            if let Some((call, next)) = self.try_unknown(node, class, previous.as_deref(), state)? {
                self.add_unknown(node, call, state, &next)?;
            }
        }
        Ok(())
    }

    /// The state after an open call, if it has the outcome that was recorded.
    fn try_known(
        &self,
        node: &SearchNode,
        place: usize,
        state: &SpecState<S>,
    ) -> Result<Option<SpecState<S>>, Exhausted> {
        let call = self.known[node.progress.open[place] as usize];
        let (next, outcome) = state.after(call.operation, self.budget)?;
        let fits = call.returned.is_some_and(|(_, seen)| *seen == outcome);
        Ok(fits.then_some(next))
    }

    /// A class's next call and the state after it, unless fewer unknown calls lead there.
    fn try_unknown(
        &self,
        node: &SearchNode,
        class: usize,
        previous: Option<&SpecState<S>>,
        state: &SpecState<S>,
    ) -> Result<Option<(usize, SpecState<S>)>, Exhausted> {
        self.budget.spend(1)?;
        let Some(call) = (self.unknowns).next_of(class, &node.used, self.deadline(node)) else {
            return Ok(None);
        };
        let operation = self.unknowns.operation(call);
        let (next, _) = state.after(operation, self.budget)?;
        let is_needless = next == *state
            || match previous {
                Some(previous) => {
                    next == *previous || next == previous.after(operation, self.budget)?.0
                }
                None => false,
            };
        Ok((!is_needless).then_some((call, next)))
    }

    fn add_known(
        &mut self,
        node: &SearchNode,
        place: usize,
        state: &SpecState<S>,
        next: &SpecState<S>,
    ) -> Result<(), Exhausted> {
        let mut open = Vec::with_capacity(node.progress.open.len() + 4);
        open.extend_from_slice(&node.progress.open);
        open.remove(place);
        let progress = self.admit(node.progress.invoked, open);
        self.budget
            .keep(NODE_BYTES + 4 * progress.open.len() as u64)?;
        // A read that fits is best taken at once, and a write when it is due.
        let order = if next == state { 0 } else { 1 + place as u64 };
        let left = self.known.len() - progress.invoked + progress.open.len();
        self.children.push(SearchNode {
            progress,
            state: self.states.intern(next, self.budget)?,
            used: node.used.clone(),
            used_hash: node.used_hash,
            edges: Edges::Known,
            distance: left as u64 * CALL_DISTANCE + order.min(CALL_DISTANCE - 1),
        });
        Ok(())
    }

    /// Adds the ways to go on from an unknown call, which turns `state` into `next`.
    fn add_unknown(
        &mut self,
        node: &SearchNode,
        call: usize,
        state: &SpecState<S>,
        next: &SpecState<S>,
    ) -> Result<(), Exhausted> {
        let operation = self.unknowns.operation(call);
        for place in 0..node.progress.open.len() {
            let Some(with) = self.try_known(node, place, next)? else {
                continue;
            };
            if let Some(without) = self.try_known(node, place, state)?
                && (with == without || with == without.after(operation, self.budget)?.0)
            {
                continue;
            }
            let node = self.using(node, call, next)?;
            self.add_known(&node, place, next, &with)?;
        }
        if self.is_exhaustive && self.enables_unknown(node, state, next)? {
            let child = self.using(node, call, next)?;
            self.put_off(&child, 0, Some(node.state), 1)?;
        }
        Ok(())
    }

    /// Whether going from `state` to `next` makes a difference to some unknown call.
    fn enables_unknown(
        &mut self,
        node: &SearchNode,
        state: &SpecState<S>,
        next: &SpecState<S>,
    ) -> Result<bool, Exhausted> {
        self.budget.spend(3)?;
        let next_id = self.states.intern(next, self.budget)?;
        for (id, surveyed) in [(next_id, next), (node.state, state)] {
            for &class in &*self.unknowns.irregular(id, surveyed, self.budget)? {
                if self.try_unknown(node, class, Some(state), next)?.is_some() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The node after an unknown call.
    fn using(
        &mut self,
        node: &SearchNode,
        call: usize,
        next: &SpecState<S>,
    ) -> Result<SearchNode, Exhausted> {
        let hash = (call as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Ok(SearchNode {
            state: self.states.intern(next, self.budget)?,
            used: node.used.with(call, self.budget)?,
            used_hash: node.used_hash.wrapping_add(hash ^ (hash >> 29)),
            ..node.clone()
        })
    }

    /// Leaves a node's unknown edges until the search has backed up by so many calls.
    fn put_off(
        &mut self,
        node: &SearchNode,
        tried: usize,
        previous: Option<StateId>,
        calls: u64,
    ) -> Result<(), Exhausted> {
        self.budget.keep(NODE_BYTES)?;
        self.children.push(SearchNode {
            edges: Edges::Unknown { tried, previous },
            distance: node.distance + calls * CALL_DISTANCE,
            ..node.clone()
        });
        Ok(())
    }
}
