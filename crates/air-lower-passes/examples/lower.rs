//! Takes a kernel through every phase, prints it after each, and checks that it still gives the same numbers.

use air_lower_passes::{Context, Options, Phase};
use tir::interp::Run;
use tir::target::Target;

/// Odd threads triple a number of one buffer, and even threads of another, through one pointer.
const KERNEL: &str = "tir 1
global @even device = buffer 0
global @odd device = buffer 1

fn @triple() {
  %i = position.thread_position_in_grid.x
  %bit = and %i, 1
  %is_odd = ne %bit, 0
  %buffer = select %is_odd, @odd, @even
  %p = ptr_add.4 %buffer, %i
  %x: i32 = load.pointer.4 %p
  %y = mul %x, 3
  store.pointer.4 %p, %y
  return
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut module = tir::text::parse(KERNEL)?;
    let options = Options::new(Target::desktop());
    let run = Run::threads([4, 1, 1], [32, 1, 1]).buffer(0, &[1u32, 2, 3, 4]).buffer(1, &[10u32, 20, 30, 40]);
    for phase in Phase::ALL {
        phase.run(&mut module, &Context::new(&[], &options))?;
        tir::verify::verify(&module)?;
        println!("// After {phase:?}\n{module}");
        let outcome = run.run(&module)?;
        assert_eq!([outcome.buffer::<u32>(0), outcome.buffer::<u32>(1)], [[3, 2, 9, 4], [10, 60, 30, 120]]);
    }
    Ok(())
}
