//! Passes for textures, samplers and the stages that draw.

use crate::Pass;

pub(crate) const EARLY: &[Pass] = &[];
pub(crate) const PASSES: &[Pass] = &[];

/// What the host knows about the pipeline that draws.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct GraphicsOptions {}
