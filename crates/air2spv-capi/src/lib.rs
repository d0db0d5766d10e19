//! The C library of [`air2spv`].
//!
//! The rules of ownership are at the top of `include/air2spv.h`, which is generated from this crate. They are the safety
//! conditions of every function here.
//!
//! # Invariants
//! - No panic crosses the boundary.
//! - A number from C is checked before it becomes a Rust enum, and a null pointer before it is read.

#![allow(clippy::missing_safety_doc, reason = "the header states the conditions once")]

mod compile;
mod error;
mod library;
mod options;
mod plan;

pub use compile::*;
pub use error::*;
pub use library::*;
pub use options::*;
pub use plan::*;

use std::ffi::{CStr, CString, c_char};

/// The version of the library, which lives for ever.
#[unsafe(no_mangle)]
pub extern "C" fn air2spv_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A text for C, in which a NUL would end it.
fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// # Safety
/// `text` is null or ends in NUL, and lives for `'a`.
unsafe fn read_str<'a>(text: *const c_char, what: &str) -> Result<&'a str, Error> {
    if text.is_null() {
        return Err(Error::null(what));
    }
    // SAFETY: the caller's condition.
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|_| Error::misuse(&format!("`{what}` is not UTF-8")))
}

/// # Safety
/// `first` is null or points at `count` values that live for `'a`.
unsafe fn read_slice<'a, T>(first: *const T, count: usize, what: &str) -> Result<&'a [T], Error> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(Error::null(what)),
        // SAFETY: the caller's condition.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}
