//! The meaning of the primitive operations on scalars. Constant folding and the interpreter share it.
//!
//! A scalar is its bits, zero-extended to 64.

use half::{bf16, f16};

use crate::{Binary, Cast, Compare, Scalar};

/// The scalar in the first `size` of `bytes`, eight at most, the lowest first. Bytes past their end are zero.
pub fn from_bytes(bytes: &[u8], size: usize) -> u64 {
    bytes.iter().take(size.min(8)).rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The bits of an integer, read with a sign.
pub fn signed(ty: Scalar, bits: u64) -> i64 {
    let spare = 64 - ty.bits();
    (bits << spare) as i64 >> spare
}

/// The exact value of a float.
pub fn to_f64(ty: Scalar, bits: u64) -> f64 {
    match ty {
        Scalar::Half => f16::from_bits(bits as u16).to_f64(),
        Scalar::BFloat => bf16::from_bits(bits as u16).to_f64(),
        Scalar::Float => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The float nearest to `value`, ties to even.
pub fn from_f64(ty: Scalar, value: f64) -> u64 {
    match ty {
        Scalar::Half => f16::from_f32(round_to_odd(value)).to_bits().into(),
        Scalar::BFloat => bf16::from_f32(round_to_odd(value)).to_bits().into(),
        Scalar::Float => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Narrows so that a second, coarser rounding gives what one rounding would: an inexact result is odd.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value {
        return nearest;
    }
    let towards_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(towards_zero | 1)
}

/// An integer as an `f64` that rounds to every narrower float as the integer itself would.
fn sticky(magnitude: u64) -> f64 {
    let dropped = if magnitude >> 53 == 0 { 0 } else { magnitude & 0x7ff };
    ((magnitude - dropped) | (u64::from(dropped != 0) << 11)) as f64
}

/// Applies `op`. Gives `None` where the result may be any value.
pub fn binary(op: Binary, ty: Scalar, a: u64, b: u64) -> Option<u64> {
    let float = |op: fn(f64, f64) -> f64| from_f64(ty, op(to_f64(ty, a), to_f64(ty, b)));
    let count = || (b < ty.bits().into()).then_some(b as u32);
    let divisor = || (b != 0).then(|| signed(ty, b));
    let result = match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Udiv => a.checked_div(b)?,
        Binary::Urem => a.checked_rem(b)?,
        Binary::Sdiv => signed(ty, a).wrapping_div(divisor()?) as u64,
        Binary::Srem => signed(ty, a).wrapping_rem(divisor()?) as u64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count()?,
        Binary::Lshr => a >> count()?,
        Binary::Ashr => (signed(ty, a) >> count()?) as u64,
        Binary::Fadd => float(|a, b| a + b),
        Binary::Fsub => float(|a, b| a - b),
        Binary::Fmul => float(|a, b| a * b),
        Binary::Fdiv => float(|a, b| a / b),
    };
    Some(result & ty.mask())
}

/// Compares two values of type `ty`.
pub fn compare(op: Compare, ty: Scalar, a: u64, b: u64) -> bool {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let order = || to_f64(ty, a).partial_cmp(&to_f64(ty, b));
    match op {
        Compare::Eq => a == b,
        Compare::Ne => a != b,
        Compare::Ult => a < b,
        Compare::Ule => a <= b,
        Compare::Slt => signed(ty, a) < signed(ty, b),
        Compare::Sle => signed(ty, a) <= signed(ty, b),
        Compare::Foeq => order() == Some(Equal),
        Compare::Fone => matches!(order(), Some(Less | Greater)),
        Compare::Folt => order() == Some(Less),
        Compare::Fole => matches!(order(), Some(Less | Equal)),
        Compare::Ford => order().is_some(),
        Compare::Fueq => matches!(order(), None | Some(Equal)),
        Compare::Fune => order() != Some(Equal),
        Compare::Fult => matches!(order(), None | Some(Less)),
        Compare::Fule => order() != Some(Greater),
        Compare::Funo => order().is_none(),
    }
}

/// Converts a value of type `from`.
pub fn cast(op: Cast, from: Scalar, to: Scalar, bits: u64) -> u64 {
    let result = match op {
        Cast::Trunc | Cast::Zext | Cast::Bits => bits,
        Cast::Sext => signed(from, bits) as u64,
        Cast::Float => from_f64(to, to_f64(from, bits)),
        Cast::FromUnsigned => from_f64(to, sticky(bits)),
        Cast::FromSigned => {
            let value = signed(from, bits);
            from_f64(to, sticky(value.unsigned_abs()).copysign(value as f64))
        }
        Cast::ToUnsigned => (to_f64(from, bits) as u64).min(to.mask()),
        Cast::ToSigned => {
            let max = (to.mask() >> 1) as i64;
            (to_f64(from, bits) as i64).clamp(-max - 1, max) as u64
        }
    };
    result & to.mask()
}
