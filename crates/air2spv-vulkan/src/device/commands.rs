//! Records commands, submits them and waits.

use std::sync::PoisonError;
use std::time::Duration;

use ash::vk;

use super::{Device, Owned, validated};
use crate::{Call, Error};

/// A command buffer that is being recorded.
#[derive(Clone, Copy)]
pub(crate) struct Recorder<'a> {
    pub(crate) device: &'a ash::Device,
    pub(crate) commands: vk::CommandBuffer,
}

impl Recorder<'_> {
    /// Makes all that came before visible to all that follows, the host included.
    pub(crate) fn barrier(self) {
        let stages = vk::PipelineStageFlags2::ALL_COMMANDS;
        let barriers = [vk::MemoryBarrier2::default()
            .src_stage_mask(stages)
            .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .dst_stage_mask(stages | vk::PipelineStageFlags2::HOST)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)];
        let dependency = vk::DependencyInfo::default().memory_barriers(&barriers);
        // SAFETY: the buffer is recording.
        unsafe { self.device.cmd_pipeline_barrier2(self.commands, &dependency) };
    }
}

impl Device {
    /// Runs what `record` records, and returns when its results are visible.
    pub(crate) fn submit(&self, record: impl FnOnce(Recorder<'_>)) -> Result<(), Error> {
        let device = self.raw();
        // SAFETY: each object is made here, and is destroyed only once the queue is done with it.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.0.family);
            let pool = self.own(device.create_command_pool(&info, None), "creating a command pool")?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(*pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info).call("allocating commands")?;
            let recorder = Recorder { device, commands: commands[0] };
            let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            device.begin_command_buffer(recorder.commands, &info).call("recording commands")?;
            record(recorder);
            validated()?;
            recorder.barrier();
            device.end_command_buffer(recorder.commands).call("recording commands")?;

            let fence = self.own(device.create_fence(&vk::FenceCreateInfo::default(), None), "creating a fence")?;
            let queue = self.0.queue.lock().unwrap_or_else(PoisonError::into_inner);
            let batch = vk::SubmitInfo::default().command_buffers(&commands);
            device.queue_submit(*queue, &[batch], *fence).call("submitting commands")?;
            drop(queue);
            device.wait_for_fences(&[*fence], true, u64::MAX).call("running commands")
        }
    }

    /// Runs what `record` records `repeat` times, one after the other, and times each with the device's clock.
    pub(crate) fn time(&self, repeat: u32, record: impl Fn(Recorder<'_>)) -> Result<Vec<Duration>, Error> {
        if self.0.timestamp_bits == 0 {
            return Err(Error::unsupported("timestamps"));
        }
        let count = repeat.max(1).saturating_mul(2);
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(count);
        // SAFETY: `info` is complete.
        let pool: Owned<_> = self.own(unsafe { self.raw().create_query_pool(&info, None) }, "creating timestamps")?;
        // SAFETY: each query is reset, and then written once.
        self.submit(|recorder @ Recorder { device, commands }| unsafe {
            device.cmd_reset_query_pool(commands, *pool, 0, count);
            for start in (0..count).step_by(2) {
                recorder.barrier();
                device.cmd_write_timestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, *pool, start);
                record(recorder);
                device.cmd_write_timestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, *pool, start + 1);
            }
        })?;
        let mut ticks = vec![0u64; count as usize];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: there is room for every query.
        unsafe { self.raw().get_query_pool_results(*pool, 0, &mut ticks, flags) }.call("reading timestamps")?;
        let mask = u64::MAX >> (64 - self.0.timestamp_bits);
        let nanoseconds =
            |pair: &[u64]| (pair[1].wrapping_sub(pair[0]) & mask) as f64 * f64::from(self.limits().timestamp_period);
        Ok(ticks.chunks(2).map(|pair| Duration::from_nanos(nanoseconds(pair) as u64)).collect())
    }
}
