//! How deep each node of a graph lies.

/// For each of `count` nodes, the length of the longest path that leads to it.
pub(super) fn depths(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let (mut targets, mut waiting) = (vec![Vec::new(); count], vec![0_usize; count]);
    for &(from, to) in edges {
        targets[from].push(to);
        waiting[to] += 1;
    }
    let mut depths = vec![0; count];
    let mut ready = Vec::from_iter((0..count).filter(|&node| waiting[node] == 0));
    while let Some(from) = ready.pop() {
        for &to in &targets[from] {
            depths[to] = depths[to].max(depths[from] + 1);
            waiting[to] -= 1;
            if waiting[to] == 0 {
                ready.push(to);
            }
        }
    }
    depths
}
