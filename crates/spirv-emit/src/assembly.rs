//! SPIR-V as text.

use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_words};
use rspirv::dr::{Instruction, Loader, ModuleHeader};

/// A module as SPIR-V assembly.
pub fn disassemble(words: &[u32]) -> Result<String, impl std::error::Error + use<>> {
    let mut reader = Reader { loader: Loader::new(), modes: Vec::new() };
    parse_words(words, &mut reader).map(|()| {
        let mut module = reader.loader.module();
        module.execution_modes.extend(reader.modes);
        module.disassemble() + "\n"
    })
}

/// `rspirv`'s loader, which has no place for `OpExecutionModeId`.
struct Reader {
    loader: Loader,
    modes: Vec<Instruction>,
}

impl Consumer for Reader {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        if instruction.class.opcode != spirv::Op::ExecutionModeId {
            return self.loader.consume_instruction(instruction);
        }
        self.modes.push(instruction);
        ParseAction::Continue
    }
}
