//! Keeps floating-point operations as exact as their flags ask.
//!
//! Vulkan assumes by default that there is no NaN, infinity or signed zero, and may fuse or regroup anything. The first
//! is switched off for the whole module, and the second for each instruction.

use spirv::{Capability, Decoration, ExecutionMode};
use tir::target::Feature;
use tir::{FastMath, Scalar, Type};

use crate::writer::{Id, Writer};

const SPECIAL_VALUES: FastMath = FastMath::NNAN.union(FastMath::NINF).union(FastMath::NSZ);
const REGROUPING: FastMath = FastMath::CONTRACT.union(FastMath::REASSOC);

/// What Metal does, as an execution mode for each type. A target that lacks one is refused only where it shows.
const MODES: [(Scalar, ExecutionMode, Capability, Feature); 5] = {
    use {Capability as C, ExecutionMode as M, Feature as F, Scalar::Float, Scalar::Half};
    [
        (Float, M::SignedZeroInfNanPreserve, C::SignedZeroInfNanPreserve, F::ShaderSignedZeroInfNanPreserveFloat32),
        (Half, M::SignedZeroInfNanPreserve, C::SignedZeroInfNanPreserve, F::ShaderSignedZeroInfNanPreserveFloat16),
        (Float, M::RoundingModeRTE, C::RoundingModeRTE, F::ShaderRoundingModeRteFloat32),
        (Half, M::RoundingModeRTE, C::RoundingModeRTE, F::ShaderRoundingModeRteFloat16),
        (Half, M::DenormPreserve, C::DenormPreserve, F::ShaderDenormPreserveFloat16),
    ]
};

pub(crate) fn declare_modes(w: &mut Writer) {
    for (scalar, mode, capability, feature) in MODES {
        if w.has_type(scalar) && w.prefer(feature) {
            w.capability(capability);
            w.mode(mode, &[scalar.bits()]);
        }
    }
}

/// Says that an operation computes with a type.
pub(crate) fn keep_special_values(w: &mut Writer, ty: Type, fast: FastMath) {
    const WHAT: &str = "NaN, infinity and signed zero without fast maths";
    match ty {
        _ if fast.contains(SPECIAL_VALUES) => {}
        Type::F32 => w.require(Feature::ShaderSignedZeroInfNanPreserveFloat32, WHAT),
        Type::F16 => w.require(Feature::ShaderSignedZeroInfNanPreserveFloat16, WHAT),
        _ => {}
    }
}

/// Keeps an arithmetic instruction apart from its neighbours. One decoration forbids both fusing and regrouping, so
/// it is left out only where both are allowed.
pub(crate) fn keep_order(w: &mut Writer, result: Id, fast: FastMath) {
    if !fast.contains(REGROUPING) {
        w.decorate(result, Decoration::NoContraction, &[]);
    }
}
