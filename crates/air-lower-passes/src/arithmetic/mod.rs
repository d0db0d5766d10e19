//! Passes that build Metal's arithmetic from Vulkan's.

use crate::Pass;

pub(crate) const PASSES: &[Pass] = &[];
