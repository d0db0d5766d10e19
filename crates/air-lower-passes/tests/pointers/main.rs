//! Simplifying, and the lowering of memory. Each program must give the expected words before and after every pass.

mod accesses;
mod rig;
mod roots;
mod simplify;
mod snapshots;
