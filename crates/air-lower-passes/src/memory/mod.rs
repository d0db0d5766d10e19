//! Passes that turn pointers into indices and addresses.

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[];
