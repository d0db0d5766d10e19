//! What the caller may choose.

use crate::error::{Error, Result};

/// How to parse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// Whether debug information becomes [`tir::Origin::location`]. Otherwise it is skipped, and each function is one
    /// origin.
    pub locations: bool,
    /// Whether the entry of a visible or intersection function is left for the linker, with its parameters. Otherwise
    /// a kernel wraps it.
    pub linkable: bool,
    /// How much work an input may ask for.
    pub limits: Limits,
}

/// How much work an input may ask for. Past a limit the result is [`Error::Limit`](crate::Error::Limit).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Limits {
    /// Entry points in one file.
    pub entries: u64,
    /// Bytes of bitcode or text in one module. A library may be any size.
    pub module_bytes: u64,
    /// Levels of types, constants or metadata inside each other. More than 256 counts as 256, to spare the stack.
    pub nesting: u64,
    /// Bytes in one type.
    pub type_bytes: u64,
    /// Bytes that the initialisers of variables and the descriptions of arguments come to.
    pub data_bytes: u64,
    /// Instructions, operands, blocks and declarations that one entry point comes to, before inlining.
    pub instructions: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            entries: 1 << 20,
            module_bytes: 1 << 26,
            nesting: 128,
            type_bytes: 1 << 30,
            data_bytes: 1 << 26,
            instructions: 4_000_000,
        }
    }
}

/// Defines a method for each limit, which fails if its argument is past it.
macro_rules! checks {
    ($($method:ident $field:ident $most:expr, $what:literal;)*) => {$(
        pub(crate) fn $method(&self, found: u64) -> Result<()> {
            let limit = self.$field.min($most);
            if found > limit {
                return Err(Error::Limit { name: stringify!($field), what: $what, limit }.into());
            }
            Ok(())
        }
    )*};
}

/// Ids, sizes and offsets are 32 bits wide, whatever the caller allows.
const MOST: u64 = i32::MAX as u64;

impl Limits {
    checks! {
        check_entries entries MOST, "entry points";
        check_module_bytes module_bytes MOST, "bytes in a module";
        check_nesting nesting 256, "levels of nesting";
        check_type_bytes type_bytes MOST, "bytes in a type";
        check_data_bytes data_bytes MOST, "bytes of constant data";
        check_instructions instructions MOST, "instructions";
    }
}
