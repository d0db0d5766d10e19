//! Analyses, folding and SSA construction, each against a slow and plain way to the same answer.

mod arithmetic;
mod graphs;
