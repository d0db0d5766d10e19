//! One construct through one pass.

use crate::rig::through;

/// The entry function's text.
fn after(pass: &str, text: &str) -> String {
    let printed = through(text, pass).to_string();
    printed[printed.find("fn ").unwrap()..].into()
}

#[test]
fn inlining_folds_as_it_copies() {
    let text = "fn @main() {
      call @put, @out, true
      return
    }
    fn @put(%p: ptr.device, %second: bool) {
      branch %second, step, write(%p)
    step:
      %q = ptr_add.4 %p, i32 1
      jump write(%q)
    write(%to: ptr.device):
      store.pointer.4 %to, i32 7
      return
    }";
    insta::assert_snapshot!(after("inline", text));
}

#[test]
fn a_wide_index_becomes_a_narrow_one() {
    let text = "fn @main() {
      %i = position.thread_position_in_grid.x
      %wide: i64 = cast.zext %i
      %next = add %wide, 1
      %p = ptr_add.12 @out, %next
      store.pointer.4 %p, f32 1.0
      return
    }";
    insta::assert_snapshot!(after("tidy-lowered", text));
}

#[test]
fn a_choice_of_buffers_becomes_a_switch() {
    let text = "fn @main() {
      %i = position.thread_position_in_grid.x
      %first = eq %i, 0
      %p = select %first, @a, @b
      store.pointer.1 %p, i8 1
      return
    }";
    insta::assert_snapshot!(after("tidy-lowered", text));
}
