//! Compiles Metal's AIR to Vulkan SPIR-V.
