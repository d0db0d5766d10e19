//! Maps structured tir to Vulkan SPIR-V.

#![forbid(unsafe_code)]

mod layout;

pub use layout::{Binding, Layout, ResourceKind};

/// A module as SPIR-V assembly.
pub fn disassemble(words: &[u32]) -> Result<String, impl std::error::Error + use<>> {
    use rspirv::binary::Disassemble;
    rspirv::dr::load_words(words).map(|module| module.disassemble() + "\n")
}
