//! The records through which the host describes acceleration structures and function tables.
//!
//! | byte | structure of `n` instances | function table of `n` entries |
//! |---|---|---|
//! | 0 | `u32` n | `u32` n |
//! | 8 | `u64` for each instance: the record of what it shows | `u64` for each of 31 buffers |
//! | 8 + 8n | `u64`: Vulkan's top-level structure | |
//! | 16 + 8n | `u32` for each instance: the user's id | |
//! | 32 | in a primitive structure, each geometry | |
//! | 256 | | `u32` for each entry: a function's number |
//!
//! A primitive structure has one instance, which shows itself. A geometry is the `u64` address and the `u32` stride of
//! its primitives' data, then its `u32` offset into the function table.

use tir::{Builder, Space, Type, Value};

const POINTER: Type = Type::ptr(Space::Device);
const POINTERS_AT: i64 = 8;
const USER_IDS_AFTER: i64 = 16;
const GEOMETRIES_AT: i64 = 32;
const GEOMETRY_BYTES: u32 = 16;
const FUNCTIONS_AT: i64 = 256;

/// Loads from `start + index × stride`.
fn element(b: &mut Builder, ty: Type, record: Value, start: i64, (index, stride): (Value, u32)) -> Value {
    let first = b.ptr_offset(record, start);
    let place = b.ptr_add(first, index, stride);
    b.load(ty, place, (ty.bits() / 8).into())
}

pub(super) fn count(b: &mut Builder, record: Value) -> Value {
    b.load(Type::I32, record, 4)
}

/// The record that an instance shows, or a buffer of a table.
pub(super) fn pointer(b: &mut Builder, record: Value, index: Value) -> Value {
    element(b, POINTER, record, POINTERS_AT, (index, 8))
}

pub(super) fn top_level(b: &mut Builder, structure: Value) -> Value {
    let instances = count(b, structure);
    element(b, Type::I64, structure, POINTERS_AT, (instances, 8))
}

pub(super) fn user_id(b: &mut Builder, structure: Value, instance: Value) -> Value {
    let instances = count(b, structure);
    let beyond = b.ptr_add(structure, instances, 8);
    element(b, Type::I32, beyond, USER_IDS_AFTER, (instance, 4))
}

pub(super) fn primitive_data(b: &mut Builder, primitives: Value, geometry: Value, primitive: Value) -> Value {
    let data = element(b, POINTER, primitives, GEOMETRIES_AT, (geometry, GEOMETRY_BYTES));
    let stride = element(b, Type::I32, primitives, GEOMETRIES_AT + 8, (geometry, GEOMETRY_BYTES));
    let [stride, primitive] = [stride, primitive].map(|number| b.resize(number, Type::I64));
    let bytes = b.mul(stride, primitive);
    b.ptr_add(data, bytes, 1)
}

pub(super) fn table_offset(b: &mut Builder, primitives: Value, geometry: Value) -> Value {
    element(b, Type::I32, primitives, GEOMETRIES_AT + 12, (geometry, GEOMETRY_BYTES))
}

/// The number of the function at `index`, or 0 past the table's end. A null table has no entries.
pub(super) fn function(b: &mut Builder, table: Value, index: Value) -> Value {
    let null = b.constant(POINTER, 0);
    let exists = b.unequal(table, null);
    let entries = zero_unless(b, exists, Type::I32, |b| count(b, table));
    let inside = b.ult(index, entries);
    zero_unless(b, inside, Type::I32, |b| element(b, Type::I32, table, FUNCTIONS_AT, (index, 4)))
}

/// What `read` gives if `condition` holds. Otherwise it does not run.
pub(super) fn zero_unless(b: &mut Builder, condition: Value, ty: Type, read: impl Fn(&mut Builder) -> Value) -> Value {
    b.if_else(condition, |b, holds| smallvec::smallvec![if holds { read(b) } else { b.constant(ty, 0) }])[0]
}
