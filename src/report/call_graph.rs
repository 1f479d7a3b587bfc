//! A report's services, the crowds that call them and the calls between, ranked for display.

use std::collections::BTreeMap;

use super::layers::depths;
use super::layout::stem;
use super::{ActorHistory, Report};

/// Failures of 1% matter as much as a utilization of this many percent.
const FAILURE_WEIGHT: f64 = 10.0;
/// The calls of the first crowds, which are what users see, come before all others.
const LEADING_CROWDS: usize = 3;
const ENTRY_WEIGHT: f64 = 10.0;

/// Who calls whom. The graph is empty for a scenario without services.
pub(super) struct CallGraph<'a> {
    pub report: &'a Report,
    /// The crowds and then the services. Within each kind, the nodes that matter most come first.
    pub nodes: Vec<GraphNode<'a>>,
    /// The edges that matter most come first.
    pub edges: Vec<GraphEdge<'a>>,
    /// The index of each node and each edge, by name.
    places: BTreeMap<&'a str, usize>,
}

pub(super) struct GraphNode<'a> {
    pub name: &'a str,
    pub is_crowd: bool,
    /// The share of its visits or requests that failed.
    pub failed: f64,
    /// The longest chain of calls that leads to it.
    pub depth: usize,
    concern: f64,
}

/// The calls from one node to another.
pub(super) struct GraphEdge<'a> {
    /// What their metrics' names begin with.
    pub name: &'a str,
    pub from: usize,
    pub to: usize,
    concern: f64,
}

impl<'a> CallGraph<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut nodes = nodes(report);
        let mut places = BTreeMap::from_iter(nodes.iter().map(|node| node.name).zip(0..));
        let mut edges = Vec::from_iter(report.calls.iter().filter_map(|(name, link)| {
            let (from, to): (usize, usize) = (*places.get(&*link.from)?, *places.get(&*link.to)?);
            let of = |count| report.amount(name, count);
            // A user's model has every connection that it could use.
            if of("sent") + of("posted") == 0.0 && report.is_of_users_model() {
                return None;
            }
            let trouble = (of("failed") + of("retries")) / of("sent").max(1.0);
            let is_entry = nodes[from].is_crowd && from < LEADING_CROWDS;
            let concern = f64::from(is_entry) * ENTRY_WEIGHT + nodes[to].concern + weight(trouble);
            Some(GraphEdge {
                name,
                from,
                to,
                concern,
            })
        }));
        edges.sort_by(|a, b| b.concern.total_cmp(&a.concern).then(a.to.cmp(&b.to)));
        places.extend(edges.iter().map(|edge| edge.name).zip(0..));
        let ends = Vec::from_iter(edges.iter().map(|edge| (edge.from, edge.to)));
        for (depth, node) in depths(nodes.len(), &ends).into_iter().zip(&mut nodes) {
            node.depth = depth;
        }
        Self {
            report,
            nodes,
            edges,
            places,
        }
    }

    pub fn crowds(&self) -> impl Iterator<Item = &GraphNode<'a>> {
        self.nodes.iter().filter(|node| node.is_crowd)
    }

    pub fn services(&self) -> impl Iterator<Item = &GraphNode<'a>> {
        self.nodes.iter().filter(|node| !node.is_crowd)
    }

    pub fn node(&self, name: &str) -> Option<&GraphNode<'a>> {
        let node = self.nodes.get(*self.places.get(name)?);
        node.filter(|node| node.name == name)
    }

    /// Whether this is the name of a node, or goes on from one.
    pub fn holds(&self, name: &str) -> bool {
        let beginnings = name.match_indices('.').map(|(at, _)| &name[..at]);
        (beginnings.chain([name])).any(|prefix| self.places.contains_key(prefix))
    }

    /// Whether this is one kind of a service's requests.
    pub fn is_kind(&self, scope: &str) -> bool {
        let owner = scope
            .rsplit_once('.')
            .and_then(|(owner, _)| self.node(owner));
        owner.is_some_and(|node| !node.is_crowd) && self.report.figure(scope, "sent").is_some()
    }

    /// Whether an edge reports the same latencies as `scope`, as it does for a crowd and for an
    /// endpoint.
    pub fn repeats_latency(&self, scope: &str) -> bool {
        self.holds(scope) && !self.is_kind(scope) && !self.report.calls.contains_key(scope)
    }

    /// The index of a node among the nodes, or of an edge among the edges. Any other name gives
    /// `None`, which sorts first.
    pub fn place(&self, name: &str) -> Option<usize> {
        self.places.get(name).copied()
    }

    /// Orders names for display.
    pub fn rank<'n>(&self, name: &'n str) -> impl Ord + use<'n> {
        (self.place(name), self.report.rank(name))
    }

    /// The actors in the order in which they are shown.
    pub fn histories(&self) -> Vec<(&'a str, &'a ActorHistory)> {
        let mut all =
            Vec::from_iter((self.report.actors.iter()).map(|(name, history)| (&**name, history)));
        all.sort_by_cached_key(|&(name, _)| self.rank(name));
        all
    }
}

fn nodes(report: &Report) -> Vec<GraphNode<'_>> {
    let crowds =
        (report.measured_metrics()).filter_map(|metric| stem(metric, "attempts_per_visit"));
    let crowds = crowds.map(|name| (name, true, report.amount(name, "failed_share")));
    let failures = ["errors", "rejected", "expired", "refused"];
    let services =
        (report.services()).map(|name| (name, false, report.share_of_arrivals(name, &failures)));
    let mut blame = BTreeMap::new();
    if let Some(bottleneck) = &report.bottleneck {
        blame.extend(
            bottleneck
                .exhausts
                .iter()
                .chain(&bottleneck.others)
                .map(|name| (&**name, 1.0)),
        );
        blame.insert(&*bottleneck.service, 4.0);
    }
    let mut nodes = Vec::from_iter(crowds.chain(services).map(|(name, is_crowd, failed)| {
        let wasted = report.share_of_arrivals(name, &["wasted"]);
        let load = report.busy_share(name);
        GraphNode {
            name,
            is_crowd,
            failed,
            depth: 0,
            concern: blame.get(name).unwrap_or(&0.0) + load + wasted + weight(failed),
        }
    }));
    let traffic = |node: &GraphNode| {
        report.amount(node.name, if node.is_crowd { "sent" } else { "requests" })
    };
    nodes.sort_by(|a, b| {
        (b.is_crowd.cmp(&a.is_crowd))
            .then(b.concern.total_cmp(&a.concern))
            .then_with(|| traffic(b).total_cmp(&traffic(a)))
    });
    nodes
}

/// How much it matters that this share went wrong, from 0 to 1.
fn weight(trouble: f64) -> f64 {
    (trouble * FAILURE_WEIGHT).min(1.0)
}
