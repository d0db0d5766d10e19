//! Which lanes run together.

use tir::interp::TrapKind;

use crate::{group, kernel, trap, words};

/// Stores which lanes are active.
const RECORD: &str = "%wide = simd.simd.ballot true\n%lanes: i32 = cast.trunc %wide\nstore.element @out, %i, %lanes";

#[test]
fn arms_run_apart_and_meet_again() {
    let fork = "%low = ult %i, 2\nbranch %low, a, join\na:";
    assert_eq!(words(&group(4), &kernel("", &format!("{fork}\n{RECORD}\njump join\njoin:"))), [3, 3, 0, 0]);
    assert_eq!(words(&group(4), &kernel("", &format!("{fork}\njump join\njoin:\n{RECORD}"))), [15; 4]);
}

#[test]
fn lanes_that_leave_a_loop_wait_for_the_others() {
    for branch in ["eq %n, %i\nbranch %c, done, again", "ne %n, %i\nbranch %c, again, done"] {
        let body = format!(
            "jump head(i32 0)\nhead(%n: i32):\n%c = {branch}\nagain:\n%m = add %n, 1\njump head(%m)\ndone:\n{RECORD}"
        );
        assert_eq!(words(&group(4), &kernel("", &body)), [15; 4]);
    }
}

#[test]
fn lanes_that_continue_wait_at_the_back_edge() {
    let body = format!(
        "jump head(i32 0)\nhead(%n: i32):\n{RECORD}\n%m = add %n, 1\n%last = eq %n, 1\nbranch %last, done, split
         split:\n%low = ult %i, 2\nbranch %low, head(%m), slow\nslow:\njump head(%m)\ndone:"
    );
    assert_eq!(words(&group(4), &kernel("", &body)), [15; 4]);
}

#[test]
fn a_lane_keeps_the_values_with_which_it_left_and_parameters_change_at_once() {
    let body = "jump head(i32 0, i32 10, i32 20)\nhead(%n: i32, %a: i32, %b: i32):\n%m = add %n, 1\n%more = ult %n, %i
                branch %more, head(%m, %b, %a), done\ndone:\n%x = add %a, %m\nstore.element @out, %i, %x";
    assert_eq!(words(&group(4), &kernel("", body)), [11, 22, 13, 24]);
}

#[test]
fn lanes_meet_after_an_irreducible_loop() {
    let body = format!(
        "%low = ult %i, 2\nbranch %low, a(%i), b(%i)\na(%x: i32):\n%y = add %x, 1\njump b(%y)
         b(%z: i32):\n%more = ult %z, 6\nbranch %more, a(%z), done\ndone:\n{RECORD}"
    );
    assert_eq!(words(&group(4), &kernel("", &body)), [15; 4]);
}

#[test]
fn a_switch_takes_each_lane_to_its_case() {
    let body =
        "switch %i, 2: done(i32 20), 0: done(i32 5), default: done(%i)\ndone(%x: i32):\nstore.element @out, %i, %x";
    assert_eq!(words(&group(4), &kernel("", body)), [5, 1, 20, 3]);
}

#[test]
fn calls_pass_aggregates_and_wait_for_every_lane() {
    let callee = "type !pair = {i32 at 0, <2 x i32> at 8}
        fn @f(%x: i32) -> !pair {\n%low = ult %x, 2\nbranch %low, a, b\na:\nreturn zero
        b:\n%v = compose %x, 100\n%p = insert.1 !pair undef, %v\nreturn %p\n}";
    let body = "%p = call @f, %i\n%v = extract.1 %p\n%x = extract.0 %v\n%sum = simd.simd.reduce.add.all %x
                store.element @out, %i, %sum";
    assert_eq!(words(&group(4), &kernel(callee, body)), [5; 4]);
}

#[test]
fn what_has_no_meaning_traps() {
    let run = group(1).max_steps(1000);
    assert_eq!(trap(&run, &kernel("", "jump a\na:\njump a\nb:")), TrapKind::StepLimit);
    assert_eq!(trap(&run, &kernel("", "unreachable\nb:")), TrapKind::Unreachable);
    assert!(matches!(trap(&run, &kernel("", "call @main")), TrapKind::Unsupported(_)));
    assert_eq!(trap(&run, &kernel("", "unsupported \"magic\"")), TrapKind::Unsupported("magic".into()));
    assert!(matches!(trap(&run, &kernel("", "%x = fadd %i, %i")), TrapKind::Invalid(_)));
    let huge = "type !a = [4000000000 x i8] stride 1";
    assert_eq!(trap(&run, &kernel(huge, "%x: !a = load.pointer @out")), TrapKind::MemoryLimit);
    assert_eq!(trap(&run, &kernel("", "%p = alloca.4000000000.4")), TrapKind::MemoryLimit);
}

#[test]
fn each_recursive_call_has_its_own_values() {
    let factorial = "fn @f(%n: i32) -> i32 {\n%last = eq %n, 0\nbranch %last, one, more\none:\nreturn 1
                     more:\n%m = sub %n, 1\n%rest = call @f, %m\n%product = mul %rest, %n\nreturn %product\n}";
    assert_eq!(words(&group(5), &kernel(factorial, "%x = call @f, %i\nstore.element @out, %i, %x")), [1, 1, 2, 6, 24]);
}
