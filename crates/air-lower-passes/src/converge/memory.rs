//! The threadgroup memory that converging adds, and the barrier that orders it.

use la_arena::Arena;
use tir::{Builder, Global, GlobalId, GlobalKind, GroupOp, Memory, Op, Scope, Space, Type, Variable};

/// Adds a threadgroup variable of one `i32`.
pub(super) fn add_word(globals: &mut Arena<Global>, name: &str) -> GlobalId {
    let kind = GlobalKind::Variable(Variable { size: 4, align: 4, init: None });
    globals.alloc(Global { name: name.into(), space: Space::Threadgroup, kind })
}

/// Appends a barrier that orders threadgroup memory.
pub(super) fn barrier(b: &mut Builder, scope: Scope) {
    b.op(Op::Group(GroupOp::Barrier(scope, Memory::THREADGROUP)), Type::Void, &[]);
}
