//! Runs over real libraries that Apple's compiler built.

mod baseline;
mod dispatches;
mod download;
mod faults;
mod fixtures;
pub(crate) mod pins;
mod pipelines;
mod rays;
mod selection;
mod validity;

use anyhow::Result;

pub(crate) use self::pipelines::build_kernel;
pub(crate) use self::selection::{Selection, map};

/// Without a mode, compiles and validates, and fails on a regression against `tests-corpus/baseline.tsv`.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    mode: Option<Mode>,
    #[command(flatten)]
    validity: validity::Args,
}

#[derive(clap::Subcommand)]
enum Mode {
    /// Runs functions on generated inputs, in the interpreter and on the driver, and compares.
    Differential(crate::differential::Args),
    /// Builds a real pipeline for each function, under the validation layer.
    Pipelines(pipelines::Args),
    /// Dispatches chosen kernels of MLX and PyTorch, and compares with reference answers.
    Dispatches(dispatches::Args),
    /// Renders a scene with a real path tracer, and compares with rays traced on the CPU.
    Rays,
    /// Draws with the object, mesh and tessellation fixtures of reims-vgpu, and checks each pixel.
    Fixtures(fixtures::Args),
}

pub(crate) fn run(args: &Args) -> Result<()> {
    match &args.mode {
        None => validity::run(&args.validity),
        Some(Mode::Differential(args)) => crate::differential::run(args),
        Some(Mode::Pipelines(args)) => pipelines::run(args),
        Some(Mode::Dispatches(args)) => dispatches::run(args),
        Some(Mode::Rays) => rays::run(),
        Some(Mode::Fixtures(args)) => fixtures::run(args),
    }
}

/// Downloads libraries and prints their paths.
pub(crate) fn fetch(names: &[String]) -> Result<()> {
    for pin in pins::named(names)? {
        println!("{}", pin.path()?.display());
    }
    Ok(())
}
