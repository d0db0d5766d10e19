//! What each reduction combines with, and starts from.

use tir::{Builder, Cast, FastMath, NativeFn, Reduction, Span, Type, Value};

use super::words;

/// A value of at least 32 bits that reduces as `value` does.
pub(super) fn widen(b: &mut Builder, reduction: Reduction, value: Value) -> Value {
    match b.ty(value) {
        ty if ty.bits() >= 32 => value,
        Type::F16 => b.cast(Cast::Float, value, Type::F32),
        Type::BOOL => words::split(b, value)[0],
        _ if matches!(reduction, Reduction::Smin | Reduction::Smax) => b.resize_signed(value, Type::I32),
        _ => b.resize(value, Type::I32),
    }
}

/// Undoes [`widen`].
pub(super) fn narrow(b: &mut Builder, value: Value, ty: Type) -> Value {
    match ty {
        _ if ty.is_float() => b.cast(Cast::Float, value, ty),
        Type::BOOL => words::join(b, &[value], ty),
        _ => b.resize(value, ty),
    }
}

/// Whether the result must be NaN if all that goes into it is.
pub(super) fn keeps_nan(b: &Builder, (reduction, span): (Reduction, Span)) -> bool {
    matches!(reduction, Reduction::Fmin | Reduction::Fmax)
        && span != Span::Exclusive
        && !b.fast.contains(FastMath::NNAN)
}

/// The value that changes no number.
pub(super) fn identity(b: &mut Builder, reduction: Reduction, ty: Type) -> Value {
    let sign = 1 << (ty.bits() - 1);
    match reduction {
        Reduction::Add | Reduction::Or | Reduction::Xor | Reduction::Umax | Reduction::Fadd => b.constant(ty, 0),
        Reduction::Mul => b.constant(ty, 1),
        Reduction::And | Reduction::Umin => b.constant(ty, u64::MAX),
        Reduction::Smin => b.constant(ty, sign - 1),
        Reduction::Smax => b.constant(ty, sign),
        Reduction::Fmul => b.float(ty, 1.0),
        Reduction::Fmin => b.float(ty, f64::INFINITY),
        Reduction::Fmax => b.float(ty, f64::NEG_INFINITY),
    }
}

/// The value that [`combine`] ignores. For a minimum or maximum that can meet a NaN, only a NaN is.
pub(super) fn neutral(b: &mut Builder, how: (Reduction, Span), ty: Type) -> Value {
    if keeps_nan(b, how) { b.float(ty, f64::NAN) } else { identity(b, how.0, ty) }
}

/// `total`, joined by the `value` of the lane at `position` if that is in the span of the lane at `own`.
pub(super) fn combine(
    b: &mut Builder,
    (reduction, span): (Reduction, Span),
    total: Value,
    value: Value,
    (position, own): (Value, Value),
) -> Value {
    let joined = match reduction {
        Reduction::Add => b.add(total, value),
        Reduction::Mul => b.mul(total, value),
        Reduction::And => b.and(total, value),
        Reduction::Or => b.or(total, value),
        Reduction::Xor => b.xor(total, value),
        Reduction::Fadd => b.fadd(total, value),
        Reduction::Fmul => b.fmul(total, value),
        Reduction::Smin => b.native(NativeFn::Smin, &[total, value]),
        Reduction::Smax => b.native(NativeFn::Smax, &[total, value]),
        Reduction::Umin => b.native(NativeFn::Umin, &[total, value]),
        Reduction::Umax => b.native(NativeFn::Umax, &[total, value]),
        Reduction::Fmin => b.native(NativeFn::Nmin, &[total, value]),
        Reduction::Fmax => b.native(NativeFn::Nmax, &[total, value]),
    };
    let counts = match span {
        Span::All => return joined,
        Span::Inclusive => b.ule(position, own),
        Span::Exclusive => b.ult(position, own),
    };
    b.select(counts, joined, total)
}
