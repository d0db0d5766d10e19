//! The interpreter, which defines what each operation means.
