//! The small commands that look inside: `target`, `dump`, `opt` and `extract`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

use crate::files::whole;
use crate::flags::{self, CompileFlags};
use crate::input::{self, Input};
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = "Example:
  air2spv target > gpu.json
  air2spv compile default.metallib --target gpu.json -o shaders")]
pub(crate) struct TargetArgs {
    /// desktop, portable, device, or a target file to check
    #[arg(default_value = "device")]
    target: String,
    /// Takes the device that has this in its name
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
}

pub(super) fn target(args: &TargetArgs) -> Result<()> {
    terminal::print(flags::target(&args.target, args.device.as_deref())?.to_json())
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  air2spv dump default.metallib -f blur --after parse
  air2spv dump default.metallib -f blur --after emit")]
pub(crate) struct DumpArgs {
    #[command(flatten)]
    input: Input,
    /// The function, unless the input has only one
    #[arg(short, long, value_name = "NAME")]
    function: Option<String>,
    /// The step after which to print it
    #[arg(long, value_name = "PASS", default_value = "emit", value_parser = PossibleValuesParser::new(air2spv::step_names()))]
    after: String,
    #[command(flatten)]
    flags: CompileFlags,
}

pub(super) fn dump(args: &DumpArgs) -> Result<()> {
    let catalog = args.flags.code.open(&args.input, args.function.as_slice())?;
    let function = catalog.single(args.function.as_ref())?;
    let options = args.flags.options(&catalog)?;
    terminal::print(function.entry.dump(&options, &args.after).context(function.file)?)
}

#[derive(clap::Args)]
#[command(after_help = "Example:
  air2spv dump default.metallib -f blur --after parse > blur.tir
  air2spv opt blur.tir --passes constants,inline")]
pub(crate) struct OptArgs {
    /// tir text; `-` is standard input
    input: PathBuf,
    /// The passes to run, in this order. With none, the text is checked and printed again
    #[arg(short, long, visible_alias = "pass", value_name = "PASS,...", value_delimiter = ',')]
    passes: Vec<String>,
    #[command(flatten)]
    flags: CompileFlags,
}

pub(super) fn opt(args: &OptArgs) -> Result<()> {
    let (text, passes) = (input::read_text(&args.input)?, args.passes.iter().map(String::as_str).collect::<Vec<_>>());
    terminal::print(
        air2spv::run_passes(&text, &passes, &args.flags.options(&Default::default())?)
            .context(input::name_of(&args.input))?,
    )
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  air2spv extract default.metallib -f blur -o blur.air")]
pub(crate) struct ExtractArgs {
    #[command(flatten)]
    input: Input,
    /// The function, unless the input has only one
    #[arg(short, long, value_name = "NAME")]
    function: Option<String>,
    /// The file to write; `-` is standard output
    #[arg(short, long)]
    output: PathBuf,
}

pub(super) fn extract(args: &ExtractArgs) -> Result<()> {
    let bytes = args.input.open()?.single(args.function.as_ref())?.entry.bytes();
    if args.output == *"-" { terminal::print(bytes) } else { whole::write(&args.output, bytes) }
}
