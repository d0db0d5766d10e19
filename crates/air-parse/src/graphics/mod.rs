//! Textures, samplers, and the inputs and outputs of the stages that draw.

mod handles;
mod imageblocks;
mod intrinsics;
mod mesh;
mod ports;
mod stages;
mod textures;

pub(crate) use handles::{handle, static_sampler};
pub(crate) use intrinsics::{Intrinsic, support};
pub(crate) use stages::{describe, input, output};

use tir::{Builder, Cast, Compare, Type, Value, Values};

/// Converts a scalar to a type of the same kind: one float to another, or one integer to another.
fn convert(b: &mut Builder, value: Value, ty: Type, signed: bool) -> Value {
    match b.ty(value) {
        from if from == ty => value,
        _ if ty.is_float() => b.cast(Cast::Float, value, ty),
        _ if ty == Type::BOOL => b.compare_with(Compare::Ne, value, 0),
        _ if signed => b.resize_signed(value, ty),
        _ => b.resize(value, ty),
    }
}

/// The components of a scalar or vector, each converted to `ty`.
fn components(b: &mut Builder, value: Value, ty: Type, signed: bool) -> Values {
    b.lanes(value).into_iter().map(|lane| convert(b, lane, ty, signed)).collect()
}

/// The value of type `ty` that has the first components of `value`.
fn narrowed(b: &mut Builder, value: Value, ty: Type) -> Value {
    let lanes = components(b, value, ty.lane(), false);
    b.vector(&lanes[..lanes.len().min(ty.lanes() as usize)])
}
