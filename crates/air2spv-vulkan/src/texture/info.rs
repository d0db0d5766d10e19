//! The description of a texture.

use air2spv::graphics::Shape;
use ash::vk;

use crate::{Error, Format};

/// What a texture is like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureInfo {
    /// Its shape.
    pub shape: Shape,
    /// Its format.
    pub format: Format,
    /// Its width, height and depth at level 0.
    pub size: [u32; 3],
    /// Its mip levels.
    pub levels: u32,
    /// The length of an array. A cube counts once.
    pub layers: u32,
    /// The samples in a texel.
    pub samples: u32,
}

impl TextureInfo {
    /// One level, one layer and one sample. The sides that the shape lacks are 1.
    pub fn new(shape: Shape, format: Format, size: [u32; 3]) -> Self {
        Self { shape, format, size, levels: 1, layers: 1, samples: 1 }
    }

    /// A plain 2D texture.
    pub fn d2(format: Format, width: u32, height: u32) -> Self {
        Self::new(Shape::D2, format, [width, height, 1])
    }

    /// Sets the number of mip levels.
    pub fn levels(self, levels: u32) -> Self {
        Self { levels, ..self }
    }

    /// Sets the length of an array.
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Sets the samples in a texel.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// The width, height and depth of a level.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.size.map(|side| side.unbounded_shr(level).max(1))
    }

    /// The texels in a level, over all layers and faces.
    pub fn level_texels(&self, level: u32) -> u64 {
        self.level_size(level)
            .into_iter()
            .fold(self.slices().into(), |texels: u64, side| texels.saturating_mul(side.into()))
    }

    /// The layers, as Vulkan counts them.
    pub(crate) fn slices(&self) -> u32 {
        self.layers.saturating_mul(if self.is_cube() { 6 } else { 1 })
    }

    pub(super) fn is_cube(&self) -> bool {
        matches!(self.shape, Shape::Cube | Shape::CubeArray)
    }

    pub(super) fn dimensions(&self) -> usize {
        match self.shape {
            Shape::Buffer | Shape::D1 | Shape::D1Array => 1,
            Shape::D3 => 3,
            _ => 2,
        }
    }

    pub(super) fn extent(&self, level: u32) -> vk::Extent3D {
        let [width, height, depth] = self.level_size(level);
        vk::Extent3D { width, height, depth }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        use Shape::{Buffer, CubeArray, D1Array, D2Array, D2Multisample, D2MultisampleArray};
        let is_array = matches!(self.shape, D1Array | D2Array | D2MultisampleArray | CubeArray);
        let is_multisampled = matches!(self.shape, D2Multisample | D2MultisampleArray);
        let longest = self.size.into_iter().fold(1, u32::max);
        let most_levels = if is_multisampled || self.shape == Buffer { 1 } else { longest.ilog2() + 1 };
        let rules = [
            ("size", !self.size.contains(&0) && self.size[self.dimensions()..].iter().all(|&side| side == 1)),
            ("size", !self.is_cube() || self.size[0] == self.size[1]),
            ("number of levels", (1..=most_levels).contains(&self.levels)),
            ("number of layers", self.layers == 1 || is_array && self.layers > 0),
            ("number of samples", self.samples.is_power_of_two() && (self.samples > 1) == is_multisampled),
        ];
        match rules.into_iter().find(|&(_, holds)| !holds) {
            Some((what, _)) => Err(Error::bad_request(format_args!("the {what} does not fit the shape, in {self:?}"))),
            None => Ok(()),
        }
    }
}
