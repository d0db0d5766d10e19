//! The descriptors that reflection asks for.

use std::slice;

use air2spv::Reflection;
use air2spv::reflection::Binding;
use ash::vk;

use crate::device::validated;
use crate::{Device, Error};

/// One binding of a descriptor set.
pub(super) struct Slot {
    pub(super) place: Binding,
    pub(super) kind: vk::DescriptorType,
    pub(super) count: u32,
    pub(super) source: Source,
}

/// What goes in a [`Slot`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// The buffer with this Metal index.
    Buffer(u32),
    /// The parameters that do not fit in the push constants.
    Parameters,
}

pub(super) fn of(shader: &Reflection) -> Vec<Slot> {
    let storage = |place, source| Slot { place, kind: vk::DescriptorType::STORAGE_BUFFER, count: 1, source };
    let buffers =
        shader.buffers.iter().filter_map(|buffer| Some(storage(buffer.binding?, Source::Buffer(buffer.index))));
    let parameters = shader.parameter_buffer.iter().map(|buffer| storage(buffer.binding, Source::Parameters));
    let mut slots: Vec<_> = buffers.chain(parameters).collect();
    // Several arguments may name one index.
    slots.sort_by_key(|slot| slot.place);
    slots.dedup_by_key(|slot| (slot.place, slot.source));
    slots
}

/// What one element of a [`Slot`] holds.
pub(super) enum Descriptor {
    Buffer(vk::DescriptorBufferInfo),
}

impl Descriptor {
    pub(super) fn write(
        &self,
        device: &Device,
        set: vk::DescriptorSet,
        slot: &Slot,
        element: u32,
    ) -> Result<(), Error> {
        let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(slot.place.binding);
        let write = write.dst_array_element(element).descriptor_type(slot.kind);
        let write = match self {
            Self::Buffer(info) => write.buffer_info(slice::from_ref(info)),
        };
        // SAFETY: the set is not in use, and has this slot.
        unsafe { device.raw().update_descriptor_sets(&[write], &[]) };
        validated()
    }
}
