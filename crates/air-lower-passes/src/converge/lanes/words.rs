//! Any scalar as `i32` words, which is all that travels between lanes.

use tir::{Binary, Builder, Compare, Type, Value, Values};

/// The bits of a scalar, lowest word first.
pub(super) fn split(b: &mut Builder, value: Value) -> Values {
    let ty = b.ty(value);
    if ty == Type::BOOL {
        let (one, zero) = (b.i32(1), b.i32(0));
        return Values::from_slice(&[b.select(value, one, zero)]);
    }
    let bits = b.bitcast(value, Type::int(ty.bits()));
    let mut words = Values::from_slice(&[b.resize(bits, Type::I32)]);
    if ty.bits() > 32 {
        let high = b.binary_with(Binary::Lshr, bits, 32);
        words.push(b.resize(high, Type::I32));
    }
    words
}

/// The scalar that [`split`] took apart.
pub(super) fn join(b: &mut Builder, words: &[Value], ty: Type) -> Value {
    if ty == Type::BOOL {
        return b.compare_with(Compare::Ne, words[0], 0);
    }
    let mut bits = b.resize(words[0], Type::int(ty.bits()));
    if let Some(&high) = words.get(1) {
        let high = b.resize(high, Type::I64);
        let high = b.binary_with(Binary::Shl, high, 32);
        bits = b.or(bits, high);
    }
    b.bitcast(bits, ty)
}
