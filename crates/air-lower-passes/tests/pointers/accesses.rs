//! Any access through any view: copies, punning, atomics and widening.

use std::fmt::Write;

use tir::interp::Run;
use tir::{Op, Type};

use crate::rig::{check, check_with, four_threads, hosts, module, through};

const BYTES: usize = 32;

/// Random stores, fills and moves in one kind of memory, and the bytes that they leave. `%zero` hides the offsets.
fn scribble(rng: &mut fastrand::Rng) -> (String, [u8; BYTES]) {
    let (mut code, mut bytes) = (format!("fill.4 %base, i8 0, i64 {BYTES}\n"), [0; BYTES]);
    for n in 0..rng.usize(1..8) {
        let (ty, size) = rng
            .choice([("i8", 1), ("i16", 2), ("f16", 2), ("bf16", 2), ("i24", 3), ("i32", 4), ("f32", 4), ("i64", 8)])
            .unwrap();
        let align = 1 << rng.usize(..4);
        let len = if rng.bool() { size } else { rng.usize(..12) };
        let [at, from] = [(); 2].map(|()| rng.usize(..=BYTES - len.max(size)) / align * align);
        let hidden = if rng.bool() { "%hidden" } else { "%base" };
        writeln!(code, "%p{n} = ptr_add.1 {hidden}, i32 {at}\n%len{n} = add %zero, {len}").unwrap();
        let len_operand = if rng.bool() { format!("%len{n}") } else { format!("i32 {len}") };
        match rng.u8(..4) {
            0 => {
                let byte = rng.u8(..);
                writeln!(code, "fill.{align} %p{n}, i8 {byte:#x}, {len_operand}").unwrap();
                bytes[at..at + len].fill(byte);
            }
            1 => {
                writeln!(code, "%q{n} = ptr_add.1 %base, i32 {from}\ncopy.{align}.overlap %p{n}, %q{n}, {len_operand}")
                    .unwrap();
                bytes.copy_within(from..from + len, at);
            }
            _ => {
                let bits = rng.u64(..) >> (64 - 8 * size);
                writeln!(code, "store.pointer.{align} %p{n}, {ty} {bits:#x}").unwrap();
                bytes[at..at + size].copy_from_slice(&bits.to_le_bytes()[..size]);
            }
        }
    }
    (code, bytes)
}

#[test]
fn random_accesses_agree_with_an_array_of_bytes() {
    let places = ["%base = alloca.32.8", "%base = ptr_add.1 @shared, i32 0", "%base = ptr_add.1 @b, i32 0"];
    let run = Run::threads([1; 3], [1; 3]).buffer(0, &[0_u8; BYTES]).buffer(1, &[0_u32]).buffer(2, &[0_u8; BYTES]);
    let hosts = hosts();
    for seed in 0..120 {
        let (code, bytes) = scribble(&mut fastrand::Rng::with_seed(seed as u64));
        let text = format!(
            "global @shared threadgroup = variable size 32 align 8
            fn @main() {{
              {}
              %zero: i32 = load.pointer.4 @a
              %hidden = ptr_add.8 %base, %zero
              {code}
              copy.4 @out, %base, i64 {BYTES}
              return
            }}",
            places[seed % places.len()]
        );
        let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        check_with(&module(&text), &hosts[seed % hosts.len()], &run, &words);
    }
}

#[test]
fn neighbours_store_bytes_of_one_word() {
    let text = "global @word threadgroup = variable size 4 align 4
    fn @main() {
      %i = position.thread_position_in_grid.x
      %byte: i8 = cast.trunc %i
      %near = ptr_add.1 @word, %i
      %far = ptr_add.1 @out, %i
      store.pointer.1 %near, %byte
      store.pointer.1 %far, %byte
      barrier.threadgroup.threadgroup
      %old: i32 = atomic.or.pointer.4 @word, i32 0
      %second = ptr_add.4 @out, i32 1
      %ignored: i32 = atomic.umax.pointer.4 %second, %old
      return
    }";
    check(text, &[0x0302_0100, 0x0302_0100]);
}

#[test]
fn floats_are_added_atomically_with_or_without_the_feature() {
    let text = "global @sum threadgroup = variable size 4 align 4
    fn @main() {
      store.pointer.4 @sum, f32 0.0
      barrier.threadgroup.threadgroup
      %ignored: f32 = atomic.fadd.pointer.4 @sum, f32 1.5
      barrier.threadgroup.threadgroup
      %total: f32 = load.pointer.4 @sum
      %also: f32 = atomic.fadd.pointer.4 @out, %total
      return
    }";
    check(text, &[24.0_f32.to_bits()]);
}

/// The types that are loaded and stored once accesses are merged.
fn accessed(text: &str) -> Vec<Type> {
    let module = through(text, "tidy");
    let entry = &module.functions[module.entry];
    let ty = |value: tir::Value| match entry[value].op {
        Op::Load(_) => Some(entry[value].ty),
        Op::Store(_) => Some(entry[entry[value].args[2]].ty),
        _ => None,
    };
    entry.instructions().filter_map(ty).collect()
}

#[test]
fn vectors_are_wide_only_where_that_is_proved_aligned() {
    let pairs = |stride: u32| {
        format!(
            "fn @main() {{
              %i = position.thread_position_in_grid.x
              %from = ptr_add.{stride} @a, %i
              %to = ptr_add.8 @out, %i
              %v: <2 x i32> = load.pointer.8 %from
              store.pointer.8 %to, %v
              return
            }}"
        )
    };
    let pair = Type::Vector(tir::Scalar::Int(32), 2);
    check(&pairs(8), &[10, 11, 12, 13, 14, 15, 16, 17]);
    assert_eq!(accessed(&pairs(8)), [pair, pair]);
    check(&pairs(4), &[10, 11, 11, 12, 12, 13, 13, 14]);
    assert_eq!(accessed(&pairs(4)), [Type::I32, Type::I32, pair]);
}

#[test]
fn a_load_is_not_merged_across_a_store_to_its_buffer() {
    let text = "fn @main() {
      %i = position.thread_position_in_grid.x
      %first = ptr_add.8 @a, %i
      %second = ptr_add.4 %first, i32 1
      %x: i32 = load.pointer.4 %first
      store.pointer.4 %second, %x
      %y: i32 = load.pointer.4 %second
      %to = ptr_add.4 @out, %i
      store.pointer.4 %to, %y
      return
    }";
    check(text, &[10, 12, 14, 16]);
}

#[test]
fn runs_of_four_are_wide_where_a_test_finds_them_aligned() {
    // Thread 0 is aligned, and the others are not. The second load shares the test of the first.
    let text = "fn @main() {
      %i = position.thread_position_in_grid.x
      %first = ptr_add.4 @a, %i
      %x: <4 x i32> = load.pointer.4 %first
      %twice = add %i, %i
      %j = and %twice, 4
      %k = xor %j, %i
      %l = urem %k, 5
      %second = ptr_add.4 @b, %l
      %y: <4 x i32> = load.pointer.4 %second
      %sum = add %x, %y
      %to = ptr_add.20 @out, %i
      store.pointer.4 %to, %sum
      return
    }";
    let expected = [30, 32, 34, 36, 0, 32, 34, 36, 38, 0, 33, 35, 37, 39, 0, 35, 37, 39, 41, 0];
    for options in hosts() {
        check_with(&module(text), &options, &four_threads().buffer(0, &[0_u32; 20]), &expected);
    }
    let quad = Type::Vector(tir::Scalar::Int(32), 4);
    assert_eq!(accessed(text), [&[quad; 2][..], &[Type::I32; 8], &[quad], &[Type::I32; 4]].concat());
}

#[test]
fn a_threadgroup_variable_is_seen_as_pairs_only_if_every_access_is_one() {
    let text = |read: &str| {
        format!(
            "global @tile threadgroup = variable size 16 align 4
            fn @main() {{
              %i = position.thread_position_in_grid.x
              %x: i16 = cast.trunc %i
              %y = add %x, 7
              %pair = compose %x, %y
              %own = ptr_add.4 @tile, %i
              store.pointer.2 %own, %pair
              barrier.threadgroup.threadgroup
              %j = xor %i, 1
              %other = ptr_add.4 @tile, %j
              {read}
              %to = ptr_add.4 @out, %i
              store.pointer.4 %to, %word
              return
            }}"
        )
    };
    let both = text("%v: <2 x i16> = load.pointer.2 %other\n%word: i32 = cast.bits %v");
    check(&both, &[0x8_0001, 0x7_0000, 0xa_0003, 0x9_0002]);
    assert_eq!(accessed(&both), [Type::I32; 3]);
    let first = text("%v: i16 = load.pointer.2 %other\n%word: i32 = cast.zext %v");
    check(&first, &[1, 0, 3, 2]);
    assert_eq!(accessed(&first), [Type::I16, Type::I16, Type::I16, Type::I32]);
}

#[test]
fn a_buffer_that_is_read_before_it_is_written_is_widened() {
    let text = "fn @main() {
      %i = position.thread_position_in_grid.x
      %p = ptr_add.8 @out, %i
      %old: <2 x i32> = load.pointer.8 %p
      %new = add %old, <2 x i32> 3
      store.pointer.8 %p, %new
      return
    }";
    check(text, &[3; 8]);
    assert_eq!(accessed(text), [Type::lanes_of(tir::Scalar::Int(32), 2); 2]);
}

#[test]
fn only_a_buffer_that_is_read_after_it_is_written_is_kept_in_order() {
    // Whether the first store is coherent, and volatile.
    let marks = |body: &str| {
        let module =
            through(&format!("fn @main() {{\n%i = position.thread_position_in_grid.x\n{body}\nreturn\n}}"), "widen");
        let entry = &module.functions[module.entry];
        let mark = |value: tir::Value| {
            if let Op::Store(it) = entry[value].op { Some([it.coherent, it.volatile]) } else { None }
        };
        entry.instructions().find_map(mark).unwrap()
    };
    let (load, store) = ("%p = ptr_add.4 @a, %i\n%x: i32 = load.pointer.4 %p", "store.pointer.4 @a, %i");
    let keep = "store.pointer.4 @out, %x";
    assert_eq!(marks(&format!("{load}\n{store}\n{keep}")), [false, false]);
    assert_eq!(marks(&format!("{store}\n{load}\n{keep}")), [true, false]);
    assert_eq!(marks(&format!("store.pointer.1 @a, i8 1\n{load}\n{keep}")), [true, true]);
    let atomic = "%old: i32 = atomic.add.pointer.4 @a, %i";
    assert_eq!(marks(&format!("{load}\n{atomic}\n{store}\n{keep}")), [false, false]);
    assert_eq!(marks(&format!("{atomic}\n{load}\n{store}\n{keep}")), [true, false]);
    let looping = format!("jump again\nagain:\n{load}\n{store}\n%more = ne %x, 0\nbranch %more, again, done\ndone:");
    assert_eq!(marks(&looping), [true, false]);
}

#[test]
fn a_table_that_holds_a_nan_is_read_as_integers() {
    let text = r#"global @table constant = variable size 16 align 4 init "0100807f0000803f0100807f0000803f"
    fn @main() {
      %i = position.thread_position_in_grid.x
      %from = ptr_add.4 @table, %i
      %to = ptr_add.4 @out, %i
      %x: f32 = load.pointer.4 %from
      store.pointer.4 %to, %x
      return
    }"#;
    check(text, &[0x7f80_0001, 0x3f80_0000, 0x7f80_0001, 0x3f80_0000]);
    assert_eq!(accessed(text), [Type::I32, Type::F32]);
}
