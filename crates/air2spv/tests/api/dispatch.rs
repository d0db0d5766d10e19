//! Plans for dispatches.

use air2spv::reflection::HostValue;
use air2spv::{Arguments, BufferMode, Dispatch, ErrorCode, Layout, Options, Stage, Target};
use test_support::{compile, values};

use crate::{blend, fill};

#[test]
fn a_grid_past_the_limit_is_split_into_parts_that_cover_it() {
    let shader = compile(fill(0), &Options::new());
    let (reflection, target) = (shader.reflection(), Target::desktop().with_max_group_count([4, 2, 1]));
    let plan = Dispatch::threads([300, 3, 1], [32, 1, 1]).plan(reflection, &target).unwrap();
    let parameter = |bytes: &[u8], value| {
        let offset = reflection.push_constants.iter().find(|parameter| parameter.value == value).unwrap().offset;
        values::<u32>(bytes)[offset as usize / 4]
    };
    let steps =
        plan.steps.iter().map(|step| (parameter(&step.push_constants, HostValue::GroupBase(0)), step.group_count));
    let expected = [(0, [4, 2, 1]), (4, [4, 2, 1]), (8, [2, 2, 1]), (0, [4, 1, 1]), (4, [4, 1, 1]), (8, [2, 1, 1])];
    assert_eq!(steps.collect::<Vec<_>>(), expected);
    assert!(plan.steps.iter().all(|step| parameter(&step.push_constants, HostValue::GridSize(0)) == 300));
    assert_eq!(plan.specialization, [(0, 32), (1, 1), (2, 1)]);
    assert_eq!(Dispatch::threads([0, 1, 1], [32, 1, 1]).plan(reflection, &target).unwrap().steps, []);
}

#[test]
fn exactly_the_threads_of_the_grid_run_wherever_the_parameters_are() {
    for room in [0..128, 20..28, 0..0] {
        let layout = Layout::new().push_constants(Stage::Kernel, room.clone());
        let shader = compile(fill(5), &test_support::options().layout(layout).buffers(BufferMode::Address));
        assert_eq!(shader.reflection().parameter_buffer.is_some(), room.len() < 128);
        let out = test_support::run_shader(&shader, &Dispatch::threads([70, 1, 1], [32, 1, 1]), &[vec![0; 4 * 96]]);
        assert_eq!(values::<u32>(&out[0]), (5..75).chain([0; 26]).collect::<Vec<_>>());
    }
}

#[test]
fn threadgroup_memory_is_counted_against_the_device() {
    let (shader, target) = (blend(&Options::new()), Target::desktop().with_max_threadgroup_memory(Some(1024)));
    let plan = |bytes| {
        let arguments = Arguments::new().threadgroup_memory(0, bytes);
        Dispatch::threadgroups([2, 1, 1], [64, 1, 1]).arguments(arguments).plan(shader.reflection(), &target)
    };
    assert_eq!(plan(1020).unwrap().threadgroup_memory, 1024);
    assert!(plan(1020).unwrap().specialization.contains(&(4, 1020)));
    assert_eq!(
        plan(1025).unwrap_err().to_string(),
        "`blend` needs 1040 bytes of threadgroup memory, and the limit is 1024"
    );
}

#[test]
fn a_dispatch_that_breaks_a_promise_or_a_limit_is_refused() {
    let (promised, free) = (compile(fill(0), &Options::metal2vulkan()), compile(fill(0), &Options::new()));
    let unpushed = compile(fill(0), &Options::new().layout(Layout::metal2vulkan()));
    let cases = [
        (&promised, Dispatch::threadgroups([1; 3], [32, 1, 1]), ErrorCode::BadRequest),
        (&promised, Dispatch::threads([65, 1, 1], [64, 1, 1]), ErrorCode::BadRequest),
        (&promised, Dispatch::threadgroups([70_000, 1, 1], [64, 1, 1]), ErrorCode::Limit),
        (&unpushed, Dispatch::threadgroups([70_000, 1, 1], [64, 1, 1]), ErrorCode::Limit),
        (&free, Dispatch::threads([1; 3], [0, 1, 1]), ErrorCode::BadRequest),
        (&free, Dispatch::threads([1; 3], [u32::MAX; 3]), ErrorCode::Limit),
        (&free, Dispatch::threads([1; 3], [64, 32, 1]), ErrorCode::Limit),
        (&free, Dispatch::threadgroups([u32::MAX, 1, 1], [2, 1, 1]), ErrorCode::Limit),
        (&free, Dispatch::threads([u32::MAX; 3], [1; 3]), ErrorCode::Limit),
    ];
    for (shader, dispatch, code) in cases {
        assert_eq!(dispatch.plan(shader.reflection(), &Target::desktop()).unwrap_err().code(), code, "{dispatch:?}");
    }
}
