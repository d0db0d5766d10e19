//! Runs each arithmetic operation in the interpreter before and after it is lowered.

mod floats;
mod integers;
mod rig;
