//! `air2spv list`.

use air2spv::{Stage, printable};
use anyhow::Result;
use serde::Serialize;

use crate::input::{Catalog, Function, Input};
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  air2spv list default.metallib\n  air2spv list Game.app --json")]
pub(crate) struct Args {
    #[command(flatten)]
    input: Input,
    /// Prints an array with an object for each entry point
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    stage: Stage,
    library: usize,
    file: &'static str,
    platform: Option<&'static str>,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let catalog = args.input.open()?;
    let functions = catalog.select(&[])?;
    if !args.json {
        return terminal::print(text(&catalog, &functions));
    }
    let row = |&Function { entry, file, library, .. }: &Function| Row {
        name: entry.name(),
        stage: entry.stage(),
        library,
        file,
        platform: catalog.parts[library].platform,
    };
    terminal::print(terminal::json(&functions.iter().map(row).collect::<Vec<_>>())? + "\n")
}

fn text(catalog: &Catalog, functions: &[Function]) -> String {
    let mut text = String::new();
    for group in functions.chunk_by(|a, b| a.library == b.library) {
        if catalog.parts.len() > 1 {
            let (number, part) = (group[0].library, &catalog.parts[group[0].library]);
            let platform = part.platform.map(|platform| format!(" for {platform}")).unwrap_or_default();
            text += &format!("library {number}{platform}, in {}:\n", printable(part.file));
        }
        let line = |function: &Function| format!("{:8} {}\n", function.entry.stage(), printable(function.entry.name()));
        text.extend(group.iter().map(line));
    }
    text
}
