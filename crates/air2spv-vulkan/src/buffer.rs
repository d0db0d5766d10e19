//! Memory that shaders read and write.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use air2spv::Feature;
use ash::vk;

use crate::device::{Owned, Recorder};
use crate::{Call, Device, Error};

/// Allocations are padded to this, so that a shader can reach the last bytes through a wide view.
const GRANULE: u64 = 16;

/// A buffer up to this size goes where the host can reach it, if the device has such memory. That saves a transfer for
/// each write and read, but such memory is scarce and slow for the host to read.
const SMALL: u64 = 16 << 10;

const MAPPABLE: vk::MemoryPropertyFlags = vk::MemoryPropertyFlags::from_raw(
    vk::MemoryPropertyFlags::HOST_VISIBLE.as_raw() | vk::MemoryPropertyFlags::HOST_COHERENT.as_raw(),
);

/// Bytes in the device's own memory. Clones share them.
#[derive(Clone)]
pub struct Buffer(Arc<Allocation>);

struct Allocation {
    raw: Owned<vk::Buffer>,
    /// Locked while it is mapped.
    memory: Mutex<Owned<vk::DeviceMemory>>,
    mappable: bool,
    len: u64,
}

impl Device {
    /// A buffer that holds `bytes`.
    pub fn buffer(&self, bytes: &[u8]) -> Result<Buffer, Error> {
        let buffer = self.zeroed_buffer(bytes.len() as u64)?;
        buffer.write(0, bytes)?;
        Ok(buffer)
    }

    /// A buffer of `len` zeros.
    pub fn zeroed_buffer(&self, len: u64) -> Result<Buffer, Error> {
        let local = vk::MemoryPropertyFlags::DEVICE_LOCAL;
        let reachable = (len <= SMALL).then(|| Buffer::new(self, len, &[local | MAPPABLE]).ok()).flatten();
        if let Some(buffer) = reachable {
            // SAFETY: the mapping has that many bytes.
            buffer.mapped(|start| unsafe { start.write_bytes(0, padded(len) as usize) })?;
            return Ok(buffer);
        }
        let buffer = Buffer::new(self, len, &[local])?;
        // SAFETY: the buffer allows transfers.
        self.submit(|Recorder { device, commands }| unsafe {
            device.cmd_fill_buffer(commands, buffer.raw(), 0, vk::WHOLE_SIZE, 0);
        })?;
        Ok(buffer)
    }

    /// A buffer that the host can map, through which data goes to and from the device's memory.
    pub(crate) fn staging_buffer(&self, len: u64) -> Result<Buffer, Error> {
        Buffer::new(self, len, &[MAPPABLE | vk::MemoryPropertyFlags::HOST_CACHED, MAPPABLE])
    }
}

impl Buffer {
    fn new(device: &Device, len: u64, wishes: &[vk::MemoryPropertyFlags]) -> Result<Self, Error> {
        use vk::BufferUsageFlags as Usage;
        let mut usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER;
        usage |= Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER | Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER;
        let mut flags = vk::MemoryAllocateFlags::empty();
        if device.target().has(Feature::BufferDeviceAddress) {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
            flags |= vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        if device.target().has(Feature::RayQuery) {
            usage |=
                Usage::ACCELERATION_STRUCTURE_STORAGE_KHR | Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        }
        let info = vk::BufferCreateInfo::default().size(padded(len)).usage(usage);
        // SAFETY: the memory is allocated to the buffer's own requirements.
        unsafe {
            let raw = device.own(device.raw().create_buffer(&info, None), "creating a buffer")?;
            let (memory, has) = device.allocate(device.raw().get_buffer_memory_requirements(*raw), wishes, flags)?;
            device.raw().bind_buffer_memory(*raw, *memory, 0).call("binding a buffer's memory")?;
            Ok(Self(Arc::new(Allocation { raw, memory: Mutex::new(memory), mappable: has.contains(MAPPABLE), len })))
        }
    }

    /// How many bytes it holds.
    pub fn len(&self) -> u64 {
        self.0.len
    }

    /// Whether it holds no bytes.
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// The pointer to its first byte, as it is stored in another buffer. It is valid while a clone of this one lives.
    pub fn address(&self) -> Result<u64, Error> {
        self.device().require(Feature::BufferDeviceAddress)?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.raw());
        // SAFETY: where the feature exists, every buffer is made with an address.
        Ok(unsafe { self.device().raw().get_buffer_device_address(&info) })
    }

    /// Replaces the bytes from `offset` on.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        let size = bytes.len() as u64;
        Error::check_limit("the end of a write to a buffer", offset.saturating_add(size), self.len())?;
        if bytes.is_empty() {
            return Ok(());
        }
        if self.0.mappable {
            // SAFETY: the range is inside the mapping.
            return self.mapped(|start| unsafe { start.add(offset as usize).copy_from(bytes.as_ptr(), bytes.len()) });
        }
        let staging = self.device().staging_buffer(size)?;
        staging.write(0, bytes)?;
        staging.copy_to(self, vk::BufferCopy::default().dst_offset(offset).size(size))
    }

    /// All its bytes.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        if self.0.mappable {
            // SAFETY: the mapping has that many bytes.
            return self.mapped(|start| unsafe { std::slice::from_raw_parts(start, self.len() as usize) }.to_vec());
        }
        let staging = self.device().staging_buffer(self.len())?;
        self.copy_to(&staging, vk::BufferCopy::default().size(padded(self.len())))?;
        staging.read()
    }

    pub(crate) fn raw(&self) -> vk::Buffer {
        *self.0.raw
    }

    pub(crate) fn device(&self) -> &Device {
        &self.0.raw.device
    }

    /// The most bytes that a descriptor covers.
    pub(crate) fn descriptor_range(&self) -> u64 {
        self.device().limits().max_storage_buffer_range.into()
    }

    /// A descriptor of all the bytes from `offset`, which is at most the length.
    pub(crate) fn descriptor(&self, offset: u64) -> vk::DescriptorBufferInfo {
        let range = (padded(self.len()) - offset).min(self.descriptor_range());
        vk::DescriptorBufferInfo { buffer: self.raw(), offset, range }
    }

    fn copy_to(&self, other: &Self, region: vk::BufferCopy) -> Result<(), Error> {
        // SAFETY: the callers keep the region inside both buffers.
        self.device().submit(|Recorder { device, commands }| unsafe {
            device.cmd_copy_buffer(commands, self.raw(), other.raw(), &[region]);
        })
    }

    fn mapped<T>(&self, access: impl FnOnce(*mut u8) -> T) -> Result<T, Error> {
        let (device, memory) = (self.device().raw(), self.0.memory.lock().unwrap_or_else(PoisonError::into_inner));
        // SAFETY: the memory is mappable, and the lock keeps it from being mapped twice.
        unsafe {
            let start = device.map_memory(**memory, 0, vk::WHOLE_SIZE, Default::default()).call("mapping a buffer")?;
            let result = access(start.cast());
            device.unmap_memory(**memory);
            Ok(result)
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("len", &self.len()).finish()
    }
}

/// At least one byte more than `len`, so that a buffer can be bound at its end.
fn padded(len: u64) -> u64 {
    (len | (GRANULE - 1)).saturating_add(1)
}
