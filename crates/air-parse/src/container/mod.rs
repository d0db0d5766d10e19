//! Tells what a file is, and finds the modules in it.

mod macho;
mod metallib;
mod near_miss;

use std::borrow::Cow;
use std::ops::Range;

use tir::interface::Stage;

use crate::error::{Error, Result};
use crate::{Limits, Options, bitcode, source, text, translate};

/// What a file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contents {
    /// The kind of file.
    pub format: Format,
    /// Its libraries, of which identical copies count once. Bitcode or text is one library.
    pub libraries: Vec<Library>,
    /// The entry points of every library, in the file's order. Names need not be distinct.
    pub entries: Vec<Entry>,
}

/// A kind of file that holds AIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// One `.metallib`.
    Metallib,
    /// A Mach-O binary, a universal binary or a universal metallib.
    MachO,
    /// One module of bitcode, with or without its wrapper.
    Bitcode,
    /// One module of LLVM text.
    Text,
}

/// A set of entry points that were built together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Library {
    /// Its bytes in the file.
    pub range: Range<usize>,
    /// The system that it is for, such as `macOS 14.0`, if its header says.
    pub platform: Option<String>,
}

/// A function that a host can ask for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its name. This is untrusted text: it may hold anything, and bytes that are not UTF-8 are replaced.
    pub name: String,
    /// Its stage.
    pub stage: Stage,
    /// Its place in [`Contents::libraries`].
    pub library: usize,
    /// The bytes of its module in the file, to hand to [`parse`](crate::parse). Entries may share a module.
    pub range: Range<usize>,
}

/// Tells by its name whether an entry point is listed.
type Wanted<'a> = &'a dyn Fn(&[u8]) -> bool;

pub(crate) fn open(file: &[u8], limits: &Limits, wanted: Wanted) -> Result<Contents> {
    let contents = |format| Contents { format, libraries: Vec::new(), entries: Vec::new() };
    if file.starts_with(metallib::MAGIC) {
        let mut contents = contents(Format::Metallib);
        metallib::list(file, 0, limits, wanted, &mut contents)?;
        Ok(contents)
    } else if macho::is_macho(file) {
        let mut contents = contents(Format::MachO);
        macho::list(file, limits, wanted, &mut contents)?;
        Ok(contents)
    } else if bitcode::is_bitcode(file) {
        list_module(file, limits, wanted, contents(Format::Bitcode))
    } else if text::is_text(file) {
        list_module(file, limits, wanted, contents(Format::Text))
    } else {
        Err(Error::NotAir(near_miss::identify(file)).into())
    }
}

/// Adds a file that is one module, whose entry points only its metadata tells.
fn list_module(file: &[u8], limits: &Limits, wanted: Wanted, mut contents: Contents) -> Result<Contents> {
    source::read(file, &Options { limits: *limits, ..Options::default() }, |unit, _| {
        let mut name_bytes = 0;
        for (count, entry) in (1..).zip(translate::entry_points(&unit)) {
            let translate::EntryPoint { name, stage, .. } = entry?;
            name_bytes += name.len() as u64;
            limits.check_data_bytes(name_bytes)?;
            limits.check_entries(count)?;
            if wanted(name.as_bytes()) {
                contents.entries.push(Entry { name: name.into(), stage, library: 0, range: 0..file.len() });
            }
        }
        contents.libraries.push(Library { range: 0..file.len(), platform: None });
        Ok(contents)
    })
}

/// The `N` bytes at an offset, if they are all there.
pub(crate) fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// Bytes as text. Checking them first is several times faster where they are UTF-8.
pub(crate) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

pub(crate) fn truncated(file: &[u8], needed: u64) -> Box<Error> {
    Error::Truncated { found: file.len() as u64, needed }.into()
}
