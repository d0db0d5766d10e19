//! The command line of metal2vulkan, for scripts that were written for it.

use std::ffi::OsString;
use std::process::ExitCode;

pub(crate) fn main(_arguments: Vec<OsString>) -> ExitCode {
    crate::terminal::conclude(Err(anyhow::anyhow!("the command line of metal2vulkan is not supported")))
}
