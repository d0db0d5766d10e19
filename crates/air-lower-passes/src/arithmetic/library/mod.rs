//! Metal's precise functions on floats, written in `tir` text and linked into a module as calls.
//!
//! The routines assume no more of a driver than Vulkan promises: division and square roots may be a few ULP off,
//! `mul_add` may round twice, and denormals may be flushed. They use 32-bit types only. Each polynomial is a minimax
//! fit of the relative error, with its coefficients rounded to float one at a time and the rest fitted again.

use std::sync::OnceLock;

use la_arena::Arena;
use tir::{Binary, Builder, Function, FunctionId, MathFn, Op, Value};

/// A family of routines, parsed when a module first needs one of them.
struct File {
    text: &'static str,
    parsed: OnceLock<Arena<Function>>,
}

macro_rules! files {
    ($($name:ident = $path:literal),* $(,)?) => {
        $(static $name: File = File { text: include_str!($path), parsed: OnceLock::new() };)*
    };
}

files! {
    ARCS = "arcs.tir",
    EXPONENTIALS = "exponentials.tir",
    FMA = "fma.tir",
    LOGARITHMS = "logarithms.tir",
    PARTS = "parts.tir",
    QUOTIENTS = "quotients.tir",
    TRIGONOMETRY = "trigonometry.tir",
}

impl File {
    fn functions(&self) -> &Arena<Function> {
        self.parsed.get_or_init(|| tir::text::parse_functions(self.text).expect("the tests link every file"))
    }
}

/// The file that holds the routine for `op`, and the routine's name, which is the operation's.
fn routine(op: Op) -> Option<(&'static File, String)> {
    use MathFn::*;
    let function = match op {
        Op::Binary(divide @ Binary::Fdiv) => return Some((&QUOTIENTS, divide.to_string())),
        Op::Math(function) => function,
        _ => return None,
    };
    let file = match function {
        Asin | Acos | Atan | Atan2 => &ARCS,
        Exp | Exp2 | Exp10 | Sinh | Cosh | Tanh | Pow | Powr => &EXPONENTIALS,
        Fma => &FMA,
        Log | Log2 | Log10 | Asinh | Acosh | Atanh => &LOGARITHMS,
        Ldexp | FrexpFraction | FrexpExponent | Ilogb | Fmod => &PARTS,
        Sqrt | Rsqrt => &QUOTIENTS,
        Sin | Cos | Tan | Sinpi | Cospi | Tanpi => &TRIGONOMETRY,
        _ => return None,
    };
    Some((file, function.to_string()))
}

/// Copies routines into a module, each at most once.
pub(super) struct Linker<'m> {
    pub functions: &'m mut Arena<Function>,
    /// Each routine, and its copy.
    copies: Vec<(&'static Function, FunctionId)>,
    /// How many copies [`Linker::next_linked`] has given.
    handed_out: usize,
}

impl<'m> Linker<'m> {
    pub(super) fn new(functions: &'m mut Arena<Function>) -> Self {
        Self { functions, copies: Vec::new(), handed_out: 0 }
    }

    /// Appends a call to the routine for `op`, if there is one.
    pub(super) fn call(&mut self, b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
        let (file, name) = routine(op)?;
        let routine = file.functions().values().find(|function| function.name == name)?;
        let copy = self.link(file, routine);
        Some(b.op(Op::Call(copy), routine.result, args))
    }

    /// A copy that has not been given before. Routines use Metal's operations too, so each must be expanded in turn.
    pub(super) fn next_linked(&mut self) -> Option<FunctionId> {
        let &(_, copy) = self.copies.get(self.handed_out)?;
        self.handed_out += 1;
        Some(copy)
    }

    fn link(&mut self, file: &'static File, routine: &'static Function) -> FunctionId {
        if let Some(&(_, copy)) = self.copies.iter().find(|(linked, _)| std::ptr::eq(*linked, routine)) {
            return copy;
        }
        let mut function = routine.clone();
        for data in function.values.values_mut() {
            if let Op::Call(callee) = &mut data.op {
                *callee = self.link(file, &file.functions()[*callee]);
            }
        }
        let copy = self.functions.alloc(function);
        self.copies.push((routine, copy));
        copy
    }
}
