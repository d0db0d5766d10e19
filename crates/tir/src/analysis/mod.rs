//! Facts about a function that passes share. Each is computed on demand and describes the function as it then was.

mod cfg;
mod dominators;
pub mod regions;
pub mod uniformity;

pub use cfg::{Cfg, Incoming};
pub use dominators::Dominators;
