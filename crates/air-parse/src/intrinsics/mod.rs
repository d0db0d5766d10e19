//! The intrinsics of compute: a table for each family, in which a row has a name, a signature and an expansion.
//!
//! A declaration is looked up by its name without the types that end it. It must then fit the row's signature, so
//! expansions can rely on the number and types of their arguments.

pub(crate) mod atomic;
mod commands;
mod float;
mod integer;
mod matrix;
mod memory;
mod name;
mod rate_map;
mod signature;
mod simd;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use tir::{Builder, FastMath, Op, Scalar, Type, Types, Value};

use crate::error::{Result, unsupported};
use name::Name;

/// A row of the list of intrinsics that have a translation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Support {
    /// The names, without the types that end them. `{a,b}` stands for either.
    pub pattern: &'static str,
    /// The group that it belongs to.
    pub family: &'static str,
    /// What it does.
    pub meaning: &'static str,
    /// Whether LLVM defines it, or its spelling and operands are known from code that Apple's tools make or accept.
    pub confirmed: bool,
}

/// Every intrinsic that has a translation, family by family.
pub fn intrinsics() -> impl Iterator<Item = Support> {
    let compute = FAMILIES.iter().flat_map(|&(family, rows)| {
        rows.iter().map(move |&Row { pattern, meaning, confirmed, .. }| Support { pattern, family, meaning, confirmed })
    });
    let hints = HINTS.map(|pattern| Support { pattern, family: "Hints", meaning: "nothing", confirmed: true });
    compute.chain(hints).chain(crate::graphics::support()).chain(crate::rays::SUPPORT.iter().copied())
}

const FAMILIES: &[(&str, &[Row])] = &[
    ("Floating point", float::METAL),
    ("Conversion and packing", float::CONVERSIONS),
    ("Integers", integer::METAL),
    ("SIMD and quad groups", simd::ROWS),
    ("8×8 matrices", matrix::ROWS),
    ("Atomics and barriers", atomic::ROWS),
    ("Memory", memory::ROWS),
    ("Indirect command buffers", commands::ROWS),
    ("Rasterisation rate maps", rate_map::ROWS),
    ("LLVM's floating point", float::LLVM),
    ("LLVM's integers", integer::LLVM),
];

/// What speaks only to LLVM's optimiser or to a debugger.
const HINTS: [&str; 9] = [
    "llvm.lifetime",
    "llvm.assume",
    "llvm.dbg",
    "llvm.invariant",
    "llvm.experimental.noalias.scope.decl",
    "llvm.donothing",
    "llvm.sideeffect",
    "llvm.prefetch",
    "llvm.var.annotation",
];

/// Whether calls to a function can be left out, with their operands.
pub(crate) fn is_hint(name: &str) -> bool {
    let starts = |hint: &&str| name.strip_prefix(hint).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    name.starts_with("llvm.") && HINTS.iter().any(starts)
}

/// What an expansion gives: the result of the call, if it has one.
type Outcome = Result<Option<Value>>;

struct Row {
    pattern: &'static str,
    /// See [`signature`].
    signature: &'static str,
    meaning: &'static str,
    confirmed: bool,
    expand: fn(&mut Call) -> Outcome,
}

const fn row(
    pattern: &'static str,
    signature: &'static str,
    meaning: &'static str,
    expand: fn(&mut Call) -> Outcome,
) -> Row {
    Row { pattern, signature, meaning, confirmed: true, expand }
}

impl Row {
    const fn unconfirmed(self) -> Self {
        Self { confirmed: false, ..self }
    }
}

static ROWS_BY_NAME: LazyLock<FxHashMap<String, &'static Row>> = LazyLock::new(|| {
    let rows = FAMILIES.iter().flat_map(|(_, rows)| *rows);
    rows.flat_map(|row| name::spellings(row.pattern).into_iter().map(move |name| (name, row))).collect()
});

/// A decoded declaration.
pub(crate) struct Intrinsic {
    row: &'static Row,
    name: Name,
    /// Whether Metal has a fast form of it, and this is the other.
    precise: bool,
}

impl Intrinsic {
    /// Decodes a declaration, if a row has its name and its types.
    pub(crate) fn decode(name: &str, params: &[Type], result: Type, types: &Types) -> Option<Self> {
        let (stem, name) = Name::split(name)?;
        let row = *ROWS_BY_NAME.get(stem)?;
        // Only `float` has the two forms. For other types the flags of the call decide.
        let on_floats = params.first().and_then(|ty| ty.scalar()) == Some(Scalar::Float);
        let precise = on_floats && !name.fast && row.pattern.contains("fast_");
        signature::accepts(row.signature, params, result, types).then_some(Self { row, name, precise })
    }

    pub(crate) fn expand(&self, b: &mut Builder, args: &[Value], result: Type, align: [u8; 2]) -> Outcome {
        if self.precise {
            b.fast = FastMath::empty();
        } else if self.name.fast {
            // Kernels pass infinities to fast functions and count on the answer, so only accuracy is given up.
            b.fast |= FastMath::AFN;
        }
        (self.row.expand)(&mut Call { b, args, result, name: self.name, align })
    }
}

/// A call that is being expanded.
struct Call<'a, 'f> {
    b: &'a mut Builder<'f>,
    args: &'a [Value],
    result: Type,
    name: Name,
    /// What the first two arguments are claimed to be multiples of.
    align: [u8; 2],
}

impl Call<'_, '_> {
    /// The call is one operation on its first `count` arguments.
    fn op_on(&mut self, op: Op, count: usize) -> Outcome {
        Ok(Some(self.b.op(op, self.result, &self.args[..count])))
    }

    /// The call is one operation.
    fn op(&mut self, op: Op) -> Outcome {
        self.op_on(op, self.args.len())
    }

    /// The first `N` arguments, which the signature promises.
    fn first<const N: usize>(&self) -> [Value; N] {
        std::array::from_fn(|index| self.args[index])
    }

    /// The bits of an argument that is a constant.
    fn constant(&self, index: usize) -> Option<u64> {
        self.b.function.as_const(*self.args.get(index)?)
    }

    /// One of two things, by the `.s` or `.u` in the name.
    fn by_sign<T>(&self, signed: T, unsigned: T) -> Result<T> {
        let is_signed = self.name.signed.ok_or_else(|| unsupported("an integer intrinsic that names no sign"))?;
        Ok(if is_signed { signed } else { unsigned })
    }

    /// The components of all arguments, combined from the first on.
    fn reduce(&mut self, combine: impl Fn(&mut Builder, Value, Value) -> Value) -> Outcome {
        let mut all = tir::Values::new();
        for &arg in self.args {
            all.extend(self.b.lanes(arg));
        }
        Ok(all.into_iter().reduce(|total, lane| combine(self.b, total, lane)))
    }

    /// The result is a struct of two members.
    fn pair(&mut self, first: Value, second: Value) -> Outcome {
        Ok(Some(self.b.op(Op::Compose, self.result, &[first, second])))
    }

    /// Stores a second result through a pointer.
    fn store(&mut self, pointer: Value, value: Value) {
        let align = self.b.ty(value).bits().div_ceil(8);
        self.b.store(pointer, value, align.into());
    }
}

#[cfg(test)]
mod tests;
