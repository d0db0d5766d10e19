//! Removes every `goto` from a program in a toy language.
//!
//! `cargo run -p cfg-structurize --example toy [FILE] [--dot]` prints the structured program, or with `--dot` its graph
//! and regions for Graphviz. Each line of a program is a block: `NAME: WORK` returns, `NAME: WORK -> NEXT` jumps, and
//! `NAME: TEST -> YES NO` branches.

use std::error::Error;

use cfg_structurize::{Graph, graphviz, structurize};

const SEARCH: &str = "\
    start:   i = 0         -> test
    test:    list[i] == x? -> found step
    step:    ++i < len?    -> test missing
    found:   print(i)      -> done
    missing: print(none)   -> done
    done:    flush()";

struct Block<'a> {
    name: &'a str,
    work: &'a str,
    successors: Vec<usize>,
}

struct Program<'a>(Vec<Block<'a>>);

impl<'a> Program<'a> {
    fn parse(text: &'a str) -> Result<Self, Box<dyn Error>> {
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        let lines: Option<Vec<_>> = lines.map(|line| line.trim().split_once(':')).collect();
        let lines = lines.filter(|lines| !lines.is_empty()).ok_or("each line must start with `NAME:`")?;
        let find =
            |name| lines.iter().position(|line| line.0 == name).ok_or_else(|| format!("no block is named `{name}`"));
        let blocks = lines.iter().map(|&(name, rest)| {
            let (work, successors) = rest.split_once("->").unwrap_or((rest, ""));
            Ok(Block {
                name,
                work: work.trim(),
                successors: successors.split_whitespace().map(find).collect::<Result<_, _>>()?,
            })
        });
        blocks.collect::<Result<_, _>>().map(Self)
    }
}

impl Graph for Program<'_> {
    type Node = usize;

    fn entry(&self) -> usize {
        0
    }

    fn node_bound(&self) -> usize {
        self.0.len()
    }

    fn index(&self, block: usize) -> usize {
        block
    }

    fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.0[block].successors.iter().copied()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (flags, files): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|arg| arg == "--dot");
    let text = files.first().map_or(Ok(SEARCH.into()), std::fs::read_to_string)?;
    let program = Program::parse(&text)?;
    let tree = structurize(&program);
    if !flags.is_empty() {
        print!("{}", graphviz(&program, &tree, |block| program.0[block].name));
        return Ok(());
    }
    // A block has a line of its own, which holds its name alone.
    for line in tree.display(|block| program.0[block].name).to_string().lines() {
        match program.0.iter().find(|block| block.name == line.trim()) {
            Some(block) => println!("{line}: {}", block.work),
            None => println!("{line}"),
        }
    }
    Ok(())
}
