//! Conversions between integers and floats.

use tir::{Builder, Cast, Type, Value};

use super::formula::{Formula, ones};

/// Truncates, saturates, and gives 0 for NaN. Vulkan's conversion is undefined for all but the first.
pub(super) fn to_integer(b: &mut Builder, x: Value, ty: Type, signed: bool) -> Value {
    let x = b.refloat(x, Type::F32);
    let digits = ty.bits() - u32::from(signed);
    let limit = 2f64.powi(digits as i32);
    // The greatest float below the limit truncates to the greatest integer only if a float can hold that.
    let clamped = b.between(x, if signed { -limit } else { 0.0 }, (limit as f32).next_down().into());
    let mut whole = b.whole(clamped, Type::int(ty.bits().max(32)), signed);
    if digits > f32::MANTISSA_DIGITS {
        let overflows = b.at_least(x, limit);
        whole = b.override_if(overflows, ones(digits), whole);
    }
    if signed {
        let nan = b.is_nan(x);
        whole = b.override_if(nan, 0, whole);
    }
    b.resize(whole, ty)
}

/// Goes through float, because drivers disagree on integers beyond half's range. Nothing is rounded twice: an integer
/// that a float cannot hold is infinite as a half.
pub(super) fn integer_to_half(b: &mut Builder, cast: Cast, x: Value) -> Value {
    let float = b.cast(cast, x, Type::F32);
    b.refloat(float, Type::F16)
}
