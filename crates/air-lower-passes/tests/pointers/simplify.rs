//! Function constants, inlining, unrolling, scalarising and promotion.

use air_lower_passes::{Cause, ConstantId, Number};
use tir::Op;

use crate::rig::{bound, check, count, four_threads, through};

const SWITCHED: &str = r#"
global @fc "scale" constant = function_constant (index: 3, type_name: "short", scalar: Int(16), signed: true, lanes: 1, value: None)
global @set constant = variable size 1 align 1 init ""
initializer @prepare
entry @main
fn @prepare() {
  %defined = is_defined @fc
  store.pointer @set, %defined
  return
}
fn @main() {
  %set: bool = load.pointer @set
  branch %set, given, missing
given:
  %short: i16 = load.pointer.2 @fc
  %word: i32 = cast.sext %short
  store.pointer.4 @out, %word
  return
missing:
  unsupported "a tensor"
  return
}"#;

#[test]
fn a_constant_is_bound_by_index_or_name_and_prunes_the_other_side() {
    for id in [ConstantId::Index(3), ConstantId::Name("scale".into())] {
        let module = bound(SWITCHED, "supported", &[(id, vec![Number::Int(-2)])]).unwrap();
        assert_eq!(four_threads().run(&module).unwrap().buffer::<i32>(0)[0], -2);
        assert_eq!(count(&module, |_| true), 1);
    }
}

#[test]
fn what_stays_reachable_is_refused_by_name() {
    assert_eq!(bound(SWITCHED, "supported", &[]).unwrap_err().cause, Cause::Unsupported("a tensor".into()));
}

#[test]
fn a_number_that_does_not_fit_its_constant_is_refused() {
    for number in [Number::Int(32768), Number::Float(0.5_f64.to_bits())] {
        let refusal = bound(SWITCHED, "constants", &[(ConstantId::Index(3), vec![number])]).unwrap_err();
        assert!(refusal.to_string().contains("`scale` is a short, which cannot hold"), "{refusal}");
    }
}

#[test]
fn an_endless_initialiser_meets_a_limit() {
    let text = "initializer @spin\nfn @main() {\n return\n}\nfn @spin() {\n jump again\nagain:\n jump again\n}";
    assert!(matches!(bound(text, "constants", &[]).unwrap_err().cause, Cause::Limit { .. }));
}

/// `@large` hands values from 12 up to `@small`, which hands back those whose magnitude is under `bound`.
fn ping_pong(bound: &str) -> String {
    format!(
        "fn @main() {{
          %word: i32 = load.pointer.4 @b
          %x: f32 = cast.from_signed %word
          %y = call @large, %x
          store.pointer.4 @out, %y
          return
        }}
        fn @large(%x: f32) -> i32 {{
          %below = fult %x, 12.0
          branch %below, done(i32 1), pass
        pass:
          %y = call @small, %x
          jump done(%y)
        done(%r: i32):
          return %r
        }}
        fn @small(%x: f32) -> i32 {{
          %size = math.abs %x
          %below = folt %size, {bound}
          branch %below, pass, done(i32 2)
        pass:
          %y = call @large, %size
          jump done(%y)
        done(%r: i32):
          return %r
        }}"
    )
}

#[test]
fn recursion_that_its_conditions_end_is_inlined() {
    check(&ping_pong("12.0"), &[2]);
}

#[test]
fn an_odd_function_may_call_itself_on_the_negated_argument() {
    let text = "fn @main() {
      %word: i32 = load.pointer.4 @a
      %x: f32 = cast.from_signed %word
      %negative = math.neg %x
      %y = call @odd, %negative
      store.pointer.4 @out, %y
      return
    }
    fn @odd(%x: f32) -> f32 {
      %below = folt %x, 0.0
      branch %below, mirror, square
    mirror:
      %positive = math.neg %x
      %y = call @odd, %positive
      %z = math.neg %y
      return %z
    square:
      %s = fmul %x, %x
      return %s
    }";
    assert_eq!(four_threads().run(&through(text, "inline")).unwrap().buffer::<f32>(0)[0], -100.0);
}

#[test]
fn other_recursion_is_refused() {
    let cause = bound(&ping_pong("12.000001"), "inline", &[]).unwrap_err().cause;
    assert_eq!(cause, Cause::Unsupported("recursion of `large` to an unknown depth".into()));
}

/// Each function calls the next twice, to a depth of `levels`.
fn doubling(levels: u32) -> String {
    let main =
        "fn @main() {\n %x: i32 = load.pointer.4 @a\n %y = call @f0, %x\n store.pointer.4 @out, %y\n return\n}\n";
    let level =
        |n| format!("fn @f{n}(%x: i32) -> i32 {{\n %y = call @f{0}, %x\n %z = call @f{0}, %y\n return %z\n}}\n", n + 1);
    let last = format!("fn @f{levels}(%x: i32) -> i32 {{\n %y = add %x, 1\n return %y\n}}");
    format!("{main}{}{last}", (0..levels).map(level).collect::<String>())
}

#[test]
fn a_large_pure_helper_stays_a_function() {
    check(&doubling(8), &[10 + 256]);
    assert_eq!(count(&through(&doubling(8), "inline"), |op| matches!(op, Op::Call(_))), 2);
}

#[test]
fn an_inlining_bomb_meets_a_limit() {
    assert!(matches!(bound(&doubling(80), "inline", &[]).unwrap_err().cause, Cause::Limit { .. }));
}

#[test]
fn a_callee_may_return_in_several_places_or_never() {
    let text = "fn @main() {
      %i = position.thread_position_in_grid.x
      %p = ptr_add.4 @out, %i
      %v = call @pick, %i
      store.pointer.4 %p, %v
      %never = ult i32 9, %i
      branch %never, stuck, done
    stuck:
      %w = call @spin
      store.pointer.4 %p, %w
      jump done
    done:
      return
    }
    fn @pick(%i: i32) -> i32 {
      switch %i, 0: zero, 2: two, default: other
    zero:
      return i32 7
    two:
      return i32 8
    other:
      return %i
    }
    fn @spin() -> i32 {
      unreachable
    }";
    check(text, &[7, 1, 8, 3]);
}

#[test]
fn a_pruned_entry_of_an_irreducible_loop_is_still_reached_from_inside() {
    for side in ["true", "false"] {
        let text = format!(
            "fn @main() {{
              branch {side}, left(i32 0), right(i32 0)
            left(%l: i32):
              %l2 = add %l, 1
              jump right(%l2)
            right(%r: i32):
              %r2 = add %r, 10
              %more = ult %r2, 25
              branch %more, left(%r2), done
            done:
              store.pointer.4 @out, %r2
              return
            }}"
        );
        check(&text, &[if side == "true" { 33 } else { 32 }]);
    }
}

const TRIANGLE: &str = "fn @main() {
  %array = alloca.16.4
  fill.4 %array, i8 0, i64 16
  jump outer(i32 0)
outer(%i: i32) unroll always:
  %cell = ptr_add.4 %array, %i
  jump inner(i32 0)
inner(%j: i32) unroll always:
  %from = ptr_add.4 @a, %j
  %x: i32 = load.pointer.4 %from
  %sum: i32 = load.pointer.4 %cell
  %new = add %sum, %x
  store.pointer.4 %cell, %new
  %j2 = add %j, 1
  %again = ule %j2, %i
  branch %again, inner(%j2), next
next:
  %i2 = add %i, 1
  %end = eq %i2, 4
  branch %end, done, outer(%i2)
done:
  copy.4 @out, %array, i64 16
  %fifth = ptr_add.4 @out, i32 4
  store.pointer.4 %fifth, %j2
  return
}";

#[test]
fn nested_counted_loops_unroll_and_free_their_array() {
    check(TRIANGLE, &[10, 21, 33, 46, 4]);
    let module = through(TRIANGLE, "unroll");
    assert_eq!(module.functions[module.entry].reverse_postorder().len(), 1);
    assert_eq!(count(&module, |op| matches!(op, Op::Alloca { .. })), 0);
}

#[test]
fn a_loop_that_asks_to_stay_stays() {
    let text = TRIANGLE.replace("always", "never");
    check(&text, &[10, 21, 33, 46, 4]);
    assert_eq!(count(&through(&text, "unroll"), |op| matches!(op, Op::Alloca { .. })), 1);
}

#[test]
fn vectors_and_aggregates_fall_into_scalars() {
    let text = "type !pair = {i16 at 0, <2 x i32> at 8}
    fn @main() {
      %i = position.thread_position_in_grid.x
      %v: <4 x i32> = load.pointer.16 @a
      %pair: !pair = load.pointer.8 @b
      %odd: bool = cast.trunc %i
      branch %odd, change, join(%v, %pair)
    change:
      %w = insert_dynamic %v, i32 5, %i
      %other = insert.1 %pair, <2 x i32> 1
      jump join(%w, %other)
    join(%u: <4 x i32>, %q: !pair):
      %bytes: <16 x i8> = cast.bits %u
      %at = mul %i, 4
      %byte = extract_dynamic %bytes, %at
      %two = extract.1 %q
      %second = extract.1 %two
      %word: i32 = cast.zext %byte
      %sum = add %word, %second
      %p = ptr_add.4 @out, %i
      store.pointer.4 %p, %sum
      return
    }";
    check(text, &[10 + 23, 5 + 1, 12 + 23, 5 + 1]);
}

#[test]
fn overlapping_private_accesses_see_each_others_bytes() {
    let text = "fn @main() {
      %slot = alloca.8.8
      store.pointer.8 %slot, i64 0x1122334455667788
      %third = ptr_add.1 %slot, i32 3
      store.pointer.1 %third, f16 1.0
      %second = ptr_add.1 %slot, i32 2
      %word: i32 = load.pointer.2 %second
      store.pointer.4 @out, %word
      return
    }";
    check(text, &[0x333c_0066]);
    assert_eq!(count(&through(text, "promote"), |_| true), 1);
}

#[test]
fn a_pointer_that_is_copied_between_private_structs_keeps_its_root() {
    let text = "fn @main() {
      %local = alloca.4.4
      %first = alloca.16.8
      %second = alloca.16.8
      store.pointer.4 %local, i32 3
      store.pointer.8 %first, @b
      %field = ptr_add.8 %first, i32 1
      store.pointer.8 %field, %local
      copy.8 %second, %first, i64 16
      %buffer: ptr.device = load.pointer.8 %second
      %same = ptr_add.8 %second, i32 1
      %where: ptr.thread = load.pointer.8 %same
      %index: i32 = load.pointer.4 %where
      %p = ptr_add.4 %buffer, %index
      %x: i32 = load.pointer.4 %p
      store.pointer.4 @out, %x
      return
    }";
    check(text, &[23]);
    assert_eq!(count(&through(text, "promote"), |_| true), 3);
}

#[test]
fn a_loop_that_walks_a_pointer_unrolls_and_frees_its_array() {
    let text = "fn @main() {
      %array = alloca.128.4
      %end = ptr_add.4 %array, i32 32
      jump fill(%array, i32 5)
    fill(%cell: ptr.thread, %x: i32):
      store.pointer.4 %cell, %x
      %next = ptr_add.4 %cell, i32 1
      %square = mul %x, %x
      %last = eq %next, %end
      branch %last, done, fill(%next, %square)
    done:
      copy.4 @out, %array, i64 12
      return
    }";
    check(text, &[5, 25, 625]);
    assert_eq!(count(&through(text, "unroll"), |op| matches!(op, Op::Alloca { .. })), 0);
}

#[test]
fn copies_that_are_too_many_to_split_stay_in_memory() {
    let text = format!(
        "fn @main() {{
          %first = alloca.4096.4
          %second = alloca.4096.4
          {}
          store.pointer.4 %first, i32 7
          copy.4 %second, %first, i64 4096
          copy.4 @out, %second, i64 8
          return
        }}",
        "fill.4 %first, i8 1, i64 4096\n".repeat(64)
    );
    let module = through(&text, "promote");
    assert_eq!(count(&module, |op| matches!(op, Op::Alloca { .. })), 2);
    assert_eq!(four_threads().run(&module).unwrap().buffer::<u32>(0)[..2], [7, 0x0101_0101]);
}

#[test]
fn an_unassigned_result_is_the_latest_one_that_another_path_returns() {
    let text = "fn @main() {
      %x: i32 = load.pointer.4 @a
      %small = ult %x, 5
      branch %small, done(%x), more
    more:
      %large = ult i32 50, %x
      branch %large, done(i32 1), done(i32 undef)
    done(%r: i32):
      store.pointer.4 @out, %r
      return
    }";
    assert_eq!(four_threads().run(&through(text, "tidy")).unwrap().buffer::<u32>(0)[0], 10);
}

#[test]
fn a_lane_number_may_have_one_bit() {
    let text = "fn @main() {
      %i = position.thread_position_in_grid.x
      %far = ult %i, 100
      %x: i32 = simd.simd.shuffle_xor %i, %far
      %p = ptr_add.4 @out, %i
      store.pointer.4 %p, %x
      return
    }";
    check(text, &[1, 0, 3, 2]);
}
