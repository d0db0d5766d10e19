//! Grids, SIMD operations and barriers.

use tir::Module;
use tir::interp::{Run, TrapKind, Undefined};

use crate::{group, kernel, module, trap, words};

const TILE: &str = "global @tile threadgroup = variable size 256 align 4";
const BARRIER: &str = "barrier.threadgroup.threadgroup";

fn vulkan(workgroup: &str, body: &str) -> Module {
    module(&format!(
        "interface (workgroup: ({workgroup}))\nglobal @out device = buffer 0\n{TILE}
         fn @main() {{\n%i = invocation.local_invocation_index\n{body}\nreturn\n}}"
    ))
}

#[test]
fn groups_at_the_edge_of_the_grid_are_smaller() {
    let run = Run::threads([3, 3, 1], [2, 2, 1]).buffer(0, &[99u32; 10]);
    let asked = |position: &str| {
        let body = format!(
            "%y = position.thread_position_in_grid.y\n%row = mul %y, 3\n%at = add %row, %i
             %x = position.{position}\nstore.element @out, %at, %x"
        );
        words(&run, &kernel("", &body))
    };
    assert_eq!(asked("thread_index_in_threadgroup"), [0, 1, 0, 2, 3, 1, 0, 1, 0, 99]);
    assert_eq!(asked("threads_per_threadgroup.x"), [2, 2, 1, 2, 2, 1, 2, 2, 1, 99]);
    assert_eq!(asked("threadgroup_position_in_grid.y"), [0, 0, 0, 0, 0, 0, 1, 1, 1, 99]);
    assert_eq!(asked("dispatch_threads_per_threadgroup.x")[..9], [2; 9]);
}

#[test]
fn simd_operations_span_the_active_lanes() {
    for (op, expected) in [
        ("simd.reduce.add.all %v", [21; 6]),
        ("simd.reduce.mul.exclusive %v", [1, 1, 2, 6, 24, 120]),
        ("quad.reduce.umax.all %v", [4, 4, 4, 4, 6, 6]),
        ("quad.reduce.add.inclusive %v", [1, 3, 6, 10, 5, 11]),
        ("simd.shuffle %v, 34", [3; 6]),
        ("simd.shuffle_xor %v, 2", [3, 4, 1, 2, 0, 0]),
        ("simd.shuffle_up %v, 2", [1, 2, 1, 2, 3, 4]),
        ("quad.shuffle_down %v, 1", [2, 3, 4, 4, 6, 0]),
        ("quad.broadcast_first %v", [1, 1, 1, 1, 5, 5]),
    ] {
        let module = kernel("", &format!("%v = add %i, 1\n%x = simd.{op}\nstore.element @out, %i, %x"));
        assert_eq!(words(&group(6), &module), expected, "{op}");
    }
}

#[test]
fn matrices_are_spread_over_the_lanes() {
    let module = kernel(
        "",
        "%a: <2 x f32> = load.element @out, %i\n%d = matrix_multiply %a, %a, <2 x f32> 1\nstore.element @out, %i, %d",
    );
    let rows = [0, 0, 1, 1, 2, 2, 3, 3, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 4, 4, 5, 5, 6, 6, 7, 7];
    let columns = [0, 2, 0, 2, 0, 2, 0, 2, 4, 6, 4, 6, 4, 6, 4, 6, 0, 2, 0, 2, 0, 2, 0, 2, 4, 6, 4, 6, 4, 6, 4, 6];
    let spread = |cell: &dyn Fn(u8, u8) -> f32| -> Vec<f32> {
        rows.into_iter().zip(columns).flat_map(|(row, column)| [cell(row, column), cell(row, column + 1)]).collect()
    };
    let a = |row, column| f32::from(row * 8 + column);
    let outcome = group(32).buffer(0, &spread(&a)).run(&module).unwrap();
    let square = |row, column| 1.0 + (0..8).map(|k| a(row, k) * a(k, column)).sum::<f32>();
    assert_eq!((outcome.buffer::<f32>(0), outcome.counts.matrix), (spread(&square), 1));
    assert_eq!(trap(&group(31).buffer(0, &spread(&a)), &module), TrapKind::Divergent("matrix product"));
}

fn exchange(between: &str, partner: u32) -> String {
    format!(
        "store.element @tile, %i, %i\n{between}\n%j = xor %i, {partner}\n%x: i32 = load.element @tile, %j
         store.element @out, %i, %x"
    )
}

#[test]
fn a_barrier_or_lockstep_orders_threadgroup_memory() {
    let run = group(64).detect_races().undefined(Undefined::Junk(1));
    for (between, partner) in [(BARRIER, 63), ("", 31)] {
        let expected: Vec<_> = (0..64).map(|i| i ^ partner).collect();
        assert_eq!(words(&run, &kernel(TILE, &exchange(between, partner))), expected);
    }
    for run in [run.clone(), run.clone().reversed()] {
        assert_eq!(trap(&run, &kernel(TILE, &exchange("", 63))), TrapKind::Race("@tile".into()));
    }
}

#[test]
fn vulkan_has_no_lockstep() {
    let run = group(64).detect_races().subgroup_size(8);
    assert_eq!(trap(&run, &vulkan("", &exchange("", 1))), TrapKind::Race("@tile".into()));
    assert_eq!(words(&run, &vulkan("", &exchange("barrier.simdgroup.threadgroup", 7)))[..2], [7, 6]);
    assert!(matches!(trap(&run, &vulkan("", &exchange("barrier.simdgroup.threadgroup", 8))), TrapKind::Race(_)));
}

#[test]
fn only_metal_allows_a_barrier_that_some_threads_skip() {
    let body = format!("%low = ult %i, 3\nbranch %low, wait, done\nwait:\n{BARRIER}\njump done\ndone:");
    assert_eq!(group(64).run(&kernel("", &body)).unwrap().counts.barriers, 1);
    assert_eq!(trap(&group(64), &vulkan("", &body)), TrapKind::Divergent("threadgroup barrier"));
}

#[test]
fn threadgroups_race_unless_they_are_atomic_or_agree() {
    let run = Run::threadgroups([2, 1, 1], [1, 1, 1]).buffer(0, &[0u32]).detect_races();
    assert_eq!(words(&run, &kernel("", "%old = atomic.add.element @out, 0, 5")), [10]);
    assert_eq!(words(&run, &kernel("", "store.element @out, 0, 5")), [5]);
    let differing = kernel("", &format!("{BARRIER}\nstore.element @out, 0, %i"));
    assert_eq!(trap(&run, &differing), TrapKind::Race("buffer 0".into()));
    assert_eq!(trap(&group(2).detect_races(), &differing), TrapKind::Race("buffer 0".into()));
}

#[test]
fn the_order_of_atomics_can_be_reversed() {
    let module = kernel("", "%old = atomic.add.element @out, 4, 1\nstore.element @out, %i, %old");
    let run = Run::threadgroups([2, 1, 1], [2, 1, 1]).buffer(0, &[0u32; 5]);
    assert_eq!((words(&run, &module), words(&run.reversed(), &module)), (vec![0, 1, 2, 3, 4], vec![3, 2, 1, 0, 4]));
}

#[test]
fn subgroups_have_the_chosen_size() {
    let counting = |op| format!("%x = subgroup.{op} 1\nstore.element @out, %i, %x");
    for size in [4, 8, 64, 128] {
        assert_eq!(words(&group(128).subgroup_size(size), &vulkan("", &counting("reduce.add.all"))), [size; 128]);
    }
    assert_eq!(words(&group(128).subgroup_size(64), &vulkan("", &counting("clustered.add.32"))), [32; 128]);
    assert_eq!(words(&group(32), &vulkan("subgroup_size: 16", &counting("reduce.add.all"))), [16; 32]);
}

#[test]
fn a_workgroup_has_the_shape_that_the_module_asks_for() {
    let run = Run::threads([3, 2, 1], [3, 2, 1]).buffer(0, &[0u32; 9]);
    let body = "%x = host.threadgroup_size.x\nstore.element @out, %i, %x";
    assert_eq!(words(&run, &vulkan("linear: 4", body)), [3, 3, 3, 3, 3, 3, 3, 3, 0]);
    assert!(matches!(trap(&run, &vulkan("size: (6, 1, 1)", body)), TrapKind::Dispatch(_)));
    let body = "%base = host.group_base.x\n%id = invocation.workgroup_id.x\n%at = add %base, %id\nstore.element @out, %at, %id";
    let split = Run::threadgroups([5, 1, 1], [1; 3]).max_groups(2).buffer(0, &[9u32; 5]);
    assert_eq!(words(&split, &vulkan("", body)), [0, 1, 0, 1, 0]);
}
