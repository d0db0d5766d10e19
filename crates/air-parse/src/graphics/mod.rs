//! Textures, samplers, and the inputs and outputs of the stages that draw.

use tir::graphics::{Handle, StaticSampler};
use tir::interface::Stage;
use tir::{Builder, Type, Types, Value};

use crate::Support;
use crate::error::{Result, unsupported};
use crate::llvm::Node;
use crate::translate::{EntryPoint, Translator};

/// The intrinsics that this module translates.
pub(crate) const SUPPORT: &[Support] = &[];

/// What an argument or a member of an argument buffer is, if it is a handle.
pub(crate) fn handle(_argument: Node) -> Result<Option<Handle>> {
    Ok(None)
}

/// Fills in the stage's interface, before any input is read.
pub(crate) fn describe<'a>(_cx: &mut Translator<'a>, _entry: &EntryPoint<'a>) -> Result<()> {
    Ok(())
}

/// Reads a parameter that is no buffer, handle or thread position, if its kind is known.
pub(crate) fn input<'a>(
    _cx: &mut Translator<'a>,
    _b: &mut Builder,
    _entry: &EntryPoint<'a>,
    _argument: Node<'a>,
    _ty: Type,
) -> Result<Option<Value>> {
    Ok(None)
}

/// Writes what the AIR function has returned.
pub(crate) fn output<'a>(
    _cx: &mut Translator<'a>,
    _b: &mut Builder,
    entry: &EntryPoint<'a>,
    _result: Option<Value>,
) -> Result<()> {
    if entry.stage == Stage::Kernel { Ok(()) } else { Err(unsupported(format!("the {} stage", entry.stage))) }
}

/// What a variable describes, if it is a `constexpr` sampler. `words` are its first two integers, if it has any.
pub(crate) fn static_sampler(_name: &str, listed: bool, _words: &[u64]) -> Result<Option<StaticSampler>> {
    if listed { Err(unsupported("a `constexpr` sampler")) } else { Ok(None) }
}

/// A decoded declaration.
pub(crate) enum Intrinsic {}

impl Intrinsic {
    /// Decodes a declaration, if its name is known and its types fit.
    pub(crate) fn decode(_name: &str, _params: &[Type], _result: Type, _types: &Types) -> Option<Self> {
        None
    }

    /// Appends what a call does.
    pub(crate) fn expand(
        &self,
        _cx: &mut Translator,
        _b: &mut Builder,
        _args: &[Value],
        _result: Type,
    ) -> Result<Option<Value>> {
        match *self {}
    }
}
