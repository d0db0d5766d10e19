//! Facts about a function that passes share. Each is computed on demand and describes the function as it then was.

pub mod regions;
pub mod uniformity;
