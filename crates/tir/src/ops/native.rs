//! Arithmetic with no more than Vulkan's guarantees. Lowering builds Metal's meaning from it.

mnemonics! {
    /// A SPIR-V or GLSL.std.450 instruction on scalars, with its loose accuracy and its undefined cases. Operands and
    /// result have one type unless noted.
    #[allow(missing_docs, reason = "each is named after its instruction")]
    pub enum NativeFn {
        Sabs,
        Smin,
        Smax,
        Umin,
        Umax,
        /// The high half of `OpUMulExtended`.
        UmulHi,
        /// The high half of `OpSMulExtended`.
        SmulHi,
        /// Of an `i32`.
        BitCount,
        /// Of an `i32`.
        BitReverse,
        /// Of an `i32`; -1 for zero.
        FindUmsb,
        /// Of an `i32`; -1 for zero.
        FindLsb,
        /// `(i32, i32 offset, i32 count)`: a field with zeros on top, undefined if it runs past the end.
        ExtractBits,
        /// `(float) -> integer`, undefined out of range.
        FloatToSigned,
        /// `(float) -> integer`, undefined out of range.
        FloatToUnsigned,
        Fnegate,
        Fabs,
        /// Within 2.5 ULP, for a divisor between 2^-126 and 2^126.
        Divide,
        /// Fused or not, as the driver likes.
        Fma,
        Nmin,
        Nmax,
        Floor,
        Ceil,
        Trunc,
        RoundEven,
        Sqrt,
        InverseSqrt,
        Exp2,
        Log2,
        Sin,
        Cos,
    }
}
