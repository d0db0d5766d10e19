//! The order in which waiting lanes run: a reverse post-order that keeps each loop together.
//!
//! Loops are found as by Havlak: the header is the block of a cycle that a depth-first search meets first.

use crate::analysis::Cfg;
use crate::{Block, BlockData, Function, Table};

/// A place at which lanes wait.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// The start of a block.
    Block(Block),
    /// The end of the loop with this header, where lanes wait to go round again.
    Again(Block),
}

/// Lists the stops of a function, the earliest first.
pub(super) fn stops(function: &Function) -> Vec<Stop> {
    let cfg = Cfg::new(function);
    let headers = loop_headers(function, &cfg);
    let mut members = Table::new(&function.blocks, Vec::new());
    let mut pending = Vec::new();
    for &block in cfg.order().iter().rev() {
        headers[block].map_or(&mut pending, |header| &mut members[header]).push(Stop::Block(block));
    }
    let mut stops = Vec::with_capacity(cfg.order().len());
    while let Some(stop) = pending.pop() {
        stops.push(stop);
        if let Stop::Block(block) = stop
            && !cfg.retreating(block).is_empty()
        {
            pending.push(Stop::Again(block));
            pending.append(&mut members[block]);
        }
    }
    stops
}

/// The header of the innermost loop around each block, other than the block itself.
fn loop_headers(function: &Function, cfg: &Cfg) -> Table<BlockData, Option<Block>> {
    let mut headers = Table::new(&function.blocks, None);
    let mut outermost = Table::new(&function.blocks, None);
    // The blocks that enter each collapsed loop past its header.
    let mut side_entries = Table::new(&function.blocks, Vec::new());
    for &header in cfg.order().iter().rev() {
        let mut pending: Vec<_> = cfg.retreating(header).iter().map(|edge| edge.from).collect();
        while let Some(block) = pending.pop() {
            let block = find(&mut outermost, block);
            // A block that reaches the back edge, and does not come before the header, descends from it.
            if cfg.position(block) < cfg.position(header) {
                side_entries[header].push(block);
            } else if block != header {
                (headers[block], outermost[block]) = (Some(header), Some(header));
                pending.extend(cfg.incoming(block).iter().map(|edge| edge.from));
                pending.append(&mut side_entries[block]);
            }
        }
        side_entries[header].sort_unstable();
        side_entries[header].dedup();
    }
    headers
}

/// The header of the outermost loop found so far that holds `block`, or the block itself.
fn find(outermost: &mut Table<BlockData, Option<Block>>, mut block: Block) -> Block {
    while let Some(next) = outermost[block] {
        outermost[block] = outermost[next].or(Some(next));
        block = next;
    }
    block
}
