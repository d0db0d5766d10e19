//! Textures, samplers, and the inputs and outputs of the stages that draw.

use spirv::ExecutionModel;
use tir::graphics::GraphicsOp;
use tir::{Function, ValueData};

use crate::Problem;
use crate::writer::{Id, Writer};

/// How a stage meets its neighbours in a pipeline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Linkage {}

/// The textures, samplers, inputs and outputs of a module.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GraphicsInfo {}

/// The variables that graphics operations use.
pub(crate) struct Graphics {}

impl Graphics {
    pub(crate) fn new(_: &mut Writer) -> Result<Self, Problem> {
        Ok(Self {})
    }

    /// Writes what comes before the first instruction of the entry function.
    pub(crate) fn prologue(&mut self, _: &mut Writer) -> Result<(), Problem> {
        Ok(())
    }

    /// Writes an operation, and gives its result, or 0 for none. `ids` has an id for each operand, and 0 for a pointer.
    pub(crate) fn instruction(
        &mut self,
        _: &mut Writer,
        op: GraphicsOp,
        _: (&Function, &ValueData),
        _ids: &[Id],
    ) -> Result<Id, Problem> {
        Err(Problem::Unsupported(format!("the operation {op}")))
    }

    /// Ends the last block of the entry function.
    pub(crate) fn epilogue(&mut self, w: &mut Writer) -> Result<(), Problem> {
        w.effect(spirv::Op::Return, &[]);
        Ok(())
    }

    /// The model of any stage but a kernel. It also declares the stage's execution modes, but for the workgroup size.
    pub(crate) fn execution_model(&self, w: &mut Writer) -> Result<ExecutionModel, Problem> {
        Err(Problem::Unsupported(format!("the {} stage", w.module.interface.stage)))
    }

    pub(crate) fn finish(self, _: &mut Writer) -> Result<GraphicsInfo, Problem> {
        Ok(GraphicsInfo {})
    }
}
