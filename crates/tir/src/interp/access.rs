//! Operations on memory.

use super::bind::allocation_of_alloca;
use super::lanes::Lanes;
use super::machine::Machine;
use super::memory::{Memory, start_of};
use super::program::Instruction;
use super::races::Touch;
use super::{TrapKind, library};
use crate::{Access, Atomic, Binary, IntFn, Op, Place, Scalar, eval};

/// What an atomic operation makes of the value before, or `None` if it leaves it.
pub(super) fn update(op: Atomic, ty: Scalar, old: u64, operands: &[u64]) -> Option<u64> {
    let binary = |op| eval::binary(op, ty, old, operands[0]);
    let choose = |function| library::int(function, ty, &[old, operands[0]]);
    match op {
        Atomic::Load => None,
        Atomic::Store | Atomic::Exchange => Some(operands[0]),
        Atomic::CompareExchange => (old == operands[0]).then_some(operands[1]),
        Atomic::Add => binary(Binary::Add),
        Atomic::Sub => binary(Binary::Sub),
        Atomic::And => binary(Binary::And),
        Atomic::Or => binary(Binary::Or),
        Atomic::Xor => binary(Binary::Xor),
        Atomic::Fadd => binary(Binary::Fadd),
        Atomic::Smin => choose(IntFn::Smin),
        Atomic::Smax => choose(IntFn::Smax),
        Atomic::Umin => choose(IntFn::Umin),
        Atomic::Umax => choose(IntFn::Umax),
    }
}

fn aligned(address: u64, align: u32) -> Result<u64, TrapKind> {
    if address & u64::from(align.max(1) - 1) == 0 { Ok(address) } else { Err(TrapKind::Misaligned(align)) }
}

fn atomic(memory: &mut Memory, op: Atomic, ty: Scalar, at: u64, operands: &[u64], by: Touch) -> Result<u64, TrapKind> {
    let old = if op == Atomic::Store { 0 } else { memory.load(aligned(at, ty.size())?, ty, by)? };
    update(op, ty, old, operands).map_or(Ok(()), |new| memory.store(at, ty, new, by)).map(|()| old)
}

impl Machine<'_> {
    /// How an instruction finds its address from its first operands, and the operands that follow them.
    fn addressing<'i>(
        &self,
        instruction: &'i Instruction,
        access: Access,
        lanes: &Lanes,
    ) -> impl for<'a> Fn(&'a [u64]) -> Result<(u64, &'a [u64]), TrapKind> + use<'i> {
        let elements = match access.place {
            Place::Element => self.elements_at(lanes.get(instruction.args[0], 0)),
            _ => 0,
        };
        let claimed = u32::from(access.align);
        move |args| {
            let start = match access.place {
                Place::Element => elements + (args[1] * u64::from(instruction.stride)).min(1 << 38),
                Place::Address => aligned(args[0], claimed)?,
                Place::Pointer => aligned(args[0], claimed.min(instruction.ty.size()))?,
            };
            Ok((start.wrapping_add(instruction.part), &args[access.place.operands()..]))
        }
    }

    /// The address of element 0 of the global that has this pointer.
    pub(super) fn elements_at(&self, pointer: u64) -> u64 {
        let mut bindings = self.program.module.globals.iter().map(|(id, _)| self.bindings[id]);
        bindings
            .find(|binding| binding.pointer == pointer && binding.elements != pointer)
            .map_or(pointer, |b| b.elements)
    }

    pub(super) fn access(&mut self, instruction: &Instruction, lanes: &mut Lanes) -> Result<(), TrapKind> {
        let (ty, first) = (instruction.ty, lanes.first_thread);
        let helpers: Vec<_> = lanes.active().iter().copied().filter(|lane| self.is_helper(first + lane)).collect();
        let atomically = matches!(instruction.op, Op::Atomic(..));
        let by = |lane| Touch { thread: first + lane, atomic: atomically, is_helper: helpers.contains(&lane) };
        if let Some(clock) = self.memory.clock.as_mut().filter(|_| !matches!(instruction.op, Op::Load(_))) {
            clock.tick();
        }
        match instruction.op {
            Op::Load(access) => {
                let place = self.addressing(instruction, access, lanes);
                lanes.try_map(instruction, |_, lane, args| Ok([self.memory.load(place(args)?.0, ty, by(lane))?]))
            }
            Op::Store(access) => {
                let place = self.addressing(instruction, access, lanes);
                lanes.try_map(instruction, |_, lane, args| {
                    let (address, stored) = place(args)?;
                    self.memory.store(address, ty, stored[0], by(lane)).map(|()| None)
                })
            }
            Op::Atomic(op, access) => {
                let (place, reversed) = (self.addressing(instruction, access, lanes), self.run.reversed);
                let mut apply = |lanes: &mut Lanes| {
                    lanes.try_map(instruction, |_, lane, args| {
                        let (address, operands) = place(args)?;
                        Ok([atomic(&mut self.memory, op, ty, address, operands, by(lane))?])
                    })
                };
                if reversed { lanes.backwards(apply) } else { apply(lanes) }
            }
            Op::Alloca { size, .. } => {
                self.spend(u64::from(size) / 64)?;
                let allocation = allocation_of_alloca(self.program.module, instruction.part as usize);
                lanes.try_map(instruction, |_, lane, _| {
                    self.memory.reset(allocation, first + lane);
                    Ok([start_of(allocation)])
                })
            }
            op => lanes.try_map(instruction, |_, lane, args| self.copy_or_fill(op, args, by(lane)).map(|()| None)),
        }
    }

    fn copy_or_fill(&mut self, op: Op, args: &[u64], by: Touch) -> Result<(), TrapKind> {
        match (op, args) {
            (_, [_, _, 0]) => return Ok(()),
            (Op::Copy { .. }, &[to, from, len]) => self.memory.copy(to, from, len, by)?,
            (_, _) => self.memory.fill(args[0], args[1] as u8, args[2], by)?,
        }
        self.spend(args[2].min(1 << 30) / 64)
    }
}
