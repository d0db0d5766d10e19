//! Textures, samplers, and the inputs and outputs of the stages that draw.

mod builtins;
mod descriptors;
mod images;
mod link;
mod ports;
mod stages;

use spirv::{Capability, ExecutionModel, Op};
use tir::graphics::{GraphicsOp, Texel};
use tir::target::Feature;
use tir::{Axis, Function, Type, ValueData};

pub use descriptors::{Class, Descriptor};
pub use link::{Link, Linkage};
pub use ports::PlacedPort;

use crate::Problem;
use crate::writer::{Id, Writer};
use descriptors::Descriptors;
use ports::Ports;
use stages::Frame;

/// The textures, samplers, inputs and outputs of a module.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GraphicsInfo {
    /// The descriptors of its textures, samplers and heaps, in the order of first use.
    pub descriptors: Vec<Descriptor>,
    /// The inputs that it reads, in the order of their declarations.
    pub inputs: Vec<PlacedPort>,
    /// The outputs that it has, likewise.
    pub outputs: Vec<PlacedPort>,
}

/// The variables that graphics operations use.
pub(crate) struct Graphics {
    descriptors: Descriptors,
    ports: Ports,
    frame: Frame,
}

impl Graphics {
    pub(crate) fn new(w: &mut Writer) -> Result<Self, Problem> {
        Ok(Self { descriptors: Descriptors::default(), ports: Ports::new(w)?, frame: Frame::new(w) })
    }

    /// Writes what comes before the first instruction of the entry function.
    pub(crate) fn prologue(&mut self, w: &mut Writer) -> Result<(), Problem> {
        self.frame.begin(w);
        Ok(())
    }

    /// Writes an operation, and gives its result, or 0 for none. `ids` has an id for each operand, and 0 for a pointer.
    pub(crate) fn instruction(
        &mut self,
        w: &mut Writer,
        op: GraphicsOp,
        (function, data): (&Function, &ValueData),
        ids: &[Id],
    ) -> Result<Id, Problem> {
        match op {
            GraphicsOp::Texture(op) => images::operation(w, &mut self.descriptors, op, (function, data), ids),
            GraphicsOp::Input(port) => self.ports.read(w, port, ids),
            GraphicsOp::Output(port) => Ok(self.ports.write(w, port, ids)),
            GraphicsOp::Interpolate(spot) => {
                let port = function.as_const(data.args[0]).and_then(|port| u16::try_from(port).ok());
                self.ports.interpolate(w, port.ok_or_else(|| Problem::leftover(op))?, spot, &ids[1..])
            }
            GraphicsOp::Derivative(axis) => {
                w.capability(Capability::DerivativeControl);
                let ty = w.ty(Type::F32);
                Ok(w.op(if axis == Axis::X { Op::DPdxFine } else { Op::DPdyFine }, ty, ids))
            }
            GraphicsOp::Discard => {
                allow_helpers(w);
                w.effect(Op::DemoteToHelperInvocation, &[]);
                Ok(0)
            }
            GraphicsOp::IsHelper => {
                allow_helpers(w);
                let ty = w.ty(Type::BOOL);
                Ok(w.op(Op::IsHelperInvocationEXT, ty, &[]))
            }
            GraphicsOp::SetMeshGrid => self.frame.set_grid(w, ids).map(|()| 0),
            _ => Err(Problem::leftover(op)),
        }
    }

    /// Ends the last block of the entry function.
    pub(crate) fn epilogue(&mut self, w: &mut Writer) -> Result<(), Problem> {
        self.frame.end(w);
        Ok(())
    }

    /// The model of any stage but a kernel. It also declares the stage's execution modes, but for the workgroup size.
    pub(crate) fn execution_model(&self, w: &mut Writer) -> Result<ExecutionModel, Problem> {
        stages::execution_model(w)
    }

    pub(crate) fn finish(self, w: &mut Writer) -> Result<GraphicsInfo, Problem> {
        let (inputs, outputs) = self.ports.finish();
        Ok(GraphicsInfo { descriptors: self.descriptors.finish(w), inputs, outputs })
    }
}

fn allow_helpers(w: &mut Writer) {
    w.enable(Capability::DemoteToHelperInvocation, Feature::ShaderDemoteToHelperInvocation, "discarded fragments");
}

/// A scalar or vector as Vulkan's interface sees it, where the sign of an integer matters.
#[derive(Clone, Copy)]
struct Outer {
    ty: Type,
    signed: bool,
}

impl Outer {
    fn new(ty: Type, texel: Texel) -> Self {
        Self { ty, signed: texel == Texel::Sint && ty.bits() == 32 && ty.is_int() }
    }

    fn id(self, w: &mut Writer) -> Id {
        if !self.signed {
            return w.ty(self.ty);
        }
        let component = w.type_of(Op::TypeInt, &[32, 1]);
        if self.ty.lanes() == 1 { component } else { w.type_of(Op::TypeVector, &[component, self.ty.lanes()]) }
    }

    /// Writes an instruction of this type, and gives its result without a sign.
    fn receive(self, w: &mut Writer, op: Op, operands: &[u32]) -> Id {
        let outer = self.id(w);
        let value = w.op(op, outer, operands);
        self.unsigned(w, value)
    }

    fn unsigned(self, w: &mut Writer, value: Id) -> Id {
        let inner = w.ty(self.ty);
        if self.signed { w.op(Op::Bitcast, inner, &[value]) } else { value }
    }

    /// The value of this type that has these components.
    fn send(self, w: &mut Writer, components: &[Id]) -> Id {
        let (value, outer) = (compose(w, self.ty.lane(), components), self.id(w));
        if self.signed { w.op(Op::Bitcast, outer, &[value]) } else { value }
    }
}

/// The vector of these components, or the only one.
fn compose(w: &mut Writer, component: Type, components: &[Id]) -> Id {
    match (component, components) {
        (Type::Scalar(scalar), [_, _, ..]) => {
            let ty = w.ty(Type::Vector(scalar, components.len() as u8));
            w.op(Op::CompositeConstruct, ty, components)
        }
        _ => components[0],
    }
}
