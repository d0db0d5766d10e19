//! Integer operations and conversions, which must give exactly what Rust's do.

use half::{bf16, f16};

use crate::{DEVICE, run, samples};

/// Integers of every size and sign, and floats around the bounds of integers, with many ties among them.
fn inputs() -> Vec<[u64; 3]> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut number = || {
        let bits = match rng.u8(..5) {
            0 => rng.u64(..),
            1 => rng.u64(..) >> rng.u32(..64),
            2 => (0..rng.u8(..4)).fold(0, |bits, _| bits | 1 << rng.u32(..64)),
            3 => (0x101 << 54 | rng.u64(..2) << rng.u32(..54)) >> rng.u32(..54),
            _ => ((libm::ldexpf(1.0, rng.i32(-26..130)).to_bits() + rng.u32(..3) - 1) | rng.u32(..2) << 31).into(),
        };
        if rng.u8(..4) == 0 { bits.wrapping_neg() } else { bits }
    };
    (0..samples()).map(|_| [(); 3].map(|()| number())).collect()
}

/// Checks `instruction`, which makes a `to` of the `from`s `%x` and `%y`, wherever `reference` gives an answer.
fn check(from: &str, to: &str, instruction: &str, reference: impl Fn(u64, u64) -> Option<u64>) {
    let int = |ty| match ty {
        "half" | "bfloat" => "i16",
        "float" => "i32",
        int => int,
    };
    let cast = |op, value: &str, a, b| format!("{} {a} {value} to {b}", if a == b { "bitcast" } else { op });
    let mut body = String::new();
    for (name, source) in [("%x", "%a"), ("%y", "%b")] {
        body += &format!("{name}.bits = {}\n", cast("trunc", source, "i64", int(from)));
        body += &format!("{name} = bitcast {} {name}.bits to {from}\n", int(from));
    }
    body += &format!("%r = {instruction}\n%r.bits = bitcast {to} %r to {}\n", int(to));
    body += &format!("%result = {}", cast("zext", "%r.bits", int(to), "i64"));
    let declaration = instruction.strip_prefix("call").map(|call| format!("declare{}", call.replace(" %x", "")));
    let declaration = declaration.unwrap_or_default().replace(" %y", "").replace(" false", "");

    let inputs = inputs();
    let mask = u64::MAX >> (64 - int(to)[1..].parse::<u32>().unwrap());
    let mut compared = 0;
    for (&[x, y, _], got) in inputs.iter().zip(run(DEVICE.target(), &body, &declaration, &inputs)) {
        let Some(want) = reference(x, y) else { continue };
        assert!(got == want & mask, "`{instruction}` of {x:#x} and {y:#x} gives {got:#x}, not {:#x}", want & mask);
        compared += 1;
    }
    assert!(compared > inputs.len() / 4, "`{instruction}` was compared only {compared} times");
}

fn float(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn half(bits: u64) -> f32 {
    f16::from_bits(bits as u16).into()
}

/// The nearest bfloat, from integer arithmetic alone.
fn integer_to_bfloat(x: i128) -> u64 {
    let unit = 1 << (128 - x.unsigned_abs().leading_zeros()).saturating_sub(8);
    let (down, rest) = (x.div_euclid(unit), x.rem_euclid(unit));
    let nearest = (down + i128::from(2 * rest + (down & 1) > unit)) * unit;
    u64::from((nearest as f32).to_bits() >> 16)
}

macro_rules! at_each_width {
    ($($test:ident: $signed:ty, $unsigned:ty;)*) => {$(
        #[test]
        fn $test() {
            let (bits, ty) = (<$signed>::BITS, &format!("i{}", <$signed>::BITS));
            let (s, u) = (|x| x as $signed, |x| x as $unsigned);
            let call = |name, args: &str| format!("call {ty} @air.{name}.{ty}({})", args.replace('T', ty));
            let binary = |name, reference: &dyn Fn(u64, u64) -> i128| {
                check(ty, ty, &call(name, "T %x, T %y"), |x, y| Some(reference(x, y) as u64));
            };
            check(ty, ty, &format!("srem {ty} %x, %y"), |x, y| s(x).checked_rem(s(y)).map(|r| r as u64));
            check(ty, ty, &format!("sdiv {ty} %x, %y"), |x, y| s(x).checked_div(s(y)).map(|r| r as u64));
            check(ty, ty, &call("popcount", "T %x"), |x, _| Some(u(x).count_ones().into()));
            check(ty, ty, &call("clz", "T %x, i1 false"), |x, _| Some(u(x).leading_zeros().into()));
            check(ty, ty, &call("ctz", "T %x, i1 false"), |x, _| Some(u(x).trailing_zeros().into()));
            binary("mul_hi.s", &|x, y| (s(x) as i128 * s(y) as i128) >> bits);
            binary("mul_hi.u", &|x, y| ((u(x) as u128 * u(y) as u128) >> bits) as i128);
            binary("add_sat.s", &|x, y| s(x).saturating_add(s(y)).into());

            let to = |sign, from, suffix| format!("call {ty} @air.convert.{sign}.{ty}.f.{suffix}({from} %x)");
            check("float", ty, &to("s", "float", "f32"), |x, _| Some(float(x) as $signed as u64));
            check("float", ty, &to("u", "float", "f32"), |x, _| Some(float(x) as $unsigned as u64));
            check("half", ty, &to("s", "half", "f16"), |x, _| Some(half(x) as $signed as u64));
            for (cast, number) in [("sitofp", &(|x| s(x).into()) as &dyn Fn(u64) -> i128), ("uitofp", &|x| u(x).into())] {
                let from = |to, reference: fn(i128) -> u64| {
                    check(ty, to, &format!("{cast} {ty} %x to {to}"), |x, _| Some(reference(number(x))));
                };
                from("float", |x| (x as f32).to_bits().into());
                from("half", |x| f16::from_f32(x as f32).to_bits().into());
                from("bfloat", integer_to_bfloat);
            }
        }
    )*};
}

at_each_width! {
    integers_of_8_bits: i8, u8;
    integers_of_16_bits: i16, u16;
    integers_of_32_bits: i32, u32;
    integers_of_64_bits: i64, u64;
}

#[test]
fn narrowing_rounds_to_nearest_even() {
    let number = |x| Some(float(x)).filter(|x| !x.is_nan());
    check("float", "half", "fptrunc float %x to half", |x, _| number(x).map(|x| f16::from_f32(x).to_bits().into()));
    check("float", "bfloat", "fptrunc float %x to bfloat", |x, _| {
        number(x).map(|x| bf16::from_f32(x).to_bits().into())
    });
}

/// Drivers like to drop a conversion that the next one undoes.
#[test]
fn a_round_trip_through_half_rounds() {
    let body = "%bits = trunc i64 %a to i32
        %x = bitcast i32 %bits to float
        %narrow = fptrunc float %x to half
        %wide = fpext half %narrow to float
        %r = bitcast float %wide to i32
        %result = zext i32 %r to i64";
    let mut inputs = inputs();
    inputs.retain(|&[x, ..]| !float(x).is_nan());
    for (&[x, ..], got) in inputs.iter().zip(run(DEVICE.target(), body, "", &inputs)) {
        assert_eq!(float(got), f16::from_f32(float(x)).to_f32(), "of {:?}", float(x));
    }
}
