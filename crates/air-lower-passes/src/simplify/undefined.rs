//! Where an edge passes an undefined value, passes instead what another edge does, if that is at hand.
//!
//! Any value would be right. This one saves a move, and a shader that returns a local without always assigning it gets
//! the latest value that could have been its result, so a NaN that ends a loop early is still passed on.
//!
//! Needs: nothing. Leaves: the same graph.

use tir::analysis::{Cfg, Dominators};
use tir::{Function, Module, Op, Table};

use crate::{Context, Refusal};

/// How many of the other edges are asked.
const NEAREST: usize = 16;

pub(crate) fn run(module: &mut Module, _: &Context) -> Result<(), Refusal> {
    let passes_undefined = |function: &&mut Function| {
        function.blocks.values().flat_map(|block| block.exit.uses()).any(|value| function[value].op == Op::Undef)
    };
    module.functions.values_mut().filter(passes_undefined).for_each(settle);
    Ok(())
}

fn settle(function: &mut Function) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(function, &cfg);
    let mut homes = Table::new(&function.values, None);
    for &block in cfg.order() {
        function[block].params.iter().chain(&function[block].body).for_each(|&value| homes[value] = Some(block));
    }
    for &block in cfg.order().iter().filter(|&&block| cfg.retreating(block).is_empty()) {
        let incoming = cfg.incoming(block);
        for (at, this) in incoming.iter().enumerate() {
            for index in 0..function[block].params.len() {
                if function[this.edge(function).args[index]].op != Op::Undef {
                    continue;
                }
                let mut others =
                    incoming[..at].iter().rev().take(NEAREST).map(|other| other.edge(function).args[index]);
                let at_hand =
                    others.find(|&value| homes[value].is_some_and(|home| dominators.dominates(home, this.from)));
                if let Some(value) = at_hand {
                    this.edge_mut(function).args[index] = value;
                }
            }
        }
    }
}
