//! Which values are the same across a simdgroup or a threadgroup.
