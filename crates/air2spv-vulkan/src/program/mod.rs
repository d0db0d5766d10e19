//! What kernels and draws share: the modules of a pipeline, its layout, and the descriptors that fill it.

mod buffers;
mod images;
mod module;
mod slots;

use std::collections::BTreeMap;

use air2spv::{Arguments, Shader};
use ash::vk;

pub(crate) use self::module::{Module, Shape};
use self::slots::{Descriptor, Source};
use crate::device::{Owned, Recorder};
use crate::{Bindings, Buffer, Call, Device, Error, Texture};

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
    let (mut bindings, mut flags) = (Vec::<vk::DescriptorSetLayoutBinding>::new(), Vec::new());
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
            let is_heap = matches!(slot.source, Source::Heap(_));
            flags.push(if is_heap { vk::DescriptorBindingFlags::PARTIALLY_BOUND } else { Default::default() });
        }
    }
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings).push_next(&mut flags);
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
        let textures = bindings.textures.iter().filter_map(|(&index, texture)| Some((index, texture.as_ref()?.word())));
        let arguments = textures.fold(arguments, |all, (index, word)| all.texture_state(index, word));
        let arguments =
            bindings.samplers.iter().fold(arguments, |all, (&index, it)| all.sampler_state(index, it.word()));
        self.buffer_arguments(module.reflection(), bindings, arguments)
    }

    /// Writes every descriptor of a module. `targets` are the colour targets, which a fragment function may read.
    pub(crate) fn fill(
        &mut self,
        module: &Module,
        bindings: &Bindings,
        parameters: &[u8],
        targets: &BTreeMap<u32, Texture>,
    ) -> Result<(), Error> {
        let (device, shader) = (self.program.device(), module.reflection());
        for slot in &module.slots {
            let descriptors = match &slot.source {
                Source::Buffer(index) => vec![Some(self.buffer(shader, bindings, *index)?)],
                Source::Parameters => {
                    vec![Some(Descriptor::Buffer(self.keep(device.buffer(parameters)?, |buffer| buffer.descriptor(0))))]
                }
                Source::Textures(argument, view) => self.textures(shader, bindings, argument, view)?,
                Source::Samplers(argument, compare) => self.samplers(shader, bindings, argument, *compare)?,
                Source::StaticSampler(state, compare) => vec![Some(self.sampler(state, *compare)?)],
                Source::Heap(kind) => self.heap(&bindings.heap, *kind)?,
                Source::ColorInput(index) => vec![Some(self.color_input(shader, targets, *index)?)],
            };
            for (element, descriptor) in (0..).zip(descriptors) {
                descriptor.map(|it| it.write(device, self.raw[slot.place.set as usize], slot, element)).transpose()?;
            }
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
