//! The two attributes of parameters that matter: `byval` and `align`.

use rustc_hash::FxHashMap;

use super::{Fields, Reader, block, id};
use crate::error::{Result, invalid};
use crate::llvm::{TypeId, TypeTable};

/// The attributes of one parameter.
#[derive(Clone, Copy, Default)]
struct Group {
    param: usize,
    align: Option<u8>,
    /// Old bitcode leaves the type to the parameter's pointee.
    by_value: Option<Option<TypeId>>,
}

/// The attributes of one function or call.
#[derive(Default)]
struct List {
    align: [u8; 2],
    by_value: Vec<(usize, Option<TypeId>)>,
}

#[derive(Default)]
pub(super) struct Attributes {
    groups: FxHashMap<u64, Group>,
    lists: Vec<List>,
}

impl Attributes {
    /// Lists count from 1.
    fn list(&self, number: u64) -> Option<&List> {
        self.lists.get(id(number.checked_sub(1)?) as usize)
    }

    pub(super) fn align(&self, list: u64) -> [u8; 2] {
        self.list(list).map_or([1; 2], |list| list.align)
    }

    pub(super) fn by_value(&self, list: u64, types: &TypeTable, function: TypeId) -> Result<Vec<(usize, TypeId)>> {
        let pointee = |param: usize| {
            let ty =
                types.signature(function)?.1.get(param).ok_or_else(|| invalid("an attribute names no parameter"))?;
            types.pointee(*ty)
        };
        let params = self.list(list).into_iter().flat_map(|list| &list.by_value);
        params.map(|&(param, ty)| Ok((param, ty.map_or_else(|| pointee(param), Ok)?))).collect()
    }
}

impl Reader<'_> {
    pub(super) fn attribute_groups(&mut self) -> Result<()> {
        let mut block = self.stream.enter(block::ATTRIBUTE_GROUPS)?;
        while self.stream.record(&mut block, &mut self.record)?.is_some() {
            let mut fields = Fields(&self.record.operands);
            // Slot 0 is the result's, and the last is the function's own.
            if let (number, slot @ 1..0xffff_ffff) = (fields.next()?, fields.next()?) {
                self.attributes.groups.insert(number, group(slot as usize - 1, fields)?);
            }
        }
        Ok(())
    }

    pub(super) fn attribute_lists(&mut self) -> Result<()> {
        let mut block = self.stream.enter(block::ATTRIBUTE_LISTS)?;
        while self.stream.record(&mut block, &mut self.record)?.is_some() {
            let mut list = List { align: [1; 2], by_value: Vec::new() };
            for group in self.record.operands.iter().filter_map(|number| self.attributes.groups.get(number)) {
                if let (Some(align), Some(claim)) = (list.align.get_mut(group.param), group.align) {
                    *align = claim;
                }
                list.by_value.extend(group.by_value.map(|ty| (group.param, ty)));
            }
            self.attributes.lists.push(list);
        }
        Ok(())
    }
}

/// Each attribute is its form, its key, and in two forms a value. Those of other forms, such as strings, come last.
fn group(param: usize, mut fields: Fields) -> Result<Group> {
    const ALIGN: u64 = 1;
    const BY_VALUE: u64 = 3;
    let mut group = Group { param, ..Group::default() };
    while let Some(form @ (0 | 1 | 5 | 6)) = fields.optional() {
        let key = fields.next()?;
        let value = if matches!(form, 1 | 6) { Some(fields.next()?) } else { None };
        match key {
            ALIGN => group.align = value.map(|align| tir::Access::pointer(align.max(1)).align),
            BY_VALUE => group.by_value = Some(value.map(id)),
            _ => {}
        }
    }
    Ok(group)
}
