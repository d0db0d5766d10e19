//! The crate as a user sees it.

mod lanes;
mod scale;
mod shapes;

use cfg_structurize::Graph;

/// The successors of each block. Block 0 is the entry.
#[derive(Clone, Debug)]
struct Lists(Vec<Vec<usize>>);

impl Graph for Lists {
    type Node = usize;

    fn entry(&self) -> usize {
        0
    }

    fn node_bound(&self) -> usize {
        self.0.len()
    }

    fn index(&self, node: usize) -> usize {
        node
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.0[node].iter().copied()
    }
}
