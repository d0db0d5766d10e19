//! Metal's functions, with their true values and the specification's bounds.

use std::f64::consts::PI;

use crate::format::{Format, Operands};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bound {
    Rounded,
    /// For float. For half it is 1.
    Ulp(f64),
}

/// The absolute error allowed to a fast function, given the operands, the true result and its ULP. There is none
/// outside the domain.
type Fast = fn(Operands, f64, f64) -> Option<f64>;

pub(crate) struct Function {
    pub name: &'static str,
    pub arity: usize,
    pub bound: Bound,
    pub fast: Option<Fast>,
    exact: fn(Operands) -> f64,
}

impl Function {
    pub(crate) fn reference(&self, format: Format, operands @ [x, y, z]: Operands) -> f64 {
        match (self.name, format) {
            ("fma", Format::Float) => match libm::fmaf(x as f32, y as f32, z as f32) {
                normal if normal.is_normal() => normal.into(),
                _ => (self.exact)(operands),
            },
            ("fract", _) => (self.exact)(operands).clamp(0.0, 1.0 - format.ulp(0.5)),
            _ => (self.exact)(operands),
        }
    }
}

const fn row(name: &'static str, arity: usize, bound: Bound, exact: fn(Operands) -> f64) -> Function {
    Function { name, arity, bound, exact, fast: None }
}

const fn with_fast(function: Function, fast: Fast) -> Function {
    Function { fast: Some(fast), ..function }
}

use Bound::{Rounded, Ulp};

/// Where the specification defines a fast function by a formula, the bound is what the formula inherits.
pub(crate) const FUNCTIONS: &[Function] = &[
    with_fast(row("x / y", 2, Rounded, |[x, y, _]| x / y), |[_, y, _], _, ulp| (y.abs() < 8e37).then_some(2.5 * ulp)),
    row("fma", 3, Rounded, |[x, y, z]| libm::fma(x, y, z)),
    with_fast(row("sqrt", 1, Rounded, |[x, ..]| x.sqrt()), |_, _, ulp| Some(4.5 * ulp)),
    with_fast(row("rsqrt", 1, Rounded, |[x, ..]| x.sqrt().recip()), |_, _, ulp| Some(2.0 * ulp)),
    row("fmod", 2, Rounded, |[x, y, _]| x % y),
    row("fdim", 2, Rounded, |[x, y, _]| libm::fdim(x, y)),
    row("floor", 1, Rounded, |[x, ..]| x.floor()),
    row("ceil", 1, Rounded, |[x, ..]| x.ceil()),
    row("trunc", 1, Rounded, |[x, ..]| x.trunc()),
    row("rint", 1, Rounded, |[x, ..]| x.round_ties_even()),
    row("round", 1, Rounded, |[x, ..]| x.round()),
    row("fract", 1, Rounded, |[x, ..]| if x == x + x { 0f64.copysign(x) } else { x - x.floor() }),
    with_fast(row("exp", 1, Ulp(4.0), |[x, ..]| x.exp()), |[x, ..], _, ulp| Some(exp_ulps(x) * ulp)),
    with_fast(row("exp2", 1, Ulp(4.0), |[x, ..]| x.exp2()), |[x, ..], _, ulp| Some(exp_ulps(x) * ulp)),
    with_fast(row("exp10", 1, Ulp(4.0), |[x, ..]| libm::exp10(x)), |_, want, ulp| Some(exp_ulps(want.log2()) * ulp)),
    with_fast(row("log", 1, Ulp(4.0), |[x, ..]| x.ln()), |[x, ..], _, ulp| Some(log_error(x, -21, 3.5 * ulp))),
    with_fast(row("log2", 1, Ulp(4.0), |[x, ..]| x.log2()), |[x, ..], _, ulp| Some(log_error(x, -22, 2.5 * ulp))),
    with_fast(row("log10", 1, Ulp(4.0), |[x, ..]| x.log10()), |[x, ..], _, ulp| Some(log_error(x, -23, 5.0 * ulp))),
    with_fast(row("pow", 2, Ulp(16.0), |[x, y, _]| x.powf(y)), pow_error),
    with_fast(row("powr", 2, Ulp(16.0), powr), pow_error),
    with_fast(row("sin", 1, Ulp(4.0), |[x, ..]| x.sin()), wave_error),
    with_fast(row("cos", 1, Ulp(4.0), |[x, ..]| x.cos()), wave_error),
    with_fast(row("tan", 1, Ulp(6.0), |[x, ..]| x.tan()), |operands, want, ulp| {
        wave_error(operands, want, ulp).filter(|_| want.abs() < 100.0).map(|error| 2.0 * error * (1.0 + want * want))
    }),
    row("sinpi", 1, Ulp(4.0), |[x, ..]| sinpi(x)),
    row("cospi", 1, Ulp(4.0), |[x, ..]| cospi(x)),
    row("tanpi", 1, Ulp(6.0), |[x, ..]| sinpi(x) / cospi(x)),
    row("asin", 1, Ulp(4.0), |[x, ..]| x.asin()),
    row("acos", 1, Ulp(4.0), |[x, ..]| x.acos()),
    row("atan", 1, Ulp(5.0), |[x, ..]| x.atan()),
    row("atan2", 2, Ulp(6.0), |[y, x, _]| y.atan2(x)),
    row("sinh", 1, Ulp(4.0), |[x, ..]| x.sinh()),
    row("cosh", 1, Ulp(4.0), |[x, ..]| x.cosh()),
    with_fast(row("tanh", 1, Ulp(5.0), |[x, ..]| x.tanh()), |_, _, _| Some(libm::ldexp(6.0, -24))),
    row("asinh", 1, Ulp(4.0), |[x, ..]| libm::asinh(x)),
    row("acosh", 1, Ulp(4.0), |[x, ..]| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    row("atanh", 1, Ulp(5.0), |[x, ..]| libm::atanh(x)),
];

/// Metal allows 3 near 0. Vulkan allows a little more, and lavapipe takes it.
fn exp_ulps(x: f64) -> f64 {
    (3.0 + (2.0 * x).abs().floor()).max(3.5)
}

/// An absolute error of 2^`near_one` between 1/2 and 2. Elsewhere Metal allows `log` 3 ULP and `log2` 2, which NVIDIA's
/// instruction just exceeds.
fn log_error(x: f64, near_one: i32, elsewhere: f64) -> f64 {
    if (0.5..=2.0).contains(&x) { libm::ldexp(1.0, near_one) } else { elsewhere }
}

fn pow_error([x, y, _]: Operands, want: f64, ulp: f64) -> Option<f64> {
    let of_log = log_error(x.abs(), -22, 2.0 * Format::Float.ulp(x.abs().log2()));
    let error = exp_ulps(want.abs().log2()) * ulp + (want * y).abs() * of_log;
    (error < want.abs() / 16.0).then_some(error)
}

/// Metal promises this within ±π. It is held here for the angles of rotary embeddings too.
fn wave_error([x, ..]: Operands, _: f64, _: f64) -> Option<f64> {
    (x.abs() < 1e5).then_some(libm::ldexp(1.0, -13))
}

fn powr([x, y, _]: Operands) -> f64 {
    if (y * x.ln()).is_nan() { f64::NAN } else { x.abs().powf(y) }
}

fn sinpi(x: f64) -> f64 {
    let whole = x.round();
    let sine = (PI * (x - whole)).sin();
    if sine == 0.0 { 0f64.copysign(x) } else { sine * (1.0 - 2.0 * (whole % 2.0).abs()) }
}

fn cospi(x: f64) -> f64 {
    sinpi(x.abs() % 2.0 + 0.5)
}
