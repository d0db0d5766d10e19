//! A full disk, a closed pipe and Ctrl-C.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::Command;

use crate::{Desk, PROGRAM, library, numbered};

#[test]
fn a_full_disk_destroys_nothing() {
    let desk = Desk::new();
    desk.write("out/sum.spv", "earlier");
    desk.write("out/sum.json", "earlier");
    let mut limited = Command::new("sh");
    limited.args(["-c", "ulimit -f 1; exec \"$0\" compile sum.ll -o out", PROGRAM]);
    let output = limited.current_dir(desk.path(".")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write out/sum."));
    assert_eq!(desk.files("out"), ["sum.json", "sum.spv"]);
    assert_eq!([desk.text("out/sum.spv"), desk.text("out/sum.json")], ["earlier"; 2]);
}

#[test]
fn the_input_is_not_overwritten() {
    let desk = Desk::new();
    desk.write("shader.json", desk.read("sum.ll"));
    desk.says(2, "compile shader.json -o ./shader.spv", &["shader.json is the input"]);
    desk.says(2, "compile sum.ll -o out --report sum.ll", &["sum.ll is the input"]);
    assert_eq!(desk.read("shader.json"), desk.read("sum.ll"));

    desk.write("gpu.json", desk.succeed("target portable"));
    desk.says(2, "compile sum.ll --target gpu.json -o gpu.spv", &["gpu.json is the target"]);
    desk.succeed("compile triangle.ll -f corner -o both.spv");
    desk.says(2, "compile triangle.ll -f shade --link both.json -o both.spv", &["both.json is to be linked"]);
}

#[test]
fn a_closed_pipe_is_a_quiet_end() {
    let (desk, (reader, writer)) = (Desk::new(), std::io::pipe().unwrap());
    drop(reader);
    let output = desk.command("dump saxpy.ll").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn an_interrupt_leaves_only_whole_files() {
    let (desk, mut names) = (Desk::new(), numbered(5000));
    names[3] = "refused".into();
    desk.write("many.ll", library(&names));
    desk.write("out/report", "earlier");
    let mut child = desk.command("compile many.ll -o out -j 2 --report out/report").spawn().unwrap();
    // The refusal shows that it is under way.
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));

    assert_eq!(desk.text("out/report"), "earlier");
    let files = desk.files("out");
    let (modules, rest): (Vec<_>, Vec<_>) = files.iter().partition(|name| name.ends_with(".spv"));
    assert!(rest.iter().all(|name| !name.starts_with('.')) && rest.len() == modules.len() + 1, "{rest:?}");
    const FUNCTION_END: [u8; 4] = 0x0001_0038_u32.to_le_bytes();
    assert!(
        modules.len() >= 3 && modules.iter().all(|name| desk.read(&format!("out/{name}")).ends_with(&FUNCTION_END))
    );
}

#[test]
fn a_link_that_the_user_names_is_followed_and_one_in_a_folder_is_not() {
    let desk = Desk::new();
    desk.write("kept", "earlier");
    desk.write("out/other", "");
    for link in ["out/saxpy.spv", "named.spv"] {
        std::os::unix::fs::symlink(desk.path("kept"), desk.path(link)).unwrap();
    }
    desk.succeed("compile saxpy.ll -o out");
    assert_eq!(desk.text("kept"), "earlier");
    desk.succeed("compile saxpy.ll -o named.spv");
    assert_eq!(desk.read("kept"), desk.read("out/saxpy.spv"));
}
