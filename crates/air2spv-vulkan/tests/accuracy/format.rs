//! Half and float: their inputs, and errors in units in the last place.

use half::f16;

/// The operands of a function. Those that it does not take are ignored.
pub(crate) type Operands = [f64; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Half,
    Float,
}

impl Format {
    /// How LLVM spells the type, the integer of its width, and the suffix of intrinsics.
    pub(crate) fn names(self) -> (&'static str, &'static str, &'static str) {
        if self == Self::Half { ("half", "i16", "f16") } else { ("float", "i32", "f32") }
    }

    /// The digits after the point, and the greatest exponent.
    fn shape(self) -> (i32, i32) {
        if self == Self::Half { (10, 15) } else { (23, 127) }
    }

    pub(crate) fn decode(self, bits: u64) -> f64 {
        if self == Self::Half { f16::from_bits(bits as u16).to_f64() } else { f32::from_bits(bits as u32).into() }
    }

    pub(crate) fn encode(self, x: f64) -> u64 {
        let float = self.nearest(x) as f32;
        if self == Self::Half { f16::from_f32(float).to_bits().into() } else { float.to_bits().into() }
    }

    pub(crate) fn ulp(self, x: f64) -> f64 {
        let (digits, top) = self.shape();
        libm::ldexp(1.0, libm::ilogb(x).clamp(1 - top, top) - digits)
    }

    /// The power of two at which numbers become infinite.
    fn overflow(self) -> f64 {
        libm::ldexp(2.0, self.shape().1)
    }

    fn least_normal(self) -> f64 {
        libm::ldexp(2.0, -self.shape().1)
    }

    pub(crate) fn is_normal(self, x: f64) -> bool {
        (self.least_normal()..self.overflow()).contains(&x.abs())
    }

    pub(crate) fn nearest(self, x: f64) -> f64 {
        let rounded = (x / self.ulp(x)).round_ties_even() * self.ulp(x);
        if rounded.abs() >= self.overflow() { f64::INFINITY.copysign(x) } else { rounded }
    }

    /// Metal lets denormals be flushed. Only floats are excused here.
    fn may_flush(self, x: f64) -> bool {
        self == Self::Float && x != 0.0 && x.abs() < self.least_normal()
    }

    /// The operands, with each denormal as it is or as a zero of either sign.
    pub(crate) fn readings(self, [x, y, z]: Operands) -> impl Iterator<Item = Operands> {
        let of = move |x| [x, 0.0, -0.0].into_iter().take(if self.may_flush(x) { 3 } else { 1 });
        of(x).flat_map(move |x| of(y).flat_map(move |y| of(z).map(move |z| [x, y, z])))
    }

    /// How many ULP `got` is from the true result, or from its rounding. A wrong special value is infinitely far.
    pub(crate) fn error(self, got: f64, want: f64, rounded: bool) -> f64 {
        if self.may_flush(want) && got.abs() <= self.least_normal() {
            return 0.0;
        }
        if got.is_nan() || !want.is_normal() {
            let same = got.to_bits() == self.nearest(want).to_bits() || got.is_nan() && want.is_nan();
            return if same { 0.0 } else { f64::INFINITY };
        }
        let want = if rounded { self.nearest(want) } else { want };
        let finite = |x: f64| x.clamp(-self.overflow(), self.overflow());
        (finite(got) - finite(want)).abs() / self.ulp(want)
    }

    /// Every combination of special values, every half if there is one operand, and `count` seeded inputs.
    pub(crate) fn inputs(self, arity: usize, count: usize) -> Vec<Operands> {
        let greatest = self.overflow() - self.ulp(self.overflow());
        let (least, tiny) = (self.least_normal(), self.ulp(0.0));
        let specials = [0.0, tiny, least, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, greatest, f64::INFINITY, f64::NAN];
        let specials: Vec<_> = specials.into_iter().flat_map(|x| [x, -x]).collect();
        let combination = |n: usize| [0, 1, 2].map(|place| specials[n / specials.len().pow(place) % specials.len()]);
        let mut inputs: Vec<_> = (0..specials.len().pow(arity as u32)).map(combination).collect();
        if arity == 1 && self == Self::Half {
            inputs.extend((0..=0xffff).map(|bits| [self.decode(bits), 1.0, 1.0]));
        } else {
            // These are the floats nearest to multiples of pi/2.
            inputs.extend([252.898_21, 2.199_938_5e10, 7.729_179e28].map(|x| [self.nearest(x), 1.0, 1.0]));
            let mut rng = fastrand::Rng::with_seed(arity as u64);
            inputs.extend((0..count).map(|_| self.related(&mut rng, arity)));
        }
        // Metal has no signalling NaN.
        inputs.iter().map(|operands| operands.map(|x| if x.is_nan() { f64::NAN } else { x })).collect()
    }

    /// Operands that are unrelated, or make a power that nearly overflows, or a product that a sum nearly cancels.
    fn related(self, rng: &mut fastrand::Rng, arity: usize) -> Operands {
        let [x, y, z] = [(); 3].map(|()| self.number(rng));
        let operands = match (arity, rng.u8(..4)) {
            (2, 0) => [x, (2.0 * rng.f64() - 1.0) * f64::from(self.shape().1) / x.abs().log2(), z],
            (3, 0) => [x, y, -x * y],
            (3, 1) => [x, y, libm::ldexp(x * y * z, rng.i32(-50..30))],
            _ => [x, y, z],
        };
        operands.map(|x| self.nearest(x))
    }

    fn number(self, rng: &mut fastrand::Rng) -> f64 {
        let size = match rng.u8(..7) {
            0 | 1 => self.decode(rng.u64(..)),
            2 => rng.f64() * 2.0,
            3 => libm::ldexp(rng.f64(), rng.i32(-8..9)),
            4 => 1.0 + libm::ldexp(rng.f64() - 0.5, rng.i32(-24..0)),
            5 => f64::from(rng.u32(..200)) / 2.0,
            // Few bits make ties.
            _ => (0..3).map(|_| libm::ldexp(1.0, -rng.i32(0..=self.shape().0))).sum::<f64>() + 1.0,
        };
        self.nearest(if rng.bool() { size } else { -size })
    }
}
