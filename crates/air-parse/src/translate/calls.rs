//! Calls. What a callee is, is worked out once for its declaration.

use std::rc::Rc;

use tir::{Builder, Function, FunctionId, Op, Type, Value};

use super::Translator;
use crate::error::{Result, ensure, shown, unsupported};
use crate::graphics;
use crate::intrinsics::Intrinsic;
use crate::llvm::{ConstantValue, Operand};

pub(super) struct Callee {
    pub(super) params: Vec<Type>,
    pub(super) result: Type,
    pub(super) target: Target,
}

pub(super) enum Target {
    Function(FunctionId),
    Intrinsic(Intrinsic),
    Graphics(graphics::Intrinsic),
    Ray(crate::rays::Intrinsic),
    Reference(u32),
}

impl Translator<'_> {
    /// The function that a call's first operand names.
    pub(super) fn called(&self, operand: Operand) -> Result<usize> {
        let Operand::Constant(id) = operand else { return Err(unsupported("a call through a function pointer")) };
        match self.unit.stripped(id) {
            Some(ConstantValue::Function(index)) => Ok(*index),
            Some(ConstantValue::Other(what)) => Err(unsupported(*what)),
            _ => Err(unsupported("a call through a function pointer")),
        }
    }

    pub(super) fn callee(&mut self, index: usize) -> Result<Rc<Callee>> {
        if let Some(known) = &self.done.callees[index] {
            return known.clone();
        }
        let callee = self.declare(index).map(Rc::new);
        self.done.callees[index].insert(callee).clone()
    }

    fn declare(&mut self, index: usize) -> Result<Callee> {
        let source = &self.unit.functions[index];
        let refusal = || unsupported(format!("`{}`", shown(&source.name)));
        let (result, params, variadic) = self.unit.types.signature(source.ty)?;
        if variadic {
            return Err(refusal());
        }
        self.spend(params.len())?;
        self.spend_bytes(source.name.len())?;
        let params = params.iter().map(|&param| self.ty(param)).collect::<Result<Vec<_>>>()?;
        let (result, types) = (self.result_type(result)?, &self.module.types);
        let target = if source.body.is_some() {
            let id = self.module.functions.alloc(Function::new(&*source.name, &params, result));
            self.done.pending_functions.push((index, id));
            Target::Function(id)
        } else if let Some(intrinsic) = Intrinsic::decode(&source.name, &params, result, types) {
            Target::Intrinsic(intrinsic)
        } else if let Some(intrinsic) = crate::rays::Intrinsic::decode(&source.name) {
            Target::Ray(intrinsic)
        } else if let Some(reference) = super::linkable::reference(&mut self.module.interface, &source.name) {
            Target::Reference(reference)
        } else {
            Target::Graphics(graphics::Intrinsic::decode(&source.name, &params, result, types).ok_or_else(refusal)?)
        };
        Ok(Callee { params, result, target })
    }

    pub(super) fn call(
        &mut self,
        b: &mut Builder,
        callee: &Callee,
        args: &[Value],
        align: [u8; 2],
    ) -> Result<Option<Value>> {
        let types = args.iter().map(|&arg| b.ty(arg));
        ensure(types.eq(callee.params.iter().copied()), "a call's arguments do not fit the callee")?;
        let result = match &callee.target {
            Target::Function(id) => {
                b.fast = tir::FastMath::empty();
                Some(b.verbatim(Op::Call(*id), callee.result, args))
            }
            Target::Intrinsic(intrinsic) => intrinsic.expand(b, args, callee.result, align)?,
            Target::Ray(intrinsic) => intrinsic.expand(b, &self.module.types, args, callee.result)?,
            Target::Reference(index) => Some(super::linkable::call_reference(b, *index, args, callee.result)),
            Target::Graphics(intrinsic) => intrinsic.expand(self, b, args, callee.result)?,
        };
        let result = result.filter(|_| callee.result != Type::Void);
        let fits = result.map_or(Type::Void, |result| b.ty(result)) == callee.result;
        ensure(fits, "an intrinsic is declared with the wrong result")?;
        Ok(result)
    }
}
