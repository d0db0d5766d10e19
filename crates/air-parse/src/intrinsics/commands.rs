//! Indirect command buffers. Each call writes its operands into a record, which the host replays.
//!
//! The record is a `u32` count of commands, a `u32` count of slots, and the commands. A command is [`FIXED_WORDS`]
//! `u64` words, and then [`SLOT_WORDS`] for each slot. Every scalar of a call takes one word. A call with an index or a
//! slot past its count writes nothing.

use smallvec::smallvec;
use tir::{Binary, Builder, Compare, Type, Value, Values};

use super::{Call, Outcome, Row, row};
use crate::error::{ensure, unsupported};

const FIXED_WORDS: u64 = 32;
const SLOT_WORDS: u64 = 6;

/// The first word of a field, and how many it has.
type Field = (u32, usize);
const ACTION: Field = (0, 1);
const BARRIER: Field = (1, 1);
const PIPELINE: Field = (2, 1);
const OPERANDS: Field = (3, 11);
const CULL_MODE: Field = (14, 1);
const FILL_MODE: Field = (15, 1);
const DEPTH_CLIP_MODE: Field = (16, 1);
const DEPTH_STENCIL_STATE: Field = (17, 1);
const DEPTH_BIAS: Field = (18, 3);
const STAGE_IN_REGION: Field = (21, 6);
const IMAGEBLOCK_SIZE: Field = (27, 2);

/// The fields of a slot. A kernel's or vertex function's buffer may come with a stride.
const MAIN_BUFFER: Field = (0, 2);
const FRAGMENT_BUFFER: Field = (2, 1);
const OBJECT_BUFFER: Field = (3, 1);
const MESH_BUFFER: Field = (4, 1);
const THREADGROUP_LENGTH: Field = (5, 1);

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row("air.get_size_command_buffer", "ptr -> int", "how many commands fit", size),
    row("air.reset_{compute,render}_command", "ptr int", "clears a command", |c| overwrite(c, None)),
    row("air.copy_{compute,render}_command", "ptr int ptr int", "copies a command", |c| overwrite(c, Some([c.args[2], c.args[3]]))),
    row("air.set_barrier_{compute,render}_command", "ptr int", "makes it wait for those before", |c| mark(c, BARRIER, 1)),
    row("air.clear_barrier_{compute,render}_command", "ptr int", "undoes that", |c| mark(c, BARRIER, 0)),
    row("air.set_pipeline_state_{compute,render}_command", "ptr int ptr", "sets its pipeline", |c| set(c, PIPELINE)),
    row("air.set_cull_mode_render_command", "ptr int int", "sets which faces are culled", |c| set(c, CULL_MODE)),
    row("air.set_triangle_fill_mode_render_command", "ptr int int", "fills or outlines", |c| set(c, FILL_MODE)),
    row("air.set_depth_clip_mode_render_command", "ptr int int", "clips or clamps", |c| set(c, DEPTH_CLIP_MODE)),
    row("air.set_depth_stencil_state_render_command", "ptr int ptr", "sets its tests", |c| set(c, DEPTH_STENCIL_STATE)),
    row("air.set_depth_bias_render_command", "ptr int F F F", "sets its depth bias", |c| set(c, DEPTH_BIAS)),
    row("air.set_stage_in_region_compute_command", "ptr int W W", "sets the region of inputs", |c| set(c, STAGE_IN_REGION)),
    row("air.set_imageblock_size_compute_command", "ptr int I", "sizes the imageblock", |c| set(c, IMAGEBLOCK_SIZE)),
    row("air.set_{kernel_buffer_compute,vertex_buffer_render}_command", "ptr int ptr int | ptr int ptr int int", "binds a buffer", |c| bind(c, MAIN_BUFFER)),
    row("air.set_fragment_buffer_render_command", "ptr int ptr int", "likewise", |c| bind(c, FRAGMENT_BUFFER)),
    row("air.set_object_buffer_render_command", "ptr int ptr int", "likewise", |c| bind(c, OBJECT_BUFFER)),
    row("air.set_mesh_buffer_render_command", "ptr int ptr int", "likewise", |c| bind(c, MESH_BUFFER)),
    row("air.set_{threadgroup_memory_length_compute,object_threadgroup_memory_length_render}_command", "ptr int int int", "sizes a threadgroup buffer", |c| bind(c, THREADGROUP_LENGTH)),
    row("air.concurrent_dispatch_threadgroups_compute_command", "ptr int W W", "dispatches threadgroups", |c| act(c, 1)),
    row("air.concurrent_dispatch_threads_compute_command", "ptr int W W", "dispatches threads", |c| act(c, 2)),
    row("air.draw_primitives_render_command", "ptr int int int int int int", "draws", |c| act(c, 3)),
    row("air.draw_indexed_primitives_render_command", "ptr int int int ptr int int int", "draws by indices", draw_indexed),
    row("air.draw_patches_render_command", "ptr int int int int ptr int int ptr int F", "draws patches", |c| act(c, 6)),
    row("air.draw_indexed_patches_render_command", "ptr int int int int ptr ptr int int ptr int F", "likewise, by indices", |c| act(c, 7)),
    row("air.draw_mesh_threadgroups_render_command", "ptr int W W W", "draws meshes by threadgroups", |c| act(c, 8)),
    row("air.draw_mesh_threads_render_command", "ptr int W W W", "draws meshes by threads", |c| act(c, 9)),
];

/// A command that a call names.
#[derive(Clone, Copy)]
struct Command {
    exists: Value,
    start: Value,
    slots: Value,
    words: Value,
}

impl Command {
    fn find(b: &mut Builder, record: Value, index: Value) -> Self {
        let (index, second) = (b.resize(index, Type::I32), b.ptr_offset(record, 4));
        let [count, slots] = [record, second].map(|place| b.load(Type::I32, place, 4));
        let slot_words = b.binary_with(Binary::Mul, slots, SLOT_WORDS);
        let words = b.binary_with(Binary::Add, slot_words, FIXED_WORDS);
        let (first, before) = (b.ptr_offset(record, 8), b.mul(index, words));
        Self { exists: b.ult(index, count), start: b.ptr_add(first, before, 8), slots, words }
    }
}

fn size(c: &mut Call) -> Outcome {
    let count = c.b.load(Type::I32, c.args[0], 4);
    Ok(Some(c.b.resize(count, c.result)))
}

/// Stores each scalar of `values` in a word of a field, if `condition` holds.
fn write(b: &mut Builder, condition: Value, start: Value, (first, room): Field, values: &[Value]) -> Outcome {
    let scalars: Values = values.iter().flat_map(|&value| b.lanes(value)).collect();
    ensure(scalars.len() <= room, "a command has too many operands")?;
    b.when(condition, |b| {
        for (index, &scalar) in (first..).zip(&scalars) {
            let bits = b.bitcast(scalar, Type::int(b.ty(scalar).bits()));
            let (word, place) = (b.resize(bits, Type::I64), b.ptr_offset(start, 8 * i64::from(index)));
            b.store(place, word, 8);
        }
    });
    Ok(None)
}

fn set(c: &mut Call, field: Field) -> Outcome {
    let command = Command::find(c.b, c.args[0], c.args[1]);
    write(c.b, command.exists, command.start, field, &c.args[2..])
}

fn mark(c: &mut Call, field: Field, number: u32) -> Outcome {
    let (command, number) = (Command::find(c.b, c.args[0], c.args[1]), c.b.i32(number));
    write(c.b, command.exists, command.start, field, &[number])
}

fn act(c: &mut Call, action: u32) -> Outcome {
    mark(c, ACTION, action)?;
    set(c, OPERANDS)
}

fn draw_indexed(c: &mut Call) -> Outcome {
    match c.name.pointee_bits {
        Some(16) => act(c, 4),
        Some(32) => act(c, 5),
        _ => Err(unsupported("an indexed draw whose name gives no type of index")),
    }
}

/// The slot is the last argument.
fn bind(c: &mut Call, field: Field) -> Outcome {
    let (b, last) = (&mut *c.b, c.args.len() - 1);
    let (command, slot) = (Command::find(b, c.args[0], c.args[1]), b.resize(c.args[last], Type::I32));
    let (fits, first_slot) = (b.ult(slot, command.slots), b.ptr_offset(command.start, 8 * FIXED_WORDS as i64));
    let (exists, start) = (b.and(command.exists, fits), b.ptr_add(first_slot, slot, 8 * SLOT_WORDS as u32));
    write(b, exists, start, field, &c.args[2..last])
}

/// Sets every word of a command to that of the `source` command, or to zero where there is none.
fn overwrite(c: &mut Call, source: Option<[Value; 2]>) -> Outcome {
    let b = &mut *c.b;
    let to = Command::find(b, c.args[0], c.args[1]);
    let from = source.map(|[record, index]| Command::find(b, record, index));
    let (first, zero) = (b.i32(0), b.constant(Type::I64, 0));
    let read = |b: &mut Builder, from: Command, index| {
        let within = b.ult(index, from.words);
        let (exists, place) = (b.and(from.exists, within), b.ptr_add(from.start, index, 8));
        b.if_else(exists, |b, exists| smallvec![if exists { b.load(Type::I64, place, 8) } else { zero }])[0]
    };
    b.when(to.exists, |b| {
        b.do_while(&[first], |b, state| {
            let (word, place) = (from.map_or(zero, |from| read(b, from, state[0])), b.ptr_add(to.start, state[0], 8));
            b.store(place, word, 8);
            let next = b.binary_with(Binary::Add, state[0], 1);
            (b.compare(Compare::Ult, next, to.words), smallvec![next])
        });
    });
    Ok(None)
}
