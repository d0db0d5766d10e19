//! Hands buffers over in the way that a module was compiled for.

use air2spv::reflection::HostValue;
use air2spv::{Arguments, BufferMode, Feature, Reflection};
use ash::vk;

use super::Sets;
use super::slots::Descriptor;
use crate::{Bindings, Buffer, Error};

/// How far an unbound buffer reads as zero, where it cannot be a null descriptor.
const ZERO_BYTES: u64 = 1 << 20;

impl Sets<'_> {
    /// Adds what a module asks about its buffers.
    pub(super) fn buffer_arguments(
        &mut self,
        shader: &Reflection,
        bindings: &Bindings,
        mut arguments: Arguments,
    ) -> Result<Arguments, Error> {
        for value in parameters(shader) {
            match value {
                HostValue::BufferOffset(index) => {
                    // One that does not fit is past the descriptor's range, and is refused with it.
                    let offset = bound(shader, bindings, index)?.map_or(0, |(_, offset)| offset as u32);
                    arguments = arguments.buffer_offset(index, offset);
                }
                HostValue::BufferAddress(index) => {
                    let address = match bound(shader, bindings, index)? {
                        Some((buffer, offset)) => buffer.address()? + offset,
                        None => self.zeros()?.address()?,
                    };
                    arguments = arguments.buffer_address(index, address);
                }
                HostValue::BufferUnbound(index) => {
                    arguments = arguments.buffer_unbound(index, bound(shader, bindings, index)?.is_none());
                }
                _ => {}
            }
        }
        Ok(arguments)
    }

    pub(super) fn buffer(&mut self, shader: &Reflection, bindings: &Bindings, index: u32) -> Result<Descriptor, Error> {
        let device = self.program.device();
        let Some((buffer, offset)) = bound(shader, bindings, index)? else {
            let null = vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE);
            let has_null = device.target().has(Feature::NullDescriptor);
            return Ok(Descriptor::Buffer(if has_null { null } else { self.zeros()?.descriptor(0) }));
        };
        let start = if shader.buffer_mode == BufferMode::DescriptorAndOffset { 0 } else { offset };
        let (alignment, range) = (device.limits().min_storage_buffer_offset_alignment, buffer.descriptor_range());
        let reason = if !start.is_multiple_of(alignment) {
            format!("at byte {start}, and a descriptor starts at a multiple of {alignment}: compile it for offsets")
        } else if buffer.len() - start > range {
            format!("with {} bytes, and a descriptor covers {range}: compile it for addresses", buffer.len() - start)
        } else {
            return Ok(Descriptor::Buffer(buffer.descriptor(start)));
        };
        Err(Error::mismatch(shader, format_args!("has buffer {index} bound {reason}")))
    }

    fn zeros(&mut self) -> Result<&Buffer, Error> {
        let zeros = self.zeros.take().map_or_else(|| self.program.device().zeroed_buffer(ZERO_BYTES), Ok)?;
        Ok(self.zeros.insert(zeros))
    }
}

/// All that a module is told at run time.
pub(super) fn parameters(shader: &Reflection) -> impl Iterator<Item = HostValue> {
    let spilled = shader.parameter_buffer.iter().flat_map(|buffer| &buffer.parameters);
    shader.push_constants.iter().chain(spilled).map(|parameter| parameter.value)
}

fn bound<'a>(shader: &Reflection, bindings: &'a Bindings, index: u32) -> Result<Option<(&'a Buffer, u64)>, Error> {
    match bindings.buffers.get(&index) {
        Some((buffer, offset)) if *offset > buffer.len() => {
            let reason = format_args!("has buffer {index} bound at byte {offset}, and it has only {}", buffer.len());
            Err(Error::mismatch(shader, reason))
        }
        found => Ok(found.map(|(buffer, offset)| (buffer, *offset))),
    }
}
