//! Integers of 65 to 128 bits, which LLVM makes when it sums a 64-bit loop or copies a struct as one value.
//!
//! Such an integer is a struct of its low 64 bits and the rest. That lies in memory as the integer does, so loads,
//! stores, phis and calls need nothing more.

use tir::{Aggregate, Binary, Builder, Compare, Field, IntFn, Op, Type, Types, Value, Values};

use super::Translator;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::llvm::{Arithmetic, Conversion, Kind, Predicate};

/// The type for an integer of this many bits.
pub(super) fn intern(types: &mut Types, bits: u32) -> Type {
    let fields = [(Type::I64, 0), (Type::int(bits - 64), 8)];
    types.intern(Aggregate::Struct(fields.map(|(ty, offset)| Field { ty, offset }).into()))
}

/// A number of 128 bits, as two `i64`s.
#[derive(Clone, Copy)]
struct Wide {
    low: Value,
    high: Value,
}

impl Translator<'_> {
    /// The type of the upper part, if a type stands for a wide integer.
    fn upper(&self, ty: Type) -> Option<Type> {
        let Type::Aggregate(id) = ty else { return None };
        let Aggregate::Struct(fields) = &self.module.types[id] else { return None };
        let [Field { ty: Type::I64, offset: 0 }, Field { ty: upper @ Type::Scalar(_), offset: 8 }] = fields[..] else {
            return None;
        };
        upper.is_int().then_some(upper)
    }

    /// Translates an operator, comparison or conversion, if it is on wide integers.
    pub(super) fn wide(&mut self, b: &mut Builder, kind: Kind, args: &[Value]) -> Result<Option<Value>> {
        let (x, y) = match (kind, args) {
            (Kind::Convert(conversion, to), &[x]) => {
                let to = self.ty(to)?;
                let is_wide = self.upper(to).or(self.upper(b.ty(x))).is_some();
                return is_wide.then(|| self.convert_wide(b, conversion, x, to)).transpose();
            }
            (Kind::Arithmetic(_) | Kind::Compare(_), &[x, y]) if self.upper(b.ty(x)).is_some() => (x, y),
            _ => return Ok(None),
        };
        let ty = b.ty(x);
        ensure(ty == b.ty(y), "the operands of an operator differ in type")?;
        let (op, x, y) = match kind {
            Kind::Arithmetic(operator) => {
                let (x, y) = (self.split(b, x, operator == Arithmetic::Ashr), self.split(b, y, false));
                let result = arithmetic(b, operator, x, y)?;
                return Ok(Some(self.join(b, result, ty)));
            }
            Kind::Compare(Predicate::Plain(op)) => (op, x, y),
            Kind::Compare(Predicate::Swapped(op)) => (op, y, x),
            _ => return Ok(None),
        };
        let signed = matches!(op, Compare::Slt | Compare::Sle);
        let (x, y) = (self.split(b, x, signed), self.split(b, y, signed));
        Ok(compare(b, op, x, y))
    }

    pub(super) fn wide_constant(&self, b: &mut Builder, halves: [u64; 2], ty: Type) -> Result<Value> {
        let upper = self.upper(ty).ok_or_else(|| invalid("a number has a type that holds none"))?;
        let halves = [b.constant(Type::I64, halves[0]), b.constant(upper, halves[1])];
        Ok(b.op(Op::Compose, ty, &halves))
    }

    /// Extends any scalar integer.
    fn split(&self, b: &mut Builder, x: Value, signed: bool) -> Wide {
        let extend = if signed { Builder::resize_signed } else { Builder::resize };
        let Some(upper) = self.upper(b.ty(x)) else {
            let low = extend(b, x, Type::I64);
            return Wide {
                low,
                high: if signed { b.binary_with(Binary::Ashr, low, 63) } else { b.constant(Type::I64, 0) },
            };
        };
        let (low, high) = (b.op(Op::Extract(0), Type::I64, &[x]), b.op(Op::Extract(1), upper, &[x]));
        Wide { low, high: extend(b, high, Type::I64) }
    }

    /// Truncates to any scalar integer.
    fn join(&self, b: &mut Builder, x: Wide, ty: Type) -> Value {
        let Some(upper) = self.upper(ty) else { return b.resize(x.low, ty) };
        let high = b.resize(x.high, upper);
        b.op(Op::Compose, ty, &[x.low, high])
    }

    fn convert_wide(&self, b: &mut Builder, conversion: Conversion, x: Value, to: Type) -> Result<Value> {
        let from = b.ty(x);
        let width = |ty: Type| self.upper(ty).map_or(ty.bits() * ty.lanes(), |upper| 64 + upper.bits());
        let is_integer = |ty: Type| self.upper(ty).is_some() || ty.is_int() && ty.lanes() == 1;
        let has_whole_lanes = |ty: Type| matches!(ty, Type::Vector(..)) && 64 % ty.bits() == 0;
        match conversion {
            Conversion::Trunc | Conversion::Zext | Conversion::Sext if is_integer(from) && is_integer(to) => {
                let x = self.split(b, x, conversion == Conversion::Sext);
                Ok(self.join(b, x, to))
            }
            Conversion::Bits if width(from) == width(to) && has_whole_lanes(from) => {
                let x = from_lanes(b, x);
                Ok(self.join(b, x, to))
            }
            Conversion::Bits if width(from) == width(to) && has_whole_lanes(to) => {
                let x = self.split(b, x, false);
                Ok(to_lanes(b, x, to))
            }
            _ => Err(unsupported("this conversion of an integer of more than 64 bits")),
        }
    }
}

fn arithmetic(b: &mut Builder, operator: Arithmetic, x: Wide, y: Wide) -> Result<Wide> {
    let mut each = |op| Wide { low: b.binary(op, x.low, y.low), high: b.binary(op, x.high, y.high) };
    Ok(match operator {
        Arithmetic::And => each(Binary::And),
        Arithmetic::Or => each(Binary::Or),
        Arithmetic::Xor => each(Binary::Xor),
        Arithmetic::Add => {
            let Wide { low, high } = each(Binary::Add);
            let carry = is_below(b, low, x.low);
            Wide { low, high: b.add(high, carry) }
        }
        Arithmetic::Sub => {
            let Wide { low, high } = each(Binary::Sub);
            let borrow = is_below(b, x.low, y.low);
            Wide { low, high: b.sub(high, borrow) }
        }
        Arithmetic::Mul => {
            let (carry, left, right) =
                (b.int(IntFn::UmulHi, &[x.low, y.low]), b.mul(x.high, y.low), b.mul(x.low, y.high));
            let across = b.add(left, right);
            Wide { low: b.mul(x.low, y.low), high: b.add(across, carry) }
        }
        Arithmetic::Shl => shift(b, Binary::Shl, x, y.low),
        Arithmetic::Lshr => shift(b, Binary::Lshr, x, y.low),
        Arithmetic::Ashr => shift(b, Binary::Ashr, x, y.low),
        Arithmetic::Udiv | Arithmetic::Div | Arithmetic::Urem | Arithmetic::Rem => {
            return Err(unsupported("a division of integers of more than 64 bits"));
        }
    })
}

fn is_below(b: &mut Builder, x: Value, y: Value) -> Value {
    let holds = b.ult(x, y);
    b.resize(holds, Type::I64)
}

/// Bits leave one half and enter the other. From a count of 64 on, the first half is all filling.
fn shift(b: &mut Builder, op: Binary, x: Wide, count: Value) -> Wide {
    let (is_short, count) = (b.compare_with(Compare::Ult, count, 64), b.binary_with(Binary::And, count, 63));
    let (source, funnel) = if op == Binary::Shl { (x.low, IntFn::Fshl) } else { (x.high, IntFn::Fshr) };
    let (shifted, mixed) = (b.binary(op, source, count), b.int(funnel, &[x.high, x.low, count]));
    let filling = if op == Binary::Ashr { b.binary_with(op, source, 63) } else { b.constant(Type::I64, 0) };
    let (left, entered) = (b.select(is_short, shifted, filling), b.select(is_short, mixed, shifted));
    if op == Binary::Shl { Wide { low: left, high: entered } } else { Wide { low: entered, high: left } }
}

/// The high halves decide, unless they are equal.
fn compare(b: &mut Builder, op: Compare, x: Wide, y: Wide) -> Option<Value> {
    let on_low = match op {
        Compare::Eq | Compare::Ne | Compare::Ult | Compare::Ule => op,
        Compare::Slt => Compare::Ult,
        Compare::Sle => Compare::Ule,
        _ => return None,
    };
    let (tied, by_low, by_high) =
        (b.equal(x.high, y.high), b.compare(on_low, x.low, y.low), b.compare(op, x.high, y.high));
    Some(b.select(tied, by_low, by_high))
}

fn from_lanes(b: &mut Builder, vector: Value) -> Wide {
    let bits = b.ty(vector).bits();
    let mut halves = [b.constant(Type::I64, 0); 2];
    for (index, lane) in (0..).zip(b.lanes(vector)) {
        let (lane, half) = (b.bitcast(lane, Type::int(bits)), &mut halves[(index * bits / 64) as usize]);
        let lane = b.resize(lane, Type::I64);
        let placed = b.binary_with(Binary::Shl, lane, (index * bits % 64).into());
        *half = b.or(*half, placed);
    }
    Wide { low: halves[0], high: halves[1] }
}

fn to_lanes(b: &mut Builder, x: Wide, ty: Type) -> Value {
    let lanes = (0..ty.lanes()).map(|index| index * ty.bits()).map(|start| {
        let shifted = b.binary_with(Binary::Lshr, if start < 64 { x.low } else { x.high }, (start % 64).into());
        let bits = b.resize(shifted, Type::int(ty.bits()));
        b.bitcast(bits, ty.lane())
    });
    let lanes: Values = lanes.collect();
    b.vector(&lanes)
}
