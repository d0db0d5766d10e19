//! Chains of 8×8 products that share their operands, in each mix of types.

use std::array::from_fn;

use test_support::{bytes, kernel_text};

use crate::machines::{Grid, check};

type Matrix = [[f32; 8]; 8];

const SIMDGROUPS: usize = 3;
const GRID: Grid = Grid { threads: [32 * SIMDGROUPS as u32, 1, 1], size: [32 * SIMDGROUPS as u32, 1, 1] };
const PARAMETERS: [&str; 4] = [
    "ptr addrspace(1) %out",
    "ptr addrspace(1) %in",
    "i32 %thread_position_in_grid",
    "i32 %simdgroup_index_in_threadgroup",
];

/// `N` matrices for each simdgroup, whose products are exact.
fn random_matrices<const N: usize>() -> [[Matrix; SIMDGROUPS]; N] {
    let mut random = fastrand::Rng::with_seed(8);
    from_fn(|_| from_fn(|_| from_fn(|_| from_fn(|_| random.i8(-9..9).into()))))
}

fn product(a: &Matrix, b: &Matrix, c: &Matrix) -> Matrix {
    from_fn(|row| from_fn(|column| c[row][column] + (0..8).map(|k| a[row][k] * b[k][column]).sum::<f32>()))
}

/// The two cells of each lane, in the order of the lanes.
fn by_lane(matrix: &Matrix) -> impl Iterator<Item = f32> {
    (0..64).map(|cell: usize| {
        let bit = |index: usize| cell >> (index + 1) & 1;
        matrix[4 * bit(4) + 2 * bit(2) + bit(1)][4 * bit(3) + 2 * bit(0) + cell % 2]
    })
}

/// Loads matrix number `index` of the input into `%name`, as a kernel that reads its own cells does.
fn load(name: &str, index: usize, (ty, _): (&str, &str)) -> String {
    let convert = if ty == "float" { "bitcast" } else { "fptrunc" };
    let mut text = String::new();
    for (cell, from, to) in
        [(0, "undef".into(), format!("%{name}.half")), (1, format!("%{name}.half"), format!("%{name}"))]
    {
        text += &format!(
            "%{name}.at{cell} = getelementptr [{} x [2 x float]], ptr addrspace(1) %in, i32 {index}, i32 %thread_position_in_grid, i32 {cell}
             %{name}.wide{cell} = load float, ptr addrspace(1) %{name}.at{cell}, align 4
             %{name}.cell{cell} = {convert} float %{name}.wide{cell} to {ty}
             {to} = insertelement <64 x {ty}> {from}, {ty} %{name}.cell{cell}, i32 {cell}\n",
            32 * SIMDGROUPS
        );
    }
    text
}

/// The odd simdgroup computes `c × d + (a × d + (c × b + e))`, and the others `a × b + e`. Each lane then takes its first
/// cell from two lanes across, and its second from the next lane.
fn check_types(left: (&str, &str), right: (&str, &str)) {
    let float = ("float", "f32");
    let callee = format!(
        "<64 x float> @air.simdgroup_matrix_8x8_multiply_accumulate.v64f32.v64{}.v64{}.v64f32",
        left.1, right.1
    );
    let multiply =
        |a, b, c| format!("call {callee}(<64 x {}> %{a}, <64 x {}> %{b}, <64 x float> %{c})", left.0, right.0);
    let loads = [load("a", 0, left), load("b", 1, right), load("c", 2, left), load("d", 3, right), load("e", 4, float)];
    let body = format!(
        "entry:\n{}%one = {}
%two = {}
         %odd = icmp eq i32 %simdgroup_index_in_threadgroup, 1
         br i1 %odd, label %more, label %end
         more:\n%three = {}\n%four = {}\nbr label %end
         end:\n%result = phi <64 x float> [%one, %entry], [%four, %more]
         %first = extractelement <64 x float> %result, i32 0
         %second = extractelement <64 x float> %result, i32 1
         %across = call float @air.simd_shuffle_xor.f32(float %first, i16 2)
         %next = call float @air.simd_shuffle_down.f32(float %second, i16 1)
         %started = insertelement <2 x float> undef, float %across, i32 0
         %cells = insertelement <2 x float> %started, float %next, i32 1
         %to = getelementptr <2 x float>, ptr addrspace(1) %out, i32 %thread_position_in_grid
         store <2 x float> %cells, ptr addrspace(1) %to, align 8
         ret void",
        loads.concat(),
        multiply("a", "b", "e"),
        multiply("c", "b", "e"),
        multiply("a", "d", "two"),
        multiply("c", "d", "three"),
    );
    let declaration = format!(
        "declare {callee}(<64 x {}>, <64 x {}>, <64 x float>)
         declare float @air.simd_shuffle_xor.f32(float, i16)
         declare float @air.simd_shuffle_down.f32(float, i16)",
        left.0, right.0
    );
    let inputs: [[Matrix; SIMDGROUPS]; 5] = random_matrices();
    let results: [Matrix; SIMDGROUPS] = from_fn(|simdgroup| {
        let [a, b, c, d, e] = from_fn(|index| &inputs[index][simdgroup]);
        if simdgroup == 1 { product(c, d, &product(a, d, &product(c, b, e))) } else { product(a, b, e) }
    });
    let flat = |matrices: &[Matrix]| matrices.iter().flat_map(by_lane).collect::<Vec<_>>();
    let (inputs, results) = (flat(inputs.as_flattened()), flat(&results));
    let next = |thread: usize| if thread % 32 == 31 { thread } else { thread + 1 };
    let expected: Vec<_> =
        (0..GRID.len()).map(|thread| [results[2 * (thread ^ 2)], results[2 * next(thread) + 1]]).collect();
    check(&kernel_text(&PARAMETERS, &body, &declaration), GRID, &[bytes(&inputs)], &bytes(expected.as_flattened()));
}

#[test]
fn floats_multiply() {
    check_types(("float", "f32"), ("float", "f32"));
}

#[test]
fn narrow_and_mixed_types_multiply() {
    check_types(("half", "f16"), ("half", "f16"));
    check_types(("bfloat", "bf16"), ("bfloat", "bf16"));
    check_types(("float", "f32"), ("half", "f16"));
}

/// Shuffles and products take turns with one scratch, so each must wait for the readers of the one before.
#[test]
fn products_and_shuffles_alternate() {
    const MATRIX: &str = "<64 x float>";
    let multiply = format!("{MATRIX} @air.simdgroup_matrix_8x8_multiply_accumulate.v64f32.v64f32.v64f32.v64f32");
    let fill = format!("{MATRIX} @air.simdgroup_matrix_8x8_init_filled.v64f32.f32");
    let (shuffle, store) = ("float @air.simd_shuffle_xor.f32", "void @air.simdgroup_matrix_8x8_store.v64f32.p1f32");
    let loads = [("a", 0), ("b", 1), ("e", 2)].map(|(name, index)| load(name, index, ("float", "f32"))).concat();
    let step = |(step, mask)| format!("%moved{} = call {shuffle}(float %moved{step}, i16 {mask})\n", step + 1);
    let shuffles: String = [1, 2, 4, 8, 16, 3].into_iter().enumerate().map(step).collect();
    let body = format!(
        "{loads}%early = call {shuffle}(float %e.cell0, i16 1)
         %first = call {multiply}({MATRIX} %a, {MATRIX} %b, {MATRIX} %e)
         %moved0 = extractelement {MATRIX} %first, i32 0
         {shuffles}%started = insertelement {MATRIX} undef, float %moved6, i32 0
         %mixed = insertelement {MATRIX} %started, float %early, i32 1
         %twos = call {fill}(float 2.0)
         %second = call {multiply}({MATRIX} %mixed, {MATRIX} %b, {MATRIX} %twos)
         %to = getelementptr [64 x float], ptr addrspace(1) %out, i32 %simdgroup_index_in_threadgroup
         call {store}({MATRIX} %second, ptr addrspace(1) %to, <2 x i64> <i64 8, i64 8>, <2 x i64> <i64 1, i64 8>, <2 x i64> zeroinitializer)
         ret void"
    );
    let declarations = format!(
        "declare {multiply}({MATRIX}, {MATRIX}, {MATRIX})\ndeclare {fill}(float)\ndeclare {shuffle}(float, i16)
         declare {store}({MATRIX}, ptr addrspace(1), <2 x i64>, <2 x i64>, <2 x i64>)"
    );
    let inputs: [[Matrix; SIMDGROUPS]; 3] = random_matrices();
    let expected: [Matrix; SIMDGROUPS] = from_fn(|simdgroup| {
        let [a, b, e] = from_fn(|index| &inputs[index][simdgroup]);
        let first = product(a, b, e);
        let cell = |row: usize, column: usize| match column % 2 {
            0 => first[row ^ 6][column ^ 4],
            _ => e[row][column ^ 3],
        };
        product(&from_fn(|row| from_fn(|column| cell(row, column))), b, &[[2.0; 8]; 8])
    });
    let inputs: Vec<f32> = inputs.as_flattened().iter().flat_map(by_lane).collect();
    let expected = bytes(expected.as_flattened().as_flattened());
    check(&kernel_text(&PARAMETERS, &body, &declarations), GRID, &[bytes(&inputs)], &expected);
}
