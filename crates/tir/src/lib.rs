//! A typed SSA form for GPU programs, with a text form, a verifier, analyses and an interpreter.
