//! The dominator tree, by Lengauer and Tarjan's algorithm with path compression.

use super::Cfg;
use crate::{Block, BlockData, Function, Table};

const NONE: u32 = u32::MAX;

/// Which blocks lie on every path from the entry to which.
#[derive(Clone, Debug)]
pub struct Dominators {
    parents: Table<BlockData, Option<Block>>,
    /// The part of `preorder` that each block dominates.
    spans: Table<BlockData, (u32, u32)>,
    preorder: Vec<Block>,
}

impl Dominators {
    /// Builds the tree.
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let parents = immediate_dominators(function, cfg);
        let mut sizes = Table::new(&function.blocks, 1);
        for &block in cfg.order().iter().rev() {
            if let Some(parent) = parents[block] {
                sizes[parent] += sizes[block];
            }
        }
        // A span grows as its children take their places, until it has its full size.
        let mut spans = Table::new(&function.blocks, (NONE, NONE));
        let mut preorder = cfg.order().to_vec();
        for &block in cfg.order() {
            let start = parents[block].map_or(0, |parent| {
                spans[parent].1 += sizes[block];
                spans[parent].1 - sizes[block]
            });
            spans[block] = (start, start + 1);
            preorder[start as usize] = block;
        }
        Self { parents, spans, preorder }
    }

    /// The nearest block that dominates `block`, other than itself. The entry and unreachable blocks have none.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block]
    }

    /// Whether `block` is reachable, and only through `dominator`. A block dominates itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.span(dominator).contains(&self.spans[block].0)
    }

    /// The part of [`Self::preorder`] that `block` dominates.
    pub(crate) fn span(&self, block: Block) -> std::ops::Range<u32> {
        self.spans[block].0..self.spans[block].1
    }

    /// The reachable blocks, each directly followed by those that it dominates. Siblings are in reverse post-order.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }
}

/// A block of the depth-first tree. Nodes refer to each other by their number in that search.
#[derive(Clone, Copy)]
struct Node {
    block: Block,
    parent: u32,
    semi: u32,
    dominator: u32,
    /// An ancestor in the forest of finished nodes, and the node with the least `semi` on the way there.
    ancestor: u32,
    best: u32,
    /// The nodes whose `semi` this is, as a linked list.
    bucket: u32,
    next: u32,
}

fn immediate_dominators(function: &Function, cfg: &Cfg) -> Table<BlockData, Option<Block>> {
    let mut numbers = Table::new(&function.blocks, NONE);
    let mut nodes = Vec::with_capacity(cfg.order().len());
    let mut stack = vec![(Function::ENTRY, 0)];
    while let Some((block, parent)) = stack.pop() {
        if numbers[block] == NONE {
            let own = nodes.len() as u32;
            numbers[block] = own;
            nodes.push(Node {
                block,
                parent,
                semi: own,
                dominator: 0,
                ancestor: NONE,
                best: own,
                bucket: NONE,
                next: NONE,
            });
            stack.extend(function[block].exit.edges().iter().map(|edge| (edge.target, own)));
        }
    }

    let mut path = Vec::new();
    for own in (1..nodes.len()).rev() {
        for incoming in cfg.incoming(nodes[own].block) {
            let best = least_semi(&mut nodes, numbers[incoming.from] as usize, &mut path);
            nodes[own].semi = nodes[own].semi.min(nodes[best].semi);
        }
        let Node { semi, parent, .. } = nodes[own];
        nodes[own].next = std::mem::replace(&mut nodes[semi as usize].bucket, own as u32);
        nodes[own].ancestor = parent;
        let mut waiting = std::mem::replace(&mut nodes[parent as usize].bucket, NONE);
        while waiting != NONE {
            let node = waiting as usize;
            let best = least_semi(&mut nodes, node, &mut path);
            nodes[node].dominator = if nodes[best].semi < nodes[node].semi { best as u32 } else { parent };
            waiting = nodes[node].next;
        }
    }

    let mut parents = Table::new(&function.blocks, None);
    for own in 1..nodes.len() {
        if nodes[own].dominator != nodes[own].semi {
            nodes[own].dominator = nodes[nodes[own].dominator as usize].dominator;
        }
        parents[nodes[own].block] = Some(nodes[nodes[own].dominator as usize].block);
    }
    parents
}

/// The node with the least semi-dominator between `start` and the root of its tree in the forest.
fn least_semi(nodes: &mut [Node], start: usize, path: &mut Vec<usize>) -> usize {
    let mut node = start;
    while nodes[node].ancestor != NONE && nodes[nodes[node].ancestor as usize].ancestor != NONE {
        path.push(node);
        node = nodes[node].ancestor as usize;
    }
    while let Some(node) = path.pop() {
        let above = nodes[nodes[node].ancestor as usize];
        if nodes[above.best as usize].semi < nodes[nodes[node].best as usize].semi {
            nodes[node].best = above.best;
        }
        nodes[node].ancestor = above.ancestor;
    }
    nodes[start].best as usize
}
