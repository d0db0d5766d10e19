//! Files that appear whole or not at all.
//!
//! Each is written under a hidden name beside its place, and then renamed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};

use crate::interrupt;

/// A file that is being written. Dropping it unfinished leaves what was there before.
pub(crate) struct Draft {
    file: File,
    path: PathBuf,
    /// Where it is meanwhile, unless it is a device or a pipe.
    hidden: Option<PathBuf>,
    _deferral: Option<interrupt::Deferral>,
}

impl Draft {
    /// Starts a file that the user has named, following links. A device or a pipe is written in place.
    pub(crate) fn named(path: &Path) -> Result<Self> {
        if fs::metadata(path).is_ok_and(|it| !it.is_file()) {
            let file = File::options().write(true).open(path).with_context(|| failure(path))?;
            return Ok(Self { file, path: path.into(), hidden: None, _deferral: None });
        }
        let target = if path.is_symlink() { fs::canonicalize(path).ok() } else { None };
        Self::replacing(target.as_deref().unwrap_or(path))
    }

    /// Starts a file that will take the place of whatever has its name.
    pub(crate) fn replacing(path: &Path) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let deferral = interrupt::defer();
        loop {
            let hidden =
                path.with_file_name(format!(".air2spv-{}-{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed)));
            match File::create_new(&hidden) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                file => {
                    let file = file.with_context(|| failure(path))?;
                    return Ok(Self { file, path: path.into(), hidden: Some(hidden), _deferral: Some(deferral) });
                }
            }
        }
    }

    /// Adds bytes.
    pub(crate) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).with_context(|| failure(&self.path))
    }

    /// Adds bytes, and hands the draft on.
    pub(crate) fn with(mut self, bytes: &[u8]) -> Result<Self> {
        self.append(bytes).map(|()| self)
    }

    /// Puts the file in its place.
    pub(crate) fn finish(mut self) -> Result<()> {
        if let Some(hidden) = &self.hidden {
            fs::rename(hidden, &self.path).with_context(|| failure(&self.path))?;
        }
        self.hidden = None;
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(hidden) = &self.hidden {
            // The error that led here is the one to report.
            let _ = fs::remove_file(hidden);
        }
    }
}

/// Writes a file that the user has named.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    Draft::named(path)?.with(bytes)?.finish()
}

fn failure(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
