//! Values that the host supplies, and reflection describes.

mnemonics! {
    /// A dimension of a grid.
    #[allow(missing_docs, reason = "the names say it")]
    pub enum Axis {
        X,
        Y,
        Z,
    }
}

impl Axis {
    /// Each axis, in order.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

/// A value that is the same for all threads. It is an `i32`, and takes no operand, unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum HostValue {
    /// The size of a whole threadgroup: a specialisation constant.
    ThreadgroupSize(Axis),
    /// The threads in the grid: a parameter of the dispatch.
    GridSize(Axis),
    /// The threadgroups in the grid: a parameter of the dispatch.
    GroupCount(Axis),
    /// The threadgroup at which this part of a split dispatch starts: a parameter of the dispatch.
    GroupBase(Axis),
    /// `(global)`: the bytes in a threadgroup buffer: a specialisation constant.
    ThreadgroupLength,
    /// `(global)`: the bytes from a buffer's descriptor to where Metal binds it: a parameter.
    BufferOffset,
    /// `(global) -> i64`: the device address at which Metal binds a buffer: a parameter.
    BufferAddress,
    /// `(global)`: 1 if nothing is bound to a buffer, and otherwise 0: a parameter.
    BufferUnbound,
    /// `(global, i32 element)`: a word about a bound texture or sampler that Vulkan cannot be asked for: a parameter.
    HandleState,
}
