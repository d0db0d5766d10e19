//! Parses a kernel, infers what its pointers point to, and runs it.

use tir::analysis::{Cfg, Pointers, Root, infer_pointees};
use tir::interp::Run;

/// Each thread doubles a float, and a simdgroup counts the negative ones. No pointer says what it points to.
const KERNEL: &str = "tir 1
global @values device = buffer 0
global @negatives device = buffer 1

fn @double_and_count() {
  %i = position.thread_position_in_grid.x
  %p = ptr_add.4 @values, %i
  %x: f32 = load.pointer.4 %p
  %doubled = fmul %x, 2.0
  store.pointer.4 %p, %doubled
  %negative = folt %x, 0.0
  branch %negative, count, done
count:
  %lanes = simd.simd.reduce.add.all i16 1
  store.pointer.2 @negatives, %lanes
  jump done
done:
  return
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = tir::text::parse(KERNEL)?;
    tir::verify::verify(&module)?;
    println!("{module}");

    let function = &module.functions[module.entry];
    let cfg = Cfg::new(function);
    for (root, pointee) in infer_pointees(function, &cfg, &Pointers::new(&module, function, &cfg)) {
        if let Root::Global(global) = root {
            println!("@{} is best seen as an array of {}", module.globals[global].name, pointee.element(true));
        }
    }

    let run = Run::threads([4, 1, 1], [32, 1, 1]).buffer(0, &[1.5f32, -2.0, 3.0, -4.0]).buffer(1, &[0u16]);
    let outcome = run.detect_races().run(&module)?;
    println!("values: {:?}, negatives: {:?}", outcome.buffer::<f32>(0), outcome.buffer::<u16>(1));
    Ok(())
}
