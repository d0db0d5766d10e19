//! Calls to functions of other modules.

use crate::Type;

/// An operation that linking resolves. Linked functions are numbered from 1, in the host's order, and 0 is none. Not in
/// lowered code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LinkOp {
    /// `() -> i32`: the number of the function that one of
    /// [`references`](crate::interface::Interface::references) names.
    Reference(u32),
    /// `(i32 number, arguments...) -> T`: calls a visible function.
    Call,
}

impl LinkOp {
    /// Whether it can have this result and these operands.
    pub fn accepts(self, result: Type, operands: &[Type]) -> bool {
        match self {
            Self::Reference(_) => result == Type::I32 && operands.is_empty(),
            Self::Call => operands.first() == Some(&Type::I32),
        }
    }
}
