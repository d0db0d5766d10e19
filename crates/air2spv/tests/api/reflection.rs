//! Reflection tells the truth about the specialised code.

use air2spv::reflection::Binding;
use air2spv::{BufferMode, ConstantId, Layout, Options, Reflection, ResourceKind, Stage, Timings, step_names};

use crate::{BLEND, blend};

#[test]
fn the_json_form() {
    let shader = blend(&Options::new().constant("gain", 2.0));
    let json = shader.reflection().to_json();
    assert_eq!(&Reflection::from_json(&json).unwrap(), shader.reflection());
    let fields: serde_json::Map<_, _> = serde_json::from_str(&json).unwrap();
    let filled = fields.iter().filter(|(_, value)| !["null", "[]", "false"].contains(&&*value.to_string()));
    let lines = filled.flat_map(|(key, value)| {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().map(move |item| format!("{key}: {item}\n"))
    });
    insta::assert_snapshot!(lines.collect::<String>());
}

/// `UPDATE=1` writes it again.
#[test]
fn the_published_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/reflection.schema.json");
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(path, Reflection::schema()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == Reflection::schema(), "run this test with UPDATE=1");
}

#[test]
fn the_extent_ends_at_the_last_member_that_is_read() {
    assert_eq!(blend(&Options::new()).reflection().buffer(3).unwrap().extent, Some(8));
}

#[test]
fn constants_decide_which_buffers_are_used() {
    let bias = |options| {
        let shader = blend(&options);
        let buffer = shader.reflection().buffer(2).unwrap();
        (buffer.used, buffer.read, buffer.written, buffer.binding.is_some())
    };
    assert_eq!(bias(Options::new()), (false, false, false, false));
    assert_eq!(bias(Options::new().constant(0, true)), (true, true, false, true));
}

#[test]
fn unset_and_unknown_constants_are_told() {
    let shader = blend(&Options::new().constant(7, 1.0).constant(8, 1).constant("gian", 1));
    let constants = shader.reflection().function_constants.iter().map(|it| (it.name.as_str(), it.value.clone()));
    assert_eq!(constants.collect::<Vec<_>>(), [("has_bias", None), ("gain", Some(vec![1f32.to_bits().into()]))]);
    assert_eq!(shader.unknown_constants(), [ConstantId::from(8), "gian".into()]);
}

#[test]
fn the_module_has_the_bindings_of_the_layout() {
    let layout = Layout::new().set(Stage::Kernel, 2).base(ResourceKind::Buffer, 10).entry_point("start");
    let shader = blend(&Options::new().layout(layout.bind(Stage::Kernel, ResourceKind::Buffer, 1, 5, 0)));
    let assembly = test_support::disassemble(shader.words());
    for (index, name, set, binding) in [(0, "in", 2, 10), (1, "out", 5, 0), (3, "weights", 2, 13)] {
        assert_eq!(shader.reflection().buffer(index).unwrap().binding, Some(Binding { set, binding }));
        assert!(assembly.contains(&format!("%{name} DescriptorSet {set}\n")), "{assembly}");
        assert!(assembly.contains(&format!("%{name} Binding {binding}\n")));
    }
    assert!(shader.reflection().entry_point == "start" && assembly.contains("\"start\""));
}

#[test]
fn a_buffer_by_address_has_no_descriptor() {
    let shader = blend(&Options::new().buffers(BufferMode::Address));
    let out = shader.reflection().buffer(1).unwrap();
    assert!(out.used && out.written && out.binding.is_none() && out.extent.is_none());
    assert!(!shader.reflection().buffer(3).unwrap().written);
}

#[test]
fn the_metal2vulkan_preset_asks_nothing_of_the_host() {
    let shader = blend(&Options::metal2vulkan());
    let reflection = shader.reflection();
    assert!(reflection.push_constants.is_empty() && reflection.parameter_buffer.is_none());
    assert!(test_support::disassemble(shader.words()).contains("LocalSize 64 1 1"));
}

#[test]
fn every_step_can_be_dumped_and_is_timed() {
    let (library, options) = (air2spv::Library::parse(BLEND.as_bytes()).unwrap(), Options::new());
    let (entry, mut timings) = (&library.entries()[0], Timings::new());
    let shader = entry.compile_timed(&options, &mut timings).unwrap();
    for step in step_names() {
        assert!(timings.iter().any(|(timed, _)| timed == step));
        let text = entry.dump(&options, step).unwrap();
        assert!(if step == "emit" { text == shader.disassemble() } else { text.starts_with("tir 1") }, "{step}");
    }
    let parsed = entry.dump(&options, "parse").unwrap();
    assert_eq!(air2spv::compile_tir(&parsed, &options).unwrap().reflection(), shader.reflection());
}
