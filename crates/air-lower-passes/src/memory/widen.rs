//! Merges accesses to neighbouring elements of a buffer into one of up to 16 bytes, where known bits prove it aligned.
//!
//! Merging moves loads up and stores down within a block, past accesses to other buffers. Metal forbids buffer arguments
//! to alias, and marks them so; a host that updates in place still has each element read before it is written.
//!
//! Needs: lowered code. Leaves: the same.

use smallvec::SmallVec;
use tir::analysis::{Cfg, KnownBits, LowBits};
use tir::interface::{Argument, Resource};
use tir::{
    Access, Binary, Builder, Effect, Function, GlobalKind, HostValue, Module, Op, Place, Scalar, Table, Type, Value,
    ValueData, Values, rewrite,
};

use crate::{Context, Refusal, bits};

/// The most bytes in one access.
const WIDEST: u32 = 16;
/// The most groups that are kept open at once.
const OPEN: usize = 16;

pub(super) fn run(module: &mut Module, context: &Context) -> Result<(), Refusal> {
    let function = &module.functions[module.entry];
    let cfg = Cfg::new(function);
    let mut groups = Vec::new();
    for &block in cfg.order() {
        find_groups(module, function, &function[block].body, &mut groups);
    }
    if groups.is_empty() {
        return Ok(());
    }
    let offset_bits = LowBits::new(context.options.buffer_alignment.max(1).trailing_zeros(), 0);
    let promised =
        |data: &ValueData| if data.op == Op::Host(HostValue::BufferOffset) { offset_bits } else { LowBits::UNKNOWN };
    let known = KnownBits::new(function, &cfg, promised);
    let runs: Vec<Run> = groups.iter_mut().flat_map(|group| group.runs(function, &known)).collect();
    if !runs.is_empty() {
        merge(&mut module.functions[module.entry], &runs);
    }
    Ok(())
}

/// What neighbours share. An index is `(base + constant) >> shift`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    buffer: Value,
    element: Scalar,
    stores: bool,
    base: Option<Value>,
    shift: u32,
}

#[derive(Clone, Copy)]
struct Member {
    /// The constant in its index, in elements.
    step: i32,
    /// Its place in the block.
    time: usize,
    access: Value,
}

/// Accesses that nothing between them keeps apart.
struct Group {
    key: Key,
    members: SmallVec<[Member; 4]>,
}

/// Accesses to all the elements of one aligned piece, in their order.
type Run = Group;

fn classify(module: &Module, function: &Function, data: &ValueData) -> Option<(Key, i32)> {
    let (Op::Load(Access::ELEMENT) | Op::Store(Access::ELEMENT)) = data.op else { return None };
    let kind = &module.globals[function.as_global(data.args[0])?].kind;
    let GlobalKind::Argument(Argument { resource: Resource::Buffer(_), .. }) = kind else { return None };
    let Type::Scalar(element) = data.args.get(2).map_or(data.ty, |&stored| function[stored].ty) else { return None };
    let peel = |op, value: Value| match function[value].args[..] {
        [x, y]
            if function[value].op == Op::Binary(op)
                && let Some(bits) = function.as_const(y) =>
        {
            (x, bits as u32)
        }
        _ => (value, 0),
    };
    let (sum, shift) = peel(Binary::Lshr, data.args[1]);
    let (base, constant) = match function.as_const(sum) {
        Some(bits) => (None, bits as u32),
        None => Some(peel(Binary::Add, sum)).map(|(base, constant)| (Some(base), constant))?,
    };
    let key = Key { buffer: data.args[0], element, stores: data.args.len() == 3, base, shift };
    (shift < 4 && constant.trailing_zeros() >= shift).then(|| (key, constant as i32 >> shift))
}

fn find_groups(module: &Module, function: &Function, body: &[Value], closed: &mut Vec<Group>) {
    let mut open: Vec<Group> = Vec::new();
    let mut close = |open: &mut Vec<Group>, ends: &dyn Fn(&Group) -> bool| {
        closed.extend(open.extract_if(.., |group| ends(group)).filter(|group| group.members.len() > 1));
    };
    for (time, &access) in body.iter().enumerate() {
        let data = &function[access];
        if let Some((key, step)) = classify(module, function, data) {
            let repeats = |group: &Group| {
                group.members.len() == 64 || key.stores && group.members.iter().any(|member| member.step == step)
            };
            let conflicts = |other: Key| other.buffer == key.buffer && (other.stores || key.stores);
            let full = open.len() == OPEN && open.iter().all(|group| group.key != key);
            close(&mut open, &|group| if group.key == key { repeats(group) } else { full || conflicts(group.key) });
            let member = Member { step, time, access };
            match open.iter_mut().find(|group| group.key == key) {
                Some(group) => group.members.push(member),
                None => open.push(Group { key, members: smallvec::smallvec![member] }),
            }
        } else if !open.is_empty() {
            match data.op {
                Op::Load(access) | Op::Store(access) if access.place == Place::Element => {
                    close(&mut open, &|group| group.key.buffer == data.args[0]);
                }
                Op::Call(_) => {}
                op if op.effect() == Effect::Write || matches!(op, Op::Load(_)) => close(&mut open, &|_| true),
                // Lanes that exchange values may count on each other's stores.
                op if op.effect() == Effect::Read => close(&mut open, &|_| true),
                _ => {}
            }
        }
    }
    close(&mut open, &|_| true);
}

impl Group {
    fn runs(&mut self, function: &Function, known: &KnownBits) -> Vec<Run> {
        self.members.sort_by_key(|member| member.step);
        self.members.dedup_by_key(|member| member.step);
        let mut runs = Vec::new();
        let mut rest = &self.members[..];
        while let Some(first) = rest.first() {
            let aligned = 1 << known.get(function, function[first.access].args[1]).zeros().min(WIDEST.ilog2());
            let adjacent =
                (0..).zip(rest).take_while(|&(distance, member)| member.step.wrapping_sub(first.step) == distance);
            let most = adjacent.take(aligned.min(WIDEST / self.key.element.size()) as usize).count();
            let (run, others) = rest.split_at(1 << most.ilog2());
            if run.len() > 1 {
                runs.push(Run { key: self.key, members: run.into() });
            }
            rest = others;
        }
        runs
    }

    /// The operands that place the whole run, and the vector as which it is accessed.
    fn place(&self, b: &mut Builder) -> (Values, Scalar, u32) {
        let (Key { buffer, element, base, shift, .. }, count) = (self.key, self.members.len() as u32);
        let base = base.unwrap_or_else(|| b.i32(0));
        let sum = b.binary_with(Binary::Add, base, (self.members[0].step << shift) as u64);
        let index = b.binary_with(Binary::Lshr, sum, (shift + count.ilog2()).into());
        let (scalar, lanes) = if count <= 4 { (element, count) } else { (Scalar::Int(32), count * element.size() / 4) };
        (Values::from_slice(&[buffer, index]), scalar, lanes)
    }
}

/// Loads a run at its first load, and stores it at its last store.
fn merge(function: &mut Function, runs: &[Run]) {
    let mut places = Table::new(&function.values, None);
    for (index, run) in runs.iter().enumerate() {
        for (lane, member) in run.members.iter().enumerate() {
            places[member.access] = Some((index, lane));
        }
    }
    let mut loaded = vec![Values::new(); runs.len()];
    rewrite(function, |b, access| {
        let (index, lane) = places[access]?;
        let run = &runs[index];
        if !run.key.stores {
            if loaded[index].is_empty() {
                let (place, scalar, lanes) = run.place(b);
                let vector = b.op(Op::Load(Access::ELEMENT), Type::lanes_of(scalar, lanes), &place);
                let parts = b.lanes(vector);
                loaded[index] = bits::regroup(b, &parts, run.key.element, run.members.len() as u32);
            }
            return Some(loaded[index][lane]);
        }
        if run.members.iter().all(|member| member.time <= run.members[lane].time) {
            let (mut operands, scalar, lanes) = run.place(b);
            let stored: Values = run.members.iter().map(|member| b.function[member.access].args[2]).collect();
            let parts = bits::regroup(b, &stored, scalar, lanes);
            operands.push(b.vector(&parts));
            b.op(Op::Store(Access::ELEMENT), Type::Void, &operands);
        }
        Some(access)
    });
}
