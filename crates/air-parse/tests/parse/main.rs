//! What the parser makes of files, whole or damaged. Meaning is checked by running the result in the interpreter.

mod code;
mod forms;
mod interface;
mod intrinsics;
mod limits;
mod support;
