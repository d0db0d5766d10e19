//! What is bound to a stage, by Metal's indices.

use std::collections::BTreeMap;

use air2spv::BufferMode;

use crate::Buffer;

/// The resources of one stage, as a Metal encoder holds them.
///
/// What the shader lacks is ignored. A buffer that is left out reads as zero.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    pub(crate) buffers: BTreeMap<u32, (Buffer, u64)>,
    pub(crate) threadgroup_memory: BTreeMap<u32, u32>,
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
