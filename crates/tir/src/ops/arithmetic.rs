//! Arithmetic with Metal's meaning.

bitflags::bitflags! {
    /// What a floating-point operation may neglect. Without these it keeps NaN, infinity, signed zero and its order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FastMath: u8 {
        /// It may be regrouped.
        const REASSOC = 1;
        /// No operand or result is NaN.
        const NNAN = 2;
        /// No operand or result is infinite.
        const NINF = 4;
        /// The sign of a zero does not matter.
        const NSZ = 8;
        /// A division may be a multiplication by the reciprocal.
        const ARCP = 16;
        /// A product and a sum may be fused.
        const CONTRACT = 32;
        /// A library function needs only the accuracy of Metal's `fast` namespace.
        const AFN = 64;
    }
}

mnemonics! {
    /// An operation on two values of one type. Integers wrap, and booleans are integers of one bit until lowered, when
    /// only `And`, `Or` and `Xor` take them. Dividing an integer by zero, or shifting by its width or more, gives any
    /// value.
    #[allow(missing_docs, reason = "each is named after its LLVM instruction")]
    pub enum Binary {
        Add,
        Sub,
        Mul,
        Udiv,
        Sdiv,
        Urem,
        /// Has the sign of the dividend. Not in lowered code.
        Srem,
        And,
        Or,
        Xor,
        Shl,
        Lshr,
        Ashr,
        Fadd,
        Fsub,
        Fmul,
        /// Correctly rounded, unless fast maths allows otherwise. Not in lowered code.
        Fdiv,
    }

    /// A comparison. Swapping the operands gives the "greater" forms. Integer ones also take pointers.
    pub enum Compare {
        /// Equal.
        Eq,
        /// Not equal.
        Ne,
        /// Less, unsigned.
        Ult,
        /// Less or equal, unsigned.
        Ule,
        /// Less, signed.
        Slt,
        /// Less or equal, signed.
        Sle,
        /// Equal, and neither is NaN.
        Foeq,
        /// Not equal, and neither is NaN.
        Fone,
        /// Less, and neither is NaN.
        Folt,
        /// Less or equal, and neither is NaN.
        Fole,
        /// Neither is NaN.
        Ford,
        /// Equal, or either is NaN.
        Fueq,
        /// Not equal, or either is NaN.
        Fune,
        /// Less, or either is NaN.
        Fult,
        /// Less or equal, or either is NaN.
        Fule,
        /// Either is NaN.
        Funo,
    }

    /// A conversion, by component but for `Bits`. Lowered code converts no booleans.
    pub enum Cast {
        /// To a narrower integer.
        Trunc,
        /// To a wider integer, with zeros.
        Zext,
        /// To a wider integer, with the sign.
        Sext,
        /// To another floating-point type, to nearest even.
        Float,
        /// From a signed integer, to nearest even.
        FromSigned,
        /// From an unsigned integer, to nearest even.
        FromUnsigned,
        /// To a signed integer, towards zero. It saturates, and NaN gives 0. Not in lowered code.
        ToSigned,
        /// To an unsigned integer, likewise. Not in lowered code.
        ToUnsigned,
        /// The same bits as another type of the same total width, the first component lowest. It also turns a pointer
        /// into an `i64`, an `i64` into a pointer, and a pointer into one of another space.
        Bits,
    }

    /// Metal's integer library. Operands and result have one type unless noted. `S` and `U` give the signedness.
    #[allow(missing_docs, reason = "each is named after its Metal function")]
    pub enum IntFn {
        Abs,
        Smin,
        Smax,
        Umin,
        Umax,
        SabsDiff,
        UabsDiff,
        SaddSat,
        UaddSat,
        SsubSat,
        UsubSat,
        SmadSat,
        UmadSat,
        Shadd,
        Uhadd,
        Srhadd,
        Urhadd,
        SmulHi,
        UmulHi,
        /// Gives the width for zero.
        Clz,
        /// Gives the width for zero.
        Ctz,
        Popcount,
        ReverseBits,
        Bswap,
        /// `(high, low, count)`: the high half of the pair, shifted left by the count modulo the width.
        Fshl,
        /// `(high, low, count)`: the low half of the pair, shifted right by the count modulo the width.
        Fshr,
        /// `(x, i32 offset, i32 count)`.
        SextractBits,
        /// `(x, i32 offset, i32 count)`.
        UextractBits,
        /// `(base, insert, i32 offset, i32 count)`.
        InsertBits,
    }

    /// Metal's floating-point library. Operands and result have one type unless noted. A function is precise unless
    /// its value has [`FastMath::AFN`].
    #[allow(missing_docs, reason = "each is named after its Metal function")]
    pub enum MathFn {
        Neg,
        Abs,
        Copysign,
        Sign,
        Floor,
        Ceil,
        Trunc,
        Rint,
        Round,
        Fract,
        /// Of a NaN and a number, the number.
        Min,
        /// Of a NaN and a number, the number.
        Max,
        Median3,
        Clamp,
        Saturate,
        Mix,
        Fdim,
        Fmod,
        Fma,
        /// `a * b + c`, fused or not.
        MulAdd,
        Nextafter,
        /// `(x, i32 exponent)`.
        Ldexp,
        /// The fraction that `frexp` returns.
        FrexpFraction,
        /// `(x) -> i32`: the exponent that `frexp` stores.
        FrexpExponent,
        /// `(x) -> i32`.
        Ilogb,
        Sqrt,
        Rsqrt,
        Exp,
        Exp2,
        Exp10,
        Log,
        Log2,
        Log10,
        Pow,
        Powr,
        Sin,
        Cos,
        Tan,
        Sinpi,
        Cospi,
        Tanpi,
        Asin,
        Acos,
        Atan,
        Atan2,
        Sinh,
        Cosh,
        Tanh,
        Asinh,
        Acosh,
        Atanh,
        /// `(vector, vector) -> scalar`.
        Dot,
    }

    /// A format that packs a vector of floats or halves into an integer, the first component lowest.
    #[allow(missing_docs, reason = "each is named after its Metal format")]
    pub enum Packing {
        Unorm4x8,
        Snorm4x8,
        Srgb4x8,
        Unorm2x16,
        Snorm2x16,
        Unorm565,
        Rgb10a2,
        SnormRgb10a2,
        Rg11b10f,
        Rgb9e5,
    }
}

/// How one component of a [`Packing`] is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// 0 to 1, in even steps.
    Unorm,
    /// -1 to 1, in even steps.
    Snorm,
    /// 0 to 1, in steps that look even.
    Srgb,
    /// A half without its sign and its lowest bits.
    Float,
    /// A multiple of the power of two that the format's top five bits give.
    Shared,
}

impl Packing {
    /// The code and the width of each component, from the lowest bits up.
    pub fn components(self) -> &'static [(Code, u32)] {
        use Code::{Float, Shared, Snorm, Srgb, Unorm};
        match self {
            Self::Unorm4x8 => &[(Unorm, 8); 4],
            Self::Snorm4x8 => &[(Snorm, 8); 4],
            Self::Srgb4x8 => &[(Srgb, 8), (Srgb, 8), (Srgb, 8), (Unorm, 8)],
            Self::Unorm2x16 => &[(Unorm, 16); 2],
            Self::Snorm2x16 => &[(Snorm, 16); 2],
            Self::Unorm565 => &[(Unorm, 5), (Unorm, 6), (Unorm, 5)],
            Self::Rgb10a2 => &[(Unorm, 10), (Unorm, 10), (Unorm, 10), (Unorm, 2)],
            Self::SnormRgb10a2 => &[(Snorm, 10), (Snorm, 10), (Snorm, 10), (Snorm, 2)],
            Self::Rg11b10f => &[(Float, 11), (Float, 11), (Float, 10)],
            Self::Rgb9e5 => &[(Shared, 9); 3],
        }
    }
}

impl MathFn {
    /// Whether each component of the result depends only on the same component of each operand.
    pub fn is_componentwise(self) -> bool {
        self != Self::Dot
    }
}

impl Binary {
    /// Whether the operands can be swapped.
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::Fadd | Self::Fmul)
    }
}
