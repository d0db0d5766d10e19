//! Finds the texture or sampler that a pointer stands for.

use la_arena::Arena;
use tir::graphics::{Handle, StateField, StaticSampler, Texture, TextureOp};
use tir::interface::{Resource, Setting};
use tir::{
    Binary, Builder, Cast, Compare, Function, Global, GlobalId, GlobalKind, HostValue, NativeFn, Op, Type, Value,
};

use crate::Cause;

/// Where a handle comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Root {
    /// An argument or a `constexpr` sampler.
    Global(GlobalId),
    /// These 64 bits, from an argument buffer.
    Loaded(Value),
}

impl Root {
    /// The root of a pointer and the element past it, unless the pointer is null.
    pub(super) fn of(function: &Function, pointer: Value) -> Option<(Self, Option<Value>)> {
        match (function[pointer].op, &function[pointer].args[..]) {
            (Op::Global(global), _) => Some((Self::Global(global), None)),
            (Op::PtrAdd(_), &[base, element]) => Some((Self::Global(function.as_global(base)?), Some(element))),
            (Op::Cast(Cast::Bits), &[bits]) => Some((Self::Loaded(bits), None)),
            _ => None,
        }
    }
}

/// What the source says about a handle.
#[derive(Clone, Copy, Debug)]
pub(super) enum Declared {
    Texture(Texture),
    /// Bound samplers, from this index on, and how many.
    Samplers(u32, u32),
    StaticSampler(StaticSampler),
    /// Nothing: it comes from an argument buffer.
    Unknown,
}

/// A handle in the form that lowered operations take.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resolved {
    pub(super) root: Root,
    pub(super) declared: Declared,
    /// A global or null, and an element that lies inside the global.
    pub(super) operands: [Value; 2],
}

impl Resolved {
    /// Resolves the two operands that name a handle. There is none if the pointer is null, or leads to something that
    /// is switched off or is no handle.
    pub(super) fn new(b: &mut Builder, globals: &Arena<Global>, operands: &[Value]) -> Option<Self> {
        let ty = b.ty(operands[0]);
        let (root, element) = Root::of(b.function, operands[0])?;
        let global = match root {
            Root::Global(global) => global,
            Root::Loaded(bits) => {
                let operands = [b.constant(ty, 0), b.resize(bits, Type::I32)];
                return Some(Self { root, declared: Declared::Unknown, operands });
            }
        };
        let (declared, count) = declaration(&globals[global])?;
        let element = element.map_or(operands[1], |element| {
            let element = b.resize(element, Type::I32);
            b.add(element, operands[1])
        });
        let last = count.checked_sub(1)?;
        let element = match b.function.as_const(element) {
            Some(element) => b.i32(last.min(element as u32)),
            None if last == 0 => b.i32(0),
            None => {
                let last = b.i32(last);
                b.native(NativeFn::Umin, &[element, last])
            }
        };
        Some(Self { root, declared, operands: [b.function.intern(Op::Global(global), ty), element] })
    }

    /// A field of what the host says about the handle.
    pub(super) fn state(&self, b: &mut Builder, field: StateField) -> Value {
        let word = match (self.root, self.declared) {
            (_, Declared::StaticSampler(sampler)) => return b.i32(sampler.state() >> field.shift & field.max()),
            (Root::Global(_), _) => b.op(Op::Host(HostValue::HandleState), Type::I32, &self.operands),
            (Root::Loaded(bits), _) => {
                let high = b.binary_with(Binary::Lshr, bits, 32);
                b.resize(high, Type::I32)
            }
        };
        let shifted = b.binary_with(Binary::Lshr, word, field.shift.into());
        b.binary_with(Binary::And, shifted, field.max().into())
    }

    /// Whether a field is not zero.
    pub(super) fn flag(&self, b: &mut Builder, field: StateField) -> Value {
        let number = self.state(b, field);
        b.compare_with(Compare::Ne, number, 0)
    }
}

/// Whether a texture of this type can take the operation.
pub(super) fn allows(texture: Texture, op: TextureOp) -> bool {
    let access = if texture.writable { !op.action.has_sampler() } else { !op.action.writes() };
    access && texture.shape == op.shape && (op.action.is_query() || texture.texel.scalar() == op.texel.scalar())
}

/// Fails if an operation that can only be on this global does not fit it.
pub(super) fn check(global: &Global, op: TextureOp) -> Result<(), Cause> {
    match declaration(global) {
        Some((Declared::Texture(texture), _)) if allows(texture, op) => Ok(()),
        None if matches!(&global.kind, GlobalKind::Argument(it) if matches!(it.resource, Resource::Handle(_))) => {
            Ok(())
        }
        _ => Err(Cause::Invalid(format!("it uses `{}` as a texture of another type or access", global.name))),
    }
}

/// What a global declares, and how many of them.
fn declaration(global: &Global) -> Option<(Declared, u32)> {
    match &global.kind {
        GlobalKind::StaticSampler(sampler) => Some((Declared::StaticSampler(*sampler), 1)),
        GlobalKind::Argument(argument) if argument.enabled != Setting::Fixed(0) => {
            let count = argument.count.fixed()?;
            match argument.resource {
                Resource::Handle(Handle::Texture(texture)) => Some((Declared::Texture(texture), count)),
                Resource::Handle(Handle::Sampler) => Some((Declared::Samplers(argument.slot.fixed()?, count), count)),
                _ => None,
            }
        }
        _ => None,
    }
}
