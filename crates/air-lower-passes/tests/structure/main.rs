//! The pass that structures control flow.

mod random;
mod shapes;

use air_lower_passes::{Context, Options, Phase, Refusal};
use tir::Module;
use tir::target::Target;

/// Structures a module, which the verifier must accept before and after.
fn structured(module: &Module) -> Result<Module, Refusal> {
    tir::verify::verify(module).unwrap_or_else(|error| panic!("{error}\n{module}"));
    let mut after = module.clone();
    Phase::Structure.run(&mut after, &Context::new(&[], &Options::new(Target::desktop())))?;
    tir::verify::verify(&after).unwrap_or_else(|error| panic!("{error}\n{module}\n{after}"));
    Ok(after)
}

/// A kernel that has its thread's index in `%i`, and a buffer `@out`.
fn kernel(body: &str) -> Module {
    let text = format!(
        "tir 1\nlevel lowered\nglobal @out device = buffer 0\nfn @main() {{\n%i = position.thread_position_in_grid.x\n{body}\n}}"
    );
    tir::text::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}
