//! What goes in.

use petgraph::visit::{IntoNeighbors, NodeIndexable};

/// A control-flow graph. A block without successors returns.
pub trait Graph {
    /// The name of a block.
    type Node: Copy;

    /// The block that runs first. Edges may lead to it.
    fn entry(&self) -> Self::Node;

    /// A number above the [index](Graph::index) of every block.
    fn node_bound(&self) -> usize;

    /// A number that no other block has.
    fn index(&self, node: Self::Node) -> usize;

    /// The blocks that can run next. One that is named several times counts once.
    fn successors(&self, node: Self::Node) -> impl Iterator<Item = Self::Node>;
}

/// A directed `petgraph` graph, and its entry.
#[derive(Clone, Copy)]
pub struct Rooted<G: IntoNeighbors> {
    graph: G,
    entry: G::NodeId,
}

impl<G: IntoNeighbors> Rooted<G> {
    /// Takes a reference to the graph.
    pub fn new(graph: G, entry: G::NodeId) -> Self {
        Self { graph, entry }
    }
}

impl<G: IntoNeighbors + NodeIndexable> Graph for Rooted<G> {
    type Node = G::NodeId;

    fn entry(&self) -> G::NodeId {
        self.entry
    }

    fn node_bound(&self) -> usize {
        self.graph.node_bound()
    }

    fn index(&self, node: G::NodeId) -> usize {
        self.graph.to_index(node)
    }

    fn successors(&self, node: G::NodeId) -> impl Iterator<Item = G::NodeId> {
        self.graph.neighbors(node)
    }
}
