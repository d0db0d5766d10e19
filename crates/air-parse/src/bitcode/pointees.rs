//! The types of pointers, for bitcode whose loads, addresses and calls do not state what they point to.

use super::damaged;
use crate::error::Result;
use crate::llvm::{Body, Instruction, Kind, Operand, Type, TypeId, Unit};

/// The type of each local that is a pointer or may hold one.
pub(super) struct Pointees(Vec<Option<TypeId>>);

impl Pointees {
    pub(super) fn new(params: &[TypeId]) -> Self {
        Self(params.iter().copied().map(Some).collect())
    }

    /// What a pointer points to. `stated` is its type, which a record gives for a value that comes later.
    pub(super) fn of(this: Option<&Self>, unit: &Unit, pointer: Operand, stated: Option<TypeId>) -> Result<TypeId> {
        let ty = stated.or_else(|| this?.ty(unit, pointer)).ok_or_else(|| damaged("a pointer's type is unknown"))?;
        unit.types.pointee(ty)
    }

    fn ty(&self, unit: &Unit, operand: Operand) -> Option<TypeId> {
        match operand {
            Operand::Local(local) => *self.0.get(local as usize)?,
            Operand::Constant(id) => Some(unit.constant(id).ok()?.ty),
        }
    }

    /// Notes the result of the next instruction that has one.
    pub(super) fn add(&mut self, unit: &mut Unit, body: &Body, instruction: &Instruction) {
        let ty = self.result(unit, body, instruction);
        self.0.push(ty);
    }

    fn result(&self, unit: &mut Unit, body: &Body, instruction: &Instruction) -> Option<TypeId> {
        let operands = &body.operands[instruction.operands.range()];
        let operand = |index: usize| self.ty(unit, *operands.get(index)?);
        let pointee = match instruction.kind {
            Kind::Load { ty, .. } | Kind::Convert(_, ty) | Kind::Phi(ty, _) | Kind::Call { result: ty, .. } => {
                return Some(ty);
            }
            Kind::Select => return operand(1).or_else(|| operand(2)),
            Kind::InsertValue(_) => return operand(0),
            Kind::ExtractValue(path) => {
                let member = |ty, &index: &u32| unit.types.member(ty, index.into()).ok();
                return body.numbers[path.range()].iter().try_fold(operand(0)?, member);
            }
            Kind::Alloca { ty, .. } => ty,
            Kind::Address(over) => {
                let index =
                    |operand: &Operand| if let Operand::Constant(id) = operand { unit.integer(*id) } else { None };
                let member = |ty, operand| unit.types.member(ty, index(operand).unwrap_or(0)).ok();
                operands.iter().skip(2).try_fold(over, member)?
            }
            _ => return None,
        };
        // Only the pointee is ever asked for, so the address space does not matter.
        Some(unit.types.add(Type::Pointer { space: 0, pointee: Some(pointee) }))
    }
}
