//! The order of the passes.

use tir::{Level, Module};

use crate::{Context, Refusal, arithmetic, converge, graphics, link, memory, simplify, structure};

/// A run of passes whose result is worth keeping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Binds function constants, and leaves one function of scalars. It does not depend on the target.
    Simplify,
    /// Leaves [`Level::Lowered`].
    Lower,
    /// Leaves [`Level::Structured`].
    Structure,
    /// Leaves [`Level::Converged`].
    Converge,
}

impl Phase {
    /// Every phase, in order.
    pub const ALL: [Self; 4] = [Self::Simplify, Self::Lower, Self::Structure, Self::Converge];

    /// The passes of this phase, in order.
    pub fn passes(self) -> impl Iterator<Item = &'static Pass> {
        let groups: &[&[Pass]] = match self {
            Self::Simplify => &[link::EARLY, simplify::PASSES, link::LATE],
            Self::Lower => &[
                simplify::UNROLL,
                graphics::EARLY,
                memory::PASSES,
                graphics::PASSES,
                arithmetic::PASSES,
                simplify::LOWERED,
                memory::WIDEN,
            ],
            Self::Structure => &[structure::PASSES],
            Self::Converge => &[converge::PASSES, simplify::CONVERGED],
        };
        groups.iter().copied().flatten()
    }

    /// Runs the passes of this phase.
    pub fn run(self, module: &mut Module, context: &Context) -> Result<(), Refusal> {
        self.passes().try_for_each(|pass| pass.run(module, context))
    }
}

/// Every pass, in order.
pub fn passes() -> impl Iterator<Item = &'static Pass> {
    Phase::ALL.into_iter().flat_map(Phase::passes)
}

/// One step from `tir` to `tir`. The module passes the verifier after each.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// What the command line calls it.
    pub name: &'static str,
    /// The level that the module has afterwards.
    pub leaves: Level,
    run: fn(&mut Module, &Context) -> Result<(), Refusal>,
}

impl Pass {
    /// Names a pass.
    pub const fn new(name: &'static str, leaves: Level, run: fn(&mut Module, &Context) -> Result<(), Refusal>) -> Self {
        Self { name, leaves, run }
    }

    /// Runs the pass on a module that those before it have seen. After an error the module serves only to name the
    /// origin.
    pub fn run(&self, module: &mut Module, context: &Context) -> Result<(), Refusal> {
        context.checkpoint()?;
        (self.run)(module, context)?;
        module.level = module.level.max(self.leaves);
        Ok(())
    }
}
