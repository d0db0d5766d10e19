//! Folds each instruction again, and computes each pure value once.
//!
//! Needs: only pure calls. Leaves: the same graph, and dead code.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use tir::analysis::{Cfg, Dominators};
use tir::{Effect, Function, Op, ValueData, rewrite};

pub(crate) fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(function, &cfg);
    let count = cfg.order().iter().map(|&block| function[block].body.len()).sum();
    let mut seen = FxHashMap::with_capacity_and_hasher(count, Default::default());
    rewrite(function, |b, value| {
        let ValueData { op, ty, ref args, fast, .. } = b.function[value];
        if op.effect() != Effect::Pure && !matches!(op, Op::Call(_)) {
            return None;
        }
        let operands = match args[..] {
            [] => [None; 3],
            [x] => [Some(x), None, None],
            [x, y] if matches!(op, Op::Binary(op) if op.is_commutative()) => [Some(x.min(y)), Some(x.max(y)), None],
            [x, y] => [Some(x), Some(y), None],
            [x, y, z] => [Some(x), Some(y), Some(z)],
            _ => return b.simplify(value),
        };
        match seen.entry((op, ty, fast, operands)) {
            Entry::Occupied(entry)
                if let &(block, earlier) = entry.get()
                    && dominators.dominates(block, b.block) =>
            {
                Some(earlier)
            }
            entry => {
                let simpler = b.simplify(value);
                entry.insert_entry((b.block, simpler.unwrap_or(value)));
                simpler
            }
        }
    });
}
