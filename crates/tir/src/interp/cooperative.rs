//! The product of Vulkan's cooperative matrices.

use super::TrapKind;
use super::lanes::Lanes;
use super::program::Instruction;
use crate::{Scalar, eval};

/// One lane's cells of the result of [`Subgroup::MatrixMultiply`](crate::Subgroup::MatrixMultiply).
pub(super) fn multiply(instruction: &Instruction, lanes: &Lanes, lane: usize) -> Result<[u64; 4], TrapKind> {
    if lanes.width() != 32 || lanes.active().len() != 32 {
        return Err(TrapKind::Divergent("matrix product"));
    }
    let operand = |ty, index: usize, lane| eval::to_f64(ty, lanes.get(instruction.args[index], lane)) as f32;
    let left = |row: usize, k: usize| operand(Scalar::Half, row / 8 * 2 + k % 2, row % 8 * 4 + k / 2);
    let right = |k: usize, column: usize| operand(Scalar::Half, 4 + k % 2, column * 4 + k / 2);
    Ok([0, 1, 2, 3].map(|cell| {
        let (row, column) = (cell / 2 * 8 + lane / 4, lane % 4 * 2 + cell % 2);
        let start = operand(Scalar::Float, 6 + cell, lane);
        (0..8).fold(start, |sum, k| sum + left(row, k) * right(k, column)).to_bits().into()
    }))
}
