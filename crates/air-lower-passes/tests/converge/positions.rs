//! Every position and size, in whole threadgroups and at the grid's edge.

use std::array::from_fn;

use air2spv::Dispatch;
use test_support::{bytes, compile, kernel_text, options, run_shader};

use crate::machines::{Grid, check};

const TRIPLES: [&str; 7] = [
    "thread_position_in_grid",
    "thread_position_in_threadgroup",
    "threadgroup_position_in_grid",
    "threads_per_grid",
    "threads_per_threadgroup",
    "dispatch_threads_per_threadgroup",
    "threadgroups_per_grid",
];
const SINGLES: [&str; 9] = [
    "thread_index_in_threadgroup",
    "thread_index_in_simdgroup",
    "thread_index_in_quadgroup",
    "simdgroup_index_in_threadgroup",
    "quadgroup_index_in_threadgroup",
    "simdgroups_per_threadgroup",
    "quadgroups_per_threadgroup",
    "dispatch_simdgroups_per_threadgroup",
    "dispatch_quadgroups_per_threadgroup",
];
const FIELDS: usize = 3 * TRIPLES.len() + SINGLES.len() + 1;

/// A kernel that writes a record for each thread. `last` defines `%last`, the final field.
fn kernel(grid: Grid, last: &str) -> String {
    let triples = TRIPLES.map(|name| format!("<3 x i32> %{name}"));
    let singles = SINGLES.map(|name| format!("i32 %{name}"));
    let parameters: Vec<&str> =
        ["ptr addrspace(1) %out"].into_iter().chain(triples.iter().chain(&singles).map(|it| &it[..])).collect();
    let (mut body, mut fields) = (String::new(), Vec::new());
    for (name, axis) in TRIPLES.iter().flat_map(|name| (0..3).map(move |axis| (name, axis))) {
        body += &format!("%{name}{axis} = extractelement <3 x i32> %{name}, i32 {axis}\n");
        fields.push(format!("{name}{axis}"));
    }
    let [width, height, _] = grid.threads;
    body += &format!(
        "{last}
         %planes = mul i32 %thread_position_in_grid2, {height}
         %rows = add i32 %planes, %thread_position_in_grid1
         %before = mul i32 %rows, {width}
         %thread = add i32 %before, %thread_position_in_grid0\n"
    );
    for (field, name) in fields.iter().map(String::as_str).chain(SINGLES).chain(["last"]).enumerate() {
        body += &format!(
            "%at{field} = getelementptr [{FIELDS} x i32], ptr addrspace(1) %out, i32 %thread, i32 {field}
             store i32 %{name}, ptr addrspace(1) %at{field}, align 4\n"
        );
    }
    kernel_text(&parameters, &(body + "ret void"), "declare i32 @air.simd_sum.u.i32(i32)")
}

/// The records, and one more that stays zero. `last` is told how many lanes the thread's simdgroup has.
fn expected(grid: Grid, last: fn(u32) -> u32) -> Vec<u8> {
    let mut records = vec![0; (grid.len() + 1) * FIELDS];
    let groups: [u32; 3] = from_fn(|axis| grid.threads[axis].div_ceil(grid.size[axis]));
    for group in grid.groups() {
        let (count, whole) = (group.threads.len() as u32, grid.size.iter().product::<u32>());
        for (index, thread) in (0..).zip(&group.threads) {
            let local = from_fn(|axis| thread.position[axis] % grid.size[axis]);
            let triples = [thread.position, local, group.position, grid.threads, group.extent, grid.size, groups];
            let places = [index, index % 32, index % 4, index / 32, index / 4];
            let counts = [count.div_ceil(32), count.div_ceil(4), whole.div_ceil(32), whole.div_ceil(4)];
            let record =
                [triples.as_flattened(), &places, &counts, &[last((count - index / 32 * 32).min(32))]].concat();
            records[thread.id * FIELDS..][..FIELDS].copy_from_slice(&record);
        }
    }
    bytes(&records)
}

const GRIDS: [Grid; 4] = [
    Grid { threads: [100, 1, 1], size: [64, 1, 1] },
    Grid { threads: [13, 7, 5], size: [5, 4, 3] },
    Grid { threads: [12, 6, 4], size: [6, 3, 2] },
    Grid { threads: [3, 1, 5], size: [8, 1, 4] },
];

#[test]
fn a_shaped_workgroup_knows_every_position() {
    for grid in GRIDS {
        check(&kernel(grid, "%last = add i32 0, 7"), grid, &[], &expected(grid, |_| 7));
    }
}

#[test]
fn invocations_that_take_turns_know_every_position() {
    for threads in [[1100, 2, 1], [2048, 1, 1]] {
        let grid = Grid { threads, size: [1024, 1, 1] };
        let (text, records) = (kernel(grid, "%last = add i32 0, 7"), expected(grid, |_| 7));
        check(&text, grid, &[], &records);
        let shader = compile(&text, &options().threadgroup_size(grid.size));
        assert_eq!(shader.reflection().threadgroup.as_ref().unwrap().invocations(grid.size), 256);
        assert!(run_shader(&shader, &Dispatch::threads(threads, grid.size), &[vec![0; records.len()]])[0] == records);
    }
}

#[test]
fn a_loop_for_the_edge_of_the_data_does_not_prevent_turns() {
    let body = "%first = shl i32 %thread_position_in_grid, 1
        %whole = icmp ult i32 %first, 2040
        br i1 %whole, label %pair, label %edge
      pair:
        %both = getelementptr i32, ptr addrspace(1) %out, i32 %first
        store <2 x i32> <i32 1, i32 2>, ptr addrspace(1) %both
        ret void
      edge:
        br label %next
      next:
        %at = phi i32 [ %first, %edge ], [ %further, %next ]
        %one = getelementptr i32, ptr addrspace(1) %out, i32 %at
        store i32 %at, ptr addrspace(1) %one
        %further = add i32 %at, 8
        %more = icmp ult i32 %further, 2060
        br i1 %more, label %next, label %end
      end:
        ret void";
    let text = test_support::kernel_text(&["ptr addrspace(1) %out", "i32 %thread_position_in_grid"], body, "");
    let shader = compile(text, &options().threadgroup_size([1024, 1, 1]));
    assert_eq!(shader.reflection().threadgroup.as_ref().unwrap().turns, Some(4));
    let expected = (0..2060).map(|at: u32| if at < 2040 { 1 + at % 2 } else { at * (1 - at % 2) });
    let found = run_shader(&shader, &Dispatch::threads([1024, 1, 1], [1024, 1, 1]), &[vec![0; 4 * 2060]]);
    assert_eq!(test_support::values::<u32>(&found[0]), expected.collect::<Vec<_>>());
}

#[test]
fn threads_that_loop_or_meet_take_no_turns() {
    let grid = Grid { threads: [1024, 1, 1], size: [1024, 1, 1] };
    let meet = "%last = call i32 @air.simd_sum.u.i32(i32 1)";
    let wait = "%last = load volatile i32, ptr addrspace(1) %out";
    let go_round = "br label %loop\nloop:\n%last = load i32, ptr addrspace(1) %out
        store i32 0, ptr addrspace(1) %out\n%done = icmp eq i32 %last, 0\nbr i1 %done, label %end, label %loop\nend:";
    for last in [meet, wait, go_round] {
        let shader = compile(kernel(grid, last), &options().threadgroup_size(grid.size));
        assert_eq!(shader.reflection().threadgroup.as_ref().unwrap().turns, None, "{last}");
    }
}

#[test]
fn a_line_of_simdgroups_knows_every_position() {
    for grid in GRIDS {
        check(&kernel(grid, "%last = call i32 @air.simd_sum.u.i32(i32 1)"), grid, &[], &expected(grid, |lanes| lanes));
    }
}
