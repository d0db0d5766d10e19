//! Textures, samplers and the stages that draw: their options, their reflection, and linking.

use crate::reflection::reflected;

reflected! {
    /// Textures, samplers, and the inputs and outputs of a stage that draws.
    #[derive(Default)]
    pub struct GraphicsReflection {}
}
