//! Local simplification: finds a simpler value for an instruction from its operands alone.

use crate::{Builder, Op, Type, Value};

pub(crate) fn fold(b: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    match (op, args) {
        _ if op.is_constant() => Some(b.function.intern(op, ty)),
        (Op::Extract(index), &[whole]) if b.function[whole].op == Op::Compose => {
            b.function[whole].args.get(index as usize).copied()
        }
        _ => None,
    }
}
