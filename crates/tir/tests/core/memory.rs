//! Pointers, variables and function constants.

use tir::interp::{TrapKind, Undefined, address, initialize};
use tir::{GlobalKind, Relocation, Variable};

use crate::{group, kernel, trap, words};

#[test]
fn a_pointer_survives_memory_and_integers_and_each_thread_has_its_own_allocas() {
    let body =
        "%slot = alloca.16.8\n%mine = ptr_add.4 @out, %i\nstore.pointer.8 %slot, %mine\n%copy = ptr_add.8 %slot, 1
                copy.8 %copy, %slot, 8\n%bits: i64 = load.pointer.8 %copy\n%p: ptr.device = cast.bits %bits
                fill.1 %p, i8 1, %i";
    assert_eq!(words(&group(4), &kernel("", body)), [0, 1, 0x101, 0x1_0101]);
}

#[test]
fn an_access_stays_inside_its_allocation() {
    let loading = |bytes: i32| kernel("", &format!("%p = ptr_add.1 @out, {bytes}\n%x: i32 = load.pointer.4 %p"));
    let outside = |offset| TrapKind::OutOfBounds { memory: "buffer 0".into(), offset, len: 8 };
    assert_eq!(trap(&group(2), &loading(8)), outside(8));
    assert_eq!(trap(&group(2), &loading(-4)), outside(-4));
    assert_eq!(trap(&group(2), &loading(2)), TrapKind::Misaligned(4));
    assert!(group(2).buffer_at(0, &[0u32; 2], 4).run(&loading(-4)).is_ok());
    assert_eq!(trap(&group(1), &kernel("", "store.pointer ptr.device null, 1")), TrapKind::WildPointer(0));
    let message = group(2).run(&loading(8)).unwrap_err().to_string();
    assert!(message.ends_with("at @main, `%2 = load.pointer.4`, instruction 3 of b0"), "{message}");
}

#[test]
fn elements_count_from_the_offset_unless_the_code_asks_for_it() {
    let run = group(1).buffer_at(0, &[0u32; 3], 8);
    assert_eq!(words(&run, &kernel("", "store.element @out, 0, 7")), [0, 0, 7]);
    assert_eq!(words(&run, &kernel("", "%x = host.buffer_offset @out\nstore.element @out, 0, %x")), [8, 0, 0]);
}

#[test]
fn a_device_address_reaches_a_buffer_without_a_global() {
    let body = "%a: i64 = load.element @table, 0\n%x: i32 = load.address.4 %a\nstore.element @out, 0, %x";
    let run = group(1).buffer(1, &[address(40) + 4]).buffer(40, &[5u32, 6]);
    assert_eq!(words(&run, &kernel("global @table device = buffer 1", body)), [6]);
}

#[test]
fn an_unbound_buffer_reads_zero() {
    let body = "%x: i32 = load.element @other, 1000\n%y = add %x, 1\nstore.element @out, 0, %y";
    assert_eq!(words(&group(1), &kernel("global @other device = buffer 1", body)), [1]);
}

#[test]
fn vectors_are_packed_and_regrouped_from_the_lowest_bit() {
    let body = "%v: <3 x i8> = cast.bits i24 0x030201\nstore.pointer @out, %v\n%b = compose true, false, true, true
                %n: i4 = cast.bits %b\n%x: i32 = cast.zext %n\nstore.element @out, 1, %x";
    assert_eq!(words(&group(1).buffer(0, &[u32::MAX; 2]), &kernel("", body)), [0xff03_0201, 0b1101]);
}

#[test]
fn undefined_memory_is_zero_junk_or_a_trap() {
    let body = "%p = alloca.8.4\n%q = ptr_add.4 %p, 1\ncopy.4 %q, %p, 4\n%x: i32 = load.pointer.4 %q\nstore.element @out, 0, %x";
    let module = kernel("", body);
    assert_eq!(words(&group(1), &module), [0]);
    assert_ne!(words(&group(1).undefined(Undefined::Junk(0)), &module), [0]);
    assert_eq!(trap(&group(1).undefined(Undefined::Trap), &module), TrapKind::UndefinedRead("an alloca".into()));
}

const CONSTANTS: &str = r#"
    global @n constant = function_constant (index: 7, type_name: "int", scalar: Int(32), signed: true, lanes: 1, value: None)
    global @table constant = variable size 8 align 4 init "0a00000014000000"
    global @chosen constant = variable size 8 align 8 init ""
    initializer @choose
    fn @choose() {
      %n: i32 = load.pointer.4 @n
      %p = ptr_add.4 @table, %n
      store.pointer.8 @chosen, %p
      return
    }"#;

#[test]
fn initialisers_see_the_function_constants() {
    let body = "%p: ptr.constant = load.pointer.8 @chosen\n%x: i32 = load.pointer.4 %p\n%set = is_defined @n
                %y: i32 = cast.zext %set\n%z = add %x, %y\nstore.element @out, 0, %z";
    let module = kernel(CONSTANTS, body);
    assert_eq!(words(&group(1), &module), [10]);
    assert_eq!(words(&group(1).constant(7, &[1]), &module), [21]);
}

#[test]
fn a_pointer_that_an_initialiser_stores_becomes_a_relocation() {
    let mut module = kernel(CONSTANTS, "");
    assert_eq!(initialize(&mut module.clone(), 2).unwrap_err().kind, TrapKind::StepLimit);
    initialize(&mut module, 100).unwrap();
    let globals: Vec<_> = module.globals.iter().collect();
    let GlobalKind::Variable(Variable { init: Some(data), .. }) = &globals[3].1.kind else { panic!("not a variable") };
    assert_eq!(data.pointers, [Relocation { at: 0, target: globals[2].0, offset: 0 }]);
    assert!(module.initializers.is_empty() && data.bytes.iter().all(|&byte| byte == 0));
}
