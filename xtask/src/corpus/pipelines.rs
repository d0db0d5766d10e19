//! Builds a real pipeline for each function, under the validation layer.

use air2spv::graphics::{self, Tessellation, Texel};
use air2spv::{Dispatch, Entry, Options, Shader, Stage};
use air2spv_vulkan::{Attribute, Bindings, Draw, Error, Factors, Format, TextureInfo, Topology};
use anyhow::Result;
use test_support::device;

use super::faults::Fault;
use super::{Selection, validity};

#[derive(clap::Args)]
#[group(id = "pipelines")]
pub(super) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Adds this run's refusals to the baseline.
    #[arg(long)]
    accept: bool,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let options = Options::new().target(device().target().clone());
    validity::judge(&args.selection, args.accept, |entry| {
        check(entry, &args.selection.with_constants(entry, &options)?)
    })
}

fn check(entry: &Entry, options: &Options) -> Result<(), Fault> {
    let shader = entry.compile(options)?;
    let built = match shader.reflection().stage {
        Stage::Kernel => build_kernel(device(), &shader),
        Stage::Vertex if shader.reflection().graphics.patch.is_some() => {
            let [vertex, control] = Tessellation::new().stages(shader.reflection(), options)?;
            build_draw(&[&vertex, &control, &shader])
        }
        Stage::Vertex | Stage::Mesh => build_draw(&[&shader]),
        Stage::Fragment => build_draw(&[&graphics::passthrough(shader.reflection(), options)?, &shader]),
        stage => return Err(Fault::Refused(format!("is of the {stage} stage, which makes no pipeline alone"))),
    };
    built.map_err(|error| match error {
        Error::Plan(error) => error.into(),
        error => Fault::Broken(error.to_string()),
    })
}

/// Builds the pipeline of a kernel, for a small threadgroup.
pub(crate) fn build_kernel(device: &air2spv_vulkan::Device, shader: &Shader) -> Result<(), Error> {
    let buffers = shader.reflection().threadgroup.iter().flat_map(|threadgroup| &threadgroup.buffers);
    let bindings = buffers.fold(Bindings::new(), |all, buffer| all.threadgroup_memory(buffer.index, 256));
    device.kernel(shader)?.prepare(&Dispatch::threadgroups([1; 3], threadgroup_size(shader)), &bindings)
}

fn threadgroup_size(shader: &Shader) -> [u32; 3] {
    let threadgroup = shader.reflection().threadgroup.as_ref();
    let most = threadgroup.and_then(|threadgroup| threadgroup.max_threads).unwrap_or(u32::MAX);
    threadgroup.and_then(|threadgroup| threadgroup.size).unwrap_or([most.min(64), 1, 1])
}

/// Builds a pipeline with whatever attributes and targets the shaders ask for.
fn build_draw(shaders: &[&Shader]) -> Result<(), Error> {
    let (first, last) = (shaders[0].reflection(), &shaders[shaders.len() - 1].reflection().graphics);
    let zeros = device().zeroed_buffer(1024)?;
    let mut draw = match first.stage {
        _ if last.patch.is_some() => Draw::patches(0..1, None, Factors::constant(&zeros)),
        Stage::Mesh => Draw::threadgroups([1; 3], [1; 3], threadgroup_size(shaders[0])),
        _ => Draw::vertices(Topology::Triangles, 0..3),
    };
    for attribute in &first.graphics.attributes {
        draw = draw.attribute(attribute.index, Attribute::new(format(attribute.ty.component), 0, 0, 16));
    }
    let target = |format| device().texture(&TextureInfo::d2(format, 4, 4));
    let inputs = last.color_inputs.iter().map(|input| (input.index, input.ty));
    for (index, ty) in inputs.chain(last.color_outputs.iter().map(|output| (output.index, output.ty))) {
        draw = draw.color(index, &target(format(ty.component))?);
    }
    let vertices = Bindings::new().buffer(0, &zeros);
    device()
        .renderer(shaders)?
        .prepare(&draw.bind(Stage::Vertex, vertices).depth_stencil(&target(Format::Depth32FloatStencil8)?))
}

fn format(texel: Texel) -> Format {
    match texel {
        Texel::Float => Format::Rgba32Float,
        Texel::Sint => Format::Rgba32Sint,
        _ => Format::Rgba32Uint,
    }
}
