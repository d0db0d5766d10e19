//! Every SIMD and quad operation, with all lanes active, with some masked off, and in a simdgroup that is partly filled.

use half::f16;
use test_support::{bytes, kernel_text};

use crate::machines::{Grid, check};

const THREADS: usize = 86;
const GRID: Grid = Grid { threads: [THREADS as u32, 1, 1], size: [96, 1, 1] };

/// An element type. Its values come from, and go back to, an `i32`.
#[derive(Clone, Copy)]
struct Element {
    llvm: &'static str,
    suffix: &'static str,
    /// The instructions that convert from and to `i32`.
    casts: [&'static str; 2],
    /// Rounds an exact result to the type.
    fit: fn(i64) -> i64,
}

const INT: Element = Element { llvm: "i32", suffix: "s.i32", casts: ["bitcast"; 2], fit: |x| (x as i32).into() };
const INTEGERS: [Element; 5] = [
    INT,
    Element { suffix: "u.i32", fit: |x| (x as u32).into(), ..INT },
    Element { llvm: "i8", suffix: "s.i8", casts: ["trunc", "sext"], fit: |x| (x as i8).into() },
    Element { llvm: "i16", suffix: "u.i16", casts: ["trunc", "zext"], fit: |x| (x as u16).into() },
    Element { llvm: "i64", suffix: "s.i64", casts: ["sext", "trunc"], fit: |x| x },
];
const FLOAT: Element = Element { llvm: "float", suffix: "f32", casts: ["sitofp", "fptosi"], fit: |x| x };
const HALF: Element =
    Element { llvm: "half", suffix: "f16", fit: |x| f16::from_f64(x as f64).to_f64() as i64, ..FLOAT };

/// What one lane sees: the value in each lane of its group, if that is active, and its own position.
struct View<'a> {
    lanes: &'a [Option<i64>],
    own: usize,
    /// The lane's operand, for a shuffle.
    operand: usize,
}

impl View<'_> {
    fn read(&self, lane: usize) -> i64 {
        self.lanes[lane].unwrap_or(0)
    }

    fn active(&self) -> impl Iterator<Item = i64> {
        self.lanes.iter().flatten().copied()
    }

    fn below(&self, end: usize) -> impl Iterator<Item = i64> {
        self.lanes[..end].iter().flatten().copied()
    }
}

type Formula = fn(&View) -> i64;
type Row = (&'static str, Formula);

const SHUFFLES: [Row; 5] = [
    ("broadcast", |view| view.read(view.operand)),
    ("shuffle", |view| view.read(view.operand)),
    ("shuffle_xor", |view| view.read(view.own ^ view.operand)),
    ("shuffle_up", |view| view.read(view.own.checked_sub(view.operand).unwrap_or(view.own))),
    ("shuffle_down", |view| {
        view.read(Some(view.own + view.operand).filter(|&it| it < view.lanes.len()).unwrap_or(view.own))
    }),
];
const NUMERIC: [Row; 9] = [
    ("broadcast_first", |view| view.active().next().unwrap()),
    ("sum", |view| view.active().sum()),
    ("product", |view| view.active().fold(1, i64::wrapping_mul)),
    ("min", |view| view.active().min().unwrap()),
    ("max", |view| view.active().max().unwrap()),
    ("prefix_inclusive_sum", |view| view.below(view.own + 1).sum()),
    ("prefix_exclusive_sum", |view| view.below(view.own).sum()),
    ("prefix_inclusive_product", |view| view.below(view.own + 1).fold(1, i64::wrapping_mul)),
    ("prefix_exclusive_product", |view| view.below(view.own).fold(1, i64::wrapping_mul)),
];
const BITWISE: [Row; 3] = [
    ("and", |view| view.active().fold(-1, |a, b| a & b)),
    ("or", |view| view.active().fold(0, |a, b| a | b)),
    ("xor", |view| view.active().fold(0, |a, b| a ^ b)),
];

/// Small enough that sums and products of halves are exact.
fn input(thread: usize) -> i32 {
    match thread % 11 {
        3 => 2,
        7 => -3,
        rest => {
            if (thread / 11 + rest).is_multiple_of(3) {
                -1
            } else {
                1
            }
        }
    }
}

/// Runs `calls`, each of which defines `%r` with its number, once in all lanes and once under a divergent branch.
fn check_calls(width: usize, fit: fn(i64) -> i64, calls: &[(String, Formula)], declarations: &str) {
    let block = |tag: &str, first: usize| -> String {
        let store = |(index, (call, _)): (usize, &(String, _))| {
            format!(
                "{}\n%at# = getelementptr [{THREADS} x i32], ptr addrspace(1) %out, i32 {}, i32 %thread_position_in_grid
                 store i32 %r#, ptr addrspace(1) %at#, align 4\n",
                call,
                first + index
            )
            .replace('#', &format!("{tag}{index}"))
        };
        calls.iter().enumerate().map(store).collect()
    };
    let body = format!(
        "%from = getelementptr i32, ptr addrspace(1) %in, i32 %thread_position_in_grid
         %x = load i32, ptr addrspace(1) %from, align 4
         %scattered = mul i32 %thread_position_in_grid, 7
         %fifth = udiv i32 %scattered, 5
         %wide = urem i32 %fifth, {width}
         %operand = trunc i32 %wide to i16
         {}
         %third = urem i32 %thread_position_in_grid, 3
         %takes = icmp ne i32 %third, 0
         br i1 %takes, label %some, label %end
         some:\n{}\nbr label %end\nend:\nret void",
        block("a", 0),
        block("b", calls.len()),
    );
    let mut expected = Vec::new();
    for takes in [|_| true, |thread: usize| !thread.is_multiple_of(3)] {
        let padded = 0..THREADS.next_multiple_of(32);
        let lanes: Vec<_> =
            padded.map(|thread| (thread < THREADS && takes(thread)).then(|| fit(input(thread).into()))).collect();
        for (_, formula) in calls {
            expected.extend((0..THREADS).map(|thread| {
                let own = thread % width;
                let view = View { lanes: &lanes[thread - own..][..width], own, operand: thread * 7 / 5 % width };
                if takes(thread) { fit(formula(&view)) as i32 } else { 0 }
            }));
        }
    }
    let parameters = ["ptr addrspace(1) %out", "ptr addrspace(1) %in", "i32 %thread_position_in_grid"];
    let inputs: Vec<i32> = (0..THREADS).map(input).collect();
    check(&kernel_text(&parameters, &body, declarations), GRID, &[bytes(&inputs)], &bytes(&expected));
}

fn check_element(element: Element, rows: &[Row]) {
    let Element { llvm, suffix, casts: [from, to], fit } = element;
    for (prefix, width) in [("simd", 32), ("quad", 4)] {
        let (mut calls, mut declarations) = (Vec::new(), String::new());
        for &(name, formula) in rows {
            let (operand, parameter) =
                if name.starts_with("shuffle") || name == "broadcast" { (", i16 %operand", ", i16") } else { ("", "") };
            let callee = format!("{llvm} @air.{prefix}_{name}.{suffix}");
            declarations += &format!("declare {callee}({llvm}{parameter})\n");
            let call = format!("%v# = {from} i32 %x to {llvm}\n%w# = call {callee}({llvm} %v#{operand})");
            calls.push((format!("{call}\n%r# = {to} {llvm} %w# to i32"), formula));
        }
        check_calls(width, fit, &calls, &declarations);
    }
}

#[test]
fn integers_are_shuffled_and_reduced() {
    INTEGERS.into_iter().for_each(|element| check_element(element, &[&SHUFFLES[..], &NUMERIC, &BITWISE].concat()));
}

#[test]
fn floats_are_shuffled_and_reduced() {
    [FLOAT, HALF].into_iter().for_each(|element| check_element(element, &[&SHUFFLES[..], &NUMERIC].concat()));
}

#[test]
fn lanes_vote() {
    fn ballot(view: &View) -> i64 {
        (0..view.lanes.len()).map(|lane| i64::from(view.read(lane) < 0) << lane).sum()
    }
    for (prefix, width, bits, narrow) in [("simd", 32, "i64", "trunc"), ("quad", 4, "i16", "zext")] {
        let vote = |name, test| {
            format!("%c# = icmp {test}\n%w# = call i1 @air.{prefix}_{name}(i1 %c#)\n%r# = zext i1 %w# to i32")
        };
        let first = format!("%w# = call i1 @air.{prefix}_is_first()\n%r# = zext i1 %w# to i32");
        let votes = format!("%c# = icmp slt i32 %x, 0\n%w# = call {bits} @air.{prefix}_ballot.{bits}(i1 %c#)");
        let calls: [(String, Formula); 4] = [
            (vote("any", "eq i32 %x, 2"), |view| view.active().any(|x| x == 2).into()),
            (vote("all", "ne i32 %x, -3"), |view| view.active().all(|x| x != -3).into()),
            (first, |view| view.below(view.own).next().is_none().into()),
            (format!("{votes}\n%r# = {narrow} {bits} %w# to i32"), ballot),
        ];
        let declarations = format!(
            "declare i1 @air.{prefix}_any(i1)\ndeclare i1 @air.{prefix}_all(i1)\ndeclare i1 @air.{prefix}_is_first()
             declare {bits} @air.{prefix}_ballot.{bits}(i1)"
        );
        check_calls(width, INT.fit, &calls, &declarations);
    }
}

#[test]
fn a_maximum_is_nan_only_if_every_lane_is() {
    let body = "%from = getelementptr float, ptr addrspace(1) %in, i32 %thread_position_in_grid
        %x = load float, ptr addrspace(1) %from, align 4
        %most = call float @air.simd_max.f32(float %x)
        %nan = fcmp uno float %most, %most
        %shown = select i1 %nan, float 99.0, float %most
        %to = getelementptr float, ptr addrspace(1) %out, i32 %thread_position_in_grid
        store float %shown, ptr addrspace(1) %to, align 4
        ret void";
    let parameters = ["ptr addrspace(1) %out", "ptr addrspace(1) %in", "i32 %thread_position_in_grid"];
    let inputs: Vec<f32> = (0..THREADS).map(|thread| if thread == 40 { -5.0 } else { f32::NAN }).collect();
    let expected: Vec<f32> = (0..THREADS).map(|thread| if thread / 32 == 1 { -5.0 } else { 99.0 }).collect();
    let text = kernel_text(&parameters, body, "declare float @air.simd_max.f32(float)");
    check(&text, GRID, &[bytes(&inputs)], &bytes(&expected));
}
