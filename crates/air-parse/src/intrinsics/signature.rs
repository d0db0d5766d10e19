//! The signatures in the tables, such as `F F -> F | F -> {F,I}`.
//!
//! | term | stands for |
//! |---|---|
//! | `F`, `G` | a scalar or vector of floats |
//! | `I`, `J` | one of integers or booleans |
//! | `T`, `U` | one of either |
//! | `B`, `W` | one of booleans; one of `i32`s |
//! | `f`, `i`, `t` | a component of `F`, `I` or `T` |
//! | `bool`, `int`, `ptr`, `void` | a boolean, any wider integer, any pointer, no result |
//! | `long2`, `matrix` | two `i64`s; the 64 floats that stand for an 8×8 matrix |
//! | `{X,Y}` | a struct of two members |
//! | `...` | any further booleans and integers |
//!
//! A capital is the same type wherever it occurs in one form, and all capitals have the same number of components.

use tir::{Scalar, Type, Types};

pub(super) fn accepts(signature: &str, params: &[Type], result: Type, types: &Types) -> bool {
    signature.split(" | ").any(|form| {
        let mut bound = Bindings { letters: [None; 26], lanes: None, types };
        let (terms, returned) = form.split_once("-> ").unwrap_or((form, "void"));
        let mut params = params.iter();
        let fit = terms.split_ascii_whitespace().all(|term| match term {
            "..." => params.all(|ty| ty.is_int() && ty.lanes() == 1),
            _ => params.next().is_some_and(|&ty| bound.fits(term, ty)),
        });
        fit && params.next().is_none() && bound.fits(returned, result)
    })
}

struct Bindings<'a> {
    letters: [Option<Type>; 26],
    lanes: Option<u32>,
    types: &'a Types,
}

impl Bindings<'_> {
    fn fits(&mut self, term: &str, ty: Type) -> bool {
        match term.as_bytes() {
            b"void" => ty == Type::Void,
            b"bool" => ty == Type::BOOL,
            b"int" => matches!(ty, Type::Scalar(Scalar::Int(_))),
            b"ptr" => ty.space().is_some(),
            b"long2" => ty == Type::Vector(Scalar::Int(64), 2),
            b"matrix" => ty.is_float() && ty.lanes() == 64,
            &[letter @ b'A'..=b'Z'] => {
                let is_kind = match letter {
                    b'F' | b'G' => ty.is_float(),
                    b'I' | b'J' => ty.is_int(),
                    b'B' => ty.lane() == Type::BOOL,
                    b'W' => ty.lane() == Type::I32,
                    _ => ty.is_float() || ty.is_int(),
                };
                let same_type = *self.letters[usize::from(letter - b'A')].get_or_insert(ty) == ty;
                is_kind && same_type && *self.lanes.get_or_insert(ty.lanes()) == ty.lanes()
            }
            // Before its vector, a component can only be checked for being a number.
            &[letter @ b'a'..=b'z'] => match self.letters[usize::from(letter - b'a')] {
                Some(vector) => vector.lane() == ty,
                None => ty.lanes() == 1 && (ty.is_float() || ty.is_int()),
            },
            _ => {
                let terms = term.trim_matches(['{', '}']).split(',');
                let is_pair = matches!(ty, Type::Aggregate(_)) && self.types.member_count(ty) == 2;
                let mut members = (0..2).filter_map(|index| self.types.member(ty, index)).zip(terms);
                is_pair && members.all(|(member, term)| self.fits(term, member.ty))
            }
        }
    }
}
