//! Passes that build Metal's arithmetic from Vulkan's.
//!
//! Three passes run in order, and each leaves less for the next: [`packing`] removes the operations on vectors,
//! [`legalize`] the types that Vulkan lacks, and [`expand`] the functions that it lacks or computes too loosely.

mod bfloat;
mod boolean;
mod convert;
mod expand;
mod fast;
mod float;
mod formula;
mod integer;
mod legalize;
mod library;
mod odd_width;
mod packing;

use tir::{Function, FunctionId, Level, Module, Op, Table};

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[
    Pass::new("expand-packing", Level::Source, packing::run),
    Pass::new("legalize-types", Level::Source, legalize::run),
    Pass::new("expand-arithmetic", Level::Lowered, expand::run),
];

/// The functions that the entry reaches.
fn live_functions(module: &Module) -> Vec<FunctionId> {
    let mut live = vec![module.entry];
    let mut seen = Table::new(&module.functions, false);
    let mut next = 0;
    while let Some(&id) = live.get(next) {
        live.extend(callees(&module.functions[id]).filter(|&callee| !std::mem::replace(&mut seen[callee], true)));
        next += 1;
    }
    live
}

/// The target of each reachable call.
fn callees(function: &Function) -> impl Iterator<Item = FunctionId> {
    let callee = |op| if let Op::Call(callee) = op { Some(callee) } else { None };
    let calls = function.values.values().any(|data| callee(data.op).is_some());
    calls.then(|| function.instructions()).into_iter().flatten().filter_map(move |value| callee(function[value].op))
}
