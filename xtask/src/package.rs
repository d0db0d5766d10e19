//! Checks that the crates can be published and installed.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell;

const COMMAND: &str = "air2spv-cli";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Packages uncommitted changes too. The install from git takes only what is committed.
    #[arg(long)]
    allow_dirty: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (scratch, target) = (tempfile::tempdir()?, shell::root().join("target/packaging"));
    let mut package = shell::cargo();
    package.args(["package", "--workspace", "--exclude", "xtask", "--exclude", "test-support", "--target-dir"]);
    shell::run(package.arg(&target).args(args.allow_dirty.then_some("--allow-dirty")))?;

    let patches = unpack(&target.join("package"), scratch.path())?;
    let source = scratch.path().join(format!("{COMMAND}-{}", air2spv::VERSION));
    let packaged = ["--path".into(), source.display().to_string()].into_iter().chain(patches);
    try_install("the packages", packaged, &target)?;
    let repository = format!("file://{}", shell::root().display());
    try_install("git", ["--git".into(), repository, "--locked".into(), COMMAND.into()], &target)
}

/// Unpacks each `.crate`, and returns the arguments that make cargo take them for the registry's.
fn unpack(packages: &Path, folder: &Path) -> Result<Vec<String>> {
    let mut patches = Vec::new();
    for file in fs::read_dir(packages)? {
        let (suffix, path) = (format!("-{}.crate", air2spv::VERSION), file?.path());
        let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(&suffix)) else { continue };
        shell::run(Command::new("tar").arg("-xzf").arg(&path).arg("-C").arg(folder))?;
        let source = folder.join(format!("{name}-{}", air2spv::VERSION));
        patches.push(format!("--config=patch.crates-io.{name}.path='{}'", source.display()));
    }
    Ok(patches)
}

/// Installs the command, and has it compile an example outside the checkout, with no variable that leads to Vulkan.
fn try_install(source: &str, arguments: impl IntoIterator<Item = String>, target: &Path) -> Result<()> {
    let home = tempfile::tempdir()?;
    let mut install = shell::cargo();
    install.current_dir(home.path()).args(["install", "--quiet", "--debug", "--root", ".", "--target-dir"]);
    shell::run(install.arg(target).args(arguments))?;

    fs::copy(shell::root().join("examples/triangle.ll"), home.path().join("library"))?;
    let mut compile = Command::new(home.path().join("bin/air2spv"));
    shell::run(compile.env_clear().current_dir(home.path()).args(["compile", "library", "-o", "out"]))?;
    for name in ["corner", "shade"] {
        let module = fs::read(home.path().join(format!("out/{name}.spv"))).context("a module is missing")?;
        ensure!(test_support::validate(&test_support::values(&module)).is_ok(), "`{name}` is not valid");
    }
    println!("the install from {source} compiles a library");
    Ok(())
}
