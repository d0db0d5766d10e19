//! Reads an attribute of a whole patch from its buffer, as the vertex fetch would.

use tir::{Builder, Cast, MathFn, Type, Value, Values};

use super::{Texel, ValueType};

/// How the components of an attribute are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// Floats of 16 or 32 bits.
    Float,
    /// Integers without a sign.
    Uint,
    /// Integers with one.
    Sint,
    /// Integers that stand for 0 to 1.
    Unorm,
    /// Integers that stand for −1 to 1.
    Snorm,
}

/// How an attribute of whole patches lies in its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PatchAttribute {
    encoding: Encoding,
    bits: u8,
    lanes: u8,
    offset: u32,
    stride: u32,
}

impl PatchAttribute {
    /// `lanes` components of 8, 16 or 32 bits, with patch `n`'s at byte `offset + n * stride`.
    pub fn new(encoding: Encoding, bits: u8, lanes: u8, offset: u32, stride: u32) -> Self {
        Self { encoding, bits, lanes, offset, stride }
    }

    /// An array of the type.
    pub(super) fn plain(ty: ValueType) -> Self {
        let encoding = match ty.component {
            Texel::Float => Encoding::Float,
            Texel::Sint => Encoding::Sint,
            _ => Encoding::Uint,
        };
        Self::new(encoding, 32, ty.lanes, 0, 4 * u32::from(ty.lanes))
    }

    /// Whether it is a format, is aligned, and converts to the type.
    pub(super) fn gives(self, ty: ValueType) -> bool {
        let converts = ty.component == Texel::Float || self.encoding == Self::plain(ty).encoding;
        let exists = matches!(self.bits, 16 | 32) || (self.bits == 8 && self.encoding != Encoding::Float);
        converts && exists && (self.offset | self.stride).is_multiple_of(u32::from(self.bits / 8))
    }

    /// The components of a patch's attribute. Those that are not stored are 0, but a fourth is 1.
    pub(super) fn load(self, b: &mut Builder, buffer: Value, patch: Value, ty: ValueType) -> Values {
        let (size, wanted) = (self.bits / 8, if ty.component == Texel::Float { Type::F32 } else { Type::I32 });
        let start = b.ptr_add(buffer, patch, self.stride);
        let lanes = (0..ty.lanes).map(|lane| match lane {
            _ if lane < self.lanes => {
                let place = b.ptr_offset(start, i64::from(self.offset) + i64::from(lane * size));
                let stored = b.load(Type::int(self.bits.into()), place, size.into());
                self.decode(b, stored, wanted)
            }
            3 if wanted.is_float() => b.float(wanted, 1.0),
            _ => b.constant(wanted, (lane == 3).into()),
        });
        lanes.collect()
    }

    fn decode(self, b: &mut Builder, stored: Value, wanted: Type) -> Value {
        let signed = matches!(self.encoding, Encoding::Sint | Encoding::Snorm);
        if self.encoding == Encoding::Float {
            let float = b.bitcast(stored, if self.bits == 16 { Type::F16 } else { Type::F32 });
            return b.cast(Cast::Float, float, wanted);
        }
        let integer = if signed { b.resize_signed(stored, Type::I32) } else { b.resize(stored, Type::I32) };
        let number = b.cast(if signed { Cast::FromSigned } else { Cast::FromUnsigned }, integer, wanted);
        if matches!(self.encoding, Encoding::Uint | Encoding::Sint) {
            return number;
        }
        let largest = (1_u64 << (self.bits - u8::from(signed))) - 1;
        let (largest, least) = (b.float(wanted, largest as f64), b.float(wanted, -1.0));
        let fraction = b.binary(tir::Binary::Fdiv, number, largest);
        b.math(MathFn::Max, &[fraction, least])
    }
}
