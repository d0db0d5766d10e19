//! What kernels and draws share: the modules of a pipeline, its layout, and the descriptors that fill it.

mod buffers;
mod slots;

use std::ffi::CString;

use air2spv::{Arguments, Reflection, Shader, Stage};
use ash::vk;

use self::slots::{Descriptor, Slot, Source};
use crate::device::{Owned, Recorder};
use crate::{Bindings, Buffer, Call, Device, Error};

/// One shader of a pipeline.
pub(crate) struct Module {
    shader: Shader,
    raw: Owned<vk::ShaderModule>,
    entry_point: CString,
    stage: vk::ShaderStageFlags,
    slots: Vec<Slot>,
}

impl Module {
    fn new(device: &Device, shader: &Shader) -> Result<Self, Error> {
        let reflection = shader.reflection();
        if let Some(feature) = reflection.features.iter().find(|&&feature| !device.target().has(feature)) {
            return Err(Error::mismatch(
                reflection,
                format_args!("needs the Vulkan feature {feature}, which the device lacks"),
            ));
        }
        let stage = match reflection.stage {
            Stage::Kernel => vk::ShaderStageFlags::COMPUTE,
            Stage::Vertex => vk::ShaderStageFlags::VERTEX,
            Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
            Stage::Object => vk::ShaderStageFlags::TASK_EXT,
            Stage::Mesh => vk::ShaderStageFlags::MESH_EXT,
            _ => return Err(Error::mismatch(reflection, "is not a stage of a pipeline")),
        };
        let entry_point = CString::new(reflection.entry_point.as_str());
        let entry_point =
            entry_point.map_err(|_| Error::mismatch(reflection, "has a NUL in its entry point's name"))?;
        let info = vk::ShaderModuleCreateInfo::default().code(shader.words());
        // SAFETY: the compiler's modules are valid, and the device has what this one needs.
        let raw = device.own(unsafe { device.raw().create_shader_module(&info, None) }, "loading a module")?;
        Ok(Self { shader: shader.clone(), raw, entry_point, stage, slots: slots::of(reflection) })
    }

    pub(crate) fn reflection(&self) -> &Reflection {
        self.shader.reflection()
    }

    pub(crate) fn stage_info<'a>(
        &'a self,
        constants: &'a vk::SpecializationInfo<'a>,
    ) -> vk::PipelineShaderStageCreateInfo<'a> {
        let info = vk::PipelineShaderStageCreateInfo::default();
        info.stage(self.stage).module(*self.raw).name(&self.entry_point).specialization_info(constants)
    }

    pub(crate) fn push(&self, recorder: Recorder<'_>, program: &Program, bytes: &[u8]) {
        if !bytes.is_empty() {
            let offset = self.reflection().push_constant_range().start;
            // SAFETY: the bytes fill this stage's range of the layout.
            unsafe { recorder.device.cmd_push_constants(recorder.commands, *program.layout, self.stage, offset, bytes) }
        }
    }
}

/// The values of specialisation constants, in Vulkan's form.
pub(crate) struct Specialization {
    entries: Vec<vk::SpecializationMapEntry>,
    data: Vec<u8>,
}

impl Specialization {
    pub(crate) fn new(values: &[(u32, u32)]) -> Self {
        let entry =
            |(&(constant_id, _), n): (_, u32)| vk::SpecializationMapEntry { constant_id, offset: 4 * n, size: 4 };
        let data = values.iter().flat_map(|(_, value)| value.to_ne_bytes()).collect();
        Self { entries: values.iter().zip(0..).map(entry).collect(), data }
    }

    pub(crate) fn info(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default().map_entries(&self.entries).data(&self.data)
    }
}

/// The shaders of a pipeline, and its layout.
pub(crate) struct Program {
    pub(crate) modules: Vec<Module>,
    pub(crate) layout: Owned<vk::PipelineLayout>,
    set_layouts: Vec<Owned<vk::DescriptorSetLayout>>,
}

impl Program {
    pub(crate) fn new(device: &Device, shaders: &[&Shader]) -> Result<Self, Error> {
        let modules = shaders.iter().map(|shader| Module::new(device, shader)).collect::<Result<Vec<_>, _>>()?;
        let last_set = modules.iter().flat_map(|module| &module.slots).map(|slot| slot.place.set).max();
        let sets = last_set.map_or(0, |set| set.saturating_add(1));
        Error::check_limit(
            "the number of descriptor sets",
            sets.into(),
            device.limits().max_bound_descriptor_sets.into(),
        )?;
        let set_layouts = (0..sets).map(|set| set_layout(device, &modules, set)).collect::<Result<Vec<_>, _>>()?;

        let mut ranges = Vec::new();
        for module in &modules {
            let range = module.reflection().push_constant_range();
            let limit = device.limits().max_push_constants_size;
            Error::check_limit("the end of the push constants", range.end.into(), limit.into())?;
            if !range.is_empty() {
                ranges.push(vk::PushConstantRange {
                    stage_flags: module.stage,
                    offset: range.start,
                    size: range.len() as u32,
                });
            }
        }
        let raw: Vec<_> = set_layouts.iter().map(|layout| **layout).collect();
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&raw).push_constant_ranges(&ranges);
        // SAFETY: the limits are checked.
        let layout = device.own(unsafe { device.raw().create_pipeline_layout(&info, None) }, "creating a layout")?;
        Ok(Self { modules, layout, set_layouts })
    }

    pub(crate) fn device(&self) -> &Device {
        &self.layout.device
    }

    /// Descriptor sets with nothing written to them.
    pub(crate) fn allocate_sets(&self) -> Result<Sets<'_>, Error> {
        let (device, slots) = (self.device(), self.modules.iter().flat_map(|module| &module.slots));
        let sizes: Vec<_> =
            slots.map(|slot| vk::DescriptorPoolSize { ty: slot.kind, descriptor_count: slot.count }).collect();
        let layouts: Vec<_> = self.set_layouts.iter().map(|layout| **layout).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(layouts.len().max(1) as u32).pool_sizes(&sizes);
        // SAFETY: the pool has room for exactly these sets.
        let (raw, pool) = unsafe {
            let pool = device.own(device.raw().create_descriptor_pool(&info, None), "creating descriptors")?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(*pool).set_layouts(&layouts);
            let sets = if layouts.is_empty() { Ok(Vec::new()) } else { device.raw().allocate_descriptor_sets(&info) };
            (sets.call("creating descriptors")?, pool)
        };
        Ok(Sets { program: self, raw, _pool: pool, zeros: None, kept: Vec::new() })
    }
}

fn set_layout(device: &Device, modules: &[Module], set: u32) -> Result<Owned<vk::DescriptorSetLayout>, Error> {
    let mut bindings: Vec<vk::DescriptorSetLayoutBinding> = Vec::new();
    for module in modules {
        for slot in module.slots.iter().filter(|slot| slot.place.set == set) {
            let binding = slot.place.binding;
            if bindings.iter().any(|other| other.binding == binding) {
                let reason =
                    format_args!("uses binding {binding} of set {set}, which another resource of the pipeline has");
                return Err(Error::mismatch(module.reflection(), reason));
            }
            let entry = vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(module.stage);
            bindings.push(entry.descriptor_type(slot.kind).descriptor_count(slot.count));
        }
    }
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: the bindings are distinct.
    device.own(unsafe { device.raw().create_descriptor_set_layout(&info, None) }, "creating a set's layout")
}

/// The descriptor sets of one dispatch or draw, and what was made to fill them.
pub(crate) struct Sets<'a> {
    program: &'a Program,
    raw: Vec<vk::DescriptorSet>,
    _pool: Owned<vk::DescriptorPool>,
    zeros: Option<Buffer>,
    kept: Vec<Box<dyn Send>>,
}

impl Sets<'_> {
    /// What a module may ask about its bindings.
    pub(crate) fn arguments(&mut self, module: &Module, bindings: &Bindings) -> Result<Arguments, Error> {
        let lengths = bindings.threadgroup_memory.iter();
        let arguments = lengths.fold(Arguments::new(), |all, (&index, &bytes)| all.threadgroup_memory(index, bytes));
        self.buffer_arguments(module.reflection(), bindings, arguments)
    }

    /// Writes every descriptor of a module.
    pub(crate) fn fill(&mut self, module: &Module, bindings: &Bindings, parameters: &[u8]) -> Result<(), Error> {
        for slot in &module.slots {
            let descriptor = match slot.source {
                Source::Buffer(index) => self.buffer(module.reflection(), bindings, index)?,
                Source::Parameters => {
                    let buffer = self.program.device().buffer(parameters)?;
                    Descriptor::Buffer(self.keep(buffer, |buffer| buffer.descriptor(0)))
                }
            };
            descriptor.write(self.program.device(), self.raw[slot.place.set as usize], slot, 0)?;
        }
        Ok(())
    }

    pub(crate) fn bind(&self, recorder: Recorder<'_>, point: vk::PipelineBindPoint) {
        if !self.raw.is_empty() {
            let layout = *self.program.layout;
            // SAFETY: the sets were allocated for this layout.
            unsafe { recorder.device.cmd_bind_descriptor_sets(recorder.commands, point, layout, 0, &self.raw, &[]) }
        }
    }

    /// Keeps `resource` alive as long as the sets, and returns a handle to it.
    fn keep<T: Send + 'static, H>(&mut self, resource: T, handle: impl FnOnce(&T) -> H) -> H {
        let handle = handle(&resource);
        self.kept.push(Box::new(resource));
        handle
    }
}
