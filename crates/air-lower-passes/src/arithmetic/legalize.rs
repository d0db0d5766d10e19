//! Replaces the types that Vulkan lacks: bfloat by its bits, and an integer of odd width by the next wider one, with
//! zeros on top.
//!
//! Needs: scalar arithmetic. Leaves: booleans, half, float, and integers of 8, 16, 32 and 64 bits. Arithmetic on
//! doubles is refused.

use tir::{Builder, Cast, Function, GroupOp, Module, Op, Scalar, Simd, Table, Type, Value, ValueData};

use super::{bfloat, odd_width};
use crate::{Cause, Context, Refusal};

/// An instruction whose operands have their new types, with the types that it had.
pub(super) struct Illegal<'a> {
    pub op: Op,
    pub args: &'a [Value],
    pub result: Type,
    /// The first three operands' types.
    pub operands: [Type; 3],
}

pub(crate) fn run(module: &mut Module, context: &Context) -> Result<(), Refusal> {
    for function in module.functions.values_mut() {
        if function.values.values().any(|data| !is_legal(data.ty) || is_boolean_function(data)) {
            let signatures = retype(function);
            context.expand(function, |b, value| signatures[value].map_or(Ok(None), |types| lower(b, value, types)))?;
        }
    }
    Ok(())
}

/// The type that holds a value of `ty` from now on.
pub(super) fn container(ty: Type) -> Type {
    match ty.scalar() {
        Some(Scalar::Int(bits)) => ty.with_scalar(Scalar::Int(bits.next_power_of_two().max(8))),
        Some(Scalar::BFloat) => ty.with_scalar(Scalar::Int(16)),
        Some(Scalar::Double) => ty.with_scalar(Scalar::Int(64)),
        _ => ty,
    }
}

fn is_legal(ty: Type) -> bool {
    container(ty) == ty
}

/// The integer library treats a boolean as one more odd width.
fn is_boolean_function(data: &ValueData) -> bool {
    matches!(data.op, Op::Int(_)) && data.ty == Type::BOOL
}

/// The types of a result and of the first three operands.
type Signature = (Type, [Type; 3]);

/// Gives every value its container's type, and returns what the instructions that this touches were.
fn retype(function: &mut Function) -> Table<ValueData, Option<Signature>> {
    let mut signatures = Table::new(&function.values, None);
    for block in function.reverse_postorder() {
        for index in 0..function[block].body.len() {
            let value = function[block].body[index];
            let data = &function[value];
            if is_legal(data.ty)
                && data.args.iter().all(|&arg| is_legal(function[arg].ty))
                && !is_boolean_function(data)
            {
                continue;
            }
            let operands = [0, 1, 2].map(|index| data.args.get(index).map_or(Type::Void, |&arg| function[arg].ty));
            signatures[value] = Some((data.ty, operands));
            for index in 0..data.args.len() {
                function[value].args[index] = retype_constant(function, function[value].args[index]);
            }
        }
        let mut exit = std::mem::take(&mut function[block].exit);
        exit.map_uses(|value| retype_constant(function, value));
        function[block].exit = exit;
    }
    for data in function.values.values_mut().filter(|data| !data.op.is_constant()) {
        data.ty = container(data.ty);
    }
    function.result = container(function.result);
    signatures
}

/// Constants are interned by type, so they are swapped and not changed. An undefined one becomes zero, because a
/// container's top bits must be.
fn retype_constant(function: &mut Function, value: Value) -> Value {
    let ValueData { op, ty, .. } = function[value];
    if !op.is_constant() || is_legal(ty) {
        return value;
    }
    function.constant(container(ty), function.as_const(value).unwrap_or(0))
}

fn lower(b: &mut Builder, value: Value, (result, operands): Signature) -> Result<Option<Value>, Refusal> {
    let data = b.function[value].clone();
    let involves = |scalar| operands.iter().chain([&result]).any(|ty| ty.scalar() == Some(scalar));
    if data.op == Op::Cast(Cast::Bits) {
        return Ok(Some(b.bitcast(data.args[0], data.ty)));
    }
    if only_moves_bits(data.op) {
        return Ok(None);
    }
    let instruction = Illegal { op: data.op, args: &data.args, result, operands };
    let (lowered, what) = if involves(Scalar::Double) {
        (None, "double-precision arithmetic")
    } else if involves(Scalar::BFloat) {
        (bfloat::lower(b, &instruction), "bfloat in an operation that is not arithmetic")
    } else {
        (odd_width::lower(b, &instruction), "an integer of odd width in an operation that is not arithmetic")
    };
    lowered.map(Some).ok_or_else(|| Cause::Unsupported(what.into()).at(&data))
}

fn only_moves_bits(op: Op) -> bool {
    use Simd::{BroadcastFirst, Shuffle, ShuffleDown, ShuffleUp, ShuffleXor};
    matches!(
        op,
        Op::Select
            | Op::Compose
            | Op::Extract(_)
            | Op::Call(_)
            | Op::Group(GroupOp::Simd(_, BroadcastFirst | Shuffle | ShuffleXor | ShuffleUp | ShuffleDown))
    )
}
