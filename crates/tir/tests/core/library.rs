//! The library functions, against values that follow from their definitions.

use tir::interp::Run;

use crate::{group, kernel};

fn bytes(run: Run, ty: &str, expression: &str) -> Vec<u8> {
    let module = kernel("", &format!("%x: {ty} = {expression}\nstore.pointer @out, %x"));
    run.buffer(0, &[0u8; 16]).run(&module).unwrap_or_else(|trap| panic!("{expression}: {trap}")).buffer(0)
}

/// Checks lines of the form `expression => type constant`, bit for bit.
fn check(table: &str) {
    for (expression, expected) in table.lines().filter_map(|line| line.trim().split_once(" => ")) {
        let (ty, _) = expected.split_once(' ').unwrap();
        let found = bytes(group(1), ty, expression);
        assert_eq!(found, bytes(group(1), ty, &format!("select true, {expected}, undef")), "{expression}");
    }
}

#[test]
fn integer_functions() {
    check(
        "int.abs i8 -128 => i8 128
         int.sabs_diff i8 -128, 127 => i8 255
         int.sadd_sat i16 30000, 30000 => i16 32767
         int.usub_sat i32 3, 5 => i32 0
         int.smad_sat i64 0x4000000000000000, 2, -1 => i64 0x7fffffffffffffff
         int.umad_sat i64 -1, -1, -1 => i64 -1
         int.shadd i8 -3, 0 => i8 -2
         int.urhadd i8 255, 254 => i8 255
         int.smul_hi i64 -1, 1 => i64 -1
         int.umul_hi i32 -1, -1 => i32 -2
         int.clz i24 1 => i24 23
         int.ctz i16 0 => i16 16
         int.reverse_bits i8 3 => i8 0xc0
         int.bswap i16 0x1234 => i16 0x3412
         int.fshl i8 0x12, 0x34, 12 => i8 0x23
         int.fshr i64 1, 0, 4 => i64 0x1000000000000000
         int.sextract_bits i16 0x0a00, i32 8, i32 4 => i16 -6
         int.sextract_bits i16 -1, i32 8, i32 0 => i16 0
         int.insert_bits i32 -1, 0x15, i32 4, i32 4 => i32 0xffffff5f
         native.find_umsb i32 0 => i32 -1",
    );
}

#[test]
fn float_functions() {
    check(
        "math.round f32 -2.5 => f32 -3
         math.rint f32 2.5 => f32 2
         math.fract f32 -1e-30 => f32 0x1.fffffep-1
         math.fract f16 -0x1p-24 => f16 0x1.ffcp-1
         math.sign f32 nan => f32 0
         math.min f32 nan, 1 => f32 1
         math.median3 f32 3, 1, 2 => f32 2
         math.fmod f32 -7, 2 => f32 -1
         math.fma f32 0x1.001p0, 0x1.001p0, 0x1p-100 => f32 0x1.002002p0
         math.fma f32 0x1.001p0, 0x1.001p0, -0x1p-100 => f32 0x1.002p0
         math.nextafter f16 0, -1 => f16 -0x1p-24
         math.nextafter f32 -1, 0 => f32 -0x1.fffffep-1
         math.ldexp f32 1, i32 -149 => f32 0x1p-149
         math.frexp_exponent f32 8 => i32 4
         math.ilogb f32 0.75 => i32 -1
         math.pow f32 -2, 3 => f32 -8
         math.sinpi f32 -3 => f32 -0.0
         math.sinpi f32 1.5 => f32 -1
         math.cospi f32 2.5 => f32 0
         math.tanpi f32 0.5 => f32 inf
         math.atan2 f32 0, -0.0 => f32 3.14159265
         math.dot <3 x f32> 2, 5 => f32 30",
    );
    assert!(f32::from_le_bytes(*bytes(group(1), "f32", "math.powr f32 0, 0").first_chunk().unwrap()).is_nan());
}

#[test]
fn packed_formats_both_ways() {
    for (format, ty, word, components) in [
        ("unorm4x8", "i32", 0x33ff_0000u32, &[0.0f32, 0.0, 1.0, 0.2][..]),
        ("snorm2x16", "i32", 0x7fff_8001, &[-1.0, 1.0]),
        ("srgb4x8", "i32", 0x3300_ff0a, &[10.0 / 255.0 / 12.92, 1.0, 0.0, 0.2]),
        ("unorm565", "i16", 0x07e0, &[0.0, 1.0, 0.0]),
        ("rgb10a2", "i32", 0xc000_03ff, &[1.0, 0.0, 0.0, 1.0]),
        ("rg11b10f", "i32", 0x3c0 | 1 << 11 | 0x3df << 22, &[1.0, 1.0 / 1_048_576.0, 64512.0]),
        ("rgb9e5", "i32", 256 | 128 << 9 | 1 << 18 | 16 << 27, &[1.0, 0.5, 1.0 / 256.0]),
    ] {
        let vector = format!("<{} x f32>", components.len());
        let unpacked = bytes(group(1), &vector, &format!("unpack.{format} {ty} {word}"));
        for (found, expected) in unpacked.as_chunks().0.iter().zip(components) {
            assert!((f32::from_le_bytes(*found) - expected).abs() <= expected.abs() * 2e-7, "{format}");
        }
        let packed = bytes(
            group(1),
            &vector,
            &format!("unpack.{format} {ty} {word}\n%y: {ty} = pack.{format} %x\nstore.pointer @out, %y\nreturn\nrest:"),
        );
        assert_eq!(packed[..4], word.to_le_bytes(), "{format}");
    }
    check(
        "pack.unorm4x8 <4 x f32> 7 => i32 -1\npack.snorm4x8 <4 x f16> nan => i32 0\npack.rg11b10f <3 x f32> -1 => i32 0",
    );
}

#[test]
fn options_change_only_what_an_implementation_may() {
    let product = "f32 0x1.001p0, 0x1.001p0, -0x1.002p0";
    let same = |run: Run, expression: &str| bytes(run, "f32", expression) == bytes(group(1), "f32", expression);
    assert!(!same(group(1).unfused_fma(), &format!("native.fma {product}")));
    assert!(same(group(1).unfused_fma(), &format!("math.fma {product}")));
    assert!(!same(group(1).jitter(1), "math.sin f32 1") && !same(group(1).jitter(1), "fdiv f32 1, 3 [arcp]"));
    assert!(same(group(1).jitter(1), "fdiv f32 1, 3") && !same(group(1).jitter(1), "fdiv f32 1e-40, 1e-37"));
}
