//! Moves texels in and out of textures. Every image stays in the general layout.

use air2spv::graphics::{Shape, Texel};
use ash::vk::{self, ImageAspectFlags as Aspect};

use super::{Storage, Texture, TextureInfo};
use crate::Error;
use crate::device::Recorder;

const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

impl Texture {
    /// Replaces a level. The texels come row by row from the top, then by depth, face and layer.
    pub fn write(&self, level: u32, bytes: &[u8]) -> Result<(), Error> {
        let (region, len) = self.region(level, self.info.format.main_aspect())?;
        if bytes.len() as u64 != len {
            return Err(Error::bad_request(format_args!("level {level} takes {len} bytes, not {}", bytes.len())));
        }
        let image = match &self.storage {
            Storage::Image(image) => &image.raw,
            Storage::Texels(buffer) => return buffer.write(0, bytes),
        };
        let staging = image.device.staging_buffer(len)?;
        staging.write(0, bytes)?;
        // SAFETY: the buffer holds the whole region.
        image.device.submit(|Recorder { device, commands }| unsafe {
            device.cmd_copy_buffer_to_image(commands, staging.raw(), **image, LAYOUT, &[region]);
        })
    }

    /// The texels of a level, in the order of [`write`](Self::write). Of depth and stencil together, the depths.
    pub fn read(&self, level: u32) -> Result<Vec<u8>, Error> {
        self.read_aspect(level, self.info.format.main_aspect())
    }

    /// The stencil values of level 0, a byte each.
    pub fn read_stencil(&self) -> Result<Vec<u8>, Error> {
        self.read_aspect(0, Aspect::STENCIL)
    }

    /// Fills a colour texture. Each component is converted to what the format holds.
    pub fn clear_color(&self, color: [f64; 4]) -> Result<(), Error> {
        self.require(Aspect::COLOR)?;
        let value = match self.info.format.texel() {
            Texel::Float => vk::ClearColorValue { float32: color.map(|component| component as f32) },
            Texel::Sint => vk::ClearColorValue { int32: color.map(|component| component as i32) },
            _ => vk::ClearColorValue { uint32: color.map(|component| component as u32) },
        };
        // SAFETY: the image has colours, and allows transfers.
        self.submit(|it, image| unsafe {
            it.device.cmd_clear_color_image(it.commands, image, LAYOUT, &value, &[self.whole()])
        })
    }

    /// Fills a texture of depths, stencil values or both.
    pub fn clear_depth_stencil(&self, depth: f32, stencil: u8) -> Result<(), Error> {
        self.require(Aspect::DEPTH | Aspect::STENCIL)?;
        let value = vk::ClearDepthStencilValue { depth: depth.clamp(0.0, 1.0), stencil: stencil.into() };
        // SAFETY: the image has such an aspect, and allows transfers.
        self.submit(|it, image| unsafe {
            it.device.cmd_clear_depth_stencil_image(it.commands, image, LAYOUT, &value, &[self.whole()]);
        })
    }

    /// A new texture with the mean of each texel's samples.
    pub fn resolved(&self) -> Result<Self, Error> {
        self.require(Aspect::COLOR)?;
        let shape = match self.info.shape {
            Shape::D2Multisample => Shape::D2,
            Shape::D2MultisampleArray => Shape::D2Array,
            _ => return Err(Error::bad_request("the texture is not multisampled")),
        };
        let resolved = self.image()?.raw.device.texture(&TextureInfo { shape, samples: 1, ..self.info })?;
        let (layers, target) = (self.layers(0, Aspect::COLOR), *resolved.image()?.raw);
        let region =
            vk::ImageResolve::default().src_subresource(layers).dst_subresource(layers).extent(self.info.extent(0));
        // SAFETY: the images differ only in their samples.
        self.submit(|it, image| unsafe {
            it.device.cmd_resolve_image(it.commands, image, LAYOUT, target, LAYOUT, &[region])
        })?;
        Ok(resolved)
    }

    /// Gives a new image its layout and its zeros.
    pub(super) fn initialize(&self) -> Result<(), Error> {
        self.submit(|Recorder { device, commands }, image| {
            let barrier = vk::ImageMemoryBarrier2::default().image(image).subresource_range(self.whole());
            let barriers = [barrier.new_layout(LAYOUT).dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)];
            // SAFETY: nothing has used the image yet.
            unsafe {
                device.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().image_memory_barriers(&barriers))
            };
        })?;
        if self.info.format.aspects() == Aspect::COLOR {
            self.clear_color([0.0; 4])
        } else {
            self.clear_depth_stencil(0.0, 0)
        }
    }

    fn read_aspect(&self, level: u32, aspect: Aspect) -> Result<Vec<u8>, Error> {
        let (region, len) = self.region(level, aspect)?;
        let staging = match &self.storage {
            Storage::Image(image) => image.raw.device.staging_buffer(len)?,
            Storage::Texels(buffer) => return buffer.read(),
        };
        // SAFETY: the buffer has room for the whole region.
        self.submit(|it, image| unsafe {
            it.device.cmd_copy_image_to_buffer(it.commands, image, LAYOUT, staging.raw(), &[region])
        })?;
        staging.read()
    }

    /// A whole level, and its bytes.
    fn region(&self, level: u32, aspect: Aspect) -> Result<(vk::BufferImageCopy, u64), Error> {
        self.require(aspect)?;
        Error::check_limit("the level", level.into(), (self.info.levels - 1).into())?;
        if self.info.samples > 1 {
            return Err(Error::bad_request("only shaders can reach the samples of a multisampled texture"));
        }
        let region = vk::BufferImageCopy::default().image_subresource(self.layers(level, aspect));
        let texel = if aspect == Aspect::STENCIL { 1 } else { self.info.format.bytes() };
        Ok((region.image_extent(self.info.extent(level)), self.info.level_texels(level) * u64::from(texel)))
    }

    fn layers(&self, mip_level: u32, aspect_mask: Aspect) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer: 0, layer_count: self.info.slices() }
    }

    /// Fails unless the format has one of these aspects.
    pub(crate) fn require(&self, aspects: Aspect) -> Result<(), Error> {
        let lacking = || Error::bad_request(format_args!("the format {} has no {aspects:?} aspect", self.info.format));
        self.info.format.aspects().intersects(aspects).then_some(()).ok_or_else(lacking)
    }

    fn submit(&self, record: impl FnOnce(Recorder<'_>, vk::Image)) -> Result<(), Error> {
        let image = &self.image()?.raw;
        image.device.submit(|recorder| record(recorder, **image))
    }
}
