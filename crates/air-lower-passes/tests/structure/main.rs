//! The pass that structures control flow.

mod random;
mod shapes;

use air_lower_passes::{Context, Options, Phase, Refusal};
use tir::Module;
use tir::interp::{Run, Undefined};
use tir::target::Target;

/// What a simdgroup leaves in buffer 0. The interpreter verifies the module first.
fn results(module: &Module) -> Vec<u32> {
    let run = Run::threads([32, 1, 1], [32, 1, 1]).buffer(0, &[0u32; 64]).undefined(Undefined::Junk(1));
    run.run(module).unwrap_or_else(|trap| panic!("{trap}\n{module}")).buffer(0)
}

/// Structures a module, and checks that it computes what it did.
fn structured(module: &Module) -> Result<Module, Refusal> {
    let mut after = module.clone();
    Phase::Structure.run(&mut after, &Context::new(&[], &Options::new(Target::desktop())))?;
    assert_eq!(results(&after), results(module), "{module}\n{after}");
    Ok(after)
}

/// A kernel that has its thread's index in `%i`, and a buffer `@out`.
fn kernel(body: &str) -> Module {
    let text = format!(
        "tir 1\nlevel lowered\nglobal @out device = buffer 0\nfn @main() {{\n%i = position.thread_position_in_grid.x\n{body}\n}}"
    );
    tir::text::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}
