//! Textures, samplers, and the inputs and outputs of the stages that draw.

use serde::{Deserialize, Serialize};

use crate::Effect;
use crate::interface::Setting;

/// An operation on a texture, or of a stage that draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum GraphicsOp {
    /// `()`: the fragment writes nothing from here on, but still helps with derivatives.
    Discard,
}

impl GraphicsOp {
    /// What it does besides giving a result.
    pub fn effect(self) -> Effect {
        Effect::Write
    }
}

/// An object that the host binds and only operations look into.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Handle {
    /// A sampler.
    Sampler,
}

/// A `constexpr` sampler.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StaticSampler {}

/// The inputs and outputs of a stage that draws.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StageInterface {}

impl StageInterface {
    /// Every number in it that function constants may decide.
    pub fn settings_mut(&mut self) -> impl Iterator<Item = &mut Setting> {
        std::iter::empty()
    }
}
