//! Metal's integer library, on 8, 16, 32 and 64 bits.

use tir::{Binary, Builder, Compare, IntFn, NativeFn, Type, Value};

use super::formula::{Formula, ones, sign_bit};

pub(super) fn lower(b: &mut Builder, function: IntFn, args: &[Value]) -> Value {
    use IntFn::*;
    let x = args[0];
    let width = b.ty(x).bits();
    match function {
        Abs => b.native(NativeFn::Sabs, args),
        Smin => b.native(NativeFn::Smin, args),
        Smax => b.native(NativeFn::Smax, args),
        Umin => b.native(NativeFn::Umin, args),
        Umax => b.native(NativeFn::Umax, args),
        SabsDiff => abs_diff(b, NativeFn::Smax, NativeFn::Smin, args),
        UabsDiff => abs_diff(b, NativeFn::Umax, NativeFn::Umin, args),
        SaddSat | SsubSat => signed_saturating(b, x, args[1], function == SaddSat),
        UaddSat => unsigned_add_sat(b, x, args[1]),
        UsubSat => {
            let greater = b.native(NativeFn::Umax, args);
            b.sub(greater, args[1])
        }
        SmadSat => signed_mad_sat(b, x, args[1], args[2]),
        UmadSat => unsigned_mad_sat(b, x, args[1], args[2]),
        Shadd | Uhadd | Srhadd | Urhadd => {
            let shift = if matches!(function, Shadd | Srhadd) { Binary::Ashr } else { Binary::Lshr };
            average(b, x, args[1], shift, matches!(function, Srhadd | Urhadd))
        }
        SmulHi | UmulHi => mul_hi(b, x, args[1], function == SmulHi),
        Clz => count(b, x, leading_zeros),
        Ctz => count(b, x, trailing_zeros),
        Popcount => count(b, x, set_bits),
        ReverseBits => reverse_bits(b, x),
        Bswap => swap_bytes(b, x),
        Fshl | Fshr => funnel(b, [x, args[1], args[2]], width, function == Fshl),
        SextractBits => extract_bits(b, x, args[1], args[2], Binary::Ashr),
        UextractBits => extract_bits(b, x, args[1], args[2], Binary::Lshr),
        InsertBits => insert_bits(b, x, args[1], args[2], args[3]),
    }
}

/// Vulkan leaves the remainder of negative numbers undefined, but not their quotient.
pub(super) fn signed_remainder(b: &mut Builder, x: Value, y: Value) -> Value {
    let quotient = b.binary(Binary::Sdiv, x, y);
    let multiple = b.mul(quotient, y);
    b.sub(x, multiple)
}

fn abs_diff(b: &mut Builder, max: NativeFn, min: NativeFn, args: &[Value]) -> Value {
    let (greater, lesser) = (b.native(max, args), b.native(min, args));
    b.sub(greater, lesser)
}

/// The least signed integer if `x` is negative, and otherwise the greatest.
fn bound_towards(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    let sign = b.ashr_by(x, ty.bits() - 1);
    b.binary_with(Binary::Xor, sign, sign_bit(ty) - 1)
}

/// A result has wrapped if it moved away from `x` in the wrong direction.
fn signed_saturating(b: &mut Builder, x: Value, y: Value, adds: bool) -> Value {
    let result = if adds { b.add(x, y) } else { b.sub(x, y) };
    let against = if adds { b.slt(result, x) } else { b.slt(x, result) };
    let negative = b.is_negative(y);
    let wrapped = b.xor(against, negative);
    let bound = bound_towards(b, x);
    b.select(wrapped, bound, result)
}

fn unsigned_add_sat(b: &mut Builder, x: Value, y: Value) -> Value {
    let room = b.not(x);
    let term = b.native(NativeFn::Umin, &[y, room]);
    b.add(x, term)
}

fn unsigned_mad_sat(b: &mut Builder, x: Value, y: Value, z: Value) -> Value {
    let (high, low) = (mul_hi(b, x, y, false), b.mul(x, y));
    let sum = unsigned_add_sat(b, low, z);
    let overflows = b.compare_with(Compare::Ne, high, 0);
    b.override_if(overflows, u64::MAX, sum)
}

/// Sums at twice the width. The result fits if its high half only repeats the sign of its low half.
fn signed_mad_sat(b: &mut Builder, x: Value, y: Value, z: Value) -> Value {
    let top = b.ty(x).bits() - 1;
    let (high, product) = (mul_hi(b, x, y, true), b.mul(x, y));
    let low = b.add(product, z);
    let z_high = b.ashr_by(z, top);
    let high = b.add(high, z_high);
    let carries = b.ult(low, z);
    let carried = b.binary_with(Binary::Add, high, 1);
    let high = b.select(carries, carried, high);
    let sign = b.ashr_by(low, top);
    let fits = b.equal(high, sign);
    let bound = bound_towards(b, high);
    b.select(fits, low, bound)
}

/// Halves only the bits in which the operands differ, so that nothing overflows.
fn average(b: &mut Builder, x: Value, y: Value, shift: Binary, rounds_up: bool) -> Value {
    let differing = b.xor(x, y);
    let half = b.binary_with(shift, differing, 1);
    let (gather, apply) = if rounds_up { (Binary::Or, Binary::Sub) } else { (Binary::And, Binary::Add) };
    let base = b.binary(gather, x, y);
    b.binary(apply, base, half)
}

fn mul_hi(b: &mut Builder, x: Value, y: Value, signed: bool) -> Value {
    let ty = b.ty(x);
    match ty.bits() {
        64 if signed => {
            // A negative factor, read as unsigned, is 2^64 too great.
            let unsigned = long_mul_hi(b, x, y);
            [(x, y), (y, x)].into_iter().fold(unsigned, |high, (factor, other)| {
                let negative = b.ashr_by(factor, 63);
                let excess = b.and(negative, other);
                b.sub(high, excess)
            })
        }
        64 => long_mul_hi(b, x, y),
        32 => b.native(if signed { NativeFn::SmulHi } else { NativeFn::UmulHi }, &[x, y]),
        width => {
            let [x, y] = [x, y].map(|factor| b.extend(factor, Type::I32, signed));
            let product = b.mul(x, y);
            let high = b.lshr_by(product, width);
            b.resize(high, ty)
        }
    }
}

/// Long multiplication with digits of 32 bits.
fn long_mul_hi(b: &mut Builder, x: Value, y: Value) -> Value {
    let [[x0, x1], [y0, y1]] = [x, y].map(|factor| [b.mask(factor, ones(32)), b.lshr_by(factor, 32)]);
    let [p00, p01, p10, p11] = [(x0, y0), (x0, y1), (x1, y0), (x1, y1)].map(|(x, y)| b.mul(x, y));
    let carry = b.lshr_by(p00, 32);
    let first = b.add(p10, carry);
    let digit = b.mask(first, ones(32));
    let second = b.add(p01, digit);
    [first, second].into_iter().fold(p11, |high, middle| {
        let carry = b.lshr_by(middle, 32);
        b.add(high, carry)
    })
}

/// The low and high words of an `i64`.
fn words(b: &mut Builder, x: Value) -> [Value; 2] {
    [x, b.lshr_by(x, 32)].map(|word| b.resize(word, Type::I32))
}

/// Vulkan counts bits only in an `i32`. `counter` takes the low word, the high word of an `i64`, and the width.
fn count(b: &mut Builder, x: Value, counter: fn(&mut Builder, Value, Option<Value>, u32) -> Value) -> Value {
    let ty = b.ty(x);
    let low = b.resize(x, Type::I32);
    let high = (ty == Type::I64).then(|| words(b, x)[1]);
    let counted = counter(b, low, high, ty.bits());
    b.resize(counted, ty)
}

/// The position in an `i64` of a bit found in its high word. "None" is -1, and stays so.
fn in_high_word(b: &mut Builder, find: NativeFn, high: Value) -> Value {
    let position = b.native(find, &[high]);
    b.binary_with(Binary::Or, position, 32)
}

fn leading_zeros(b: &mut Builder, low: Value, high: Option<Value>, width: u32) -> Value {
    let mut highest = b.native(NativeFn::FindUmsb, &[low]);
    if let Some(high) = high {
        let above = in_high_word(b, NativeFn::FindUmsb, high);
        highest = b.native(NativeFn::Smax, &[highest, above]);
    }
    let top = b.i32(width - 1);
    b.sub(top, highest)
}

fn trailing_zeros(b: &mut Builder, low: Value, high: Option<Value>, width: u32) -> Value {
    let mut lowest = b.native(NativeFn::FindLsb, &[low]);
    if let Some(high) = high {
        let above = in_high_word(b, NativeFn::FindLsb, high);
        lowest = b.native(NativeFn::Umin, &[lowest, above]);
    }
    let width = b.i32(width);
    b.native(NativeFn::Umin, &[lowest, width])
}

fn set_bits(b: &mut Builder, low: Value, high: Option<Value>, _width: u32) -> Value {
    let below = b.native(NativeFn::BitCount, &[low]);
    high.map_or(below, |high| {
        let above = b.native(NativeFn::BitCount, &[high]);
        b.add(below, above)
    })
}

fn reverse_bits(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    if ty == Type::I64 {
        let [high, low] = words(b, x).map(|word| {
            let reversed = b.native(NativeFn::BitReverse, &[word]);
            b.resize(reversed, ty)
        });
        let high = b.shl_by(high, 32);
        return b.or(high, low);
    }
    let word = b.resize(x, Type::I32);
    let reversed = b.native(NativeFn::BitReverse, &[word]);
    let low = b.lshr_by(reversed, 32 - ty.bits());
    b.resize(low, ty)
}

/// Swaps neighbouring bytes, then pairs, then words.
fn swap_bytes(b: &mut Builder, x: Value) -> Value {
    const STEPS: [(u32, u64); 3] = [(8, 0x00ff_00ff_00ff_00ff), (16, 0x0000_ffff_0000_ffff), (32, 0xffff_ffff)];
    let width = b.ty(x).bits();
    STEPS.into_iter().filter(|&(step, _)| step < width).fold(x, |x, (step, even)| {
        let (lower, upper) = (b.mask(x, even), b.lshr_by(x, step));
        let (raised, lowered) = (b.shl_by(lower, step), b.mask(upper, even));
        b.or(raised, lowered)
    })
}

/// A funnel shift of the low `width` bits. The half that enters is shifted in two steps, since one could be the width.
pub(super) fn funnel(b: &mut Builder, [high, low, count]: [Value; 3], width: u32, left: bool) -> Value {
    let count = match width.is_power_of_two() {
        true => b.mask(count, (width - 1).into()),
        false => b.binary_with(Binary::Urem, count, width.into()),
    };
    let top = b.constant(b.ty(count), (width - 1).into());
    let rest = b.sub(top, count);
    let (stays, enters) = if left { (high, low) } else { (low, high) };
    let (forward, back) = if left { (Binary::Shl, Binary::Lshr) } else { (Binary::Lshr, Binary::Shl) };
    let stayed = b.binary(forward, stays, count);
    let stepped = b.binary_with(back, enters, 1);
    let entered = b.binary(back, stepped, rest);
    b.or(stayed, entered)
}

/// The width of `ty`, less `count`.
fn complement(b: &mut Builder, count: Value, ty: Type) -> Value {
    let (width, count) = (b.constant(ty, ty.bits().into()), b.resize(count, ty));
    b.sub(width, count)
}

/// Moves the field to the top, and from there to the bottom with `down`.
fn extract_bits(b: &mut Builder, x: Value, offset: Value, count: Value, down: Binary) -> Value {
    let ty = b.ty(x);
    let end = b.add(offset, count);
    let [above, spare] = [end, count].map(|bits| complement(b, bits, ty));
    let top = b.shl(x, above);
    let field = b.binary(down, top, spare);
    let empty = b.is_zero(count);
    b.override_if(empty, 0, field)
}

fn insert_bits(b: &mut Builder, base: Value, insert: Value, offset: Value, count: Value) -> Value {
    let ty = b.ty(base);
    let (all, spare, offset) = (b.constant(ty, u64::MAX), complement(b, count, ty), b.resize(offset, ty));
    let low = b.lshr(all, spare);
    let [field, moved] = [low, insert].map(|bits| b.shl(bits, offset));
    let differing = b.xor(base, moved);
    let flips = b.and(differing, field);
    let inserted = b.xor(base, flips);
    let empty = b.is_zero(count);
    b.select(empty, base, inserted)
}
