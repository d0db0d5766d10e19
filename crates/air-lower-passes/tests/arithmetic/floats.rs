//! Half, bfloat and float: the library, conversions and packing.

use strum::IntoEnumIterator;
use tir::{Binary, Cast, Compare, MathFn, Op, Packing, Scalar, eval};

use crate::integers::widths;
use crate::rig::{applying, check, check_with, inputs, kernel, lower};

const FLOATS: [Scalar; 3] = [Scalar::Half, Scalar::BFloat, Scalar::Float];
const I32: Scalar = Scalar::Int(32);

/// Whether two results are at most `ulps` floats apart. One below float's normal range may be flushed.
fn within(ty: Scalar, ulps: u64) -> impl Fn(u64, u64) -> bool {
    move |got, want| {
        let [x, y] = [got, want].map(|bits| eval::to_f64(ty, bits));
        let flushed = y != 0.0 && x.abs().max(y.abs()) <= f32::MIN_POSITIVE.into();
        if x.is_nan() || y.is_nan() { x.is_nan() && y.is_nan() } else { got.abs_diff(want) <= ulps || flushed }
    }
}

#[test]
fn instructions_are_correctly_rounded() {
    for ty in FLOATS {
        for op in Binary::iter().filter(|&op| op >= Binary::Fadd) {
            check_with(applying(Op::Binary(op), &[ty; 2], ty), &inputs(&[ty; 2]), within(ty, 0));
        }
        for op in Compare::iter().filter(|&op| op >= Compare::Foeq) {
            check(applying(Op::Compare(op), &[ty; 2], Scalar::Bool), Scalar::Bool, &inputs(&[ty; 2]));
        }
        for divisor in ["2.0", "-0.25", "3.0", "0.0"] {
            check_with(kernel(&[ty], ty, &format!("%r = fdiv %x0, {divisor}")), &inputs(&[ty]), within(ty, 0));
        }
    }
}

#[test]
fn the_library_is_within_metals_bounds_on_any_driver() {
    use MathFn::*;
    for (ty, function) in FLOATS.into_iter().flat_map(|ty| MathFn::iter().map(move |function| (ty, function))) {
        let types = match function {
            // These promise no particular rounding.
            Dot | Mix | MulAdd => continue,
            Median3 | Clamp | Fma => vec![ty; 3],
            Copysign | Min | Max | Fdim | Fmod | Nextafter | Pow | Powr | Atan2 => vec![ty; 2],
            Ldexp => vec![ty, I32],
            _ => vec![ty],
        };
        let ulps = match function {
            _ if function < Exp => 0,
            _ if ty != Scalar::Float => 1,
            Pow | Powr => 15,
            Tan | Tanpi | Atan2 => 5,
            Atan | Tanh | Atanh => 4,
            _ => 3,
        };
        let inputs = inputs(&types);
        if matches!(function, FrexpExponent | Ilogb) {
            check(applying(Op::Math(function), &types, I32), I32, &inputs);
            continue;
        }
        // Either zero may be the least or greatest.
        let any_zero = matches!(function, Min | Max | Median3 | Clamp | Saturate);
        let is_zero = |bits| any_zero && eval::to_f64(ty, bits) == 0.0;
        let agree = |got, want| within(ty, ulps)(got, want) || is_zero(got) && is_zero(want);
        check_with(applying(Op::Math(function), &types, ty), &inputs, agree);
    }
}

/// Among these are the quotients that come nearest to a tie, and the exact ties of denormal results.
#[test]
fn narrow_division_rounds_correctly_for_every_divisor() {
    for (ty, digits) in [(Scalar::Half, 10), (Scalar::BFloat, 7)] {
        let one = eval::from_f64(ty, 1.0);
        let hardest = |divisor: u64| {
            let from_tie = |&dividend: &u64| ((dividend << (digits + 2)) % (4 * divisor)).abs_diff(2 * divisor);
            let dividend = (1 << digits..2 << digits).min_by_key(from_tie).unwrap();
            [dividend, divisor, 0, 0].map(|mantissa| one | mantissa & ((1 << digits) - 1))
        };
        let mut inputs: Vec<_> = (1 << digits..2 << digits).map(hardest).collect();
        inputs.extend((0..1024).filter(|_| ty == Scalar::Half).map(|tiny| [tiny, eval::from_f64(ty, 6.0), 0, 0]));
        check(applying(Op::Binary(Binary::Fdiv), &[ty; 2], ty), ty, &inputs);
    }
}

#[test]
fn mixing_small_whole_numbers_is_exact() {
    for ty in FLOATS {
        let quarters = |n: u64| [n & 15, n >> 4 & 15, n >> 8, 0].map(|n| eval::from_f64(ty, n as f64 / 4.0));
        let inputs: Vec<_> = (0..5 << 8).map(quarters).collect();
        for function in [MathFn::Mix, MathFn::MulAdd] {
            check(applying(Op::Math(function), &[ty; 3], ty), ty, &inputs);
        }
    }
}

#[test]
fn conversions_round_once_and_saturate() {
    for float in FLOATS {
        for int in widths() {
            for cast in [Cast::FromSigned, Cast::FromUnsigned] {
                check(applying(Op::Cast(cast), &[int], float), float, &inputs(&[int]));
            }
            for cast in [Cast::ToSigned, Cast::ToUnsigned] {
                check(applying(Op::Cast(cast), &[float], int), int, &inputs(&[float]));
            }
        }
        for to in FLOATS.into_iter().filter(|&to| to != float) {
            check(applying(Op::Cast(Cast::Float), &[float], to), to, &inputs(&[float]));
        }
    }
}

#[test]
fn bfloat_passes_through_blocks_shuffles_and_matrices() {
    let ty = Scalar::BFloat;
    let whole = |n: u64| [n % 7, n % 5, n % 3, 0].map(|n| eval::from_f64(ty, n as f64));
    let inputs: Vec<_> = (0..64).map(whole).collect();
    let body = "%small = folt %x0, 3.0
        branch %small, join(%x1), join(bf16 1.5)
        join(%chosen: bf16):
        %moved = simd.simd.shuffle_xor %chosen, i32 1
        %most = simd.quad.reduce.fadd.all %moved
        %a: <2 x bf16> = compose %x0, %most
        %b: <2 x bf16> = compose %x1, %x2
        %c: <2 x bf16> = matrix_multiply %a, %b, %a
        %r: bf16 = extract.1 %c";
    check(kernel(&[ty; 3], ty, body), ty, &inputs);
}

#[test]
fn arithmetic_on_doubles_is_refused() {
    let refusal = lower(applying(Op::Binary(Binary::Fadd), &[Scalar::Double; 2], Scalar::Double)).unwrap_err();
    assert_eq!(refusal.to_string(), "uses double-precision arithmetic, which has no translation");
}

/// The components of a format, and the integer that holds them.
fn shape(packing: Packing) -> (usize, Scalar) {
    match packing {
        Packing::Unorm2x16 | Packing::Snorm2x16 => (2, I32),
        Packing::Unorm565 => (3, Scalar::Int(16)),
        Packing::Rg11b10f | Packing::Rgb9e5 => (3, I32),
        _ => (4, I32),
    }
}

#[test]
fn packing_keeps_its_meaning() {
    for (ty, packing) in
        [Scalar::Half, Scalar::Float].into_iter().flat_map(|ty| Packing::iter().map(move |it| (ty, it)))
    {
        let (lanes, word) = shape(packing);
        let args: Vec<_> = (0..lanes).map(|n| format!("%x{n}")).collect();
        let body = format!("%v: <{lanes} x {ty}> = compose {}\n%r: {word} = pack.{packing} %v", args.join(", "));
        // Metal rounds the scaled float, and the interpreter the exact product. With eight bits they are the same.
        let mut operands = inputs(&vec![ty; lanes]);
        if !matches!(packing, Packing::Rg11b10f | Packing::Rgb9e5) {
            operands
                .as_flattened_mut()
                .iter_mut()
                .for_each(|bits| *bits &= if ty == Scalar::Half { !7 } else { !0xffff });
        }
        check(kernel(&vec![ty; lanes], word, &body), word, &operands);

        for lane in 0..lanes {
            let body = format!("%v: <{lanes} x {ty}> = unpack.{packing} %x0\n%r: {ty} = extract.{lane} %v");
            let ulps = match (packing, ty) {
                (Packing::Srgb4x8, Scalar::Float) => 32,
                (Packing::Srgb4x8 | Packing::Unorm2x16 | Packing::Snorm2x16, Scalar::Half) => 1,
                _ => 0,
            };
            check_with(kernel(&[word], ty, &body), &inputs(&[word]), within(ty, ulps));
        }
    }
}
