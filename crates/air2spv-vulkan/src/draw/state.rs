//! The fixed-function state of a draw, in Metal's terms.

use air2spv::graphics::Comparison;
use ash::vk;

use crate::Format;

/// Declares enums whose variants stand for Vulkan's constants.
macro_rules! translated {
    ($($(#[$meta:meta])* $name:ident = $raw:ident { $($variant:ident $constant:ident),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "each is named after what Metal calls it")]
        #[non_exhaustive]
        pub enum $name { $($variant),* }

        impl $name {
            pub(super) fn raw(self) -> vk::$raw {
                match self { $(Self::$variant => vk::$raw::$constant),* }
            }
        }
    )*};
}

translated! {
    /// How vertices make primitives.
    Topology = PrimitiveTopology {
        Points POINT_LIST, Lines LINE_LIST, LineStrip LINE_STRIP, Triangles TRIANGLE_LIST, TriangleStrip TRIANGLE_STRIP,
    }
    /// Which triangles are dropped.
    Cull = CullModeFlags { None NONE, Front FRONT, Back BACK }
    /// What a colour is multiplied by when it is blended.
    BlendFactor = BlendFactor {
        Zero ZERO, One ONE, SourceAlphaSaturated SRC_ALPHA_SATURATE,
        SourceColor SRC_COLOR, OneMinusSourceColor ONE_MINUS_SRC_COLOR,
        SourceAlpha SRC_ALPHA, OneMinusSourceAlpha ONE_MINUS_SRC_ALPHA,
        DestinationColor DST_COLOR, OneMinusDestinationColor ONE_MINUS_DST_COLOR,
        DestinationAlpha DST_ALPHA, OneMinusDestinationAlpha ONE_MINUS_DST_ALPHA,
        Source1Color SRC1_COLOR, OneMinusSource1Color ONE_MINUS_SRC1_COLOR,
        Source1Alpha SRC1_ALPHA, OneMinusSource1Alpha ONE_MINUS_SRC1_ALPHA,
    }
    /// How the two weighted colours are combined.
    BlendOperation = BlendOp { Add ADD, Subtract SUBTRACT, ReverseSubtract REVERSE_SUBTRACT, Min MIN, Max MAX }
    /// What becomes of a stencil value.
    StencilOperation = StencilOp {
        Keep KEEP, Zero ZERO, Replace REPLACE, Invert INVERT,
        IncrementClamp INCREMENT_AND_CLAMP, DecrementClamp DECREMENT_AND_CLAMP,
        IncrementWrap INCREMENT_AND_WRAP, DecrementWrap DECREMENT_AND_WRAP,
    }
}

/// Where a vertex attribute is in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute {
    pub(super) format: Format,
    pub(super) buffer: u32,
    pub(super) offset: u32,
    pub(super) stride: u32,
    pub(super) per_instance: bool,
}

impl Attribute {
    /// An attribute of each vertex, in the buffer that the vertex stage has at index `buffer`.
    pub fn new(format: Format, buffer: u32, offset: u32, stride: u32) -> Self {
        Self { format, buffer, offset, stride, per_instance: false }
    }

    /// Makes it an attribute of each instance.
    pub fn per_instance(self) -> Self {
        Self { per_instance: true, ..self }
    }
}

/// How a fragment's colour is mixed with the target's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blend {
    color: [BlendFactor; 2],
    alpha: [BlendFactor; 2],
    operation: BlendOperation,
}

impl Blend {
    /// The sum of the two colours, each times its factor.
    pub fn new(source: BlendFactor, destination: BlendFactor) -> Self {
        Self { color: [source, destination], alpha: [source, destination], operation: BlendOperation::Add }
    }

    /// Gives alpha factors of its own.
    pub fn alpha(self, source: BlendFactor, destination: BlendFactor) -> Self {
        Self { alpha: [source, destination], ..self }
    }

    /// Combines them otherwise than by adding.
    pub fn operation(self, operation: BlendOperation) -> Self {
        Self { operation, ..self }
    }

    pub(super) fn raw(self) -> vk::PipelineColorBlendAttachmentState {
        vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(true)
            .src_color_blend_factor(self.color[0].raw())
            .dst_color_blend_factor(self.color[1].raw())
            .color_blend_op(self.operation.raw())
            .src_alpha_blend_factor(self.alpha[0].raw())
            .dst_alpha_blend_factor(self.alpha[1].raw())
            .alpha_blend_op(self.operation.raw())
    }
}

/// The stencil test, for both faces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stencil {
    comparison: Comparison,
    reference: u8,
    pass: StencilOperation,
    fail: StencilOperation,
}

impl Stencil {
    /// Compares `reference` with the stored value, and does `pass` to it where this and the depth test pass.
    pub fn new(comparison: Comparison, reference: u8, pass: StencilOperation) -> Self {
        Self { comparison, reference, pass, fail: StencilOperation::Keep }
    }

    /// Sets what is done where either test fails.
    pub fn on_failure(self, fail: StencilOperation) -> Self {
        Self { fail, ..self }
    }

    pub(super) fn raw(self) -> vk::StencilOpState {
        vk::StencilOpState {
            fail_op: self.fail.raw(),
            pass_op: self.pass.raw(),
            depth_fail_op: self.fail.raw(),
            compare_op: crate::sampler::comparison(self.comparison),
            compare_mask: 0xff,
            write_mask: 0xff,
            reference: self.reference.into(),
        }
    }
}

/// The pixels that clip space maps to. Depths run from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    origin: [f32; 2],
    size: [f32; 2],
}

impl Viewport {
    /// `origin` is the top left corner.
    pub fn new(origin: [f32; 2], size: [f32; 2]) -> Self {
        Self { origin, size }
    }

    /// The height is negative, since Metal's +Y points up and Vulkan's down.
    pub(super) fn raw(self) -> vk::Viewport {
        let ([x, y], [width, height]) = (self.origin, self.size);
        vk::Viewport { x, y: y + height, width, height: -height, min_depth: 0.0, max_depth: 1.0 }
    }
}
