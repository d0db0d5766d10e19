//! `reflect`, `target`, `dump`, `opt`, `extract` and the help.

use crate::{Desk, json};

#[test]
fn reflect_prints_a_table_or_what_compile_writes() {
    let desk = Desk::new();
    let table = desk.succeed("reflect saxpy.ll");
    let rows: Vec<_> = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        rows[..3],
        ["kernel saxpy", "buffer 0 x float set 0 binding 0 read", "buffer 1 y float set 0 binding 1 read, written"]
    );
    desk.succeed("compile saxpy.ll -o a.spv");
    assert_eq!(desk.succeed("reflect saxpy.ll --json"), desk.text("a.json"));
    assert_eq!(json(&desk.succeed("reflect triangle.ll --json"))[1]["inputs"][0]["link"], "user(color)");
    assert!(json(&desk.succeed("schema"))["properties"]["buffers"].is_object());
}

#[test]
fn a_target_file_stands_for_its_device() {
    let desk = Desk::new();
    let file = desk.succeed("target");
    let utf16 = [0xfeff].into_iter().chain(file.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let expected = desk.succeed("dump sum.ll --target device");
    for bytes in [file.clone().into_bytes(), format!("\u{feff}{}", file.replace('\n', "\r\n")).into_bytes(), utf16] {
        desk.write("gpu.json", bytes);
        assert_eq!(desk.succeed("dump sum.ll --target gpu.json"), expected);
    }
    assert_ne!(desk.succeed("dump sum.ll --target portable"), desk.succeed("dump sum.ll"));
    desk.says(1, "dump sum.ll --target desktpo", &["desktop, portable, device or a file"]);
    desk.says(1, "dump sum.ll --target sum.ll", &["sum.ll: the target is not valid"]);
    desk.says(1, "target --device abacus", &["`abacus`", "found"]);
}

#[test]
fn opt_goes_on_from_a_dump() {
    let desk = Desk::new();
    let passes: Vec<_> = air2spv::step_names().skip(1).take(3).collect();
    let parsed = desk.succeed("dump saxpy.ll --after parse");
    desk.write("saxpy.tir", &parsed);
    assert_eq!(desk.succeed("opt saxpy.tir"), parsed);
    let after = desk.succeed(&format!("opt saxpy.tir --passes {}", passes.join(",")));
    assert_eq!(after, desk.succeed(&format!("dump saxpy.ll --after {}", passes[2])));
    assert!(desk.succeed("dump saxpy.ll --after emit").contains("OpEntryPoint GLCompute"));
    desk.says(1, "opt saxpy.tir --passes polish", &["`polish`", passes[0]]);
    desk.says(2, "dump triangle.ll", &["2 functions", "--function"]);
}

#[test]
fn an_extracted_module_is_an_input() {
    let desk = Desk::new();
    desk.succeed("extract triangle.ll -f shade -o shade.air");
    assert_eq!(desk.succeed("dump shade.air -f shade"), desk.succeed("dump triangle.ll -f shade"));
}

#[test]
fn help_has_examples_and_shells_have_completions() {
    let desk = Desk::new();
    for command in
        ["", "list", "compile", "reflect", "run", "render", "target", "dump", "opt", "extract", "completions"]
    {
        let help = desk.succeed(&format!("{command} --help"));
        assert!(
            help.split_once("Example").is_some_and(|(_, rest)| rest.contains(&format!("air2spv {command}"))),
            "{help}"
        );
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(desk.succeed(&format!("completions {shell}")).contains("threadgroup-size"));
    }
    desk.says(2, "compile saxpy.ll", &["--output"]);
}
