//! Says where in a run something happened.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// One run of one node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// The subgraphs that the node is inside.
    pub path: Path,
    /// The node's name.
    pub node: &'static str,
    /// The step of the node's own graph, counted from 1 after the input.
    pub step: u64,
    /// The task's place in its step's merge order, which tells sent tasks apart.
    pub index: usize,
}

/// The node's name after its path, as in `research/search`.
impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path
            .names()
            .iter()
            .try_for_each(|name| write!(f, "{name}/"))?;
        f.write_str(self.node)
    }
}

/// The subgraph nodes that lead from the outermost graph to an inner one.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Path(Option<Arc<(Path, Cow<'static, str>, SubgraphRun)>>);

/// Tells the runs of one subgraph apart. Paths are compared by their names alone.
#[derive(Clone, Copy)]
pub(crate) struct SubgraphRun {
    pub step: u64,
    pub index: usize,
    /// Whether the subgraph's keys are those of the outermost graph.
    pub shares_state: bool,
}

impl PartialEq for SubgraphRun {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for SubgraphRun {}

impl std::hash::Hash for SubgraphRun {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

impl Path {
    /// The names, outermost first.
    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.outwards().map(|(name, _)| name).collect();
        names.reverse();
        names
    }

    /// The subgraphs, innermost first.
    pub(crate) fn outwards(&self) -> impl Iterator<Item = (&str, SubgraphRun)> {
        let segments = std::iter::successors(self.0.as_deref(), |(outer, ..)| outer.0.as_deref());
        segments.map(|(_, name, run)| (&**name, *run))
    }

    /// The graph around this subgraph, and its step in which the subgraph runs.
    pub(crate) fn outer(&self) -> Option<(&Path, u64)> {
        self.0.as_deref().map(|(outer, _, run)| (outer, run.step))
    }

    /// Whether this is the outermost graph.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn join(&self, name: impl Into<Cow<'static, str>>, run: SubgraphRun) -> Self {
        Self(Some(Arc::new((self.clone(), name.into(), run))))
    }

    /// For the end of a clause in an error message.
    pub(super) fn inside(&self) -> String {
        if self.is_empty() {
            String::new()
        } else {
            format!(" of subgraph `{self}`")
        }
    }
}

/// The names, with `/` between them.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names().join("/"))
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names().fmt(f)
    }
}
