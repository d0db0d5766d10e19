//! Where modules and their reflection go.

use std::fs;
use std::path::{Path, PathBuf};

use air2spv::{ConstantId, Shader};
use anyhow::{Context, Result, bail};

use super::Args;
use crate::files::names;
use crate::files::whole::Draft;
use crate::input::{Catalog, Function};
use crate::terminal::{self, Stop};

pub(super) struct Destination<'a> {
    path: &'a Path,
    /// For a folder, the file stem of each function of the input.
    stems: Option<Vec<String>>,
    reflection: bool,
}

/// What is kept of a function once it is written.
pub(super) struct Written {
    pub(super) module: PathBuf,
    pub(super) reflection: Option<PathBuf>,
    pub(super) bytes: usize,
    pub(super) unknown_constants: Vec<ConstantId>,
}

impl<'a> Destination<'a> {
    pub(super) fn new(args: &'a Args, catalog: &Catalog, count: usize) -> Result<Self> {
        let path = args.output.as_path();
        let is_single = path == "-" || path.extension().is_some_and(|it| it.eq_ignore_ascii_case("spv"));
        if is_single && count > 1 {
            let output = path.display();
            bail!(Stop::Usage(format!(
                "{output} is one module, and there are {count} functions: choose one with --function, or name a folder"
            )));
        }
        let folder = if is_single { path.parent().unwrap_or(path) } else { path };
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        let stems = (!is_single).then(|| names::stems(catalog.functions.iter().map(|function| function.entry.name())));
        Ok(Self { path, stems, reflection: !args.no_reflection && path != "-" })
    }

    /// Writes both files before either takes its place, so that a full disk does not leave them out of step.
    pub(super) fn write(&self, function: Function, shader: &Shader) -> Result<Written> {
        let (module, start): (_, fn(&Path) -> Result<Draft>) = match &self.stems {
            Some(stems) => (self.path.join(format!("{}.spv", stems[function.place])), Draft::replacing),
            None => (self.path.into(), Draft::named),
        };
        let (bytes, reflection) = (shader.to_bytes(), self.reflection.then(|| module.with_extension("json")));
        if self.path == "-" {
            terminal::print(&bytes)?;
        } else {
            let code = start(&module)?.with(&bytes)?;
            if let Some(path) = &reflection {
                start(path)?.with(shader.reflection().to_json().as_bytes())?.finish()?;
            }
            code.finish()?;
        }
        Ok(Written { module, reflection, bytes: bytes.len(), unknown_constants: shader.unknown_constants().into() })
    }
}
