//! Passes that make a module smaller and plainer.

mod constant_memory;
mod constants;
pub(crate) mod dead_code;
mod inline;
mod paths;
mod promote;
mod scalarize;
pub(crate) mod share;
mod specialize;
mod supported;
mod unroll;

use tir::{Level, Module};

use crate::{Context, Pass, Refusal};

pub(crate) const PASSES: &[Pass] = &[
    Pass::new("constants", Level::Source, constants::run),
    Pass::new("inline", Level::Source, inline::run),
    Pass::new("scalarize", Level::Source, scalarize::run),
    Pass::new("promote", Level::Source, promote),
    Pass::new("supported", Level::Source, supported::run),
];
pub(crate) const UNROLL: &[Pass] = &[Pass::new("unroll", Level::Source, unroll::run)];
pub(crate) const LOWERED: &[Pass] = &[Pass::new("tidy-lowered", Level::Source, tidy)];
pub(crate) const CONVERGED: &[Pass] = &[Pass::new("tidy", Level::Source, tidy)];

/// Promotes private memory, and prunes the branches that its contents decide.
fn promote(module: &mut Module, context: &Context) -> Result<(), Refusal> {
    let entry = module.entry;
    if promote::run(&mut module.functions[entry]) {
        module.functions[entry] = specialize::specialize(module, entry, &mut specialize::Prune, context)?;
    }
    module.functions.values_mut().for_each(dead_code::run);
    Ok(())
}

/// Shares values and drops dead code, keeping the graph as it is.
pub(crate) fn tidy(module: &mut Module, _: &Context) -> Result<(), Refusal> {
    for function in module.functions.values_mut() {
        share::run(function);
        dead_code::run(function);
    }
    Ok(())
}
