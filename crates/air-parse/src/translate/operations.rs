//! The instructions that only compute a value. Constant expressions use them too.

use smallvec::SmallVec;
use tir::{Binary, Builder, Cast, Compare, MathFn, Op, Scalar, Type, Value};

use super::Translator;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::llvm::{Arithmetic, ConstantId, Conversion, Kind, Predicate};

impl Translator<'_> {
    pub(super) fn operation(&mut self, b: &mut Builder, kind: Kind, args: &[Value]) -> Result<Value> {
        if let Some(value) = self.wide(b, kind, args)? {
            return Ok(value);
        }
        match (kind, args) {
            (Kind::Arithmetic(operator), &[x, y]) => arithmetic(b, operator, x, y),
            (Kind::Negate, &[x]) => {
                ensure(b.ty(x).is_float(), "`fneg` takes no float")?;
                Ok(b.math(MathFn::Neg, &[x]))
            }
            (Kind::Compare(predicate), &[x, y]) => compare(b, predicate, x, y),
            (Kind::Convert(conversion, to), &[x]) => convert(b, conversion, x, self.ty(to)?),
            (Kind::Select, &[condition, x, y]) => {
                let (chooser, ty) = (b.ty(condition), b.ty(x));
                let fits = chooser == Type::BOOL || chooser == Type::Vector(Scalar::Bool, ty.lanes() as u8);
                ensure(fits && ty == b.ty(y), "the operands of `select` do not fit")?;
                Ok(b.select(condition, x, y))
            }
            // Undefined values are arbitrary but never poison in tir. A constant keeps this one the same at each use.
            (Kind::Freeze, &[x]) => Ok(if b.function[x].op == Op::Undef { b.constant(b.ty(x), 0) } else { x }),
            (Kind::ExtractElement, &[vector, index]) => {
                let ty = b.ty(vector).lane();
                Ok(match lane_index(b, vector, index)? {
                    Lane::Only => vector,
                    Lane::Fixed(lane) => b.lane(vector, lane),
                    Lane::Outside => b.undef(ty),
                    Lane::Varying(index) => b.op(Op::ExtractDynamic, ty, &[vector, index]),
                })
            }
            (Kind::InsertElement, &[vector, value, index]) => {
                let ty = b.ty(vector);
                ensure(b.ty(value) == ty.lane(), "`insertelement` takes a component of another type")?;
                Ok(match lane_index(b, vector, index)? {
                    Lane::Only => value,
                    Lane::Fixed(lane) => b.op(Op::Insert(lane), ty, &[vector, value]),
                    Lane::Outside => b.undef(ty),
                    Lane::Varying(index) => b.op(Op::InsertDynamic, ty, &[vector, value, index]),
                })
            }
            (Kind::Address(over), &[base, ref indices @ ..]) => self.address(b, over, base, indices),
            (Kind::Other(what), _) => Err(unsupported(what)),
            _ => Err(invalid("an instruction has the wrong number of operands")),
        }
    }

    pub(super) fn shuffle(&mut self, b: &mut Builder, sources: [Value; 2], mask: ConstantId) -> Result<Value> {
        let ty = b.ty(sources[0]);
        let is_numeric = ty.is_int() || ty.is_float();
        ensure(is_numeric && ty == b.ty(sources[1]), "the operands of `shufflevector` do not fit")?;
        let len = self.ty(self.unit.constant(mask)?.ty)?.lanes();
        let mask = self.unit.integers(mask, len as usize).ok_or_else(|| invalid("a shuffle's mask is not constant"))?;
        self.spend(len as usize)?;
        let width = u64::from(ty.lanes());
        let mut lanes = SmallVec::<[Value; 16]>::new();
        let mut last = None;
        for index in mask {
            let lane = match (index, last) {
                (_, Some((repeated, lane))) if repeated == index => lane,
                (Some(index), _) if index < 2 * width => {
                    b.lane(sources[(index / width) as usize], (index % width) as u32)
                }
                _ => b.undef(ty.lane()),
            };
            last = Some((index, lane));
            lanes.push(lane);
        }
        ensure(!lanes.is_empty(), "a shuffle's mask is empty")?;
        Ok(b.vector(&lanes))
    }

    pub(super) fn extract_value(&self, b: &mut Builder, whole: Value, path: &[u32]) -> Result<Value> {
        path.iter().try_fold(whole, |whole, &index| {
            let ty = self.member_type(b.ty(whole), index)?;
            Ok(b.op(Op::Extract(index), ty, &[whole]))
        })
    }

    pub(super) fn insert_value(&self, b: &mut Builder, whole: Value, part: Value, path: &[u32]) -> Result<Value> {
        let (&last, outer) = path.split_last().ok_or_else(|| invalid("`insertvalue` has no index"))?;
        let mut holders = SmallVec::<[Value; 4]>::from_slice(&[whole]);
        for (level, &index) in outer.iter().enumerate() {
            holders.push(self.extract_value(b, holders[level], &[index])?);
        }
        let ty = self.member_type(b.ty(holders[outer.len()]), last)?;
        ensure(ty == b.ty(part), "`insertvalue` takes a member of another type")?;
        let levels = holders.iter().zip(path).rev();
        Ok(levels.fold(part, |part, (&holder, &index)| b.op(Op::Insert(index), b.ty(holder), &[holder, part])))
    }

    fn member_type(&self, ty: Type, index: u32) -> Result<Type> {
        let member = self.module.types.member(ty, index).filter(|_| matches!(ty, Type::Aggregate(_)));
        Ok(member.ok_or_else(|| invalid("an index names no member"))?.ty)
    }
}

fn arithmetic(b: &mut Builder, operator: Arithmetic, x: Value, y: Value) -> Result<Value> {
    let ty = b.ty(x);
    ensure(ty == b.ty(y), "the operands of an operator differ in type")?;
    let op = match operator {
        Arithmetic::Add if ty.is_float() => Binary::Fadd,
        Arithmetic::Sub if ty.is_float() => Binary::Fsub,
        Arithmetic::Mul if ty.is_float() => Binary::Fmul,
        Arithmetic::Div if ty.is_float() => Binary::Fdiv,
        Arithmetic::Rem if ty.is_float() => return Ok(b.math(MathFn::Fmod, &[x, y])),
        _ if !ty.is_int() => return Err(invalid("an operator does not take its operands' type")),
        Arithmetic::Add => Binary::Add,
        Arithmetic::Sub => Binary::Sub,
        Arithmetic::Mul => Binary::Mul,
        Arithmetic::Udiv => Binary::Udiv,
        Arithmetic::Div => Binary::Sdiv,
        Arithmetic::Urem => Binary::Urem,
        Arithmetic::Rem => Binary::Srem,
        Arithmetic::Shl => Binary::Shl,
        Arithmetic::Lshr => Binary::Lshr,
        Arithmetic::Ashr => Binary::Ashr,
        Arithmetic::And => Binary::And,
        Arithmetic::Or => Binary::Or,
        Arithmetic::Xor => Binary::Xor,
    };
    Ok(b.binary(op, x, y))
}

fn compare(b: &mut Builder, predicate: Predicate, x: Value, y: Value) -> Result<Value> {
    let ty = b.ty(x);
    ensure(ty == b.ty(y) && ty.scalar().is_some(), "the operands of a comparison do not fit")?;
    let (op, x, y) = match predicate {
        Predicate::Always(holds) => return Ok(b.constant(ty.with_scalar(Scalar::Bool), holds.into())),
        Predicate::Plain(op) => (op, x, y),
        Predicate::Swapped(op) => (op, y, x),
    };
    let on_integers =
        matches!(op, Compare::Eq | Compare::Ne | Compare::Ult | Compare::Ule | Compare::Slt | Compare::Sle);
    ensure(on_integers != ty.is_float(), "a comparison does not take its operands' type")?;
    Ok(b.compare(op, x, y))
}

pub(super) fn convert(b: &mut Builder, conversion: Conversion, x: Value, to: Type) -> Result<Value> {
    const MISFIT: &str = "a conversion does not take its types";
    let from = b.ty(x);
    let (ints, is_pointer) = (from.is_int() && to.is_int(), |ty: Type| ty.space().is_some());
    let (cast, fits) = match conversion {
        Conversion::Trunc => (Cast::Trunc, ints && to.bits() < from.bits()),
        Conversion::Zext => (Cast::Zext, ints && to.bits() > from.bits()),
        Conversion::Sext => (Cast::Sext, ints && to.bits() > from.bits()),
        Conversion::ToUnsigned => (Cast::ToUnsigned, from.is_float() && to.is_int()),
        Conversion::ToSigned => (Cast::ToSigned, from.is_float() && to.is_int()),
        Conversion::FromUnsigned => (Cast::FromUnsigned, from.is_int() && to.is_float()),
        Conversion::FromSigned => (Cast::FromSigned, from.is_int() && to.is_float()),
        Conversion::Float => (Cast::Float, from.is_float() && to.is_float()),
        Conversion::PointerToInt => {
            ensure(is_pointer(from) && to.is_int() && to.lanes() == 1, MISFIT)?;
            let address = b.bitcast(x, Type::I64);
            return Ok(b.resize(address, to));
        }
        Conversion::IntToPointer => {
            ensure(from.is_int() && from.lanes() == 1 && is_pointer(to), MISFIT)?;
            let address = b.resize(x, Type::I64);
            return Ok(b.bitcast(address, to));
        }
        Conversion::Bits => {
            let width = |ty: Type| ty.bits() * ty.lanes();
            ensure(width(from) == width(to) && width(to) > 0 && is_pointer(from) == is_pointer(to), MISFIT)?;
            return Ok(b.bitcast(x, to));
        }
    };
    ensure(fits && from.lanes() == to.lanes(), MISFIT)?;
    Ok(b.cast(cast, x, to))
}

/// Which component of a vector an index names.
enum Lane {
    /// The vector has one component, and is a scalar in tir.
    Only,
    Fixed(u32),
    Outside,
    Varying(Value),
}

fn lane_index(b: &mut Builder, vector: Value, index: Value) -> Result<Lane> {
    let (ty, index_type) = (b.ty(vector), b.ty(index));
    ensure(ty.is_int() || ty.is_float(), "a component is taken of something that is no vector")?;
    ensure(index_type.is_int() && index_type.lanes() == 1, "an index is no integer")?;
    Ok(match b.function.as_const(index) {
        _ if ty.lanes() == 1 => Lane::Only,
        Some(lane) if lane < ty.lanes().into() => Lane::Fixed(lane as u32),
        Some(_) => Lane::Outside,
        None if index_type.bits() < 8 => Lane::Varying(b.resize(index, Type::I32)),
        None => Lane::Varying(index),
    })
}
