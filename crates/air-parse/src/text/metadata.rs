//! Metadata.

use super::Parser;
use super::lexer::{Token, name, unescape};
use crate::error::Result;
use crate::llvm::{Location, Metadata, MetadataId, MetadataTable};

fn is_number(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_digit())
}

impl<'a> Parser<'_, 'a> {
    /// `!0 = ...` or `!name = !{...}`, from the equals sign.
    pub(super) fn metadata_definition(&mut self, written: &'a str, at: usize) -> Result<()> {
        self.lex.expect('=')?;
        self.lex.word("distinct");
        let item = self.metadata_item()?;
        if is_number(written) {
            let fresh = || self.unit.metadata.add(Metadata::Other);
            let id = self.reader.metadata_names.defined(written.into(), at, &self.lex, fresh)?;
            self.unit.metadata.items[id as usize] = item;
        } else if let Metadata::Tuple(operands) = item {
            self.unit.metadata.names.push((name(written), operands));
        }
        Ok(())
    }

    /// An operand of a tuple, or what is attached to an instruction.
    pub(super) fn metadata(&mut self) -> Result<MetadataId> {
        match self.lex.token {
            Token::Metadata(written) if is_number(written) => {
                let fresh = || self.unit.metadata.add(Metadata::Other);
                let id = self.reader.metadata_names.used(written.into(), self.lex.start, fresh);
                self.lex.advance();
                Ok(id)
            }
            Token::Word("null") => self.lex.skip().map(|()| MetadataTable::NULL),
            Token::Metadata(_) | Token::Mark('!') => {
                self.nested(Self::metadata_item).map(|item| self.unit.metadata.add(item))
            }
            _ => self.typed_constant().map(MetadataTable::of_constant),
        }
    }

    fn metadata_item(&mut self) -> Result<Metadata<'a>> {
        if let Token::Metadata(kind) = self.lex.token {
            self.lex.advance();
            return self.debug_information(kind);
        }
        self.lex.expect('!')?;
        if self.lex.mark('{') {
            let operands = self.list('}', Self::metadata)?;
            return Ok(Metadata::Tuple(self.unit.metadata.add_operands(operands)));
        }
        Ok(Metadata::String(unescape(self.lex.string()?)))
    }

    /// The fields of a node such as `!DILocation(line: 3, scope: !7)`.
    fn debug_information(&mut self, kind: &str) -> Result<Metadata<'a>> {
        let mut place = Location { line: 0, column: 0, scope: MetadataTable::NULL };
        let mut file = MetadataTable::NULL;
        self.lex.expect('(')?;
        while !self.lex.mark(')') {
            let field = self.lex.token;
            self.lex.skip()?;
            match field {
                _ if !self.reader.locations => {}
                Token::Label("line") => place.line = self.lex.number()?,
                Token::Label("column") => place.column = self.lex.number()?,
                Token::Label("scope") => place.scope = self.metadata()?,
                Token::Label("file") => file = self.metadata()?,
                Token::Label("filename") => {
                    file = self.unit.metadata.add(Metadata::String(unescape(self.lex.string()?)))
                }
                _ => {}
            }
        }
        Ok(match kind {
            "DILocation" => Metadata::Location(place),
            "DIFile" => Metadata::File(file),
            "DISubprogram" | "DILexicalBlock" | "DILexicalBlockFile" => Metadata::Scope(file),
            _ => Metadata::Other,
        })
    }
}
