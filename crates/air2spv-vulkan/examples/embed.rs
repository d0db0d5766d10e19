//! From a Metal library to a dispatch: squares a thousand numbers on the Vulkan device.
//!
//! ```text
//! cargo run -p air2spv-vulkan --example embed
//! cargo run -p air2spv-vulkan --example embed -- mlx.metallib v_Squarefloat32float32
//! ```
//!
//! The kernel takes the input, the output and their length at buffers 0, 1 and 2.

use air2spv::{Compiler, Dispatch, Library, Options};
use air2spv_vulkan::{Bindings, Device, DeviceOptions};

const COUNT: u32 = 1000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let file = arguments.next().map_or_else(|| Ok(include_bytes!("square.ll").into()), std::fs::read)?;
    let name = arguments.next().unwrap_or_else(|| "square".into());

    // Once for each device.
    let device = Device::open(&DeviceOptions::default())?;
    let (compiler, options) = (Compiler::new(), Options::new().target(device.target().clone()));

    // Once for each function.
    let library = Library::parse(&file)?;
    let shader = compiler.compile(library.find(&name)?, &options)?;
    for buffer in &shader.reflection().buffers {
        println!("buffer {} ({}) is at {:?}", buffer.index, buffer.element.type_name, buffer.binding);
    }

    // For each dispatch. A host with its own Vulkan code follows the plan; this one lets `air2spv-vulkan` do that.
    let dispatch = Dispatch::threads([COUNT, 1, 1], [64, 1, 1]);
    println!("{:?}", dispatch.plan(shader.reflection(), device.target())?);
    let numbers: Vec<u8> = (0..COUNT).flat_map(|n| (n as f32).to_le_bytes()).collect();
    let (input, output) = (device.buffer(&numbers)?, device.zeroed_buffer(numbers.len() as u64)?);
    let length = device.buffer(&COUNT.to_le_bytes())?;
    let bindings = Bindings::new().buffer(0, &input).buffer(1, &output).buffer(2, &length);
    device.kernel(&shader)?.dispatch(&dispatch, &bindings)?;

    let squares: Vec<f32> = output.read()?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    assert!((0..COUNT).zip(&squares).all(|(n, &square)| square == (n * n) as f32));
    println!("{:?} ... {:?}", &squares[..4], squares[COUNT as usize - 1]);
    Ok(())
}
