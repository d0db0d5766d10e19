//! Where instructions come from.

use rustc_hash::FxHashMap;
use tir::{Origin, OriginId, Symbol};

use super::Translator;
use crate::error::Result;
use crate::llvm::{Location, MetadataId, Node};

/// The origins of one function.
pub(super) struct Origins {
    /// That of an instruction without a place.
    pub(super) whole: OriginId,
    places: FxHashMap<Location, OriginId>,
    files: FxHashMap<MetadataId, Symbol>,
}

impl Translator<'_> {
    pub(super) fn origin(&mut self, function: &str) -> Result<OriginId> {
        self.spend_bytes(function.len())?;
        let function = self.symbol(function);
        Ok(self.module.add_origin(Origin { function, location: None }))
    }
}

impl Origins {
    pub(super) fn new(whole: OriginId) -> Self {
        Self { whole, places: FxHashMap::default(), files: FxHashMap::default() }
    }

    /// Line 0 is LLVM's word for no place.
    pub(super) fn at(&mut self, cx: &mut Translator, place: Location) -> Result<OriginId> {
        if let Some(&known) = self.places.get(&place) {
            return Ok(known);
        }
        let Some(file) = cx.unit.node(place.scope).file().filter(|_| place.line > 0) else { return Ok(self.whole) };
        let location = Some((self.file(cx, file)?, place.line, place.column));
        let function = cx.module.origins[self.whole.0 as usize].function;
        let origin = cx.module.add_origin(Origin { function, location });
        self.places.insert(place, origin);
        Ok(origin)
    }

    fn file(&mut self, cx: &mut Translator, name: Node) -> Result<Symbol> {
        if let Some(&known) = self.files.get(&name.id()) {
            return Ok(known);
        }
        let text = name.str().unwrap_or_default();
        cx.spend_bytes(text.len())?;
        Ok(*self.files.entry(name.id()).or_insert(cx.symbol(text)))
    }
}
