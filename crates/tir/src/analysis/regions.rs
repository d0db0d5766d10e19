//! A structured function as a tree of regions.
