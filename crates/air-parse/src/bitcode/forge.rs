//! Bitcode as a flat list of records, and libraries around it, for the tests and the fuzzer to make files that no
//! compiler would. It is no part of the stable interface.

use super::stream::{self, Block, Record, Stream};
use super::{MAGIC, block, unwrap};
use crate::{Error, Limits};

/// One step through a bitstream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// A block with this id starts.
    Enter(u64),
    /// The innermost block ends.
    End,
    /// A code, its operands, and its blob, which is empty as a rule.
    Record(u64, Vec<u64>, Vec<u8>),
}

/// The records of a module, without abbreviations and without the block that defines those.
pub fn read(module: &[u8]) -> Result<Vec<Item>, Error> {
    let (mut stream, file) =
        unwrap(module).map(|bytes| Stream::new(bytes, &Limits::default())).map_err(|error| *error)?;
    items(&mut stream, vec![file]).map_err(|error| *error)
}

fn items(stream: &mut Stream, mut open: Vec<Block>) -> crate::error::Result<Vec<Item>> {
    let (mut items, mut record) = (Vec::new(), Record::default());
    while let Some(innermost) = open.last_mut().filter(|_| stream.remaining() > 0) {
        match stream.next(innermost, &mut record)? {
            stream::Item::Block(block::INFO) => stream.block_info(&mut record)?,
            stream::Item::Block(id) => {
                open.push(stream.enter(id)?);
                items.push(Item::Enter(id));
            }
            stream::Item::End => {
                open.pop();
                items.extend(open.last().map(|_| Item::End));
            }
            stream::Item::Record(code) => items.push(Item::Record(code, record.operands.clone(), record.blob.into())),
        }
    }
    Ok(items)
}

/// The bitcode for a list of records, without a wrapper.
pub fn write(items: &[Item]) -> Vec<u8> {
    let mut writer = Writer { bytes: MAGIC.into(), pending: 0, count: 0 };
    // For each open block, where it starts and how many abbreviations it has.
    let mut open = Vec::<(usize, u64)>::new();
    for item in items {
        let id_width = if open.is_empty() { 2 } else { Writer::ID_WIDTH };
        match (item, open.last_mut()) {
            (Item::Enter(id), _) => {
                writer.fixed(1, id_width).variable(*id, 8).variable(Writer::ID_WIDTH.into(), 4).align().fixed(0, 32);
                open.push((writer.bytes.len(), 0));
            }
            (Item::End, _) => {
                writer.fixed(0, id_width).align();
                if let Some((start, _)) = open.pop() {
                    let words = (writer.bytes.len() - start) as u32 / 4;
                    writer.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
                }
            }
            (Item::Record(code, operands, blob), Some((_, abbreviations))) if !blob.is_empty() => {
                writer.blob_record(*code, operands, blob, *abbreviations);
                *abbreviations += 1;
            }
            (Item::Record(code, operands, _), _) => {
                writer.fixed(3, id_width).variable(*code, 6).variable(operands.len() as u64, 6);
                for &operand in operands {
                    writer.variable(operand, 6);
                }
            }
        }
    }
    writer.align();
    writer.bytes
}

struct Writer {
    bytes: Vec<u8>,
    /// The `count` bits that do not fill a word yet.
    pending: u64,
    count: u32,
}

impl Writer {
    const ID_WIDTH: u32 = 6;

    fn fixed(&mut self, value: u64, width: u32) -> &mut Self {
        self.pending |= (value & ((1 << width) - 1)) << self.count;
        self.count += width;
        if self.count >= 32 {
            self.bytes.extend((self.pending as u32).to_le_bytes());
            (self.pending, self.count) = (self.pending >> 32, self.count - 32);
        }
        self
    }

    fn variable(&mut self, mut value: u64, width: u32) -> &mut Self {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width)
    }

    fn align(&mut self) -> &mut Self {
        self.fixed(0, (32 - self.count) % 32)
    }

    /// Only an abbreviation can hold a blob, so the record gets one in which all else is literal.
    fn blob_record(&mut self, code: u64, operands: &[u64], blob: &[u8], abbreviation: u64) {
        self.fixed(2, Self::ID_WIDTH).variable(operands.len() as u64 + 2, 5);
        for &literal in [code].iter().chain(operands) {
            self.fixed(1, 1).variable(literal, 8);
        }
        self.fixed(0, 1).fixed(5, 3).fixed(4 + abbreviation, Self::ID_WIDTH).variable(blob.len() as u64, 6).align();
        self.bytes.extend(blob);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }
}

/// A `.metallib` for macOS 14 that lists each `(name, type code, module)`.
pub fn metallib(functions: &[(&[u8], u8, &[u8])]) -> Vec<u8> {
    const HEADER_BYTES: usize = 0x58;
    let words = |words: &[usize]| words.iter().flat_map(|&word| (word as u64).to_le_bytes()).collect::<Vec<_>>();
    let (mut table, mut modules) = ((functions.len() as u32).to_le_bytes().to_vec(), Vec::new());
    for &(name, kind, module) in functions {
        let values = [[name, b"\0"].concat(), vec![kind], words(&[module.len()]), words(&[0, 0, modules.len()])];
        let tag = |(tag, value): (&[u8; 4], Vec<u8>)| [&tag[..], &(value.len() as u16).to_le_bytes(), &value].concat();
        let tags: Vec<u8> = [b"NAME", b"TYPE", b"MDSZ", b"OFFT"].into_iter().zip(values).flat_map(tag).collect();
        table.extend([&(tags.len() as u32 + 8).to_le_bytes(), &tags[..], b"ENDT"].concat());
        modules.extend(module);
    }
    let start = HEADER_BYTES + table.len();
    let sections =
        words(&[start + modules.len(), HEADER_BYTES, table.len() - 4, start, 0, start, 0, start, modules.len()]);
    [b"MTLB\x01\x80\x02\0\x07\0\0\x81\x0e\0\0\0", &sections[..], &table, &modules].concat()
}
