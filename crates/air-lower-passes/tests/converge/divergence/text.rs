//! A random program as LLVM text.

use test_support::kernel_text;

use super::{Action, Choice, MOST_THREADS, REGISTERS, Source, Statement};
use crate::machines::Grid;

const BARRIER: &str = "call void @air.wg.barrier(i32 2, i32 1)";
const DECLARATIONS: &str = "declare void @air.wg.barrier(i32, i32)
    declare i32 @air.simd_sum.u.i32(i32)
    declare i32 @air.simd_prefix_exclusive_sum.u.i32(i32)
    declare i32 @air.simd_shuffle_xor.u.i32(i32, i16)\n";

#[derive(Default)]
struct Writer {
    /// What the entry block holds, and what follows it.
    entry: String,
    body: String,
    globals: String,
    names: u32,
    /// The number of each loop around the point at hand.
    loops: Vec<u32>,
}

pub(super) fn kernel(program: &[Statement], grid: Grid) -> String {
    let mut writer = Writer::default();
    writer.statements(program);
    let Writer { mut entry, body, globals, .. } = writer;
    let mut end = String::new();
    for index in 0..REGISTERS {
        entry +=
            &format!("%r{index} = alloca i32\n%s{index} = add i32 %id, {index}\nstore i32 %s{index}, ptr %r{index}\n");
        end += &format!(
            "%e{index} = load i32, ptr %r{index}
             %o{index} = getelementptr [{REGISTERS} x i32], ptr addrspace(1) %out, i32 %id, i32 {index}
             store i32 %e{index}, ptr addrspace(1) %o{index}, align 4\n"
        );
    }
    let code = format!(
        "%x = extractelement <2 x i32> %thread_position_in_grid, i32 0
         %y = extractelement <2 x i32> %thread_position_in_grid, i32 1
         %row = mul i32 %y, {}
         %id = add i32 %row, %x
         %group = extractelement <2 x i32> %threadgroup_position_in_grid, i32 0
         %input = getelementptr i32, ptr addrspace(1) %in, i32 %group
         {entry}{BARRIER}\n{body}br label %end\nend:\n{end}ret void",
        grid.threads[0]
    );
    let buffers = ["ptr addrspace(1) %out", "ptr addrspace(1) %in"];
    let positions = ["<2 x i32> %thread_position_in_grid", "<2 x i32> %threadgroup_position_in_grid"];
    let indices = ["i32 %thread_index_in_threadgroup", "i32 %simdgroup_index_in_threadgroup"];
    let count = ["<2 x i32> %threads_per_threadgroup"];
    let size = "%w = extractelement <2 x i32> %threads_per_threadgroup, i32 0
        %h = extractelement <2 x i32> %threads_per_threadgroup, i32 1\n%count = mul i32 %w, %h\n";
    let parameters = [&buffers[..], &positions, &indices, &count].concat();
    kernel_text(&parameters, &(size.to_owned() + &code), &(globals + DECLARATIONS))
}

impl Writer {
    fn fresh(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.body += text.as_ref();
        self.body.push('\n');
    }

    fn value(&mut self, instruction: impl AsRef<str>) -> String {
        let name = format!("%v{}", self.fresh());
        self.line(format!("{name} = {}", instruction.as_ref()));
        name
    }

    fn choose(&mut self, choice: Choice) -> String {
        let value = match (choice.source, self.loops.last()) {
            (Source::Register(index), _) => self.value(format!("load i32, ptr %r{index}")),
            (Source::Simdgroup, _) => "%simdgroup_index_in_threadgroup".into(),
            (Source::Input, _) => self.value("load i32, ptr addrspace(1) %input, align 4"),
            (Source::Round, Some(id)) => self.value(format!("load i32, ptr %round{id}")),
            (Source::Round, None) => "0".into(),
        };
        let salted = self.value(format!("xor i32 {value}, {}", choice.salt as i32));
        let mixed = self.value(format!("mul i32 {salted}, {}", 0x9e37_79b1_u32 as i32));
        self.value(format!("lshr i32 {mixed}, 30"))
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let (id, innermost) = (self.fresh(), self.loops.last().copied().unwrap_or(0));
        match statement {
            &Statement::Mix { to, from, action } => {
                let (own, old) =
                    (self.value(format!("load i32, ptr %r{from}")), self.value(format!("load i32, ptr %r{to}")));
                let (taken, scaled) = (self.take(action, &own), self.value(format!("mul i32 {old}, 31")));
                let mixed = self.value(format!("add i32 {scaled}, {taken}"));
                self.line(format!("store i32 {mixed}, ptr %r{to}"));
            }
            Statement::If(choice, arms) => {
                let chosen = self.choose(*choice);
                let low = self.value(format!("icmp ult i32 {chosen}, 2"));
                self.line(format!("br i1 {low}, label %first{id}, label %second{id}"));
                self.arms(id, arms);
            }
            Statement::Switch(choice, arms) => {
                let chosen = self.choose(*choice);
                let cases = format!("i32 0, label %first{id} i32 1, label %second{id} i32 2, label %first{id}");
                self.line(format!("switch i32 {chosen}, label %after{id} [{cases}]"));
                self.arms(id, arms);
            }
            Statement::Loop(choice, body) => self.repeat(id, *choice, body),
            Statement::Break(choice) => self.leave(id, *choice, &format!("after{innermost}")),
            Statement::Continue(choice) => self.leave(id, *choice, &format!("next{innermost}")),
            Statement::Return(choice) => self.leave(id, *choice, "end"),
        }
    }

    fn arms(&mut self, id: u32, arms: &[Vec<Statement>; 2]) {
        for (label, arm) in ["first", "second"].into_iter().zip(arms) {
            self.line(format!("{label}{id}:"));
            self.statements(arm);
            self.line(format!("br label %after{id}"));
        }
        self.line(format!("after{id}:"));
    }

    fn leave(&mut self, id: u32, choice: Choice, target: &str) {
        let chosen = self.choose(choice);
        let leaves = self.value(format!("icmp eq i32 {chosen}, 0"));
        self.line(format!("br i1 {leaves}, label %{target}, label %after{id}\nafter{id}:"));
    }

    fn repeat(&mut self, id: u32, choice: Choice, body: &[Statement]) {
        let count = self.choose(choice);
        self.entry += &format!("%round{id} = alloca i32\n");
        self.line(format!("store i32 0, ptr %round{id}\nbr label %head{id}\nhead{id}:"));
        let round = self.value(format!("load i32, ptr %round{id}"));
        // A masked thread with a count of its own making would never meet it.
        let more = self.value(format!("icmp ne i32 {round}, {count}"));
        self.line(format!("br i1 {more}, label %body{id}, label %after{id}\nbody{id}:"));
        self.loops.push(id);
        self.statements(body);
        self.loops.pop();
        self.line(format!("br label %next{id}\nnext{id}:"));
        let next = self.value(format!("add i32 {round}, 1"));
        self.line(format!("store i32 {next}, ptr %round{id}\nbr label %head{id}\nafter{id}:"));
    }

    fn take(&mut self, action: Action, own: &str) -> String {
        match action {
            Action::Copy => own.into(),
            Action::Sum => self.value(format!("call i32 @air.simd_sum.u.i32(i32 {own})")),
            Action::PrefixSum => self.value(format!("call i32 @air.simd_prefix_exclusive_sum.u.i32(i32 {own})")),
            Action::Shuffle(bits) => self.value(format!("call i32 @air.simd_shuffle_xor.u.i32(i32 {own}, i16 {bits})")),
            Action::Exchange(bits) => self.exchange(own, bits, BARRIER),
            Action::Lockstep(bits) => self.exchange(own, bits, ""),
        }
    }

    /// Each exchange has an array of its own, which holds zeros whenever no thread is in it.
    fn exchange(&mut self, own: &str, bits: u32, wait: &str) -> String {
        let id = self.fresh();
        let cell = |index: &str| format!("getelementptr i32, ptr addrspace(3) @tile{id}, i32 {index}");
        let clear = format!("store i32 0, ptr addrspace(3) %own{id}, align 4");
        self.globals += &format!("@tile{id} = internal addrspace(3) global [{MOST_THREADS} x i32] undef, align 4\n");
        self.entry += &format!("%own{id} = {}\n{clear}\n", cell("%thread_index_in_threadgroup"));
        let other = self.value(format!("xor i32 %thread_index_in_threadgroup, {bits}"));
        let exists = self.value(format!("icmp ult i32 {other}, %count"));
        let index = self.value(format!("select i1 {exists}, i32 {other}, i32 %thread_index_in_threadgroup"));
        let place = self.value(cell(&index));
        self.line(format!("store i32 {own}, ptr addrspace(3) %own{id}, align 4\n{wait}"));
        let found = self.value(format!("load i32, ptr addrspace(3) {place}, align 4"));
        self.line(format!("{wait}\n{clear}"));
        self.value(format!("select i1 {exists}, i32 {found}, i32 0"))
    }
}
