//! Every atomic operation, with all threads at one cell.

use air2spv::Dispatch;
use test_support::{bytes, kernel_text};

use crate::machines::{Grid, check};

const THREADS: i32 = 40;
const GRID: Grid = Grid { threads: [THREADS as u32, 1, 1], size: [64, 1, 1] };
const PARAMETERS: [&str; 3] = ["ptr addrspace(1) %out", "ptr addrspace(1) %device", "i32 %thread_position_in_grid"];

/// An operation, its operands after the pointer, what its cell starts as, and what a thread with `%x` makes of it.
type Row = (&'static str, &'static str, i32, fn(i32, i32) -> i32);

const fn bits(value: f32) -> i32 {
    value.to_bits() as i32
}

const ROWS: [Row; 13] = [
    ("add.s.i32", "i32 %x", 5, |cell, x| cell + x),
    ("sub.s.i32", "i32 %x", 5, |cell, x| cell - x),
    ("min.s.i32", "i32 %x", 5, i32::min),
    ("max.s.i32", "i32 %x", 5, i32::max),
    ("min.u.i32", "i32 %x", 99, |cell, x| (cell as u32).min(x as u32) as i32),
    ("max.u.i32", "i32 %x", 5, |cell, x| (cell as u32).max(x as u32) as i32),
    ("and.u.i32", "i32 %x", 7, |cell, x| cell & x),
    ("or.u.i32", "i32 %x", 0, |cell, x| cell | x),
    ("xor.u.i32", "i32 %x", 5, |cell, x| cell ^ x),
    ("xchg.i32", "i32 7", 5, |_, _| 7),
    ("cmpxchg.weak.i32", "ptr %expected, i32 9, i32 0", 5, |_, _| 9),
    ("add.f32", "float %real", bits(0.5), |cell, x| bits(f32::from_bits(cell as u32) + x as f32)),
    ("sub.f32", "float %real", bits(0.5), |cell, x| bits(f32::from_bits(cell as u32) - x as f32)),
];

/// Each thread sets one cell, then updates them all, then reads its own.
fn check_space(space: &str, pointer: &str, cells: &str) {
    let (tail, count) = ("i32 0, i32 2, i1 true", ROWS.len());
    let mut declarations = format!(
        "@shared = internal addrspace(3) global [{count} x i32] undef, align 4
         @starts = internal addrspace(2) constant [{count} x i32] [{}], align 4
         declare void @air.atomic.{space}.store.i32({pointer}, i32, i32, i32, i1)
         declare i32 @air.atomic.{space}.load.i32({pointer}, i32, i32, i1)
         declare void @air.atomic.fence(i32, i32, i32)
         declare void @air.wg.barrier(i32, i32)\n",
        ROWS.map(|(_, _, start, _)| format!("i32 {start}")).join(", ")
    );
    let mut updates = String::new();
    for (index, (name, operands, ..)) in ROWS.into_iter().enumerate() {
        let callee = format!("{} @air.atomic.{space}.{name}", if name.ends_with("f32") { "float" } else { "i32" });
        let types: Vec<_> = operands.split(", ").filter_map(|operand| operand.split(' ').next()).collect();
        declarations += &format!("declare {callee}({pointer}, {}, i32, i32, i1)\n", types.join(", "));
        updates += &format!(
            "%at{index} = getelementptr i32, {pointer} {cells}, i32 {index}
             %old{index} = call {callee}({pointer} %at{index}, {operands}, {tail})\n"
        );
    }
    let body = format!(
        "%expected = alloca i32
         store i32 5, ptr %expected
         %tenfold = mul i32 %thread_position_in_grid, 10
         %x = sub i32 %tenfold, 77
         %real = sitofp i32 %x to float
         %index = urem i32 %thread_position_in_grid, {count}
         %own = getelementptr i32, {pointer} {cells}, i32 %index
         %from = getelementptr i32, ptr addrspace(2) @starts, i32 %index
         %start = load i32, ptr addrspace(2) %from, align 4
         call void @air.atomic.{space}.store.i32({pointer} %own, i32 %start, {tail})
         call void @air.wg.barrier(i32 3, i32 1)
         {updates}
         call void @air.atomic.fence(i32 3, i32 5, i32 2)
         call void @air.wg.barrier(i32 3, i32 1)
         %end = call i32 @air.atomic.{space}.load.i32({pointer} %own, {tail})
         %to = getelementptr i32, ptr addrspace(1) %out, i32 %thread_position_in_grid
         store i32 %end, ptr addrspace(1) %to, align 4
         ret void"
    );
    let ends = ROWS.map(|(_, _, start, update)| (0..THREADS).map(|thread| 10 * thread - 77).fold(start, update));
    let expected: Vec<i32> = ends.into_iter().cycle().take(GRID.len()).collect();
    check(&kernel_text(&PARAMETERS, &body, &declarations), GRID, &[vec![0; 4 * count]], &bytes(&expected));
}

#[test]
fn device_memory_is_updated() {
    check_space("global", "ptr addrspace(1)", "%device");
}

#[test]
fn threadgroup_memory_is_updated() {
    check_space("local", "ptr addrspace(3)", "@shared");
}

#[test]
fn extremes_have_64_bits() {
    let body = "%wide = zext i32 %thread_position_in_grid to i64
        %high = shl i64 %wide, 58
        %x = sub i64 %high, %wide
        call void @air.atomic.global.max.u.i64(ptr addrspace(1) %out, i64 %x, i32 0, i32 2, i1 true)
        %flipped = xor i64 %x, -1
        call void @air.atomic.global.min.u.i64(ptr addrspace(1) %device, i64 %flipped, i32 0, i32 2, i1 true)
        ret void";
    let declarations = "declare void @air.atomic.global.max.u.i64(ptr addrspace(1), i64, i32, i32, i1)
        declare void @air.atomic.global.min.u.i64(ptr addrspace(1), i64, i32, i32, i1)";
    let shader = test_support::compile(kernel_text(&PARAMETERS, body, declarations), &test_support::options());
    let buffers = [bytes(&[0u64]), bytes(&[u64::MAX])];
    let found = test_support::run_shader(&shader, &Dispatch::threads(GRID.threads, GRID.size), &buffers);
    let last = THREADS as u64 - 1;
    let most = (last << 58) - last;
    assert_eq!(found[..2], [bytes(&[most]), bytes(&[!most])]);
}
