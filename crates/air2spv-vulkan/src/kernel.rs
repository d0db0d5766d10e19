//! Dispatches kernels as Metal does.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use air2spv::reflection::HostValue;
use air2spv::{Dispatch, Plan, Shader, Stage};
use ash::vk;

use crate::device::{Owned, Recorder};
use crate::program::{Module, Program, Sets, Shape};
use crate::{Bindings, Device, Error};

/// The id and value of each specialisation constant.
type Specialization = Vec<(u32, u32)>;

/// A kernel on a device. It builds a pipeline for each shape of threadgroup that it meets, and keeps it.
pub struct Kernel {
    program: Program,
    pipelines: Mutex<HashMap<Specialization, Owned<vk::Pipeline>>>,
}

impl Device {
    /// Loads a kernel.
    pub fn kernel(&self, shader: &Shader) -> Result<Kernel, Error> {
        let reflection = shader.reflection();
        if reflection.stage != Stage::Kernel {
            return Err(Error::mismatch(reflection, format_args!("is a {} function, not a kernel", reflection.stage)));
        }
        Ok(Kernel { program: Program::new(self, &[shader])?, pipelines: Mutex::default() })
    }
}

impl Kernel {
    /// Runs the kernel, and waits for it. The dispatch's own arguments are replaced by those of `bindings`.
    pub fn dispatch(&self, dispatch: &Dispatch, bindings: &Bindings) -> Result<(), Error> {
        let launch = self.launch(dispatch, bindings)?;
        self.program.device().submit(|recorder| launch.record(recorder))
    }

    /// Runs the kernel `repeat` times, and says how long each run took by the device's clock.
    pub fn time(&self, dispatch: &Dispatch, bindings: &Bindings, repeat: u32) -> Result<Vec<Duration>, Error> {
        let launch = self.launch(dispatch, bindings)?;
        self.program.device().time(repeat, |recorder| launch.record(recorder))
    }

    /// Checks a dispatch and builds its pipeline, without running it. Only the threadgroup memory need be bound.
    pub fn prepare(&self, dispatch: &Dispatch, bindings: &Bindings) -> Result<(), Error> {
        let plan = self.plan(dispatch, bindings, &mut self.program.allocate_sets()?)?;
        self.pipeline(&plan).map(drop)
    }

    fn module(&self) -> &Module {
        &self.program.modules[0]
    }

    fn plan(&self, dispatch: &Dispatch, bindings: &Bindings, sets: &mut Sets<'_>) -> Result<Plan, Error> {
        let dispatch = dispatch.clone().arguments(sets.arguments(self.module(), bindings)?);
        let plan = dispatch.plan(self.module().reflection(), self.program.device().target())?;
        self.check_sides(&plan)?;
        Ok(plan)
    }

    /// Devices limit each side of a workgroup, as well as their product.
    fn check_sides(&self, plan: &Plan) -> Result<(), Error> {
        let shader = self.module().reflection();
        let Some(threadgroup) = shader.threadgroup.as_ref().filter(|it| it.linear.is_none()) else { return Ok(()) };
        let mut size = threadgroup.size.unwrap_or([1; 3]);
        for (constant, &(_, value)) in shader.specialization.iter().zip(&plan.specialization) {
            if let HostValue::ThreadgroupSize(axis) = constant.value {
                size[axis as usize] = value;
            }
        }
        let limits = self.program.device().limits().max_compute_work_group_size;
        ["width", "height", "depth"].into_iter().zip(size).zip(limits).try_for_each(|((side, found), limit)| {
            Error::check_limit(format_args!("the {side} of the threadgroup"), found.into(), limit.into())
        })
    }

    fn launch(&self, dispatch: &Dispatch, bindings: &Bindings) -> Result<Launch<'_>, Error> {
        let mut sets = self.program.allocate_sets()?;
        let plan = self.plan(dispatch, bindings, &mut sets)?;
        sets.fill(self.module(), bindings, &plan.parameter_buffer, &Default::default())?;
        Ok(Launch { kernel: self, pipeline: self.pipeline(&plan)?, sets, plan })
    }

    fn pipeline(&self, plan: &Plan) -> Result<vk::Pipeline, Error> {
        let mut pipelines = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if !pipelines.contains_key(&plan.specialization) {
            pipelines.insert(plan.specialization.clone(), self.build(plan)?);
        }
        Ok(*pipelines[&plan.specialization])
    }

    fn build(&self, plan: &Plan) -> Result<Owned<vk::Pipeline>, Error> {
        let device = self.program.device();
        let mut shape = Shape::new(self.module(), Some(plan))?;
        let mut constants = Default::default();
        let stage = shape.stage_info(&mut constants);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(*self.program.layout);
        // SAFETY: the plan is checked against the device, and the layout is made from the module's reflection.
        let built = unsafe { device.raw().create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        device.own_pipeline(built)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.module().reflection().name).finish()
    }
}

/// A dispatch that is ready to be recorded.
struct Launch<'a> {
    kernel: &'a Kernel,
    pipeline: vk::Pipeline,
    sets: Sets<'a>,
    plan: Plan,
}

impl Launch<'_> {
    fn record(&self, recorder @ Recorder { device, commands }: Recorder<'_>) {
        // SAFETY: the kernel keeps the pipeline alive.
        unsafe { device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, self.pipeline) };
        self.sets.bind(recorder, vk::PipelineBindPoint::COMPUTE);
        for step in &self.plan.steps {
            self.kernel.module().push(recorder, &self.kernel.program, &step.push_constants);
            let [x, y, z] = step.group_count;
            // SAFETY: the plan keeps the counts inside the device's limits.
            unsafe { device.cmd_dispatch(commands, x, y, z) };
        }
    }
}
