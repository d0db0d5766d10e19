//! Metal's choices for a search, as Vulkan's ray flags.
//!
//! Each of Metal's choices is 0, 1 or 2, and most become one of two neighbouring flags. Vulkan forbids some pairs that
//! Metal allows. Each such pair either says one thing twice or rules out every hit, which a mask of zero says too.

use tir::{Binary, Builder, Compare, Value};

const OPAQUE: u64 = 0x1;
const TERMINATE_ON_FIRST_HIT: u64 = 0x4;
const CULL_BACK_FACING: u64 = 0x10;
const CULL_OPAQUE: u64 = 0x40;
const SKIP_TRIANGLES: u64 = 0x100;

/// The operands of [`tir::RayOp::Reset`] from the winding on.
pub(super) struct Choices {
    pub counterclockwise: Value,
    /// 1 for front faces, 2 for back faces.
    pub triangle_culling: Value,
    /// A bit for triangles, and one for boxes.
    pub geometry_culling: Value,
    /// 1 for what is opaque, 2 for the rest.
    pub opacity_culling: Value,
    /// Likewise.
    pub forced_opacity: Value,
    /// A bit for triangles, and one for boxes.
    pub geometry_types: Value,
    pub accepts_any: Value,
}

impl Choices {
    /// The ray flags, and whether nothing can be hit.
    pub(super) fn flags(&self, b: &mut Builder) -> (Value, Value) {
        let none = b.i32(0);
        let absent = b.not(self.geometry_types);
        let unwanted = b.or(absent, self.geometry_culling);
        let skipped = b.binary_with(Binary::And, unwanted, 3);
        let skips_all = b.compare_with(Compare::Eq, skipped, 3);
        let skipped = b.select(skips_all, none, skipped);

        // Vulkan has the flag for back faces first, and its front faces are clockwise.
        let (doubled, halved) = (
            b.add(self.triangle_culling, self.triangle_culling),
            b.binary_with(Binary::Lshr, self.triangle_culling, 1),
        );
        let swapped = b.or(doubled, halved);
        let faces = b.select(self.counterclockwise, self.triangle_culling, swapped);
        let skips_triangles = b.compare_with(Compare::Eq, skipped, 1);
        let faces = b.select(skips_triangles, none, faces);

        let is_forced = b.compare_with(Compare::Ne, self.forced_opacity, 0);
        let opacity_culling = b.select(is_forced, none, self.opacity_culling);
        let both = b.and(self.forced_opacity, self.opacity_culling);
        let culls_all = b.compare_with(Compare::Ne, both, 0);

        let first_hit = b.i32(TERMINATE_ON_FIRST_HIT as u32);
        let start = b.select(self.accepts_any, first_hit, none);
        let pairs = [
            (self.forced_opacity, OPAQUE),
            (faces, CULL_BACK_FACING),
            (opacity_culling, CULL_OPAQUE),
            (skipped, SKIP_TRIANGLES),
        ];
        let flags = pairs.into_iter().fold(start, |flags, (choice, first_flag)| {
            let pair = b.binary_with(Binary::And, choice, 3);
            let placed = b.binary_with(Binary::Mul, pair, first_flag);
            b.or(flags, placed)
        });
        (flags, b.or(skips_all, culls_all))
    }
}
