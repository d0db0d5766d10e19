//! The type block.

use tir::Scalar;

use super::{Fields, Reader, block};
use crate::error::Result;
use crate::llvm::{Type, TypeTable};

const COUNT: u64 = 1;
const VOID: u64 = 2;
const FLOAT: u64 = 3;
const DOUBLE: u64 = 4;
const LABEL: u64 = 5;
const OPAQUE: u64 = 6;
const INTEGER: u64 = 7;
const POINTER: u64 = 8;
const HALF: u64 = 10;
const ARRAY: u64 = 11;
const VECTOR: u64 = 12;
const METADATA: u64 = 16;
const STRUCT: u64 = 18;
const NAME: u64 = 19;
const NAMED_STRUCT: u64 = 20;
const FUNCTION: u64 = 21;
const BFLOAT: u64 = 23;
const OPAQUE_POINTER: u64 = 25;

impl Reader<'_> {
    pub(super) fn types(&mut self, types: &mut TypeTable) -> Result<()> {
        let mut block = self.stream.enter(block::TYPES)?;
        while let Some(code) = self.stream.record(&mut block, &mut self.record)? {
            if !matches!(code, COUNT | NAME) {
                types.add(ty(code, Fields(&self.record.operands))?);
            }
        }
        Ok(())
    }
}

fn ty(code: u64, mut fields: Fields) -> Result<Type> {
    Ok(match code {
        VOID => Type::Void,
        HALF => Type::Float(Scalar::Half),
        BFLOAT => Type::Float(Scalar::BFloat),
        FLOAT => Type::Float(Scalar::Float),
        DOUBLE => Type::Float(Scalar::Double),
        LABEL => Type::Label,
        METADATA => Type::Metadata,
        OPAQUE => Type::Opaque,
        INTEGER => Type::Int(fields.id()?),
        POINTER => Type::Pointer { pointee: Some(fields.id()?), space: fields.optional().map_or(0, super::id) },
        OPAQUE_POINTER => Type::Pointer { pointee: None, space: fields.id()? },
        ARRAY | VECTOR => {
            let (len, element) = (fields.next()?, fields.id()?);
            match (code, fields.optional()) {
                (ARRAY, _) => Type::Array(element, len),
                (_, None | Some(0)) => Type::Vector(element, len),
                (_, Some(_scalable)) => Type::Other,
            }
        }
        STRUCT | NAMED_STRUCT => Type::Struct { packed: fields.next()? != 0, fields: fields.ids() },
        FUNCTION => Type::Function { variadic: fields.next()? != 0, result: fields.id()?, params: fields.ids() },
        _ => Type::Other,
    })
}
