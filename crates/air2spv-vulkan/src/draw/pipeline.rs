//! Builds the Vulkan pipeline of a draw.

use air2spv::{Feature, Reflection};
use ash::vk::{self, ImageAspectFlags as Aspect};

use super::request::{Raster, Work};
use super::targets::Targets;
use super::vertex_input::VertexInput;
use super::{Draw, Topology};
use crate::device::Owned;
use crate::program::{Program, Shape};
use crate::{Device, Error, Texture, sampler};

pub(super) fn build(
    program: &Program,
    shapes: &mut [Shape<'_>],
    draw: &Draw,
    input: &VertexInput,
    targets: &Targets<'_>,
) -> Result<Owned<vk::Pipeline>, Error> {
    let device = program.device();
    let mut constants = vec![Default::default(); shapes.len()];
    let stages: Vec<_> = shapes.iter_mut().zip(&mut constants).map(|(shape, room)| shape.stage_info(room)).collect();
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&input.bindings)
        .vertex_attribute_descriptions(&input.attributes);
    let (assembly, rasterization, depth_stencil) =
        (assembly(&draw.work), rasterization(device, draw)?, depth_stencil(draw));
    let points = super::patches::control_patch(program).map_or(1, |patch| patch.control_points);
    let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(points);
    let viewports = targets.viewports();
    let scissors = vec![targets.area; viewports.len()];
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let samples = vk::SampleCountFlags::from_raw(targets.samples);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(samples);

    let last = program.modules.last().expect("a renderer has a stage").reflection();
    let blends: Vec<_> = (0..).zip(targets.colors()).map(|(index, _)| blend(draw, last, index)).collect();
    let mut blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
    if last.features.contains(&Feature::RasterizationOrderColorAttachmentAccess) {
        blend.flags = vk::PipelineColorBlendStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_ACCESS_EXT;
    }
    let format = |target: Option<&Texture>| target.map(|target| target.info().format.raw()).unwrap_or_default();
    let formats: Vec<_> = targets.colors().map(format).collect();
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .view_mask(targets.view_mask)
        .color_attachment_formats(&formats)
        .depth_attachment_format(format(targets.with(Aspect::DEPTH)))
        .stencil_attachment_format(format(targets.with(Aspect::STENCIL)));

    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .tessellation_state(&tessellation)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth_stencil)
        .color_blend_state(&blend)
        .layout(*program.layout)
        .push_next(&mut rendering);
    // SAFETY: the attributes and targets are checked against the shaders and the device.
    let built = unsafe { device.raw().create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
    device.own_pipeline(built)
}

fn assembly(work: &Work) -> vk::PipelineInputAssemblyStateCreateInfo<'static> {
    let info = vk::PipelineInputAssemblyStateCreateInfo::default();
    match *work {
        Work::Vertices { topology, .. } => info.topology(topology.raw()),
        Work::Indexed { topology, .. } => info
            .topology(topology.raw())
            .primitive_restart_enable(matches!(topology, Topology::LineStrip | Topology::TriangleStrip)),
        Work::Patches { .. } => info.topology(vk::PrimitiveTopology::PATCH_LIST),
        Work::Threadgroups { .. } => info,
    }
}

fn rasterization(device: &Device, draw: &Draw) -> Result<vk::PipelineRasterizationStateCreateInfo<'static>, Error> {
    let (Raster { outlines, depth_clamp, depth_bias: [bias, slope_scale, clamp] }, has) =
        (draw.raster, device.core_features());
    let needs = [
        (outlines, has.fill_mode_non_solid, "fillModeNonSolid"),
        (depth_clamp, has.depth_clamp, "depthClamp"),
        (clamp != 0.0, has.depth_bias_clamp, "depthBiasClamp"),
    ];
    if let Some(&(.., feature)) = needs.iter().find(|&&(needed, offered, _)| needed && offered == vk::FALSE) {
        return Err(Error::unsupported(feature));
    }
    let front = if draw.counter_clockwise { vk::FrontFace::COUNTER_CLOCKWISE } else { vk::FrontFace::CLOCKWISE };
    Ok(vk::PipelineRasterizationStateCreateInfo::default()
        .cull_mode(draw.cull.raw())
        .front_face(front)
        .polygon_mode(if outlines { vk::PolygonMode::LINE } else { vk::PolygonMode::FILL })
        .depth_clamp_enable(depth_clamp)
        .depth_bias_enable(bias != 0.0 || slope_scale != 0.0)
        .depth_bias_constant_factor(bias)
        .depth_bias_slope_factor(slope_scale)
        .depth_bias_clamp(clamp)
        .line_width(1.0))
}

fn depth_stencil(draw: &Draw) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let mut info = vk::PipelineDepthStencilStateCreateInfo::default();
    if let Some((comparison, write)) = draw.depth_test {
        info = info.depth_test_enable(true).depth_compare_op(sampler::comparison(comparison)).depth_write_enable(write);
    }
    if let Some(test) = draw.stencil_test {
        info = info.stencil_test_enable(true).front(test.raw()).back(test.raw());
    }
    info
}

/// Only the components that the fragment function gives are written: Vulkan leaves the others undefined.
fn blend(draw: &Draw, fragment: &Reflection, index: u32) -> vk::PipelineColorBlendAttachmentState {
    let output = fragment.graphics.color_outputs.iter().find(|output| (output.index, output.source) == (index, 0));
    let mask = vk::ColorComponentFlags::from_raw((1 << output.map_or(0, |output| output.ty.lanes.min(4))) - 1);
    draw.blends.get(&index).map(|blend| blend.raw()).unwrap_or_default().color_write_mask(mask)
}
