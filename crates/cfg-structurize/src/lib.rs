//! Turns any control-flow graph into a tree of regions without copying a block.
