//! Passes that give simdgroups 32 lanes and make barriers safe, on any target.

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[];

/// What the host promises about dispatches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DispatchOptions {
    /// The size of every threadgroup, if it is known.
    pub threadgroup_size: Option<[u32; 3]>,
    /// Whether every grid is a whole number of threadgroups.
    pub whole_groups: bool,
    /// Whether no dispatch is split at the device's limit on group counts.
    pub unsplit: bool,
}
