//! Runs textures and the stages that draw on the device, against values that follow from Metal's rules.
//!
//! A test of something optional checks its refusal on a target without it, and its values if the device has it.

mod air;
mod fragments;
mod handles;
mod imageblocks;
mod indirect;
mod linking;
mod meshes;
mod patches;
mod probe;
mod sampling;
mod scene;
mod system;
mod texels;
mod vertices;
