//! The meaning of the packed formats.

use crate::Packing;

/// How the bits of one component stand for a number.
#[derive(Clone, Copy, PartialEq)]
enum Code {
    Unorm,
    Snorm,
    Srgb,
    /// No sign, five bits of exponent, and the rest fraction.
    Float,
    /// A multiple of the power of two that the top five bits of the word give.
    Shared,
}

/// The code and width of each component, the lowest first.
fn components(format: Packing) -> impl Iterator<Item = (Code, u32)> {
    use Packing::*;
    let widths: &[u32] = match format {
        Unorm4x8 | Snorm4x8 | Srgb4x8 => &[8; 4],
        Unorm2x16 | Snorm2x16 => &[16; 2],
        Unorm565 => &[5, 6, 5],
        Rgb10a2 | SnormRgb10a2 => &[10, 10, 10, 2],
        Rg11b10f => &[11, 11, 10],
        Rgb9e5 => &[9; 3],
    };
    let code = move |index| match format {
        Snorm4x8 | Snorm2x16 | SnormRgb10a2 => Code::Snorm,
        Srgb4x8 if index < 3 => Code::Srgb,
        Rg11b10f => Code::Float,
        Rgb9e5 => Code::Shared,
        _ => Code::Unorm,
    };
    (0..).map(code).zip(widths.iter().copied())
}

/// The largest number that a shared exponent allows.
const SHARED_MAX: f64 = 65408.0;

fn limited(x: f64, low: f64, high: f64) -> f64 {
    if x.is_nan() { 0.0 } else { x.clamp(low, high) }
}

pub(super) fn pack(format: Packing, vector: impl Iterator<Item = f64> + Clone) -> u64 {
    let mantissa = |x: f64, exponent: i32| libm::floor(libm::scalbn(limited(x, 0.0, SHARED_MAX), 24 - exponent) + 0.5);
    let shared = (0..31).find(|&exponent| vector.clone().all(|x| mantissa(x, exponent) < 512.0)).unwrap_or(31);
    let (mut word, mut shift) = (if format == Packing::Rgb9e5 { (shared as u64) << 27 } else { 0 }, 0);
    for ((code, bits), x) in components(format).zip(vector) {
        let ones = (1u64 << bits) - 1;
        let number = match code {
            Code::Unorm => libm::rint(limited(x, 0.0, 1.0) * ones as f64),
            Code::Snorm => libm::rint(limited(x, -1.0, 1.0) * (ones / 2) as f64),
            Code::Srgb => libm::rint(to_srgb(limited(x, 0.0, 1.0)) * ones as f64),
            Code::Float => to_small_float(x, bits as i32 - 5),
            Code::Shared => mantissa(x, shared),
        };
        word |= (number as i64 as u64 & ones) << shift;
        shift += bits;
    }
    word
}

pub(super) fn unpack(format: Packing, word: u64) -> impl Iterator<Item = f64> {
    components(format).scan(word, move |rest, (code, bits)| {
        let ones = (1u64 << bits) - 1;
        let number = *rest & ones;
        *rest >>= bits;
        Some(match code {
            Code::Unorm => number as f64 / ones as f64,
            Code::Snorm => (((number << (64 - bits)) as i64 >> (64 - bits)) as f64 / (ones / 2) as f64).max(-1.0),
            Code::Srgb => from_srgb(number as f64 / ones as f64),
            Code::Float => half::f16::from_bits((number << (15 - bits)) as u16).to_f64(),
            Code::Shared => libm::scalbn(number as f64, (word >> 27) as i32 - 24),
        })
    })
}

/// The bits of the nearest small float. Finite numbers stay finite, and negative ones become zero.
fn to_small_float(x: f64, fraction_bits: i32) -> f64 {
    let infinity = f64::from(31 << fraction_bits);
    match x {
        _ if x.is_nan() => infinity + f64::from(1 << (fraction_bits - 1)),
        f64::INFINITY => infinity,
        ..=0.0 => 0.0,
        _ => {
            let exponent = libm::ilogb(x).max(-14);
            let steps = libm::rint(libm::scalbn(x, fraction_bits - exponent));
            (f64::from((exponent + 14) << fraction_bits) + steps).min(infinity - 1.0)
        }
    }
}

fn to_srgb(linear: f64) -> f64 {
    if linear < 0.0031308 { 12.92 * linear } else { 1.055 * libm::pow(linear, 1.0 / 2.4) - 0.055 }
}

fn from_srgb(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { libm::pow((encoded + 0.055) / 1.055, 2.4) }
}
