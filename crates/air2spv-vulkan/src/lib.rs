//! Builds Vulkan pipelines, dispatches and draws from air2spv's reflection.
