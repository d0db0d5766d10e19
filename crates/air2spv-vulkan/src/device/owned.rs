//! Vulkan objects that are destroyed when they are dropped.

use std::ops::Deref;

use ash::prelude::VkResult;
use ash::vk;

use super::Device;
use crate::{Call, Error};

/// A kind of object that a device makes.
pub(crate) trait Object: Copy {
    /// # Safety
    /// `device` made it, and nothing uses it any more.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! objects {
    ($($object:ident => $destroy:ident,)*) => {$(
        impl Object for vk::$object {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise.
                unsafe { device.$destroy(self, None) }
            }
        }
    )*};
}

objects! {
    Buffer => destroy_buffer,
    BufferView => destroy_buffer_view,
    CommandPool => destroy_command_pool,
    DescriptorPool => destroy_descriptor_pool,
    DescriptorSetLayout => destroy_descriptor_set_layout,
    DeviceMemory => free_memory,
    Fence => destroy_fence,
    Image => destroy_image,
    ImageView => destroy_image_view,
    Pipeline => destroy_pipeline,
    PipelineLayout => destroy_pipeline_layout,
    QueryPool => destroy_query_pool,
    Sampler => destroy_sampler,
    ShaderModule => destroy_shader_module,
}

/// An object, which keeps its device alive. Every submission waits, so a dropped object is never in use.
pub(crate) struct Owned<T: Object> {
    object: T,
    pub(crate) device: Device,
}

impl Device {
    /// Takes charge of what this device has just made.
    pub(crate) fn own<T: Object>(&self, made: VkResult<T>, doing: &'static str) -> Result<Owned<T>, Error> {
        made.map(|object| Owned { object, device: self.clone() }).call(doing)
    }

    /// Takes charge of the one pipeline that this device has just built.
    pub(crate) fn own_pipeline<T>(
        &self,
        built: Result<Vec<vk::Pipeline>, (T, vk::Result)>,
    ) -> Result<Owned<vk::Pipeline>, Error> {
        self.own(built.map(|pipelines| pipelines[0]).map_err(|(_, error)| error), "building a pipeline")
    }
}

impl<T: Object> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: see the type.
        unsafe { self.object.destroy(self.device.raw()) }
    }
}
