//! The passes that take tir from Metal's meaning to what Vulkan offers.
