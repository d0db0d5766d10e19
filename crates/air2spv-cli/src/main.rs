//! The air2spv command: compile, inspect and run Metal libraries on Vulkan.

fn main() {}
