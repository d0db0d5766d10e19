//! Builds Metal's SIMD and quad operations.
//!
//! Three primitives carry them all: a ballot, a read from another lane, and a reduction. [`subgroup`] and [`scratch`]
//! each supply the three, and this file holds the formulas on top.

pub(super) mod cooperative;
mod matrix;
mod reduction;
mod scratch;
mod subgroup;
mod words;

use tir::{
    Binary, Builder, Compare, FastMath, Function, GroupOp, Module, NativeFn, Op, Reduction, Scope, Simd, Span, Table,
    Type, Value, ValueData, Values, Width,
};

use self::scratch::Scratch;
use self::subgroup::Subgroups;
use super::Transport;
use super::dispatch::Thread;
use crate::{Context, Refusal};

/// How to tell which lanes take part in an operation.
#[derive(Clone, Copy)]
pub(super) enum Activity<'a> {
    /// Every invocation runs it, and its last operand says so.
    Operand,
    /// Those that run it. The table marks the operations that no lane of a simdgroup skips.
    Control(&'a Table<ValueData, bool>),
}

/// The lanes that take part in one operation.
#[derive(Clone, Copy)]
enum Active {
    /// Every invocation runs it, and those in which this holds take part.
    Masked(Value),
    /// Every thread of the simdgroup.
    Together,
    /// Those that run it.
    Unknown,
}

/// One operation's view of its simdgroup or quad.
#[derive(Clone, Copy)]
struct Group {
    width: Width,
    active: Active,
}

impl Group {
    /// `value`, or `absent` in an invocation that runs the operation without taking part.
    fn contribution(self, b: &mut Builder, value: Value, absent: Value) -> Value {
        if let Active::Masked(mask) = self.active { b.select(mask, value, absent) } else { value }
    }

    /// The position in the group of the lane with this index in a larger one.
    fn position(self, b: &mut Builder, index: Value) -> Value {
        b.binary_with(Binary::And, index, u64::from(self.width.lanes() - 1))
    }

    /// The index of the group's first lane, in the larger group where a lane has this index.
    fn start(self, b: &mut Builder, index: Value) -> Value {
        b.binary_with(Binary::And, index, !u64::from(self.width.lanes() - 1))
    }
}

/// A way for lanes to reach each other.
trait Exchange {
    /// An `i32` with a bit for each active lane of the group in which `condition` holds.
    fn ballot(&mut self, b: &mut Builder, group: Group, condition: Value) -> Value;

    /// `value` as the lane at `position` in the group has it, or zero if that lane is inactive.
    fn read(&mut self, b: &mut Builder, group: Group, value: Value, position: Value) -> Value;

    /// Combines a value of 32 or 64 bits over the active lanes.
    fn reduce(&mut self, b: &mut Builder, group: Group, how: (Reduction, Span), value: Value) -> Value;

    /// The operation as one instruction of the target, if it is one.
    fn direct(&mut self, _: &mut Builder, _: Group, _: Simd, _args: &[Value]) -> Option<Value> {
        None
    }

    /// Says that exchanges which are built at another time may come between the last one and the next.
    fn interrupt(&mut self) {}

    /// How many words [`Exchange::gather`] had best be given at once.
    fn batch(&self) -> usize;

    /// For each `i32`, its value in each of the listed lanes of a simdgroup whose lanes are all active.
    fn gather(&mut self, b: &mut Builder, requests: &[(Value, &[Value])]) -> Vec<Values>;
}

/// Replaces every SIMD operation, matrix product and simdgroup barrier.
pub(super) fn lower(
    module: &mut Module,
    function: &mut Function,
    thread: &Thread,
    (transport, activity): (Transport, Activity),
    context: &Context,
) -> Result<(), Refusal> {
    let exchange: &mut dyn Exchange = match transport {
        Transport::Subgroup(size) => &mut Subgroups::new(thread, size, false),
        Transport::Drawing(most) => &mut Subgroups::new(thread, most, true),
        Transport::Scratch => &mut Scratch::new(module, thread, &context.options.target),
    };
    let mut products = false;
    context.expand(function, |b, value| {
        let instruction = &mut b.function[value];
        match &mut instruction.op {
            Op::Group(GroupOp::Barrier(scope, _)) if transport == Transport::Scratch => *scope = Scope::Threadgroup,
            Op::Group(GroupOp::MatrixMultiply) => {
                products = true;
                exchange.interrupt();
            }
            &mut Op::Group(GroupOp::Simd(width, op)) => {
                let mut args = std::mem::take(&mut instruction.args);
                let active = match activity {
                    Activity::Operand => args.pop().map_or(Active::Unknown, Active::Masked),
                    Activity::Control(together) if together[value] => Active::Together,
                    Activity::Control(_) => Active::Unknown,
                };
                // What a lowering may neglect does not extend to the infinities that stand for inactive lanes.
                b.fast &= !FastMath::NINF;
                return Ok(Some(operation(b, exchange, (Group { width, active }, thread.lane), op, &args)));
            }
            _ => {}
        }
        Ok(None)
    })?;
    if products { matrix::lower(function, exchange, thread, context) } else { Ok(()) }
}

fn operation(
    b: &mut Builder,
    lanes: &mut dyn Exchange,
    (group, lane): (Group, Value),
    op: Simd,
    args: &[Value],
) -> Value {
    if let Some(result) = lanes.direct(b, group, op, args) {
        return result;
    }
    let (own, yes) = (group.position(b, lane), b.bool(true));
    let source = match op {
        Simd::Ballot => {
            let bits = lanes.ballot(b, group, args[0]);
            return b.resize(bits, Type::I64);
        }
        Simd::Any => {
            let bits = lanes.ballot(b, group, args[0]);
            return b.compare_with(Compare::Ne, bits, 0);
        }
        Simd::All => {
            let fails = b.not(args[0]);
            let bits = lanes.ballot(b, group, fails);
            return b.compare_with(Compare::Eq, bits, 0);
        }
        Simd::IsFirst | Simd::BroadcastFirst => {
            let active = lanes.ballot(b, group, yes);
            let first = b.native(NativeFn::FindLsb, &[active]);
            if op == Simd::IsFirst {
                return b.equal(first, own);
            }
            group.position(b, first)
        }
        Simd::Reduce(reduction, span) => {
            let wide = reduction::widen(b, reduction, args[0]);
            let total = lanes.reduce(b, group, (reduction, span), wide);
            return reduction::narrow(b, total, b.ty(args[0]));
        }
        Simd::Shuffle | Simd::ShuffleXor | Simd::ShuffleUp | Simd::ShuffleDown => source(b, group, op, own, args[1]),
    };
    lanes.read(b, group, args[0], source)
}

/// The position that a shuffle reads from.
fn source(b: &mut Builder, group: Group, op: Simd, own: Value, operand: Value) -> Value {
    let operand = lane_operand(b, operand);
    let (room, moved) = match op {
        Simd::ShuffleUp => (own, b.sub(own, operand)),
        Simd::ShuffleDown => {
            let last = b.i32(group.width.lanes() - 1);
            (b.sub(last, own), b.add(own, operand))
        }
        Simd::ShuffleXor => {
            let flips = group.position(b, operand);
            return b.xor(own, flips);
        }
        _ => return group.position(b, operand),
    };
    let inside = b.ule(operand, room);
    b.select(inside, moved, own)
}

/// A lane number, mask or distance of any width, as an `i32`. Lowered code converts no booleans.
fn lane_operand(b: &mut Builder, operand: Value) -> Value {
    if b.ty(operand) != Type::BOOL {
        return b.resize(operand, Type::I32);
    }
    let [one, zero] = [1, 0].map(|number| b.i32(number));
    b.select(operand, one, zero)
}
