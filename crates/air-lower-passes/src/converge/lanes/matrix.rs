//! Multiplies 8×8 matrices that are spread over a simdgroup.
//!
//! With its index as bits b4..b0, a lane holds the cells of row (b4 b2 b1) in column (b3 b0 0) and the next. For them it
//! needs that row of the left operand, from four lanes, and those two columns of the right one, from eight. Each
//! operand is fetched once in a block, however many products use it, and two halves travel as one word.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tir::{Binary, Builder, Cast, FastMath, Function, GroupOp, NativeFn, Op, Table, Type, Value, ValueData, Values};

use super::{Exchange, words};
use crate::converge::dispatch::Thread;

/// Which operand of a product a matrix is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Side {
    Left,
    Right,
}

/// A matrix on one side of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Operand {
    side: Side,
    /// Its two cells, where the code composes it. Otherwise the vector, twice.
    parts: [Value; 2],
}

impl Operand {
    fn both(function: &Function, product: Value) -> [Self; 2] {
        [Side::Left, Side::Right].map(|side| {
            let matrix = function[product].args[side as usize];
            let data = &function[matrix];
            Self { side, parts: if data.op == Op::Compose { [data.args[0], data.args[1]] } else { [matrix; 2] } }
        })
    }

    fn cell_type(self, function: &Function) -> Type {
        function[self.parts[0]].ty.lane()
    }

    /// How many words hold the two cells.
    fn words(self, function: &Function) -> usize {
        if self.cell_type(function) == Type::F16 { 1 } else { 2 }
    }

    fn pack(self, b: &mut Builder) -> Values {
        let [first, second] = [0, 1].map(|index| {
            let cell = b.lane(self.parts[index], index as u32);
            words::split(b, cell)[0]
        });
        if self.words(b.function) == 2 {
            return Values::from_slice(&[first, second]);
        }
        let high = b.binary_with(Binary::Shl, second, 16);
        Values::from_slice(&[b.or(first, high)])
    }

    /// The two cells in the words of one lane, as floats.
    fn unpack(self, b: &mut Builder, packed: &[Value]) -> [Value; 2] {
        let second = packed.get(1).copied().unwrap_or_else(|| b.binary_with(Binary::Lshr, packed[0], 16));
        [packed[0], second].map(|word| {
            let cell = words::join(b, &[word], self.cell_type(b.function));
            b.cast(Cast::Float, cell, Type::F32)
        })
    }
}

/// The two cells of each lane that an operand is read from.
type Cells = SmallVec<[[Value; 2]; 8]>;

struct Products<'a> {
    exchange: &'a mut dyn Exchange,
    /// The lanes that hold this lane's row, left to right, and those that hold its columns, top to bottom.
    sources: [Values; 2],
    /// The values that lie behind the point at hand.
    passed: Table<ValueData, bool>,
    /// The operands that the block at hand has fetched.
    fetched: FxHashMap<Operand, Cells>,
}

pub(super) fn lower(function: &mut Function, exchange: &mut dyn Exchange, thread: &Thread) {
    const ROW_BITS: u64 = 0b10110;
    const COLUMN_BITS: u64 = 0b01001;
    let b = &mut Builder::new(function, thread.prologue);
    let sources = [(ROW_BITS, COLUMN_BITS), (COLUMN_BITS, ROW_BITS)].map(|(fixed, free)| {
        let own = b.binary_with(Binary::And, thread.lane, fixed);
        (0..32).filter(|bits| bits & !free == 0).map(|bits| b.binary_with(Binary::Or, own, bits)).collect()
    });
    let passed = Table::new(&function.values, false);
    let mut products = Products { exchange, sources, passed, fetched: FxHashMap::default() };
    for block in function.reverse_postorder() {
        function[block].params.iter().for_each(|&param| products.passed[param] = true);
        let body = std::mem::take(&mut function[block].body);
        products.block(&mut Builder::new(function, block), &body);
    }
}

impl Products<'_> {
    fn block(&mut self, b: &mut Builder, body: &[Value]) {
        /// How many products ahead are searched for operands to fetch along.
        const LOOKAHEAD: usize = 64;
        let is_product = |value: &&Value| b.function[**value].op == Op::Group(GroupOp::MatrixMultiply);
        let products: Vec<Value> = body.iter().filter(is_product).copied().collect();
        let mut rest = &products[..];
        self.fetched.clear();
        for &value in body {
            if rest.first() == Some(&value) {
                b.origin = b.function[value].origin;
                self.fetch(b, &rest[..rest.len().min(LOOKAHEAD)]);
                self.multiply(b, value);
                rest = &rest[1..];
            }
            b.keep(value);
            self.passed[value] = true;
        }
    }

    /// Fetches the operands of the first product, and as many of the others' as cost no further wait.
    fn fetch(&mut self, b: &mut Builder, products: &[Value]) {
        let function = &*b.function;
        let (mut operands, mut words) = (SmallVec::<[Operand; 8]>::new(), 0);
        for (index, operand) in products.iter().flat_map(|&product| Operand::both(function, product)).enumerate() {
            let exists = |&part: &Value| self.passed[part] || function[part].op.is_constant();
            if index >= 2 && (words == 0 || words + operand.words(function) > self.exchange.batch()) {
                break;
            }
            if (index < 2 || operand.parts.iter().all(exists))
                && !self.fetched.contains_key(&operand)
                && !operands.contains(&operand)
            {
                operands.push(operand);
                words += operand.words(function);
            }
        }
        let mut requests = Vec::with_capacity(words);
        for operand in &operands {
            requests.extend(operand.pack(b).into_iter().map(|word| (word, &self.sources[operand.side as usize][..])));
        }
        let gathered = self.exchange.gather(b, &requests);
        let mut gathered = &gathered[..];
        for operand in operands {
            let own;
            (own, gathered) = gathered.split_at(operand.words(b.function));
            let lanes = (0..own[0].len()).map(|lane| own.iter().map(|word| word[lane]).collect::<Values>());
            self.fetched.insert(operand, lanes.map(|packed| operand.unpack(b, &packed)).collect());
        }
    }

    /// Turns a product into the composition of its two cells.
    fn multiply(&self, b: &mut Builder, product: Value) {
        let [row, columns] = Operand::both(b.function, product).map(|operand| &self.fetched[&operand]);
        let (addend, ty) = (b.function[product].args[2], b.ty(product).lane());
        b.fast = FastMath::CONTRACT;
        let cells = [0, 1].map(|column| {
            let start = b.lane(addend, column as u32);
            let start = b.cast(Cast::Float, start, Type::F32);
            let terms = row.iter().flatten().zip(columns);
            terms.fold(start, |sum, (&left, right)| b.native(NativeFn::Fma, &[left, right[column], sum]))
        });
        b.fast = FastMath::empty();
        let cells = cells.into_iter().map(|sum| b.cast(Cast::Float, sum, ty)).collect();
        let product = &mut b.function[product];
        (product.op, product.args, product.fast) = (Op::Compose, cells, FastMath::empty());
    }
}
