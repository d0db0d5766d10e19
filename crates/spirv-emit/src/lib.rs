//! Maps structured tir to Vulkan SPIR-V.
