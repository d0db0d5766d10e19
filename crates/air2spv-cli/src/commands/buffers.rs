//! The buffers of `run` and `render`.

use std::collections::BTreeMap;
use std::path::Path;

use air2spv::{Reflection, printable};
use air2spv_vulkan::{Bindings, Buffer, Device};
use anyhow::Result;

use crate::files::array::Array;
use crate::terminal;
use crate::values::{FileAt, Pair};

/// The buffers of one stage.
#[derive(Default)]
pub(super) struct Buffers {
    buffers: BTreeMap<u32, BoundBuffer>,
}

struct BoundBuffer {
    buffer: Buffer,
    offset: u64,
    header: Option<Vec<u8>>,
}

impl Buffers {
    pub(super) fn load(&mut self, device: &Device, files: &[Pair<u32, FileAt>]) -> Result<()> {
        for Pair(index, FileAt { path, offset }) in files {
            let Array { bytes, header } = Array::read(path)?;
            self.buffers.insert(*index, BoundBuffer { buffer: device.buffer(&bytes)?, offset: *offset, header });
        }
        Ok(())
    }

    pub(super) fn add(&mut self, index: u32, buffer: Buffer) {
        self.buffers.insert(index, BoundBuffer { buffer, offset: 0, header: None });
    }

    pub(super) fn has(&self, index: u32) -> bool {
        self.buffers.contains_key(&index)
    }

    pub(super) fn bindings(&self) -> Bindings {
        self.buffers
            .iter()
            .fold(Bindings::new(), |all, (&index, bound)| all.buffer_at(index, &bound.buffer, bound.offset))
    }

    pub(super) fn save(&self, index: u32, path: &Path) -> Result<()> {
        let BoundBuffer { buffer, header, .. } = &self.buffers[&index];
        Array { bytes: buffer.read()?, header: header.clone() }.write(path)
    }

    /// Warns of buffers that a shader uses, and that are missing or too short.
    pub(super) fn check(&self, shader: &Reflection) {
        for buffer in shader.buffers.iter().filter(|buffer| buffer.used) {
            let (function, name) = (printable(&shader.name), printable(&buffer.name));
            let subject = format_args!("`{function}` uses buffer {} (`{name}`)", buffer.index);
            match (self.buffers.get(&buffer.index).map(|it| it.buffer.len().saturating_sub(it.offset)), buffer.extent) {
                (None, _) => terminal::warn(format_args!("{subject}, which is not bound and reads as zero")),
                (Some(len), Some(extent)) if len < extent => {
                    terminal::warn(format_args!("{subject} up to byte {extent}, and it has {len}"));
                }
                _ => {}
            }
        }
    }
}
