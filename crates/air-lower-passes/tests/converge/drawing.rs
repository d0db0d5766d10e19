//! SIMD and quad operations in a fragment function, which cannot choose its subgroups.

use air_lower_passes::{Options, Phase};
use tir::interp::{Run, Undefined};
use tir::target::Target;

use crate::machines::run_phases;

/// Each defines `%r`, from the lane's `%x`, `%odd` and `%near`.
const OPERATIONS: [&str; 9] = [
    "%r = simd.WIDTH.shuffle %x, %near",
    "%r = simd.WIDTH.shuffle_xor %x, i32 2",
    "%r = simd.WIDTH.shuffle_down %x, %near",
    "%r = simd.WIDTH.broadcast_first %x",
    "%r = simd.WIDTH.reduce.add.all %x",
    "%r = simd.WIDTH.reduce.add.exclusive %x",
    "%bits: i64 = simd.WIDTH.ballot %odd\n%r: i32 = cast.trunc %bits",
    "%all = simd.WIDTH.all %odd\n%r = select %all, i32 1, i32 2",
    "%first = simd.WIDTH.is_first\n%r = select %first, i32 1, i32 2",
];

/// The lanes take numbers from a counter, in their order. With `divergent`, every third skips the operation.
fn fragment(operation: &str, divergent: bool) -> String {
    let entry = if divergent { "branch %takes, work, done" } else { "jump work" };
    format!(
        "tir 1\nlevel lowered\ninterface (stage: Fragment)
         global @out device = buffer 0
         global @counter device = buffer 1
         fn @main() {{
           %id: i32 = atomic.add.element @counter, i32 0, i32 1
           %square = mul %id, %id
           %x = add %square, 1
           %near = urem %x, 4
           %fifth = urem %id, 5
           %odd = ne %fifth, 0
           %third = urem %id, 3
           %takes = ne %third, 0
           {entry}
         work:\n{operation}\nstore.element @out, %id, %r\njump done
         done:\nreturn
         }}"
    )
}

/// A narrow subgroup must give what a simdgroup with as many threads gives before converging.
#[test]
fn any_subgroup_acts_as_simdgroups() {
    let spellings =
        OPERATIONS.iter().flat_map(|operation| ["simd", "quad"].map(|width| operation.replace("WIDTH", width)));
    for (operation, divergent) in spellings.flat_map(|operation| [(operation.clone(), false), (operation, true)]) {
        let source = tir::text::parse(&fragment(&operation, divergent)).unwrap_or_else(|error| panic!("{error}"));
        for (size, known) in [4, 16, 32, 128].into_iter().flat_map(|size| [(size, true), (size, false)]) {
            let mut target = Target::desktop();
            target.subgroup_sizes = known.then_some((size, size));
            let mut converged = source.clone();
            run_phases(&mut converged, &[Phase::Structure, Phase::Converge], &Options::new(target));
            let run = Run::threads([size, 1, 1], [size, 1, 1]).subgroup_size(size).undefined(Undefined::Junk(1));
            let run = run.buffer(0, &[u32::MAX; 128]).buffer(1, &[0_u32]);
            let [before, after] = [&source, &converged].map(|module| run.run(module).unwrap().buffer::<u32>(0));
            assert_eq!(before, after, "{operation}, in subgroups of {size}\n{converged}");
            assert_ne!(before, [u32::MAX; 128]);
        }
    }
}
