//! The part of a system that its graph shows.

use std::collections::BTreeSet;
use std::iter::successors;

use crate::report::call_graph::{CallGraph, GraphEdge};

const MOST_CROWDS: usize = 6;
const MOST_NODES: usize = 30;
const MOST_EDGES: usize = 60;
/// A service comes with at most this many of the callers that lead to it.
const MOST_CALLERS: usize = 5;

pub(in crate::report::page) struct Selection<'a> {
    /// Indices into the system's nodes, rising.
    pub nodes: Vec<usize>,
    pub edges: Vec<&'a GraphEdge<'a>>,
}

impl<'a> Selection<'a> {
    /// The nodes that matter most, each with the callers that bring it the most traffic.
    pub fn of(system: &'a CallGraph<'a>) -> Self {
        let attempts = |edge: &GraphEdge| system.report.amount(edge.name, "attempts");
        let mut heaviest = vec![None::<&GraphEdge>; system.nodes.len()];
        for edge in system.edges.iter().filter(|edge| edge.from != edge.to) {
            if heaviest[edge.to].is_none_or(|other| attempts(other) < attempts(edge)) {
                heaviest[edge.to] = Some(edge);
            }
        }
        let crowds = system.crowds().count();
        let all = system.nodes.len();
        let mut nodes = BTreeSet::new();
        let first_crowds = crowds.min(MOST_CROWDS);
        for node in (0..first_crowds)
            .chain(crowds..all)
            .chain(first_crowds..crowds)
        {
            let chain = successors(Some(node), |&callee| Some(heaviest[callee]?.from));
            for node in chain.take(1 + MOST_CALLERS) {
                if nodes.len() < MOST_NODES {
                    nodes.insert(node);
                }
            }
        }
        let is_within = |edge: &&GraphEdge| nodes.contains(&edge.from) && nodes.contains(&edge.to);
        let mut edges = Vec::from_iter(system.edges.iter().filter(is_within));
        edges.sort_by_key(|edge| heaviest[edge.to].is_none_or(|main| main.name != edge.name));
        edges.truncate(MOST_EDGES);
        let nodes = Vec::from_iter(nodes);
        Self { nodes, edges }
    }

    /// The ends of each edge, as indices into `nodes`.
    pub fn ends(&self) -> Vec<(usize, usize)> {
        let index = |node| self.nodes.partition_point(|&shown| shown < node);
        let ends = self
            .edges
            .iter()
            .map(|edge| (index(edge.from), index(edge.to)));
        ends.collect()
    }
}
