//! Passes that build Metal's arithmetic from Vulkan's.
//!
//! Three passes run in order, and each leaves less for the next: [`packing`] removes the operations on vectors,
//! [`legalize`] the types that Vulkan lacks, and [`expand`] the functions that it lacks or computes too loosely.

mod bfloat;
mod boolean;
mod convert;
mod expand;
mod fast;
mod float;
mod formula;
mod integer;
mod legalize;
mod library;
mod odd_width;
mod packing;

use tir::Level;

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[
    Pass::new("expand-packing", Level::Source, packing::run),
    Pass::new("legalize-types", Level::Source, legalize::run),
    Pass::new("expand-arithmetic", Level::Lowered, expand::run),
];
