//! Integers of every width, booleans among them.

use strum::IntoEnumIterator;
use tir::{Binary, Cast, Compare, GroupOp, IntFn, Op, Reduction, Scalar, Simd, Span, Width, eval};

use crate::rig::{applying, check, inputs, kernel, lower};

pub(crate) fn widths() -> impl Iterator<Item = Scalar> + Clone {
    [1, 3, 8, 12, 16, 24, 32, 33, 64].into_iter().map(Scalar::int)
}

#[test]
fn instructions_keep_their_meaning() {
    for ty in widths() {
        for op in Binary::iter().filter(|&op| op < Binary::Fadd) {
            let mut inputs = inputs(&[ty; 2]);
            if matches!(op, Binary::Shl | Binary::Lshr | Binary::Ashr) {
                inputs.iter_mut().for_each(|operands| operands[1] %= u64::from(ty.bits()));
            }
            inputs.retain(|&[x, y, ..]| eval::binary(op, ty, x, y).is_some());
            check(applying(Op::Binary(op), &[ty; 2], ty), ty, &inputs);
        }
        for op in Compare::iter().filter(|&op| op < Compare::Foeq) {
            check(applying(Op::Compare(op), &[ty; 2], Scalar::Bool), Scalar::Bool, &inputs(&[ty; 2]));
        }
    }
}

#[test]
fn resizing_keeps_its_meaning() {
    for (narrow, wide) in widths().flat_map(|a| widths().map(move |b| (a, b))).filter(|(a, b)| a.bits() < b.bits()) {
        for (cast, from, to) in [(Cast::Zext, narrow, wide), (Cast::Sext, narrow, wide), (Cast::Trunc, wide, narrow)] {
            check(applying(Op::Cast(cast), &[from], to), to, &inputs(&[from]));
        }
    }
}

#[test]
fn the_library_keeps_its_meaning() {
    use IntFn::*;
    for (ty, function) in widths().flat_map(|ty| IntFn::iter().map(move |function| (ty, function))) {
        let (numbers, has_field) = match function {
            Bswap if ty.bits() % 8 != 0 => continue,
            Abs | Clz | Ctz | Popcount | ReverseBits | Bswap => (1, false),
            SmadSat | UmadSat | Fshl | Fshr => (3, false),
            SextractBits | UextractBits => (1, true),
            InsertBits => (2, true),
            _ => (2, false),
        };
        let mut types = vec![ty; numbers];
        types.extend(has_field.then_some([Scalar::Int(32); 2]).into_iter().flatten());
        let mut inputs = inputs(&types);
        for operands in inputs.iter_mut().filter(|_| has_field) {
            let positions = u64::from(ty.bits()) + 1;
            operands[numbers] %= positions;
            operands[numbers + 1] %= positions - operands[numbers];
        }
        check(applying(Op::Int(function), &types, ty), ty, &inputs);
    }
}

#[test]
fn what_drivers_get_wrong_is_respelled_and_keeps_its_meaning() {
    let (byte, short, word, long) = (Scalar::Int(8), Scalar::Int(16), Scalar::Int(32), Scalar::Int(64));
    let cases = [
        (short, long, "%n = sub i16 0, %x0\n%r: i64 = cast.sext %n"),
        (byte, byte, "%n = sub %x1, %x0\n%r = ashr %n, 3"),
        (byte, Scalar::Bool, "%n = sub %x1, %x0\n%r = ult %n, 128"),
        (short, short, "%n = sub %x1, %x0\n%r = native.smin %n, %x1"),
        (short, Scalar::Float, "%n = sub %x1, %x0\n%r: f32 = cast.from_signed %n"),
        (short, short, "%r = lshr %x0, 8"),
        (long, long, "%r = shl %x0, 31"),
        (long, Scalar::Bool, "%s = shl %x0, 1\n%r = slt %s, %x1"),
        (long, Scalar::Bool, "%s = shl %x0, 32\n%r = ule %s, %x1"),
        (word, word, "%r = native.sabs %x0"),
        (byte, word, "%s = add %x0, %x1\n%w: i32 = cast.zext %s\n%r = native.bit_count %w"),
        (long, long, "%bit = and %x0, 1\n%r = mul %x1, %bit"),
    ];
    for (ty, result, body) in cases {
        let source = kernel(&[ty; 2], result, body);
        check(source.clone(), result, &inputs(&[ty; 2]));
        let size = |module: &tir::Module| module.functions[module.entry].instructions().count();
        assert!(size(&lower(source.clone()).unwrap()) > size(&source), "{body}");
    }
}

#[test]
fn odd_widths_reduce_across_lanes() {
    let ty = Scalar::Int(24);
    for reduction in Reduction::iter().filter(|&reduction| reduction < Reduction::Fadd) {
        for span in Span::iter() {
            let op = Op::Group(GroupOp::Simd(Width::Quad, Simd::Reduce(reduction, span)));
            check(applying(op, &[ty], ty), ty, &inputs(&[ty]));
        }
    }
}

#[test]
fn odd_widths_pass_through_switches_and_loops() {
    let body = "jump head(%x0, i3 5)
        head(%sum: i24, %turn: i3):
        %next = add %turn, 1
        %grown = mul %sum, -3
        switch %next, 1: done(%grown), 0: head(%x0, %next), default: head(%grown, %next)
        done(%r: i24):";
    let ty = Scalar::Int(24);
    check(kernel(&[ty], ty, body), ty, &inputs(&[ty]));
}
