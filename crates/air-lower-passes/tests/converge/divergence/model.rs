//! What a random program means: each statement runs for all of a threadgroup's threads that reach it, at once.

use super::{Action, Choice, REGISTERS, Source, Statement};
use crate::machines::Grid;

/// A bit for each thread of a threadgroup.
type Threads = u128;

struct Model {
    registers: Vec<[u32; REGISTERS]>,
    input: u32,
    round: u32,
    /// Who has left the innermost loop, and who waits for its next round.
    broken: Threads,
    continued: Threads,
}

/// The registers of each thread at its end.
pub(super) fn run(program: &[Statement], grid: Grid, input: &[u32]) -> Vec<u32> {
    let mut results = vec![[0; REGISTERS]; grid.len()];
    for group in grid.groups() {
        let registers = group.threads.iter().map(|thread| std::array::from_fn(|index| (thread.id + index) as u32));
        let input = input[group.position[0] as usize];
        let mut model = Model { registers: registers.collect(), input, round: 0, broken: 0, continued: 0 };
        model.statements(program, (1 << group.threads.len()) - 1);
        group.threads.iter().zip(model.registers).for_each(|(thread, registers)| results[thread.id] = registers);
    }
    results.into_flattened()
}

fn members(threads: Threads) -> impl Iterator<Item = usize> {
    (0..128).filter(move |thread| threads >> thread & 1 == 1)
}

impl Model {
    /// For each number, who chooses it.
    fn choose(&self, choice: Choice, active: Threads) -> [Threads; 4] {
        let mut chosen = [0; 4];
        for thread in members(active) {
            let value = match choice.source {
                Source::Register(index) => self.registers[thread][index],
                Source::Simdgroup => thread as u32 / 32,
                Source::Input => self.input,
                Source::Round => self.round,
            };
            chosen[((value ^ choice.salt).wrapping_mul(0x9e37_79b1) >> 30) as usize] |= 1 << thread;
        }
        chosen
    }

    /// Gives the threads that reach the end.
    fn statements(&mut self, statements: &[Statement], active: Threads) -> Threads {
        statements.iter().fold(active, |active, statement| self.statement(statement, active))
    }

    fn statement(&mut self, statement: &Statement, active: Threads) -> Threads {
        match statement {
            &Statement::Mix { to, from, action } => {
                let taken: Vec<u32> = members(active).map(|thread| self.take(action, from, thread, active)).collect();
                for (thread, taken) in members(active).zip(taken) {
                    self.registers[thread][to] = self.registers[thread][to].wrapping_mul(31).wrapping_add(taken);
                }
                active
            }
            Statement::If(choice, [first, second]) => {
                let [zero, one, two, three] = self.choose(*choice, active);
                self.statements(first, zero | one) | self.statements(second, two | three)
            }
            Statement::Switch(choice, [first, second]) => {
                let [zero, one, two, three] = self.choose(*choice, active);
                self.statements(first, zero | two) | self.statements(second, one) | three
            }
            Statement::Loop(choice, body) => self.repeat(self.choose(*choice, active), body, active),
            Statement::Break(choice) | Statement::Continue(choice) | Statement::Return(choice) => {
                let [leaving, ..] = self.choose(*choice, active);
                match statement {
                    Statement::Break(_) => self.broken |= leaving,
                    Statement::Continue(_) => self.continued |= leaving,
                    _ => {}
                }
                active & !leaving
            }
        }
    }

    fn repeat(&mut self, counts: [Threads; 4], body: &[Statement], mut active: Threads) -> Threads {
        let outer = (self.round, std::mem::take(&mut self.broken), self.continued);
        for (round, finished) in (0..).zip(counts) {
            (self.round, self.continued) = (round, 0);
            self.broken |= active & finished;
            active = self.statements(body, active & !finished) | self.continued;
        }
        let left = self.broken;
        (self.round, self.broken, self.continued) = outer;
        left
    }

    fn take(&self, action: Action, from: usize, thread: usize, active: Threads) -> u32 {
        let read = |other: usize| if active >> other & 1 == 1 { self.registers[other][from] } else { 0 };
        let first = thread / 32 * 32;
        match action {
            Action::Copy => read(thread),
            Action::Sum => (first..first + 32).map(read).fold(0, u32::wrapping_add),
            Action::PrefixSum => (first..thread).map(read).fold(0, u32::wrapping_add),
            Action::Shuffle(bits) | Action::Exchange(bits) | Action::Lockstep(bits) => read(thread ^ bits as usize),
        }
    }
}
