//! Decides whether results agree.
//!
//! Integers must be equal, and floats within two units in the last place. Where that fails, the source runs again with
//! its inexact operations [jittered](tir::interp::Run::jitter), and each number may then be off by a few times as much as
//! that moves it. So the tolerance follows from how well conditioned each output is, and an exact one stays exact.

use std::collections::BTreeMap;

use tir::interp::Outcome;
use tir::{GlobalKind, Module, Scalar, eval};

use super::case::{Buffers, Case};
use super::fields::{buffer_layout, fields};

const JITTERED_RUNS: u64 = 6;
const SPREAD_FACTOR: f64 = 4.0;

pub(super) struct Expected<'c> {
    source: &'c Module,
    case: &'c Case,
    outcome: Outcome,
    /// The type of each buffer that is declared to hold floats of one type.
    declared: BTreeMap<u32, Scalar>,
    /// The results of the jittered runs, once they are needed.
    jittered: Option<Vec<Buffers>>,
}

/// A number in a buffer.
#[derive(Clone, Copy)]
struct Cell {
    slot: u32,
    at: usize,
    ty: Scalar,
}

impl Cell {
    fn bits(self, buffers: &Buffers) -> u64 {
        buffers[&self.slot][self.at..]
            .iter()
            .take(self.ty.size() as usize)
            .rfold(0, |bits, &b| bits << 8 | u64::from(b))
    }

    fn number(self, buffers: &Buffers) -> f64 {
        let bits = self.bits(buffers);
        if self.ty.is_float() { eval::to_f64(self.ty, bits) } else { eval::signed(self.ty, bits) as f64 }
    }

    fn distance(self, a: &Buffers, b: &Buffers) -> f64 {
        match (self.number(a), self.number(b)) {
            _ if !self.ty.is_float() => {
                if self.bits(a) == self.bits(b) {
                    0.0
                } else {
                    f64::INFINITY
                }
            }
            (a, b) if a == b || a.is_nan() && b.is_nan() => 0.0,
            (a, b) => (a - b).abs().min(f64::INFINITY),
        }
    }

    /// Two units in the last place, or a denormal `f32`, which Metal may flush.
    fn slack(self, buffers: &Buffers) -> f64 {
        let (ty, magnitude) = (self.ty, self.bits(buffers) & self.ty.mask() >> 1);
        let unit = if ty.is_float() { eval::to_f64(ty, magnitude + 1) - eval::to_f64(ty, magnitude) } else { 0.0 };
        (2.0 * unit).max(f32::MIN_POSITIVE.into()).min(f64::MAX)
    }
}

impl<'c> Expected<'c> {
    /// `outcome` is that of running `source` on `case`, with races detected.
    pub(super) fn new(source: &'c Module, case: &'c Case, outcome: Outcome) -> Self {
        let declared = source.globals.values().filter_map(|global| {
            let GlobalKind::Argument(argument) = &global.kind else { return None };
            let fields = fields("", &argument.type_name, buffer_layout(argument)?);
            let ty = fields.first()?.scalar;
            (ty.is_float() && fields.iter().all(|field| field.scalar == ty)).then_some((argument.slot.fixed()?, ty))
        });
        Self { source, case, outcome, declared: declared.collect(), jittered: None }
    }

    /// The number that a byte belongs to. A byte that no store has reached stands alone.
    fn cell(&self, slot: u32, at: usize) -> Cell {
        let stores = &self.outcome.stores[&slot];
        let store = (at.saturating_sub(7)..=at).rev().find_map(|start| Some((start, (*stores.get(start)?)?)));
        let is_written = || self.outcome.buffers[&slot][at] != self.case.buffers[&slot][at];
        match (store.filter(|(start, ty)| at < start + ty.size() as usize), self.declared.get(&slot)) {
            (Some((at, ty)), _) if ty.is_float() => Cell { slot, at, ty },
            (store, Some(&ty)) if store.is_some() || is_written() => {
                Cell { slot, at: at - at % ty.size() as usize, ty }
            }
            (Some((at, ty)), _) => Cell { slot, at, ty: Scalar::int(8 * ty.size()) },
            (None, _) => Cell { slot, at, ty: Scalar::Int(8) },
        }
    }

    fn disagreements<'f>(&'f self, found: &'f Buffers) -> impl Iterator<Item = Cell> {
        let expected = &self.outcome.buffers;
        let changed = expected.iter().filter(|(slot, bytes)| found[slot] != **bytes);
        let places = changed.flat_map(move |(&slot, bytes)| {
            bytes
                .iter()
                .zip(&found[&slot])
                .enumerate()
                .filter(|(_, (a, b))| a != b)
                .map(move |(at, _)| self.cell(slot, at))
        });
        places.filter(move |cell| {
            let spread = self.jittered.iter().flatten().map(|other| cell.distance(expected, other)).fold(0.0, f64::max);
            cell.distance(expected, found) > cell.slack(expected) + SPREAD_FACTOR * spread
        })
    }

    /// Whether `found` agrees, within the tolerance known so far.
    pub(super) fn is_close(&self, found: &Buffers) -> bool {
        self.disagreements(found).next().is_none()
    }

    /// Describes where `found` is further off than rounding explains.
    pub(super) fn difference(&mut self, found: &Buffers) -> Option<String> {
        if self.jittered.is_none() && !self.is_close(found) {
            let runs = (0..JITTERED_RUNS).filter_map(|seed| {
                let run = self.case.run().max_steps(4 * self.outcome.counts.steps).jitter(seed);
                if seed % 4 < 2 { run } else { run.unfused_fma().reversed() }.run(self.source).ok()
            });
            self.jittered = Some(runs.map(|outcome| outcome.buffers).collect());
        }
        let mut disagreements = self.disagreements(found);
        let cell @ Cell { slot, at, ty } = disagreements.next()?;
        let (found, expected, bytes) =
            (cell.number(found), cell.number(&self.outcome.buffers), 1 + disagreements.count());
        Some(format!("the {ty} at byte {at} of buffer {slot} is {found:e}, not {expected:e}; {bytes} bytes differ"))
    }
}
