//! Chooses and opens a device.

mod commands;
mod cooperative;
mod instance;
mod offer;
mod owned;
mod target;

use std::cmp::Reverse;
use std::fmt;
use std::sync::{Arc, Mutex};

use air2spv::{Feature, Target};
use ash::vk;

pub(crate) use self::commands::Recorder;
use self::instance::Instance;
pub(crate) use self::instance::validated;
use self::offer::Offer;
pub(crate) use self::owned::Owned;
use crate::{Call, Error};

/// Which device to open, and how.
#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    name: Option<String>,
    validation: bool,
    robust_buffers: bool,
}

impl DeviceOptions {
    /// Takes only a device whose name holds this text, in any case. Otherwise a GPU is preferred to a CPU.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Loads the validation layer. A call that it objects to fails with [`Error::Validation`].
    pub fn validation(mut self, on: bool) -> Self {
        self.validation = on;
        self
    }

    /// Has the device keep accesses inside their buffers. A CPU device always does: its memory is this process's.
    pub fn robust_buffers(mut self, on: bool) -> Self {
        self.robust_buffers = on;
        self
    }
}

/// A Vulkan 1.3 device, with every feature enabled that a module can need. Clones share it, also between threads.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    raw: ash::Device,
    physical: vk::PhysicalDevice,
    family: u32,
    queue: Mutex<vk::Queue>,
    timestamp_bits: u32,
    properties: vk::PhysicalDeviceProperties,
    memory: vk::PhysicalDeviceMemoryProperties,
    target: Target,
    instance: Instance,
}

impl Device {
    /// Loads Vulkan, and opens the best device that `options` allow.
    pub fn open(options: &DeviceOptions) -> Result<Self, Error> {
        let instance = Instance::new(options.validation)?;
        let physical = choose(&instance.raw, options.name.as_deref())?;
        let mut offer = Offer::of(&instance.raw, physical)?;
        offer.trim(options.robust_buffers || offer.v10.device_type == vk::PhysicalDeviceType::CPU);
        let (target, properties) = (offer.target(), offer.v10);
        let (family, timestamp_bits) = queue_family(&instance.raw, physical)?;

        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        let names: Vec<_> = offer.extensions.iter().map(|name| name.as_ptr()).collect();
        let mut chain = offer.features.chain(&offer.extensions);
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
        // SAFETY: only what the device offers is asked for.
        let (raw, queue, memory) = unsafe {
            let raw =
                instance.raw.create_device(physical, &info.push_next(&mut chain), None).call("opening the device")?;
            let queue = Mutex::new(raw.get_device_queue(family, 0));
            (raw, queue, instance.raw.get_physical_device_memory_properties(physical))
        };
        let shared = Shared { raw, physical, family, queue, timestamp_bits, properties, memory, target, instance };
        let mut device = Self(Arc::new(shared));
        let usable = device.can_use_matrix_unit()?;
        let shared = Arc::get_mut(&mut device.0).expect("nothing made from the device is left");
        shared.target = shared.target.clone().with_feature(Feature::CooperativeMatrix, usable);
        Ok(device)
    }

    /// What the driver calls it.
    pub fn name(&self) -> String {
        name(&self.0.properties)
    }

    /// What to compile for.
    pub fn target(&self) -> &Target {
        &self.0.target
    }

    pub(crate) fn require(&self, feature: Feature) -> Result<(), Error> {
        if self.target().has(feature) { Ok(()) } else { Err(Error::MissingFeature(feature)) }
    }

    pub(crate) fn raw(&self) -> &ash::Device {
        &self.0.raw
    }

    pub(crate) fn instance(&self) -> (&ash::Instance, vk::PhysicalDevice) {
        (&self.0.instance.raw, self.0.physical)
    }

    pub(crate) fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        // SAFETY: the device belongs to the instance.
        unsafe { self.0.instance.raw.get_physical_device_format_properties(self.0.physical, format) }
    }

    pub(crate) fn core_features(&self) -> vk::PhysicalDeviceFeatures {
        // SAFETY: the device belongs to the instance.
        unsafe { self.0.instance.raw.get_physical_device_features(self.0.physical) }
    }

    pub(crate) fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.0.properties.limits
    }

    /// Allocates memory that has the first of `wishes` that it can have, and says what it has.
    pub(crate) fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        wishes: &[vk::MemoryPropertyFlags],
        flags: vk::MemoryAllocateFlags,
    ) -> Result<(Owned<vk::DeviceMemory>, vk::MemoryPropertyFlags), Error> {
        let allowed =
            || (0..).zip(self.0.memory.memory_types_as_slice()).filter(|(i, _)| needs.memory_type_bits >> i & 1 == 1);
        let found = wishes.iter().find_map(|&wish| allowed().find(|(_, kind)| kind.property_flags.contains(wish)));
        let (index, kind) = found.ok_or_else(|| Error::unsupported("a suitable kind of memory"))?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(flags);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index)
            .push_next(&mut flags);
        // SAFETY: the kind of memory exists.
        Ok((self.own(unsafe { self.raw().allocate_memory(&info, None) }, "allocating memory")?, kind.property_flags))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: every object holds the device, so none is left.
        unsafe { self.raw.destroy_device(None) }
    }
}

fn name(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into()
}

fn choose(instance: &ash::Instance, wanted: Option<&str>) -> Result<vk::PhysicalDevice, Error> {
    use vk::PhysicalDeviceType as Type;
    const PREFERENCE: [Type; 5] = [Type::DISCRETE_GPU, Type::INTEGRATED_GPU, Type::VIRTUAL_GPU, Type::OTHER, Type::CPU];

    // SAFETY: the devices belong to the instance.
    let all: Vec<_> = unsafe {
        let devices = instance.enumerate_physical_devices().unwrap_or_default();
        devices.into_iter().map(|device| (device, instance.get_physical_device_properties(device))).collect()
    };
    let text = wanted.unwrap_or_default().to_lowercase();
    let fits = |it: &vk::PhysicalDeviceProperties| {
        it.api_version >= vk::API_VERSION_1_3 && name(it).to_lowercase().contains(&text)
    };
    let rank = |it: &vk::PhysicalDeviceProperties| {
        (PREFERENCE.iter().take_while(|&&kind| kind != it.device_type).count(), Reverse(it.api_version))
    };
    let best = all.iter().filter(|(_, it)| fits(it)).min_by_key(|(_, it)| rank(it));
    best.map(|&(device, _)| device).ok_or_else(|| Error::NoDevice {
        wanted: wanted.map(String::from),
        found: all.iter().map(|(_, properties)| name(properties)).collect(),
    })
}

/// A family that computes, and draws if any does; and the bits in its timestamps.
fn queue_family(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<(u32, u32), Error> {
    // SAFETY: the device belongs to the instance.
    let families = unsafe { instance.get_physical_device_queue_family_properties(physical) };
    let with = |flags| (0..).zip(&families).find(|(_, family)| family.queue_flags.contains(flags));
    let found = with(vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS).or_else(|| with(vk::QueueFlags::COMPUTE));
    let (index, family) = found.ok_or_else(|| Error::unsupported("a compute queue"))?;
    Ok((index, family.timestamp_valid_bits))
}
