//! Walks over a directed graph, given as each vertex's successors. None recurses, so any depth is safe.

/// The vertices reached from `roots` through vertices that `enter` accepts, nearest first.
pub(super) fn breadth_first(
    edges: &[Vec<usize>],
    roots: &[usize],
    enter: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut seen = vec![false; edges.len()];
    let mut order = Vec::new();
    let mut next = roots;
    let mut visited = 0;
    loop {
        for &vertex in next {
            if !seen[vertex] && enter(vertex) {
                seen[vertex] = true;
                order.push(vertex);
            }
        }
        let Some(&vertex) = order.get(visited) else {
            return order;
        };
        next = &edges[vertex];
        visited += 1;
    }
}

pub(super) fn reversed(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    reversed
}

/// Every vertex, each after its successors except where they close a cycle.
pub(super) fn postorder(edges: &[Vec<usize>]) -> Vec<usize> {
    let mut seen = vec![false; edges.len()];
    let mut order = Vec::with_capacity(edges.len());
    for root in 0..edges.len() {
        if std::mem::replace(&mut seen[root], true) {
            continue;
        }
        let mut path = vec![(root, edges[root].iter())];
        while let Some((vertex, successors)) = path.last_mut() {
            if let Some(&next) = successors.find(|&&next| !seen[next]) {
                seen[next] = true;
                path.push((next, edges[next].iter()));
            } else {
                order.push(*vertex);
                path.pop();
            }
        }
    }
    order
}

/// The ascending `members` of a cycle, from the first on, each before its successors until the cycle closes.
pub(super) fn in_flow_order(edges: &[Vec<usize>], members: &[usize]) -> Vec<usize> {
    let inside = |from: &usize| {
        edges[*from]
            .iter()
            .rev()
            .filter_map(|to| members.binary_search(to).ok())
            .collect()
    };
    let edges: Vec<Vec<usize>> = members.iter().map(inside).collect();
    postorder(&edges)
        .into_iter()
        .rev()
        .map(|at| members[at])
        .collect()
}

/// Each vertex's strongly connected component, named by one of its members (Kosaraju's algorithm).
pub(super) fn component_of(edges: &[Vec<usize>]) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let predecessors = reversed(edges);
    let mut component = vec![UNKNOWN; edges.len()];
    let mut pending = Vec::new();
    for root in postorder(edges).into_iter().rev() {
        pending.push(root);
        while let Some(vertex) = pending.pop() {
            if component[vertex] == UNKNOWN {
                component[vertex] = root;
                pending.extend_from_slice(&predecessors[vertex]);
            }
        }
    }
    component
}

/// The components that hold a cycle, each in ascending order.
pub(super) fn cycles(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut components = vec![Vec::new(); edges.len()];
    for (vertex, component) in component_of(edges).into_iter().enumerate() {
        components[component].push(vertex);
    }
    components.retain(|members| {
        members.len() > 1 || members.iter().any(|only| edges[*only].contains(only))
    });
    components
}

/// The components that hold a cycle and that no edge leaves.
pub(super) fn traps(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut traps = cycles(edges);
    traps.retain(|members| {
        members
            .iter()
            .flat_map(|&from| &edges[from])
            .all(|to| members.binary_search(to).is_ok())
    });
    traps
}
