//! Products on the device's matrix unit, and the memory model that it needs.

use spirv::{Capability, CooperativeMatrixUse as Use, Op, Scope};
use tir::target::Feature;
use tir::{Scalar, Type};

use crate::writer::{Id, Words, Writer};

const WHAT: &str = "cooperative matrices";

/// Switches the module to Vulkan's memory model. Threadgroup accesses and barriers then say what they share.
pub(crate) fn declare(w: &mut Writer) {
    w.enable(Capability::CooperativeMatrixKHR, Feature::CooperativeMatrix, WHAT);
    w.enable(Capability::VulkanMemoryModel, Feature::VulkanMemoryModel, WHAT);
    w.extension("SPV_KHR_cooperative_matrix");
}

/// Writes [`tir::Subgroup::MatrixMultiply`].
pub(crate) fn multiply(w: &mut Writer, ids: &[Id]) -> Id {
    let (_, left) = matrix(w, (Type::F16, 16, Use::MatrixAKHR), &ids[..4]);
    let (_, right) = matrix(w, (Type::F16, 8, Use::MatrixBKHR), &ids[4..6]);
    let (ty, addend) = matrix(w, (Type::F32, 16, Use::MatrixAccumulatorKHR), &ids[6..]);
    let sum = w.op(Op::CooperativeMatrixMulAddKHR, ty, &[left, right, addend]);
    let (float, vector) = (w.ty(Type::F32), w.ty(Type::Vector(Scalar::Float, 4)));
    let cells: Words = (0..4).map(|index| w.op(Op::CompositeExtract, float, &[sum, index])).collect();
    w.op(Op::CompositeConstruct, vector, &cells)
}

/// The type and value of a matrix with eight columns, in which this invocation has `cells`.
fn matrix(w: &mut Writer, (cell, rows, role): (Type, u32, Use), cells: &[Id]) -> (Id, Id) {
    let operands = [w.ty(cell), w.u32(Scope::Subgroup as u32), w.u32(rows), w.u32(8), w.u32(role as u32)];
    let ty = w.type_of(Op::TypeCooperativeMatrixKHR, &operands);
    let filled = w.op(Op::CompositeConstruct, ty, &cells[..1]);
    (
        ty,
        (1..)
            .zip(&cells[1..])
            .fold(filled, |so_far, (index, &cell)| w.op(Op::CompositeInsert, ty, &[cell, so_far, index])),
    )
}
