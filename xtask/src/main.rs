//! The project's chores: tests, corpus runs, benchmarks and fuzzing.

fn main() {}
