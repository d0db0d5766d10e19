//! Folding and known bits on random integer expressions.

use tir::analysis::{Cfg, KnownBits, LowBits};
use tir::{Binary, Builder, Cast, Compare, Function, Op, Scalar, Table, Type, Value, ValueData, eval};

/// The same expressions on one parameter for each seed, built with or without folding.
fn expressions(seed: u64, folded: bool) -> (Function, Vec<Value>) {
    use Binary::{Add, And, Ashr, Lshr, Mul, Or, Sdiv, Shl, Sub, Udiv, Urem, Xor};
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut function = Function::new("", &[Type::I32], Type::Void);
    let mut values = function.params().to_vec();
    let mut b = Builder::new(&mut function, Function::ENTRY);
    for _ in 0..12 {
        let x = values[values.len() - 1 - rng.usize(..values.len().min(2))];
        let (ty, other) = (b.ty(x), Type::int(rng.choice([1, 8, 32, 64]).unwrap()));
        let [c, d] = [(); 2].map(|()| b.constant(ty, rng.choice([0, 1, 2, 4, 5, 7, u64::MAX]).unwrap()));
        let y = rng.choice([x, c, c]).unwrap();
        let pair = if rng.u8(..4) == 0 { vec![y, x] } else { vec![x, y] };
        let (op, ty, args) = match rng.u8(..6) {
            0 if other.bits() < ty.bits() => (Op::Cast(Cast::Trunc), other, vec![x]),
            0 | 1 if other.bits() > ty.bits() => {
                (Op::Cast(rng.choice([Cast::Zext, Cast::Sext]).unwrap()), other, vec![x])
            }
            2 => (
                Op::Compare(rng.choice([Compare::Eq, Compare::Ne, Compare::Ult, Compare::Sle]).unwrap()),
                Type::BOOL,
                pair,
            ),
            3 if ty == Type::BOOL => (Op::Select, ty, vec![x, c, d]),
            _ => (
                Op::Binary(rng.choice([Add, Sub, Mul, Udiv, Sdiv, Urem, And, Or, Xor, Shl, Lshr, Ashr]).unwrap()),
                ty,
                pair,
            ),
        };
        values.push(if folded { b.op(op, ty, &args) } else { b.verbatim(op, ty, &args) });
    }
    (function, values)
}

/// Each value's bits, where they are defined.
fn evaluate(function: &Function, input: u32) -> Table<ValueData, Option<u64>> {
    let mut bits = Table::new(&function.values, None);
    for (value, data) in function.values.iter() {
        let scalar = |value: Value| -> Scalar { function[value].ty.scalar().unwrap() };
        let args: Option<Vec<u64>> = data.args.iter().map(|&arg| bits[arg]).collect();
        bits[value] = args.and_then(|args| match data.op {
            Op::Param => Some(input.into()),
            Op::Const(bits) => Some(bits),
            Op::Binary(op) => eval::binary(op, scalar(value), args[0], args[1]),
            Op::Compare(op) => Some(eval::compare(op, scalar(data.args[0]), args[0], args[1]).into()),
            Op::Cast(op) => Some(eval::cast(op, scalar(data.args[0]), scalar(value), args[0])),
            _ => Some(args[if args[0] == 1 { 1 } else { 2 }]),
        });
    }
    bits
}

const INPUTS: [u32; 5] = [0, 1, 6, 0x8000_00f3, u32::MAX];

#[test]
fn folding_keeps_every_defined_value() {
    for seed in 0..2000 {
        let ((plain, plain_values), (folded, folded_values)) = (expressions(seed, false), expressions(seed, true));
        for input in INPUTS {
            let (expected, found) = (evaluate(&plain, input), evaluate(&folded, input));
            for (&plain, &folded) in
                plain_values.iter().zip(&folded_values).filter(|(plain, _)| expected[**plain].is_some())
            {
                assert_eq!(found[folded], expected[plain], "seed {seed}, input {input}");
            }
        }
    }
}

#[test]
fn bits_that_are_known_to_be_zero_are() {
    let mut proved = 0;
    for seed in 0..1000 {
        let (function, values) = expressions(seed, false);
        let known = KnownBits::new(&function, &Cfg::new(&function), |_| LowBits::UNKNOWN);
        for bits in INPUTS.map(|input| evaluate(&function, input)) {
            for (zeros, bits) in
                values.iter().filter_map(|&value| Some((known.get(&function, value).zeros(), bits[value]?)))
            {
                assert!(bits.trailing_zeros() >= zeros, "seed {seed}");
                proved += zeros;
            }
        }
    }
    assert!(proved > 1000);
}

#[test]
fn a_counter_keeps_the_alignment_of_its_step() {
    let mut function = Function::default();
    let mut b = Builder::new(&mut function, Function::ENTRY);
    let start = b.i32(16);
    let last = b.do_while(&[start], |b, state| {
        let next = b.binary_with(Binary::Add, state[0], 12);
        (b.compare_with(Compare::Ult, next, 100), [next][..].into())
    })[0];
    let known = KnownBits::new(&function, &Cfg::new(&function), |_| LowBits::UNKNOWN);
    assert_eq!(known.get(&function, last).zeros(), 2);
}

#[test]
fn narrowing_rounds_once() {
    // Just above a tie of halves, by less than a float can hold.
    assert_eq!(eval::from_f64(Scalar::Half, 1.0 + 2_f64.powi(-11) + 2_f64.powi(-40)), 0x3c01);
    assert_eq!(eval::cast(Cast::FromUnsigned, Scalar::Int(64), Scalar::Float, (1 << 63) + (1 << 39) + 1), 0x5f00_0001);
}
