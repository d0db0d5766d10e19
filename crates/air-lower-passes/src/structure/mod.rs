//! Passes that give every function structured control flow.

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[];
