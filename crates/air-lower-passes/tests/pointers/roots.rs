//! Pointers that move, are chosen, are stored, and are turned into integers.

use air_lower_passes::{BufferMode, Context, Options};
use tir::interp::address;
use tir::target::Target;
use tir::{HostValue, Op};

use crate::rig::{check, check_with, count, four_threads, hosts, module, through, try_through};

/// A kernel whose thread `%i` leaves `%x` in its word of `@out`.
fn per_thread(globals: &str, body: &str) -> String {
    let end = "%own = ptr_add.4 @out, %i\nstore.pointer.4 %own, %x\nreturn\n}";
    format!(
        "{globals}\nfn @main() {{\n%i = position.thread_position_in_grid.x\n%odd: bool = cast.trunc %i\n{body}\n{end}"
    )
}

fn needs_addresses(text: &str) -> bool {
    count(&through(text, "tidy-lowered"), |op| op == Op::Host(HostValue::BufferAddress)) > 0
}

#[test]
fn a_loop_swaps_two_buffers_as_it_walks() {
    let body = "jump walk(@a, @b, i32 0, i32 0)
    walk(%p: ptr.device, %q: ptr.device, %n: i32, %sum: i32):
      %v: i32 = load.pointer.4 %p
      %x = add %sum, %v
      %on = ptr_add.4 %p, i32 1
      %n2 = add %n, 1
      %again = ule %n2, %i
      branch %again, walk(%q, %on, %n2, %x), done
    done:";
    check(&per_thread("", body), &[10, 30, 41, 62]);
    assert!(!needs_addresses(&per_thread("", body)));
}

#[test]
fn a_buffer_that_is_written_by_address_is_read_by_address() {
    let body = "%own_a = ptr_add.4 @a, %i
      %own_b = ptr_add.4 @b, %i
      %p = select %odd, %own_a, %own_b
      %same = eq @a, @b
      %new: i32 = cast.zext %same
      store.pointer.4 %p, %new
      %x: i32 = load.pointer.4 %own_a";
    let text = per_thread("", body);
    check(&text, &[10, 0, 12, 0]);
    assert!(needs_addresses(&text));
    let is_element_load = |op| matches!(op, Op::Load(access) if access.place == tir::Place::Element);
    assert_eq!(count(&through(&text, "tidy-lowered"), is_element_load), 0);
}

#[test]
fn a_walk_down_ends_one_before_the_start() {
    let body = "%last = ptr_add.4 @a, %i
      jump walk(%last, i32 0)
    walk(%p: ptr.device, %sum: i32):
      %v: i32 = load.pointer.4 %p
      %x = add %sum, %v
      %back = ptr_add.4 %p, i8 -1
      %again = ule @a, %back
      branch %again, walk(%back, %x), done
    done:";
    check(&per_thread("", body), &[10, 21, 33, 46]);
}

#[test]
fn null_is_told_from_a_buffer() {
    let body = "%p = select %odd, @b, ptr.device null
      %none = eq %p, ptr.device null
      branch %none, done(i32 1), read
    read:
      %v: i32 = load.pointer.4 %p
      jump done(%v)
    done(%x: i32):";
    check(&per_thread("", body), &[1, 20, 1, 20]);
}

#[test]
fn a_buffer_with_nothing_bound_is_null() {
    let off =
        r#"argument (slot: Fixed(5), count: Fixed(1), enabled: Fixed(0), type_name: "", resource: Buffer(size: 4))"#;
    let test = "%none = eq %p, ptr.device null\n%x: i32 = cast.zext %none";
    for argument in ["buffer 5", off] {
        let kernel =
            |pointer| per_thread(&format!("global @nil device = {argument}"), &format!("%p = {pointer}\n{test}"));
        check(&kernel("ptr_add.4 @nil, %i"), &[1, 0, 0, 0]);
        check(&kernel("ptr_add.4 @a, %i"), &[0, 0, 0, 0]);
        check(&kernel("select %odd, @nil, @a"), &[0, 1, 0, 1]);
        assert!(!needs_addresses(&kernel("select %odd, @nil, @a")));
    }
}

#[test]
fn buffers_that_are_bound_to_the_same_memory_are_equal() {
    let kernel = |body| per_thread("global @alias device = buffer 1", body);
    check(&kernel("%p = ptr_add.4 @alias, %i\n%same = eq %p, @a\n%x: i32 = cast.zext %same"), &[1, 0, 0, 0]);
    check(&kernel("%p = select %odd, @alias, @b\n%same = eq %p, @a\n%x: i32 = cast.zext %same"), &[0, 1, 0, 1]);
    let distance = "%p = ptr_add.4 @alias, %i
      %here: i64 = cast.bits %p
      %start: i64 = cast.bits @a
      %bytes = sub %here, %start
      %x: i32 = cast.trunc %bytes";
    check(&kernel(distance), &[0, 4, 8, 12]);
}

#[test]
fn an_overstated_byte_is_found_in_its_word_by_address() {
    let mut options = hosts().pop().unwrap();
    options.buffers = BufferMode::Address;
    let text = per_thread("", "%p = ptr_add.1 @a, %i\n%byte: i8 = load.pointer.4 %p\n%x: i32 = cast.zext %byte");
    check_with(&module(&text), &options, &four_threads().buffer(1, &[0x0403_0201_u32]), &[1, 2, 3, 4]);
}

#[test]
fn a_threadgroup_variable_starts_with_its_contents() {
    let global = r#"global @table threadgroup = variable size 8 align 2 init "050006000700""#;
    let text =
        per_thread(global, "%p = ptr_add.2 @table, %i\n%short: i16 = load.pointer.2 %p\n%x: i32 = cast.zext %short");
    check(&text, &[5, 6, 7, 0]);
    assert_eq!(count(&through(&text, "shared"), |op| matches!(op, Op::Copy { .. })), 1);
}

#[test]
fn a_private_table_of_buffers_needs_no_addresses() {
    let body = "%table = alloca.16.8
      %far = ptr_add.4 @b, i32 2
      %second = ptr_add.8 %table, i32 1
      store.pointer.8 %table, @a
      store.pointer.8 %second, %far
      %which = and %i, 1
      %entry = ptr_add.8 %table, %which
      %p: ptr.device = load.pointer.8 %entry
      %x: i32 = load.pointer.4 %p";
    check(&per_thread("", body), &[10, 22, 10, 22]);
    assert!(!needs_addresses(&per_thread("", body)));
}

#[test]
fn a_constant_table_points_to_other_constants() {
    let globals = r#"global @one constant = variable size 8 align 4 init "0100000002000000"
    global @two constant = variable size 4 align 4 init "03"
    global @table constant = variable size 16 align 8 init "" pointers [0: @one +4, 8: @two +0]"#;
    let body = "%which = and %i, 1
      %entry = ptr_add.8 @table, %which
      %p: ptr.constant = load.pointer.8 %entry
      %x: i32 = load.pointer.4 %p";
    check(&per_thread(globals, body), &[2, 3, 2, 3]);
}

#[test]
fn chosen_allocas_become_one_variable() {
    let body = "%first = alloca.4.4
      %second = alloca.6.2
      store.pointer.4 %first, i32 1
      store.pointer.2 %second, i32 2
      %p = select %odd, %first, %second
      store.pointer.2 %p, i16 7
      %u: i32 = load.pointer.4 %first
      %v: i32 = load.pointer.2 %second
      %tens = mul %u, 10
      %x = add %tens, %v";
    check(&per_thread("", body), &[17, 72, 17, 72]);
    let lowered = through(&per_thread("", body), "pointers");
    assert_eq!(lowered.functions[lowered.entry].reverse_postorder().len(), 1);
}

#[test]
fn distances_and_alignments_need_no_addresses() {
    let body = "%p = ptr_add.2 @a, %i
      %start: i64 = cast.bits @a
      %here: i64 = cast.bits %p
      %distance = sub %here, %start
      %low = and %here, 3
      %both = add %distance, %low
      %x: i32 = cast.trunc %both";
    check(&per_thread("", body), &[0, 4, 4, 8]);
    assert!(!needs_addresses(&per_thread("", body)));
}

#[test]
fn a_pointer_survives_a_trip_through_an_integer() {
    let body = "%p = select %odd, @a, @b
      %number: i64 = cast.bits %p
      %further = add %number, 12
      %q: ptr.device = cast.bits %further
      %x: i32 = load.pointer.4 %q";
    check(&per_thread("", body), &[23, 13, 23, 13]);
}

#[test]
fn a_pointer_that_is_stored_in_a_buffer_is_its_real_address() {
    let text = "fn @main() {\n%p = ptr_add.4 @a, i32 2\nstore.pointer.8 @out, %p\nreturn\n}";
    let expected = address(1) + 8;
    check(text, &[expected as u32, (expected >> 32) as u32]);
}

#[test]
fn a_pointer_from_a_buffer_can_be_chosen_beside_a_buffer() {
    let body = "%far: ptr.device = load.pointer.8 @b
      %p = select %odd, %far, @a
      %q = ptr_add.4 %p, %i
      %x: i32 = load.pointer.4 %q";
    let run = four_threads().buffer(2, &[address(9)]).buffer(9, &[90_u32, 91, 92, 93]);
    for options in hosts() {
        check_with(&module(&per_thread("", body)), &options, &run, &[10, 91, 12, 93]);
    }
}

#[test]
fn a_buffer_is_read_below_where_it_is_bound() {
    let body = "%back = sub i32 0, %i\n%p = ptr_add.4 @a, %back\n%x: i32 = load.pointer.4 %p";
    let run = four_threads().buffer_at(1, &[10_u32, 11, 12, 13], 12);
    for options in hosts().iter().filter(|options| options.buffers != BufferMode::Descriptor) {
        check_with(&module(&per_thread("", body)), options, &run, &[13, 12, 11, 10]);
    }
}

#[test]
fn a_buffer_that_is_switched_off_reads_zero() {
    let off = r#"global @off device = argument (slot: Fixed(5), count: Fixed(1), enabled: Fixed(0), type_name: "", resource: Buffer(size: 4))"#;
    check(&per_thread(off, "%p = select %odd, @off, @a\n%x: i32 = load.pointer.4 %p"), &[10, 0, 10, 0]);
}

#[test]
fn robust_access_stays_inside_a_variable() {
    let body = "%array = alloca.8.4
      fill.4 %array, i8 1, i64 8
      %wild = mul %i, -1000
      %p = ptr_add.4 %array, %wild
      %x: i32 = load.pointer.4 %p";
    let text = per_thread("", body);
    assert!(four_threads().run(&through(&text, "tidy")).is_err());
    let mut options = Options::new(Target::desktop());
    options.robust = true;
    let lowered = try_through(module(&text), "tidy", &Context::new(&[], &options)).unwrap();
    assert_eq!(four_threads().run(&lowered).unwrap().buffer::<u32>(0)[..4], [0x0101_0101; 4]);
}
