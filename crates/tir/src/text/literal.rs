//! How constants are spelled.

use std::fmt;

use crate::{Op, Scalar, Type, eval};

/// Writes the bits of an [`Op::Const`] so that [`parse`] gives them back.
pub(super) fn write(f: &mut fmt::Formatter, ty: Type, bits: u64) -> fmt::Result {
    match ty.scalar() {
        None => f.write_str("zero"),
        Some(Scalar::Ptr(_)) => f.write_str("null"),
        Some(Scalar::Bool) => write!(f, "{}", bits != 0),
        Some(scalar @ Scalar::Int(_)) => write!(f, "{}", eval::signed(scalar, bits)),
        Some(scalar) => match eval::to_f64(scalar, bits) {
            value if value.is_nan() => write!(f, "{bits:#x}"),
            value if scalar == Scalar::Double => write!(f, "{value:?}"),
            value => write!(f, "{:?}", value as f32),
        },
    }
}

/// The constant operation that `word` stands for, if it fits the type.
pub(super) fn parse(ty: Type, word: &str) -> Option<Op> {
    let bits = match (ty.scalar(), word) {
        _ if ty == Type::Void => return None,
        (_, "undef") => return Some(Op::Undef),
        (_, "zero") | (Some(Scalar::Ptr(_)), "null") | (Some(Scalar::Bool), "false") => 0,
        (Some(Scalar::Bool), "true") => 1,
        (Some(scalar), _) if scalar.is_int() => integer(scalar, word)?,
        (Some(scalar), _) if scalar.is_float() => float(scalar, word)?,
        _ => return None,
    };
    Some(Op::Const(bits))
}

/// A decimal or hexadecimal integer that fits with a sign or without.
pub(super) fn integer(scalar: Scalar, word: &str) -> Option<u64> {
    let (negative, digits) = split_sign(word);
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    };
    let (limit, bits) =
        if negative { (scalar.mask() / 2 + 1, magnitude.wrapping_neg()) } else { (scalar.mask(), magnitude) };
    (magnitude <= limit).then_some(bits & scalar.mask())
}

/// A decimal float, a hexadecimal one such as `0x1.8p3`, or the bits in hexadecimal.
fn float(scalar: Scalar, word: &str) -> Option<u64> {
    let (negative, digits) = split_sign(word);
    let value = match digits.strip_prefix("0x").map(|hex| hex.split_once('p')) {
        Some(None) => return integer(scalar, word).filter(|_| !negative),
        Some(Some((mantissa, exponent))) => {
            let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
            let mantissa = u64::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
            let scale = i32::from(exponent.parse::<i16>().ok()?) - 4 * i32::from(u8::try_from(fraction.len()).ok()?);
            libm::scalbn(mantissa as f64, scale)
        }
        None if scalar == Scalar::Float => digits.parse::<f32>().ok()?.into(),
        None => digits.parse().ok()?,
    };
    Some(eval::from_f64(scalar, if negative { -value } else { value }))
}

fn split_sign(word: &str) -> (bool, &str) {
    word.strip_prefix('-').map_or((false, word), |digits| (true, digits))
}
