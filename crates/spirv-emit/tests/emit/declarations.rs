//! Decorations, modes, parameters and features follow from the code.

use tir::target::{Feature, Target};
use tir::{Axis, HostValue};

use crate::{default_layout, emit, kernel, lines_with, try_emit};

const BUFFERS: &str =
    "global @in device = buffer 0\nglobal @out device = buffer 1\nglobal @uniform constant = buffer 2";

#[test]
fn a_whole_module() {
    let body = "%x: f32 = load.element @in, %i\n%y = fmul %x, 2.0\nstore.element @out, %i, %y\nreturn";
    insta::assert_snapshot!(spirv_emit::disassemble(&emit(&kernel("", BUFFERS, body)).words).unwrap());
}

#[test]
fn a_fence_on_device_memory_makes_written_buffers_coherent() {
    let decorations = |barrier: &str| {
        let body = format!(
            "%a: i32 = load.element @uniform, %i\n%b: i32 = load.element @in, %a\n{barrier}\nstore.element @out, %a, %b\nreturn"
        );
        lines_with(&emit(&kernel("", BUFFERS, &body)), &["NonWritable", "Aliased", "Coherent"])
            .replace("OpDecorate ", "")
    };
    let plain = "%in NonWritable\n%in Aliased\n%out Aliased\n%uniform NonWritable";
    assert_eq!(decorations("barrier.threadgroup.threadgroup"), plain);
    for barrier in ["barrier.threadgroup.device", "fence.device.device"] {
        assert_eq!(decorations(barrier), plain.replace("%out Aliased", "%out Aliased\n%out Coherent"));
    }
}

#[test]
fn only_fast_arithmetic_may_be_fused() {
    let count = |flags: &str| {
        let body = format!(
            "%x: f32 = load.element @in, %i\n%y = fmul %x, %x {flags}\n%z = fadd %y, %x {flags}\nstore.element @out, %i, %z\nreturn"
        );
        lines_with(&emit(&kernel("", BUFFERS, &body)), &["NoContraction"]).lines().count()
    };
    assert_eq!([count(""), count("[nnan, contract]"), count("[fast]")], [2, 2, 0]);
}

#[test]
fn features_are_those_that_the_code_uses() {
    let features = |body: &str| emit(&kernel("size: (32, 1, 1)", BUFFERS, body)).features.iter().collect::<Vec<_>>();
    assert_eq!(features("store.element @out, %i, %i\nreturn"), []);
    assert_eq!(
        features("store.element @out, %i, i8 1\nreturn"),
        [Feature::ShaderInt8, Feature::StorageBuffer8BitAccess]
    );
    assert_eq!(
        features("%r = subgroup.shuffle %i, %i\nreturn"),
        [Feature::SubgroupShuffle, Feature::ShaderMaximalReconvergence]
    );
}

#[test]
fn usage_tells_access_and_extent() {
    let body = "%a: i32 = load.element @uniform, i32 5\n%b: i8 = load.element @uniform, i32 30\nstore.element @out, %a, %b\nreturn";
    let text = kernel("", BUFFERS, body);
    let (module, output) = (tir::text::parse(&text).unwrap(), emit(&text));
    let usage =
        module.globals.iter().map(|(id, _)| &output.usage[id]).map(|it| (it.used, it.read, it.written, it.extent));
    let expected = [(false, false, false, Some(0)), (true, false, true, None), (true, true, false, Some(31))];
    assert_eq!(usage.collect::<Vec<_>>(), expected);
    assert_eq!(output.buffers.len(), 2);
}

#[test]
fn parameters_spill_but_the_group_base_is_pushed() {
    let globals: String = (0..20).map(|n| format!("global @b{n} device = buffer {n}\n")).collect();
    let reads: String = (0..20).map(|n| format!("%a{n} = host.buffer_address @b{n}\n")).collect();
    let text = kernel("", &globals, &(reads + "%base = host.group_base.y\nreturn"));
    let parameters = emit(&text).parameters;
    assert_eq!(parameters.pushed[0].value, HostValue::GroupBase(Axis::Y));
    assert_eq!(parameters.pushed.last().map(|last| last.offset + last.size), Some(128));
    assert_eq!((parameters.pushed.len(), parameters.spilled.len()), (16, 5));
    assert_eq!(parameters.buffer.map(|place| place.binding), Some(200));

    let mut layout = default_layout();
    layout.push_constants = 0..0;
    assert_eq!(try_emit(&text, &Target::desktop(), &layout).unwrap().parameters.spilled.len(), 21);
}
