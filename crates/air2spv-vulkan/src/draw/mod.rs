//! Draws as Metal does.

mod patches;
mod pipeline;
mod request;
mod state;
mod targets;
mod vertex_input;

use std::fmt;

use air2spv::graphics::Builtin;
use air2spv::{Dispatch, Plan, Reflection, Shader, Stage, printable};
use ash::{ext, vk};

pub use self::patches::Factors;
pub use self::request::Draw;
use self::request::{Grid, Work};
pub use self::state::{
    Attribute, Blend, BlendFactor, BlendOperation, Cull, Stencil, StencilOperation, Topology, Viewport,
};
use self::targets::Targets;
use self::vertex_input::VertexInput;
use crate::device::{Owned, Recorder};
use crate::program::{Module, Program, Sets, Shape};
use crate::{Bindings, Device, Error};

/// The shaders that draw together, on a device. Each draw builds a pipeline for its own state.
pub struct Renderer {
    program: Program,
}

impl Device {
    /// Loads a vertex function, after its [two stages](air2spv::graphics::Tessellation::stages) if it tessellates, or a
    /// mesh function after an optional object function; and then an optional fragment function, [linked](air2spv::graphics) to it.
    pub fn renderer(&self, shaders: &[&Shader]) -> Result<Renderer, Error> {
        use Stage::{Fragment, Mesh, Object, Vertex};
        let stages: Vec<_> = shaders.iter().map(|shader| shader.reflection().stage).collect();
        let controls: Vec<_> =
            shaders.iter().map(|it| it.reflection().graphics.patch.as_ref().map(|patch| patch.control)).collect();
        if !matches!(
            (stages.strip_suffix(&[Fragment]).unwrap_or(&stages), &controls[..]),
            ([Vertex] | [Mesh] | [Object, Mesh], [None, ..])
                | ([Vertex, Vertex, Vertex], [None, Some(true), Some(false), ..])
        ) {
            return Err(Error::bad_request(format_args!("the stages {stages:?} do not make a pipeline")));
        }
        shaders.windows(2).try_for_each(|pair| check_link(pair[0].reflection(), pair[1].reflection()))?;
        check_payload(shaders)?;
        let limits = self.limits();
        let locations = limits.max_vertex_output_components.min(limits.max_fragment_input_components) / 4;
        for varying in shaders.iter().flat_map(|shader| &shader.reflection().graphics.outputs) {
            Error::check_limit("the number of varyings", u64::from(varying.location) + 1, locations.into())?;
        }
        Ok(Renderer { program: Program::new(self, shaders)? })
    }
}

fn check_payload(shaders: &[&Shader]) -> Result<(), Error> {
    let find = |stage| shaders.iter().map(|shader| shader.reflection()).find(|shader| shader.stage == stage);
    let written = find(Stage::Object).and_then(|object| object.graphics.payload);
    match find(Stage::Mesh).filter(|mesh| mesh.graphics.payload > written) {
        Some(mesh) => Err(Error::mismatch(mesh, "reads more of a payload than an object function before it has")),
        None => Ok(()),
    }
}

fn check_link(producer: &Reflection, consumer: &Reflection) -> Result<(), Error> {
    let outputs = &producer.graphics.outputs;
    let mut inputs = consumer.graphics.inputs.iter();
    match inputs.find(|input| !outputs.iter().any(|it| (&it.link, it.location) == (&input.link, input.location))) {
        None => Ok(()),
        Some(input) => {
            let (link, location, producer) = (printable(&input.link), input.location, printable(&producer.name));
            Err(Error::mismatch(
                consumer,
                format_args!("reads `{link}` at location {location}, and `{producer}` does not write it there"),
            ))
        }
    }
}

/// What one stage is told for a draw.
struct Parameters {
    plan: Option<Plan>,
    push_constants: Vec<u8>,
    buffer: Vec<u8>,
}

/// A draw whose pipeline is built.
struct Prepared<'a> {
    pipeline: Owned<vk::Pipeline>,
    input: VertexInput,
    targets: Targets<'a>,
    sets: Sets<'a>,
    /// For each stage.
    bindings: Vec<Bindings>,
    parameters: Vec<Parameters>,
}

impl Renderer {
    /// Draws, and waits for it.
    pub fn draw(&self, draw: &Draw) -> Result<(), Error> {
        let Prepared { pipeline, input, targets, mut sets, bindings, parameters } = self.build(draw)?;
        for ((module, bindings), parameters) in self.program.modules.iter().zip(&bindings).zip(&parameters) {
            sets.fill(module, bindings, &parameters.buffer, &draw.colors)?;
        }
        let (colors, [depth, stencil]) = targets.attachments(&mut sets)?;
        let rendering = vk::RenderingInfo::default()
            .render_area(targets.area)
            .layer_count(targets.layers)
            .view_mask(targets.view_mask);
        let rendering = rendering.color_attachments(&colors).depth_attachment(&depth).stencil_attachment(&stencil);

        // SAFETY: the pipeline was built for these targets and buffers, and all outlive the submission.
        self.program.device().submit(|recorder @ Recorder { device, commands }| unsafe {
            device.cmd_begin_rendering(commands, &rendering);
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, *pipeline);
            sets.bind(recorder, vk::PipelineBindPoint::GRAPHICS);
            for (module, parameters) in self.program.modules.iter().zip(&parameters) {
                module.push(recorder, &self.program, &parameters.push_constants);
            }
            if !input.buffers.is_empty() {
                device.cmd_bind_vertex_buffers(commands, 0, &input.buffers, &input.offsets);
            }
            self.record_work(recorder, draw, parameters[0].plan.as_ref());
            device.cmd_end_rendering(commands);
        })
    }

    /// Checks a draw's attributes and targets and builds its pipeline, without drawing. No texture need be bound.
    pub fn prepare(&self, draw: &Draw) -> Result<(), Error> {
        self.build(draw).map(drop)
    }

    fn build<'a>(&'a self, draw: &'a Draw) -> Result<Prepared<'a>, Error> {
        let (device, modules) = (self.program.device(), &self.program.modules);
        let shaders: Vec<_> = modules.iter().map(Module::reflection).collect();
        let (unit, fits) = match (shaders[0].stage, patches::control_patch(&self.program)) {
            (_, Some(_)) => ("patches", matches!(draw.work, Work::Patches { .. })),
            (Stage::Vertex, _) => ("vertices", matches!(draw.work, Work::Vertices { .. } | Work::Indexed { .. })),
            _ => ("threadgroups", matches!(draw.work, Work::Threadgroups { .. })),
        };
        if !fits {
            let reason = format_args!("is a {} function, so it draws {unit}", shaders[0].stage);
            return Err(Error::mismatch(shaders[0], reason));
        }
        if let Work::Vertices { topology: Topology::Points, .. } | Work::Indexed { topology: Topology::Points, .. } =
            draw.work
            && !shaders[0].graphics.builtin_outputs.contains(&Builtin::PointSize)
        {
            return Err(Error::mismatch(shaders[0], "writes no point size, so it cannot draw points"));
        }
        let (input, targets) = (VertexInput::new(device, shaders[0], draw)?, Targets::new(device, draw, &shaders)?);
        let mut sets = self.program.allocate_sets()?;
        let bindings = modules.iter().map(|module| self.bindings(draw, module)).collect::<Result<Vec<_>, _>>()?;
        let parameters = modules.iter().zip(&bindings).map(|(module, it)| self.parameters(module, it, draw, &mut sets));
        let parameters = parameters.collect::<Result<Vec<_>, _>>()?;
        let shapes = modules.iter().zip(&parameters).map(|(module, it)| Shape::new(module, it.plan.as_ref()));
        let pipeline =
            pipeline::build(&self.program, &mut shapes.collect::<Result<Vec<_>, _>>()?, draw, &input, &targets)?;
        Ok(Prepared { pipeline, input, targets, sets, bindings, parameters })
    }

    fn parameters(
        &self,
        module: &Module,
        bindings: &Bindings,
        draw: &Draw,
        sets: &mut Sets<'_>,
    ) -> Result<Parameters, Error> {
        let (shader, arguments) = (module.reflection(), sets.arguments(module, bindings)?);
        let dispatch = match (shader.stage, &draw.work) {
            (stage @ (Stage::Object | Stage::Mesh), &Work::Threadgroups { grid, object_size, mesh_size }) => {
                let size = if stage == Stage::Object { object_size } else { mesh_size };
                match grid {
                    // The object function sets this grid.
                    _ if stage != self.program.modules[0].reflection().stage => Dispatch::threadgroups([1; 3], size),
                    Grid::Threadgroups(count) => Dispatch::threadgroups(count, size),
                    Grid::Threads(threads) => Dispatch::threads(threads, size),
                }
            }
            _ => {
                let (push_constants, buffer) = (arguments.push_constants(shader), arguments.parameter_buffer(shader));
                return Ok(Parameters { plan: None, push_constants, buffer });
            }
        };
        let plan = dispatch.arguments(arguments).plan(shader, self.program.device().target())?;
        let push_constants = plan.steps.first().map(|step| step.push_constants.clone()).unwrap_or_default();
        Ok(Parameters { push_constants, buffer: plan.parameter_buffer.clone(), plan: Some(plan) })
    }

    fn bindings(&self, draw: &Draw, module: &Module) -> Result<Bindings, Error> {
        let shader = module.reflection();
        match (&shader.graphics.patch, &draw.work) {
            (Some(patch), Work::Patches { patches, indices, factors }) if patch.control => {
                patches::check_indices(patch, patches, indices.as_ref())?;
                factors.bindings(self.program.device(), patch, patches, &draw.instances)
            }
            _ => Ok(draw.bindings.get(&shader.stage).cloned().unwrap_or_default()),
        }
    }

    /// # Safety
    /// The pipeline of `draw`, and all that it uses, is bound. `plan` is that of its first stage.
    unsafe fn record_work(&self, Recorder { device, commands }: Recorder<'_>, draw: &Draw, plan: Option<&Plan>) {
        let (instances, base_instance) = (draw.instances.len() as u32, draw.instances.start);
        // SAFETY: the caller's promise.
        unsafe {
            match &draw.work {
                Work::Vertices { vertices, .. } => {
                    device.cmd_draw(commands, vertices.len() as u32, instances, vertices.start, base_instance);
                }
                Work::Indexed { indices, count, base_vertex, .. } => {
                    device.cmd_bind_index_buffer(commands, indices.raw(), 0, vk::IndexType::UINT32);
                    device.cmd_draw_indexed(commands, *count, instances, 0, *base_vertex, base_instance);
                }
                Work::Patches { patches, indices, .. } => {
                    let points = patches::control_patch(&self.program).map_or(0, |patch| patch.control_points);
                    let [first, count] = [patches.start, patches.len() as u32].map(|it| it.saturating_mul(points));
                    if let Some(indices) = indices {
                        device.cmd_bind_index_buffer(commands, indices.raw(), 0, vk::IndexType::UINT32);
                        device.cmd_draw_indexed(commands, count, instances, first, 0, base_instance);
                    } else {
                        device.cmd_draw(commands, count, instances, first, base_instance);
                    }
                }
                Work::Threadgroups { .. } => {
                    let [x, y, z] = plan.and_then(|plan| plan.steps.first()).map_or([0; 3], |step| step.group_count);
                    ext::mesh_shader::Device::new(self.program.device().instance().0, device)
                        .cmd_draw_mesh_tasks(commands, x, y, z);
                }
            }
        }
    }
}

impl fmt::Debug for Renderer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.program.modules.iter().map(|module| &module.reflection().name)).finish()
    }
}
