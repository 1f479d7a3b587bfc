//! How deep each node of a graph lies.

use std::collections::VecDeque;

/// For each of `count` nodes, the length of the longest path that leads to it. A cycle is cut where
/// it is first entered, and the edges that lead back there count as if they were turned around. So
/// only an edge from a node to itself has both ends at one depth.
pub(super) fn depths(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let mut targets = vec![Vec::new(); count];
    let mut sources = vec![Vec::new(); count];
    for &(from, to) in edges.iter().filter(|(from, to)| from != to) {
        targets[from].push(to);
        sources[to].push(from);
    }
    let mut waiting = Vec::from_iter(sources.iter().map(Vec::len));
    let mut ready = Vec::from_iter((0..count).filter(|&node| waiting[node] == 0));
    let mut entered = VecDeque::new();
    let mut any = 0..count;
    let mut depths = vec![None; count];
    while let Some(node) = (ready.pop().or_else(|| entered.pop_front())).or_else(|| any.next()) {
        if depths[node].is_some() {
            continue;
        }
        let neighbors = sources[node].iter().chain(&targets[node]);
        let deepest: Option<usize> = neighbors.filter_map(|&neighbor| depths[neighbor]).max();
        depths[node] = Some(deepest.map_or(0, |depth| depth + 1));
        for &to in &targets[node] {
            waiting[to] -= 1;
            match waiting[to] {
                0 => ready.push(to),
                _ => entered.push_back(to),
            }
        }
    }
    depths.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_cut_where_it_is_entered() {
        let edges = [(3, 2), (2, 2), (2, 1), (1, 0), (0, 2)];
        assert_eq!(depths(4, &edges), [3, 2, 1, 0]);
    }

    #[test]
    fn no_edge_of_any_small_graph_joins_nodes_of_one_depth() {
        let all = Vec::from_iter(
            (0..16)
                .map(|index| (index / 4, index % 4))
                .filter(|(from, to)| from != to),
        );
        for subset in 0..1 << all.len() {
            let chosen = (0..all.len()).filter(|bit| subset >> bit & 1 == 1);
            let edges = Vec::from_iter(chosen.map(|bit| all[bit]));
            let depths = depths(4, &edges);
            assert!(
                edges.iter().all(|&(a, b)| depths[a] != depths[b]),
                "{edges:?}"
            );
        }
    }
}
