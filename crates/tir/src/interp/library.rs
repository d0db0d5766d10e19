//! The meaning of Metal's library functions and Vulkan's, in wider arithmetic than they have.

use std::f64::consts::PI;

use crate::eval::{from_f64, signed, to_f64};
use crate::{IntFn, MathFn, NativeFn, Scalar};

/// The result of a function, and how exactly it is promised.
#[derive(Clone, Copy)]
pub(super) enum Real {
    Bits(u64),
    /// This, correctly rounded.
    Nearest(f64),
    /// Something close to this.
    Near(f64),
    /// Anything.
    Any,
}

/// Applies an integer function to values of type `ty`. Gives `None` where the result may be any value.
pub(crate) fn int(function: IntFn, ty: Scalar, args: &[u64]) -> Option<u64> {
    use IntFn::*;
    let bits = ty.bits();
    let u = |index: usize| u128::from(args[index]);
    let s = |index: usize| i128::from(signed(ty, args[index]));
    let (unsigned_max, signed_max) = (u128::from(ty.mask()), i128::from(ty.mask() >> 1));
    let saturated = |value: i128| value.clamp(-signed_max - 1, signed_max) as u128;
    // The offset and count of a field, and as many ones, if it fits.
    let field = |at: usize| (u(at) + u(at + 1) <= bits.into()).then(|| (u(at), u(at + 1), (1 << u(at + 1)) - 1));
    let result = match function {
        Abs => s(0).unsigned_abs(),
        Smin => s(0).min(s(1)) as u128,
        Smax => s(0).max(s(1)) as u128,
        Umin => u(0).min(u(1)),
        Umax => u(0).max(u(1)),
        SabsDiff => s(0).abs_diff(s(1)),
        UabsDiff => u(0).abs_diff(u(1)),
        SaddSat => saturated(s(0) + s(1)),
        UaddSat => (u(0) + u(1)).min(unsigned_max),
        SsubSat => saturated(s(0) - s(1)),
        UsubSat => u(0).saturating_sub(u(1)),
        SmadSat => saturated(s(0) * s(1) + s(2)),
        UmadSat => (u(0) * u(1) + u(2)).min(unsigned_max),
        Shadd => ((s(0) + s(1)) >> 1) as u128,
        Uhadd => (u(0) + u(1)) >> 1,
        Srhadd => ((s(0) + s(1) + 1) >> 1) as u128,
        Urhadd => (u(0) + u(1) + 1) >> 1,
        SmulHi => ((s(0) * s(1)) >> bits) as u128,
        UmulHi => (u(0) * u(1)) >> bits,
        Clz => (args[0].leading_zeros() - (64 - bits)).into(),
        Ctz => args[0].trailing_zeros().min(bits).into(),
        Popcount => args[0].count_ones().into(),
        ReverseBits => (args[0].reverse_bits() >> (64 - bits)).into(),
        Bswap => (args[0].swap_bytes() >> (64 - bits)).into(),
        Fshl => (u(0) << bits | u(1)) << (u(2) % u128::from(bits)) >> bits,
        Fshr => (u(0) << bits | u(1)) >> (u(2) % u128::from(bits)),
        UextractBits => field(1).map(|(offset, _, ones)| u(0) >> offset & ones)?,
        SextractBits => field(1).map(|(offset, count, ones)| {
            let extracted = u(0) >> offset & ones;
            if (extracted << 1) >> count == 1 { extracted | !ones } else { extracted }
        })?,
        InsertBits => field(2).map(|(offset, _, ones)| u(0) & !(ones << offset) | (u(1) & ones) << offset)?,
    };
    Some(result as u64 & ty.mask())
}

/// Applies a function to floats of type `ty`.
pub(super) fn math(function: MathFn, ty: Scalar, args: &[u64], fused: bool) -> Real {
    use MathFn::*;
    let arg = |index: usize| to_f64(ty, args[index]);
    let (x, sign) = (arg(0), 1 << (ty.bits() - 1));
    Real::Nearest(match function {
        Neg => return Real::Bits(args[0] ^ sign),
        Abs => return Real::Bits(args[0] & !sign),
        Copysign => return Real::Bits(args[0] & !sign | args[1] & sign),
        Sign if x.is_nan() => 0.0,
        Sign if x == 0.0 => x,
        Sign => x.signum(),
        Floor => libm::floor(x),
        Ceil => libm::ceil(x),
        Trunc => libm::trunc(x),
        Rint => libm::rint(x),
        Round => libm::round(x),
        Fract if x.is_nan() || x == 0.0 => x,
        Fract if x.is_infinite() => 0f64.copysign(x),
        Fract => (x - libm::floor(x)).min(to_f64(ty, from_f64(ty, 1.0) - 1)),
        Min => x.min(arg(1)),
        Max => x.max(arg(1)),
        Median3 => x.min(arg(1)).max(x.max(arg(1)).min(arg(2))),
        Clamp => x.max(arg(1)).min(arg(2)),
        Saturate => {
            if x > 0.0 {
                x.min(1.0)
            } else {
                0.0
            }
        }
        Fdim => libm::fdim(x, arg(1)),
        Fmod => libm::fmod(x, arg(1)),
        Fma => fma(x, arg(1), arg(2)),
        MulAdd if fused => return Real::Near(fma(x, arg(1), arg(2))),
        MulAdd => to_f64(ty, from_f64(ty, x * arg(1))) + arg(2),
        Nextafter if x.is_nan() || arg(1).is_nan() => f64::NAN,
        Nextafter if x == arg(1) => arg(1),
        Nextafter if x == 0.0 => return Real::Bits(args[1] & sign | 1),
        Nextafter => return Real::Bits(if (arg(1) > x) == (x > 0.0) { args[0] + 1 } else { args[0] - 1 }),
        Ldexp => libm::scalbn(x, args[1] as i32),
        FrexpFraction => libm::frexp(x).0,
        FrexpExponent => return Real::Bits(libm::frexp(x).1 as u64),
        Ilogb => return Real::Bits(libm::ilogb(x) as u64),
        Dot => {
            let lanes = args.len() / 2;
            return Real::Near((0..lanes).map(|lane| arg(lane) * arg(lanes + lane)).sum());
        }
        Mix => return Real::Near(x + (arg(1) - x) * arg(2)),
        _ => return transcendental(function, x, arg(args.len() - 1)).map_or(Real::Any, Real::Near),
    })
}

fn transcendental(function: MathFn, x: f64, y: f64) -> Option<f64> {
    use MathFn::*;
    Some(match function {
        Sqrt => libm::sqrt(x),
        Rsqrt => 1.0 / libm::sqrt(x),
        Exp => libm::exp(x),
        Exp2 => libm::exp2(x),
        Exp10 => libm::exp10(x),
        Log => libm::log(x),
        Log2 => libm::log2(x),
        Log10 => libm::log10(x),
        Pow => libm::pow(x, y),
        // `powr` is `exp2(y × log2(x))`, so it has no value where that has none.
        Powr if (y * libm::log2(x)).is_nan() => f64::NAN,
        Powr => libm::pow(x.abs(), y),
        Sin => libm::sin(x),
        Cos => libm::cos(x),
        Tan => libm::tan(x),
        Sinpi => sinpi(x),
        Cospi => cospi(x),
        Tanpi => sinpi(x) / cospi(x),
        Asin => libm::asin(x),
        Acos => libm::acos(x),
        Atan => libm::atan(x),
        Atan2 => libm::atan2(x, y),
        Sinh => libm::sinh(x),
        Cosh => libm::cosh(x),
        Tanh => libm::tanh(x),
        Asinh => libm::asinh(x),
        Acosh if x < 1.0 => f64::NAN,
        Acosh => libm::acosh(x),
        Atanh => libm::atanh(x),
        _ => return None,
    })
}

/// A sum of a product that rounds to any narrower type as the exact one would: an inexact result is odd.
fn fma(a: f64, b: f64, c: f64) -> f64 {
    let (product, sum) = (a * b, a * b + c);
    let rounded_c = sum - product;
    let error = (product - (sum - rounded_c)) + (c - rounded_c);
    match error {
        _ if sum.to_bits() & 1 == 1 => sum,
        _ if error > 0.0 => sum.next_up(),
        _ if error < 0.0 => sum.next_down(),
        _ => sum,
    }
}

fn sinpi(x: f64) -> f64 {
    let whole = libm::rint(x);
    let flip = if whole % 2.0 == 0.0 { 1.0 } else { -1.0 };
    if x - whole == 0.0 { 0f64.copysign(x) } else { flip * libm::sin(PI * (x - whole)) }
}

fn cospi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    libm::sin(PI * (0.5 - turn.min(2.0 - turn)))
}

/// Applies one of Vulkan's functions to values of type `from`, as the most exact driver would.
pub(super) fn native(function: NativeFn, from: Scalar, to: Scalar, args: &[u64], fused: bool) -> Real {
    use NativeFn::*;
    let int = |function| int(function, from, args).map_or(Real::Any, Real::Bits);
    let math = |function| math(function, from, args, fused);
    let truncated = |least: f64, past: f64| match libm::trunc(to_f64(from, args[0])) {
        whole if (least..past).contains(&whole) => Real::Bits(whole as i128 as u64),
        _ => Real::Any,
    };
    let range = libm::exp2(to.bits().into());
    match function {
        Sabs => int(IntFn::Abs),
        Smin => int(IntFn::Smin),
        Smax => int(IntFn::Smax),
        Umin => int(IntFn::Umin),
        Umax => int(IntFn::Umax),
        UmulHi => int(IntFn::UmulHi),
        SmulHi => int(IntFn::SmulHi),
        BitCount => int(IntFn::Popcount),
        BitReverse => int(IntFn::ReverseBits),
        FindUmsb => Real::Bits(args[0].checked_ilog2().map_or(u64::MAX, u64::from)),
        FindLsb => Real::Bits(if args[0] == 0 { u64::MAX } else { args[0].trailing_zeros().into() }),
        ExtractBits => int(IntFn::UextractBits),
        FloatToSigned => truncated(-range / 2.0, range / 2.0),
        FloatToUnsigned => truncated(0.0, range),
        Divide => Real::Near(to_f64(from, args[0]) / to_f64(from, args[1])),
        Fnegate => math(MathFn::Neg),
        Fabs => math(MathFn::Abs),
        Fma => math(MathFn::MulAdd),
        Nmin => math(MathFn::Min),
        Nmax => math(MathFn::Max),
        Floor => math(MathFn::Floor),
        Ceil => math(MathFn::Ceil),
        Trunc => math(MathFn::Trunc),
        RoundEven => math(MathFn::Rint),
        Sqrt => math(MathFn::Sqrt),
        InverseSqrt => math(MathFn::Rsqrt),
        Exp2 => math(MathFn::Exp2),
        Log2 => math(MathFn::Log2),
        Sin => math(MathFn::Sin),
        Cos => math(MathFn::Cos),
    }
}
