//! What is bound to a stage, by Metal's indices.

use std::collections::BTreeMap;

use air2spv::BufferMode;
use air2spv::graphics::{self, SamplerState};

use crate::{Buffer, Texture};

/// The resources of one stage, as a Metal encoder holds them.
///
/// What the shader lacks is ignored. A buffer that is left out reads as zero. A texture or sampler that is left out is
/// an error, unless the shader asks whether it is null, or it is one of an array of which some are bound.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    pub(crate) buffers: BTreeMap<u32, (Buffer, u64)>,
    pub(crate) threadgroup_memory: BTreeMap<u32, u32>,
    pub(crate) textures: BTreeMap<u32, Option<Texture>>,
    pub(crate) samplers: BTreeMap<u32, SamplerState>,
    pub(crate) heap: Heap,
}

impl Bindings {
    /// Nothing bound.
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds a buffer at its start.
    pub fn buffer(self, index: u32, buffer: &Buffer) -> Self {
        self.buffer_at(index, buffer, 0)
    }

    /// Binds a buffer at a byte offset. The shader must be compiled with a [mode](Self::buffer_mode) that allows it.
    pub fn buffer_at(mut self, index: u32, buffer: &Buffer, offset: u64) -> Self {
        self.buffers.insert(index, (buffer.clone(), offset));
        self
    }

    /// Sets the length of a threadgroup buffer.
    pub fn threadgroup_memory(mut self, index: u32, bytes: u32) -> Self {
        self.threadgroup_memory.insert(index, bytes);
        self
    }

    /// Binds a texture.
    pub fn texture(mut self, index: u32, texture: &Texture) -> Self {
        self.textures.insert(index, Some(texture.clone()));
        self
    }

    /// Says that no texture is bound, on purpose.
    pub fn null_texture(mut self, index: u32) -> Self {
        self.textures.insert(index, None);
        self
    }

    /// Binds a sampler. One with pixel coordinates needs a shader [compiled for it](air2spv::Options::pixel_sampler).
    pub fn sampler(mut self, index: u32, state: SamplerState) -> Self {
        self.samplers.insert(index, state);
        self
    }

    /// Binds what the handles in argument buffers refer to.
    pub fn heap(mut self, heap: &Heap) -> Self {
        self.heap = heap.clone();
        self
    }

    /// The cheapest mode in which a shader can reach every byte of these buffers, also those below an offset.
    pub fn buffer_mode(&self) -> BufferMode {
        if self.buffers.values().any(|(buffer, _)| buffer.len() > buffer.descriptor_range()) {
            BufferMode::Address
        } else if self.buffers.values().any(|&(_, offset)| offset != 0) {
            BufferMode::DescriptorAndOffset
        } else {
            BufferMode::Descriptor
        }
    }

    /// A power of two, up to 16, that every offset and address of these buffers is a multiple of.
    pub fn buffer_alignment(&self) -> u32 {
        1 << self.buffers.values().fold(16, |bits, (_, offset)| bits | offset).trailing_zeros()
    }
}

/// The textures and samplers that argument buffers refer to.
#[derive(Clone, Debug, Default)]
pub struct Heap {
    pub(crate) textures: Vec<Texture>,
    pub(crate) samplers: Vec<SamplerState>,
}

impl Heap {
    /// The most textures, and the most samplers, in a heap that is bound.
    pub const CAPACITY: u32 = 1023;

    /// An empty heap.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a texture, and returns the handle to store in an argument buffer.
    pub fn add_texture(&mut self, texture: &Texture) -> u64 {
        self.textures.push(texture.clone());
        graphics::handle(self.textures.len() as u32, texture.word())
    }

    /// Adds a sampler, and returns the handle to store in an argument buffer.
    pub fn add_sampler(&mut self, state: SamplerState) -> u64 {
        self.samplers.push(state);
        graphics::handle(self.samplers.len() as u32, state.word())
    }
}
