//! Hands the bytes of one module to the reader for their kind.

use crate::error::Result;
use crate::llvm::{Reader, Unit};
use crate::{Options, bitcode, text};

/// Reads a module up to the bodies of its functions, and goes on with `then`.
pub(crate) fn read<T>(
    module: &[u8],
    options: &Options,
    then: impl for<'a> FnOnce(Unit<'a>, &mut dyn Reader<'a>) -> Result<T>,
) -> Result<T> {
    options.limits.check_module_bytes(module.len() as u64)?;
    // What is neither kind came out of a metallib, and is best reported as damaged bitcode.
    if bitcode::is_bitcode(module) || !text::is_text(module) {
        let (unit, mut reader) = bitcode::read(module, options)?;
        then(unit, &mut reader)
    } else {
        let source = text::decode(module);
        let (unit, mut reader) = text::read(&source, options)?;
        then(unit, &mut reader)
    }
}
