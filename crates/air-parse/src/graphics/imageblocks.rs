//! Imageblocks, which have a cell for each thread of a whole threadgroup's first two axes.
//!
//! The cells of an explicit layout are a threadgroup variable, row by row. Those of an implicit one are the colour
//! targets, which become writable textures, with one tile of them for each threadgroup.

use tir::graphics::{Action, GraphicsOp, Handle, Imageblock, Part, Parts, Shape, Texel, Texture, TextureOp, View};
use tir::interface::{Argument, Member, Resource, Setting};
use tir::{
    Axis, Binary, Builder, Compare, Global, GlobalId, GlobalKind, GroupOp, Module, Op, Position, Scalar, Space, Type,
    Value, Values, Variable,
};

use super::textures::TextureCall;
use super::{components, convert, narrowed, ports};
use crate::error::{Result, ensure, unsupported};
use crate::llvm::Node;
use crate::translate::Translator;

const MAX_CELL: u64 = 256;
const MAX_TARGETS: u64 = 8;

/// Notes the imageblock that a parameter stands for. A function has one, so its handle says nothing.
pub(super) fn describe(cx: &mut Translator, b: &mut Builder, argument: Node, ty: Type) -> Result<Value> {
    ensure(cx.module.interface.graphics.imageblock.is_none(), "a function has two imageblocks")?;
    let layout = cx.layout(argument)?;
    let imageblock = if argument.has("implicit") {
        let integers = layout.members.iter().filter(|it| !it.type_name.starts_with(['f', 'h']));
        let mut signs = integers.map(|member| ports::is_signed(&member.type_name));
        Imageblock::Implicit { signed: signs.next().filter(|&first| signs.all(|sign| sign == first)) }
    } else {
        let cell = cell_size(&layout.members, layout.align)?;
        let kind = GlobalKind::Variable(Variable { size: cell * Imageblock::MAX_CELLS, align: 16, init: None });
        let cells = cx.module.globals.alloc(Global { name: "imageblock".into(), space: Space::Threadgroup, kind });
        Imageblock::Explicit { cells, cell }
    };
    cx.module.interface.graphics.imageblock = Some(imageblock);
    Ok(b.constant(ty, 0))
}

fn cell_size(members: &[Member], align: u32) -> Result<u32> {
    let (mut waiting, mut end) = (members.iter().collect::<Vec<_>>(), 0);
    while let Some(member) = waiting.pop() {
        if ["unorm", "snorm", "rgb10a2", "rg11b10", "rgb9e5"].iter().any(|format| member.type_name.contains(format)) {
            return Err(unsupported("an imageblock with a packed pixel type"));
        }
        end = end.max(u64::from(member.offset) + u64::from(member.size) * u64::from(member.len.unwrap_or(1)));
        waiting.extend(&member.members);
    }
    let cell = Some(end).filter(|end| (1..=MAX_CELL).contains(end)).map(|end| end.next_multiple_of(align.into()));
    let cell = cell.filter(|&cell| cell <= MAX_CELL);
    Ok(cell.ok_or_else(|| unsupported("an imageblock whose cells do not have from 1 to 256 bytes"))? as u32)
}

/// What an intrinsic does with the imageblock, apart from writing a slice.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Use {
    /// `() -> size`.
    Size(Axis),
    /// `(place, sample, rate) -> pointer`.
    Cell,
    /// `(target, place, sample, rate) -> T`.
    Load,
    /// `(T, target, place, sample, rate)`.
    Store,
}

impl Use {
    /// Appends what a call does, if its operands fit the function's imageblock.
    pub(super) fn expand(self, module: &mut Module, b: &mut Builder, args: &[Value], result: Type) -> Option<Value> {
        match (self, module.interface.graphics.imageblock?, args) {
            (Self::Size(axis), _, []) if result.is_int() && result.lanes() == 1 => {
                let side = side(b, axis);
                Some(convert(b, side, result, false))
            }
            (Self::Cell, Imageblock::Explicit { cells, cell }, &[place, sample, _]) if result.space().is_some() => {
                let (first, place) = (b.global(cells, Space::Threadgroup), first_sample(b, place, sample)?);
                let pointer = cell_at(b, first, cell, place);
                Some(b.bitcast(pointer, result))
            }
            (Self::Load, Imageblock::Implicit { signed }, &[target, place, sample, _]) => {
                let place = first_sample(b, place, sample)?;
                let (op, parts) = pixel(module, b, target, place, texel(result, signed)?)?;
                let whole = b.op(Op::Graphics(GraphicsOp::Texture(op)), op.result(), &op.join(&parts));
                Some(narrowed(b, whole, result))
            }
            (Self::Store, Imageblock::Implicit { signed }, &[value, target, place, sample, _]) => {
                let (texel, place) = (texel(b.ty(value), signed)?, first_sample(b, place, sample)?);
                let (op, mut parts) = pixel(module, b, target, place, texel)?;
                let lanes = components(b, value, Type::Scalar(texel.scalar()), texel == Texel::Sint);
                parts[Part::Data] = padded(b, lanes);
                let op = op.with(Action::Write);
                Some(b.op(Op::Graphics(GraphicsOp::Texture(op)), Type::Void, &op.join(&parts)))
            }
            _ => None,
        }
    }
}

fn side(b: &mut Builder, axis: Axis) -> Value {
    b.op(Op::Group(GroupOp::Position(Position::DispatchThreadsPerThreadgroup(axis))), Type::I32, &[])
}

/// Two integers.
fn pair(b: &mut Builder, value: Value) -> Option<[Value; 2]> {
    b.ty(value).is_int().then(|| components(b, value, Type::I32, false))?[..].try_into().ok()
}

/// A place in the tile, if the sample is the first, which is all that a cell has here.
fn first_sample(b: &mut Builder, place: Value, sample: Value) -> Option<[Value; 2]> {
    pair(b, place).filter(|_| b.function.as_const(sample) == Some(0))
}

/// The same part of the cell at a place as `first` is of the first cell.
fn cell_at(b: &mut Builder, first: Value, cell: u32, [x, y]: [Value; 2]) -> Value {
    let width = side(b, Axis::X);
    let row = b.mul(y, width);
    let index = b.add(row, x);
    b.ptr_add(first, index, cell)
}

fn texel(ty: Type, signed: Option<bool>) -> Option<Texel> {
    match ty.scalar().filter(|_| ty.lanes() <= 4)? {
        Scalar::Half | Scalar::Float => Some(Texel::Float),
        Scalar::Int(8 | 16 | 32) => signed.map(|signed| if signed { Texel::Sint } else { Texel::Uint }),
        _ => None,
    }
}

/// Four components, of which the missing ones are 0, but the last is 1.
fn padded(b: &mut Builder, mut lanes: Values) -> Values {
    let ty = b.ty(lanes[0]);
    let [zero, one] = [b.constant(ty, 0), if ty.is_float() { b.float(ty, 1.0) } else { b.constant(ty, 1) }];
    lanes.extend_from_slice(&[zero, zero, zero, one][lanes.len()..]);
    lanes
}

/// The read of a colour target at a place in this threadgroup's tile.
fn pixel(
    module: &mut Module,
    b: &mut Builder,
    target: Value,
    place: [Value; 2],
    texel: Texel,
) -> Option<(TextureOp, Parts<Value>)> {
    let target = b.function.as_const(target).filter(|&target| target < MAX_TARGETS)?;
    let (texture, zero, mut parts) = (target_texture(module, target as u32, texel)?, b.i32(0), Parts::default());
    parts.set(Part::Texture, &[b.global(texture, Space::Device), zero]);
    parts.set(Part::Level, &[zero]);
    for (axis, within) in Axis::ALL.into_iter().zip(place) {
        let tile = b.op(Op::Group(GroupOp::Position(Position::ThreadgroupPositionInGrid(axis))), Type::I32, &[]);
        let side = side(b, axis);
        let start = b.mul(tile, side);
        parts[Part::Position].push(b.add(start, within));
    }
    Some((TextureOp { action: Action::Read, shape: Shape::D2, texel, view: View::Storage }, parts))
}

/// Finds or adds the texture of a colour target, unless it has other texels already.
fn target_texture(module: &mut Module, target: u32, texel: Texel) -> Option<GlobalId> {
    let [slot, one] = [Imageblock::FIRST_TARGET + target, 1].map(Setting::Fixed);
    let texture = Texture { shape: Shape::D2, texel, depth: false, writable: true, optional: false };
    let resource = Resource::Handle(Handle::Texture(texture));
    let known = module.globals.iter().rev().find_map(|(id, global)| match &global.kind {
        GlobalKind::Argument(argument) if argument.slot == slot => Some((argument.resource == resource).then_some(id)),
        _ => None,
    });
    known.unwrap_or_else(|| {
        let argument =
            Argument { position: 0, slot, count: one, enabled: one, type_name: "imageblock".into(), resource };
        let (name, kind) = (format!("color({target})"), GlobalKind::Argument(argument));
        Some(module.globals.alloc(Global { name, space: Space::Device, kind }))
    })
}

/// The copy of one member of many cells to a texture.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SliceWrite {
    texture: TextureCall,
    member: Type,
}

impl SliceWrite {
    /// The name ends in the member's type.
    pub(super) fn decode(texture: TextureCall, name: &str) -> Option<Self> {
        let suffix = name.rsplit('.').next()?;
        let (lanes, scalar) = suffix.split_at_checked(if suffix.starts_with('v') { 2 } else { 0 })?;
        let scalars =
            [("f16", Scalar::Half), ("f32", Scalar::Float), ("i16", Scalar::Int(16)), ("i32", Scalar::Int(32))];
        let lanes = ["", "v2", "v3", "v4"].iter().position(|&spelling| spelling == lanes)? as u32 + 1;
        Some(Self { texture, member: Type::lanes_of(scalars.iter().find(|row| row.0 == scalar)?.1, lanes) })
    }

    /// `(texture, member of the first cell, whether there is a region, its origin, its size, destination, [face],
    /// [layer], level, flag, access)`. Nothing is written unless all of it fits.
    pub(super) fn expand(&self, module: &Module, b: &mut Builder, args: &[Value]) -> Option<Value> {
        let Some(Imageblock::Explicit { cell, .. }) = module.interface.graphics.imageblock else { return None };
        let &[texture, first, partial, origin, size, destination, ref layers @ .., level, _, access] = args else {
            return None;
        };
        let to = b.ty(destination);
        if b.ty(partial) != Type::BOOL || b.ty(first).space().is_none() || !to.is_int() || to.lanes() < 2 {
            return None;
        }
        let (mut origin, mut size, zero) = (pair(b, origin)?, pair(b, size)?, b.i32(0));
        let (destination, mut fits) = (components(b, destination, Type::I32, false), b.bool(true));
        for (n, (axis, query)) in [(Axis::X, Action::Width), (Axis::Y, Action::Height)].into_iter().enumerate() {
            let whole = side(b, axis);
            (origin[n], size[n]) = (b.select(partial, origin[n], zero), b.select(partial, size[n], whole));
            let room = self.texture.doing(query, Type::I32).expand(b, &[texture, level], Type::I32)?;
            let (starts_inside, rest) = (b.ult(destination[n], room), b.sub(room, destination[n]));
            let last = b.binary_with(Binary::Sub, size[n], 1);
            let ends_inside = b.ult(last, rest);
            fits = [starts_inside, ends_inside].into_iter().fold(fits, |all, one| b.and(all, one));
        }
        let mut written = None;
        for_each_place(b, fits, size, |b, [x, y]| {
            let source = [b.add(origin[0], x), b.add(origin[1], y)];
            let mut place = destination.clone();
            (place[0], place[1]) = (b.add(place[0], x), b.add(place[1], y));
            let operands = [&[texture, b.vector(&place)], layers, &[self.load(b, first, cell, source), level, access]];
            written = self.texture.doing(Action::Write, Type::Void).expand(b, &operands.concat(), Type::Void);
        });
        written
    }

    /// The member of a cell, as four components.
    fn load(&self, b: &mut Builder, first: Value, cell: u32, place: [Value; 2]) -> Value {
        let pointer = cell_at(b, first, cell, place);
        let member = b.load(self.member, pointer, (self.member.bits() / 8).into());
        let lanes = b.lanes(member);
        let lanes = padded(b, lanes);
        b.vector(&lanes)
    }
}

/// Appends a loop over a rectangle that is not empty, which runs if `condition` holds.
fn for_each_place(b: &mut Builder, condition: Value, size: [Value; 2], mut body: impl FnMut(&mut Builder, [Value; 2])) {
    let zero = b.i32(0);
    b.when(condition, |b| {
        b.do_while(&[zero, zero], |b, place| {
            body(b, [place[0], place[1]]);
            let [right, down] = [0, 1].map(|axis| b.binary_with(Binary::Add, place[axis], 1));
            let wraps = b.compare(Compare::Eq, right, size[0]);
            let next = [b.select(wraps, zero, right), b.select(wraps, down, place[1])];
            (b.ult(next[1], size[1]), Values::from_slice(&next))
        });
    });
}
