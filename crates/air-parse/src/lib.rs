//! Reads Apple's metallib containers, AIR bitcode and LLVM text into tir, without LLVM.
