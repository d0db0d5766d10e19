//! Passes that make a module smaller and plainer, whatever the target.

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[];
pub(crate) const LOWERED: &[Pass] = &[];
pub(crate) const CONVERGED: &[Pass] = &[];
