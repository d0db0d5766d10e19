//! Lets each fragment of a raster order group see what those before it wrote.
//!
//! Needs: pointer lowering. Leaves: in a function with such a group, every access to device memory is
//! coherent. The emitter runs the whole function under the pixel's interlock.

use tir::{Module, Op, Place, Space};

use crate::{Context, Refusal};

pub(crate) fn run(module: &mut Module, _: &Context) -> Result<(), Refusal> {
    if !module.interface.graphics.raster_ordered {
        return Ok(());
    }
    let function = &mut module.functions[module.entry];
    for value in function.instructions().collect::<Vec<_>>() {
        let space = function[value].args.first().and_then(|&global| function[global].ty.space());
        if let Op::Load(access) | Op::Store(access) = &mut function[value].op {
            access.coherent |= space == Some(Space::Device) || access.place == Place::Address;
        }
    }
    Ok(())
}
