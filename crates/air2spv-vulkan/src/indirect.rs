//! Indirect command buffers: a shader encodes commands, and the host reads them back as dispatches and draws.

use air2spv::{Dispatch, Stage};

use crate::{Bindings, Buffer, Cull, Device, Draw, Error, Factors, Topology};

const FIXED_WORDS: usize = 32;
const SLOT_WORDS: usize = 6;

/// Room for commands that a shader encodes.
#[derive(Clone, Debug)]
pub struct CommandBuffer {
    record: Buffer,
    words: usize,
}

impl Device {
    /// Room for `commands` empty commands, each of which can bind at the indices below `slots`.
    pub fn command_buffer(&self, commands: u32, slots: u32) -> Result<CommandBuffer, Error> {
        Error::check_limit("the number of indices that a command binds", slots.into(), 31)?;
        let words = FIXED_WORDS + SLOT_WORDS * slots as usize;
        let record = self.zeroed_buffer(8 + 8 * words as u64 * u64::from(commands))?;
        record.write(0, [commands, slots].map(u32::to_le_bytes).as_flattened())?;
        Ok(CommandBuffer { record, words })
    }
}

impl CommandBuffer {
    /// What an argument buffer's `command_buffer` member holds the address of.
    pub fn buffer(&self) -> &Buffer {
        &self.record
    }

    /// The commands, as they are now.
    pub fn commands(&self) -> Result<Vec<Command>, Error> {
        let words: Vec<_> = self.record.read()?[8..].as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Ok(words.chunks(self.words).map(|words| Command(words.into())).collect())
    }
}

/// One encoded command. `buffers`, where a method takes them, are all those that it may point into.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command(Vec<u64>);

impl Command {
    /// The words of its record.
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    /// Whether it must wait for the commands before it.
    pub fn has_barrier(&self) -> bool {
        self.0[1] != 0
    }

    /// The value that the host gave the shader for its pipeline state, or 0.
    pub fn pipeline(&self) -> u64 {
        self.0[2]
    }

    /// The value that the host gave the shader for its depth-stencil state, or 0.
    pub fn depth_stencil_state(&self) -> u64 {
        self.0[17]
    }

    /// The stride that came with the kernel's or vertex function's buffer at an index, if one did.
    pub fn stride(&self, index: u32) -> Option<u32> {
        let slot = self.0[FIXED_WORDS..].chunks(SLOT_WORDS).nth(index as usize)?;
        u32::try_from(slot[1]).ok().filter(|&stride| stride != 0)
    }

    /// What it binds for a stage.
    pub fn bindings(&self, stage: Stage, buffers: &[&Buffer]) -> Result<Bindings, Error> {
        let word = match stage {
            Stage::Fragment => 2,
            Stage::Object => 3,
            Stage::Mesh => 4,
            _ => 0,
        };
        let mut bindings = Bindings::new();
        for (index, slot) in (0..).zip(self.0[FIXED_WORDS..].chunks(SLOT_WORDS)) {
            if slot[word] != 0 {
                let (buffer, offset) = locate(slot[word], buffers)?;
                bindings = bindings.buffer_at(index, buffer, offset);
            }
            if slot[5] != 0 && matches!(stage, Stage::Kernel | Stage::Object) {
                bindings = bindings.threadgroup_memory(index, slot[5] as u32);
            }
        }
        Ok(bindings)
    }

    /// Its dispatch, if it is one.
    pub fn dispatch(&self) -> Option<Dispatch> {
        match self.0[0] {
            1 => Some(Dispatch::threadgroups(self.operands(0), self.operands(3))),
            2 => Some(Dispatch::threads(self.operands(0), self.operands(3))),
            _ => None,
        }
    }

    /// Its draw, if it is one, with its buffers and the state that it holds. The caller adds the targets and the
    /// pipeline's state. Patches have factors of their own, and indices of 32 bits.
    pub fn draw(&self, buffers: &[&Buffer]) -> Result<Option<Draw>, Error> {
        self.draw_tessellated(buffers, Factors::per_patch, false)
    }

    /// The same for a pipeline that steps through `factors` otherwise, has attributes of whole patches, or has control
    /// point indices of 16 bits. The command gives the factors' scale, and their stride between instances.
    pub fn draw_tessellated(
        &self,
        buffers: &[&Buffer],
        factors: impl FnOnce(&Buffer) -> Factors,
        short_indices: bool,
    ) -> Result<Option<Draw>, Error> {
        let range = |first: u32, count| first..first.saturating_add(count);
        let (draw, stages): (_, &[_]) = match self.0[0] {
            0..=2 => return Ok(None),
            3 => {
                let [primitive, first, count, instances, first_instance] = self.operands(0);
                let draw = Draw::vertices(topology(primitive)?, range(first, count));
                (draw.instances(range(first_instance, instances)), &[Stage::Vertex, Stage::Fragment])
            }
            action @ (4 | 5) => {
                let [primitive, count, _, instances, base_vertex, first_instance] = self.operands(0);
                let indices = indices(locate(self.0[5], buffers)?, count, if action == 4 { 2 } else { 4 })?;
                let draw = Draw::indexed(topology(primitive)?, &indices, base_vertex as i32);
                (draw.instances(range(first_instance, instances)), &[Stage::Vertex, Stage::Fragment])
            }
            6 | 7 if self.0[6] != 0 => return Err(beyond("patch index buffer")),
            action @ (6 | 7) => {
                let (indexed, [_, first, count]) = (action == 7, self.operands(0));
                let rest = 4 + usize::from(indexed);
                let [instances, first_instance, _, instance_stride, scale] = self.operands(rest);
                let (buffer, offset) = locate(self.0[5 + rest], buffers)?;
                let factors = factors(&buffer.device().buffer(&buffer.read()?[offset as usize..])?);
                let factors = factors.per_instance(instance_stride).scale(f32::from_bits(scale));
                let points = range(first, count).end.saturating_mul(self.0[3] as u32);
                let read = || indices(locate(self.0[7], buffers)?, points, if short_indices { 2 } else { 4 });
                let draw = Draw::patches(range(first, count), indexed.then(read).transpose()?.as_ref(), factors);
                (draw.instances(range(first_instance, instances)), &[Stage::Vertex, Stage::Fragment])
            }
            action @ (8 | 9) => {
                let new = if action == 8 { Draw::threadgroups } else { Draw::threads };
                let draw = new(self.operands(0), self.operands(3), self.operands(6));
                (draw, &[Stage::Object, Stage::Mesh, Stage::Fragment])
            }
            _ => return Err(beyond("kind of draw")),
        };
        let bind = |draw: Draw, &stage| self.bindings(stage, buffers).map(|bindings| draw.bind(stage, bindings));
        stages.iter().try_fold(self.with_state(draw)?, bind).map(Some)
    }

    fn with_state(&self, draw: Draw) -> Result<Draw, Error> {
        let cull = [Cull::None, Cull::Front, Cull::Back].get(self.0[14] as usize).ok_or_else(|| beyond("cull mode"))?;
        let [bias, slope_scale, clamp] = [18, 19, 20].map(|word| f32::from_bits(self.0[word] as u32));
        let draw = draw.cull(*cull).depth_bias(bias, slope_scale, clamp);
        let draw = if self.0[15] == 0 { draw } else { draw.outlines() };
        Ok(if self.0[16] == 0 { draw } else { draw.depth_clamp() })
    }

    fn operands<const N: usize>(&self, first: usize) -> [u32; N] {
        std::array::from_fn(|index| self.0[3 + first + index] as u32)
    }
}

fn beyond(what: &str) -> Error {
    Error::BadRequest { reason: format!("an encoded command has a {what} that this host cannot replay") }
}

fn topology(primitive: u32) -> Result<Topology, Error> {
    let all = [Topology::Points, Topology::Lines, Topology::LineStrip, Topology::Triangles, Topology::TriangleStrip];
    all.get(primitive as usize).copied().ok_or_else(|| beyond("type of primitive"))
}

/// The buffer that holds an address, and the offset in it.
fn locate<'b>(address: u64, buffers: &[&'b Buffer]) -> Result<(&'b Buffer, u64), Error> {
    for &buffer in buffers {
        if let Some(offset) = address.checked_sub(buffer.address()?).filter(|&offset| offset <= buffer.len()) {
            return Ok((buffer, offset));
        }
    }
    Err(Error::BadRequest { reason: format!("an encoded command points to {address:#x}, which is in no given buffer") })
}

/// A buffer of just these indices, in 32 bits.
fn indices((buffer, offset): (&Buffer, u64), count: u32, size: usize) -> Result<Buffer, Error> {
    let end = offset + u64::from(count) * size as u64;
    Error::check_limit("the end of an encoded command's indices", end, buffer.len())?;
    let widen = |index: &[u8]| match *index {
        [0xff, 0xff] => [0xff; 4],
        _ => std::array::from_fn(|byte| index.get(byte).copied().unwrap_or(0)),
    };
    let wide: Vec<_> = buffer.read()?[offset as usize..end as usize].chunks(size).flat_map(widen).collect();
    buffer.device().buffer(&wide)
}
