//! Files, folders, and the names in them.

use crate::{Desk, json, library};

#[test]
fn any_name_of_a_file_will_do() {
    let desk = Desk::new();
    desk.write("mes shaders/ядро.spv", desk.read("saxpy.ll"));
    let output = desk.command("compile -o -").arg("mes shaders/ядро.spv").output().unwrap();
    assert_eq!(output.stdout, desk.feed("compile saxpy.ll -o -", &[]).stdout);
    assert!(!output.stdout.is_empty());
}

#[test]
fn list_gives_names_and_stages() {
    let desk = Desk::new();
    assert_eq!(desk.succeed("list triangle.ll"), "vertex   corner\nfragment shade\n");
    let rows = json(&desk.succeed("list triangle.ll --json"));
    assert_eq!([&rows[1]["name"], &rows[1]["stage"]], ["shade", "fragment"]);
}

#[test]
fn a_folder_is_searched_and_copies_count_once() {
    let desk = Desk::new();
    desk.write("Game.app/Contents/a", library(&["blur", "copy"]));
    desk.write("Game.app/Contents/Resources/again", library(&["blur", "copy"]));
    desk.write("Game.app/Contents/Resources/b", library(&["copy"]));
    desk.write("Game.app/Contents/Info.plist", "<?xml version=\"1.0\"?>");
    desk.write("Game.app/Contents/cut.metallib", "MTLB");
    let (listing, errors) = desk.expect(0, "list Game.app");
    let expected = "library 0, in Game.app/Contents/a:\nkernel   blur\nkernel   copy\n\
                    library 1, in Game.app/Contents/Resources/b:\nkernel   copy\n";
    assert_eq!(listing, expected);
    assert!(errors.starts_with("warning: Game.app/Contents/cut.metallib") && errors.lines().count() == 1, "{errors}");

    desk.says(1, "compile Game.app -f copy -o copy.spv", &["in libraries 0, 1", "--library"]);
    desk.succeed("compile Game.app -f copy --library 1 -o copy.spv");
    desk.succeed("compile Game.app -o out --no-reflection");
    assert_eq!(desk.files("out"), ["blur.spv", "copy~1.spv", "copy~2.spv"]);
    assert_eq!(desk.read("copy.spv"), desk.read("out/copy~2.spv"));
    desk.says(1, "list Game.app --library 2", &["no library 2"]);
    desk.says(1, "list out", &["no file in out holds AIR"]);
}

#[test]
fn names_stay_text() {
    let (desk, long) = (Desk::new(), "x".repeat(10_000));
    desk.write("odd.ll", library(&["../up", "/root", r"\1B[2J\C2\9B", r"two\0Alines", "Same", "same", &long]));
    let before = desk.files(".");
    let (_, errors) = desk.expect(0, "compile odd.ll -o out --report out/report --no-reflection --constant 9=1");
    assert_eq!(desk.files(".").len(), before.len() + 1);

    let rows = desk.rows("out/report");
    let mut modules: Vec<_> = rows.iter().map(|row| desk.read(row["modules"][0].as_str().unwrap())).collect();
    modules.sort();
    modules.dedup();
    assert_eq!((modules.len(), desk.files("out").len()), (7, 8));
    assert_eq!(rows[2]["function"], "\u{1b}[2J\u{9b}");

    let shown =
        ["list odd.ll", "list odd.ll --json", "reflect odd.ll", "reflect odd.ll --json"].map(|line| desk.succeed(line));
    assert_eq!(shown[0].lines().count(), 7);
    for text in shown.iter().chain([&errors]) {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    }
}

#[test]
fn near_misses_say_what_they_are() {
    let desk = Desk::new();
    desk.succeed("compile saxpy.ll -o module.spv");
    desk.write("shader.metal", "#include <metal_stdlib>\nkernel void f() {}\n");
    desk.write("nothing", "");
    desk.write("typo.ll", desk.text("saxpy.ll").replace("fadd", "fudd"));
    desk.says(1, "list module.spv", &["module.spv", "SPIR-V"]);
    desk.says(1, "list shader.metal", &["shader.metal", "Metal source"]);
    desk.says(1, "list nothing", &["nothing", "empty"]);
    desk.says(1, "list absent", &["cannot read absent"]);
    desk.says(1, "compile typo.ll -o typo.spv", &["typo.ll", "16", "fudd"]);
}

#[test]
fn a_function_chosen_alone_gets_the_file_that_it_gets_among_all() {
    let (desk, names) = (Desk::new(), ["first", "Same", "same", "a.b", "last"]);
    desk.write("some.ll", library(&names));
    desk.succeed("compile some.ll -o all");
    for name in names {
        desk.succeed(&format!("compile some.ll -f {name} -o each"));
    }
    assert_eq!(desk.files("each"), desk.files("all"));
    for file in desk.files("all") {
        assert_eq!(desk.read(&format!("each/{file}")), desk.read(&format!("all/{file}")), "{file}");
    }
    desk.says(1, "compile some.ll -f lst -o each", &["the nearest names are `last`"]);
    desk.says(1, "compile some.ll -f LAST -o each", &["no function named `LAST`"]);
}
