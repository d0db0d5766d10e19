//! Scripts that were written for metal2vulkan. The expected JSON is what its version 0.1.0 writes for such functions.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_air2spv");

const KERNEL: &str = r#"target triple = "air64_v26-apple-macosx14.0.0"
@_Z4fast.MTL_FC_INIT_3_b = internal addrspace(2) externally_initialized constant i8 undef, section "air.fc_initializer"
define void @stage(i32 %i, ptr addrspace(2) %settings, ptr addrspace(3) %tile, ptr addrspace(1) %image) {
  %value = load i32, ptr addrspace(2) %settings
  %slot = getelementptr i32, ptr addrspace(3) %tile, i32 %i
  store volatile i32 %value, ptr addrspace(3) %slot
  ret void
}
!air.kernel = !{!0}
!air.function_constants = !{!8}
!0 = !{ptr @stage, !1, !2}
!1 = !{}
!2 = !{!3, !4, !6, !7}
!3 = !{i32 0, !"air.thread_position_in_grid", !"air.arg_type_name", !"uint", !"air.arg_name", !"i"}
!4 = !{i32 1, !"air.buffer", !"air.location_index", i32 5, i32 1, !"air.read", !"air.struct_type_info", !5, !"air.arg_type_size", i32 64, !"air.arg_type_align_size", i32 8, !"air.arg_type_name", !"Settings", !"air.arg_name", !"settings"}
!5 = !{i32 0, i32 4, i32 2, !"int", !"a", i32 8, i32 6, i32 0, !"packed_half3", !"b", i32 16, i32 16, i32 0, !"half2x3", !"c"}
!6 = !{i32 2, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.read_write", !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"uint", !"air.arg_name", !"tile"}
!7 = !{i32 3, !"air.texture", !"air.location_index", i32 1, i32 1, !"air.sample", !"air.arg_type_name", !"texture2d_array<uint, sample>", !"air.arg_name", !"image"}
!8 = !{ptr addrspace(2) @_Z4fast.MTL_FC_INIT_3_b, !"bool", !"fast", i32 3}
"#;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::write(folder.0.path().join("kernel.air"), KERNEL).unwrap();
        let triangle = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/triangle.ll");
        fs::copy(triangle, folder.0.path().join("triangle.ll")).unwrap();
        folder
    }

    fn run(&self, arguments: &str) -> Output {
        Command::new(BINARY)
            .arg("metal2vulkan")
            .args(arguments.split_whitespace())
            .current_dir(&self.0)
            .output()
            .unwrap()
    }

    /// Runs a command that must pass, and gives the assembly of `module`.
    #[track_caller]
    fn pass(&self, arguments: &str, module: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("PASS"), "{output:?}");
        let words = test_support::values(&fs::read(self.0.path().join(module)).unwrap());
        test_support::assert_valid(&words);
        test_support::disassemble(&words)
    }

    fn meta(&self, arguments: &str) -> Value {
        self.pass(&format!("{arguments} out.spv --emit-meta meta.json"), "out.spv");
        serde_json::from_slice(&fs::read(self.0.path().join("meta.json")).unwrap()).unwrap()
    }
}

#[test]
fn a_kernel_has_the_fixed_layout() {
    let assembly =
        Folder::new().pass("kernel.air --stage compute --entry other --local 8,8,1 --simd-cluster32", "kernel.vk.spv");
    for wanted in [
        "\"main\"",
        "LocalSize 64 1 1",
        "%settings DescriptorSet 0",
        "%settings Binding 5",
        "OpSpecConstant %uint 2048",
    ] {
        assert!(assembly.contains(wanted), "{wanted} in {assembly}");
    }
    assert!(!assembly.contains("PushConstant"));
}

#[test]
fn the_meta_file_of_a_kernel() {
    let meta = Folder::new().meta("kernel.air");
    let layout = json!({ "Struct": [
        { "offset": 0, "ty": { "Array": { "elem": { "Scalar": "SInt" }, "len": 2 } } },
        { "offset": 8, "ty": { "PackedVec": { "scalar": "Half", "lanes": 3 } } },
        { "offset": 16, "ty": { "Matrix": { "scalar": "Half", "cols": 2, "rows": 3 } } },
    ]});
    let shape = json!({ "dimension": "D2", "arrayed": true, "multisampled": false, "component": "Uint",
        "writable": false, "array_ref": false, "storage_format": null });
    let bindings = json!([
        { "kind": "Buffer", "metal_index": 5, "descriptor": { "set": 0, "binding": 5 }, "param_index": 1,
          "address_space": 2, "declared_size": 64, "type_layout": layout, "type_name": "Settings",
          "texture_shape": null, "embedded_source": null, "access": "ReadOnly" },
        { "kind": "ThreadgroupBuffer", "metal_index": 0, "descriptor": null, "param_index": 2, "address_space": 3,
          "declared_size": 4, "type_layout": null, "type_name": "uint", "texture_shape": null, "embedded_source": null,
          "access": null },
        { "kind": "Texture", "metal_index": 1, "descriptor": { "set": 0, "binding": 33 }, "param_index": 3,
          "address_space": null, "declared_size": null, "type_layout": null,
          "type_name": "texture2d_array<uint, sample>", "texture_shape": shape, "embedded_source": null,
          "access": "Sampled" },
    ]);
    assert_eq!(meta["bindings"], bindings);
    assert_eq!(meta["function_constants"], json!([{ "index": 3, "name": "_Z4fast", "type_name": "i8" }]));
    assert_eq!(
        [&meta["stage"], &meta["entry_point"], &meta["local_size"]],
        [&json!("Kernel"), &json!("stage"), &json!([64, 1, 1])]
    );
}

#[test]
fn the_stage_chooses_among_functions_that_draw() {
    let folder = Folder::new();
    let (vertex, fragment) = (folder.meta("triangle.ll --stage vertex"), folder.meta("triangle.ll --entry shade"));
    let builtins = json!({ "uses_vertex_index": true, "uses_instance_index": false, "writes_position": true });
    assert_eq!(vertex["vertex_builtins"], builtins);
    let varyings = json!([{ "location": 0, "type_name": "float4", "name": "color", "user_semantic": "user(color)" }]);
    assert_eq!([&vertex["varyings"], &fragment["varyings"]], [&varyings; 2]);
    assert_eq!(fragment["render_targets"], json!([{ "member_index": 0, "location": 0, "type_name": "float4" }]));
    assert!(folder.pass("triangle.ll p.spv --stage passthrough", "p.spv").contains("OpEntryPoint Vertex"));
}

#[test]
fn every_failure_says_fallback_and_writes_nothing() {
    let folder = Folder::new();
    let failures = [
        "",
        "missing.air",
        "kernel.air --stage foo",
        "kernel.air --stage vertex",
        "kernel.air --emit-meta kernel.air/meta.json",
        "triangle.ll",
        "triangle.ll --stage passthrough --emit-meta meta.json",
    ];
    for arguments in failures {
        let output = folder.run(arguments);
        assert!(output.status.code() == Some(2) && output.stdout.is_empty(), "{arguments}: {output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).lines().last().unwrap().contains("FALLBACK"));
    }
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn a_link_of_that_name_is_the_same_command() {
    let folder = Folder::new();
    let link = folder.0.path().join("metal2vulkan");
    std::os::unix::fs::symlink(BINARY, &link).unwrap();
    let output = Command::new(link).arg("kernel.air").current_dir(&folder.0).output().unwrap();
    assert_eq!(output, folder.run("kernel.air"));
}
