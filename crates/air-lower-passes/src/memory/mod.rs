//! Passes that turn pointers into indices and addresses.

mod access;
mod copies;
mod index;
mod pointers;
mod roots;
mod variables;
mod widen;

pub(crate) use copies::{chunks, move_chunks};
use tir::Level;

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[
    Pass::new("copies", Level::Source, copies::run),
    Pass::new("variables", Level::Source, variables::run),
    Pass::new("pointers", Level::Source, pointers::run),
];
pub(crate) const WIDEN: &[Pass] = &[Pass::new("widen", Level::Source, widen::run)];
