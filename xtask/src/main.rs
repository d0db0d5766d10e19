//! The project's chores. Run `cargo xtask --help`.

mod corpus;
mod differential;
mod generate;
mod kernels;
mod scaling;
mod shell;
mod tools;

use clap::Parser;

/// The project's chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Compiles real libraries, and checks the results.
    Corpus(corpus::Args),
    /// Checks that random programs give the same results after every pass and on the Vulkan device.
    Generate(generate::Args),
    /// Measures how time and memory grow with the size of a function.
    Scaling(scaling::Args),
    /// Times MLX's kernels on the Vulkan device, beside PyTorch's CUDA.
    BenchKernels(kernels::Args),
    /// Downloads the pinned libraries, and prints their paths.
    Fetch {
        /// Names from tests-corpus/libraries.tsv; all by default.
        libraries: Vec<String>,
    },
    /// Finds or installs the tools that the tests need, and prints the environment that selects them.
    Env,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Corpus(args) => corpus::run(&args),
        Task::Generate(args) => generate::run(&args),
        Task::Scaling(args) => scaling::run(&args),
        Task::BenchKernels(args) => kernels::run(&args),
        Task::Fetch { libraries } => corpus::fetch(&libraries),
        Task::Env => tools::print_environment(),
    }
}
