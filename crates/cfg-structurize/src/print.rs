//! A tree as indented text, and a graph with its regions as Graphviz.

use std::fmt::{self, Display};
use std::ops::Range;

use crate::{Graph, Label, Repeat, Statement, Step, Tree};

impl<N: Copy> Tree<N> {
    /// The tree as indented text, in which `name` names the blocks. A `Goto` shows only if it sets the selector.
    pub fn display<D: Display>(&self, name: impl Fn(N) -> D) -> impl Display {
        fmt::from_fn(move |f| {
            let mut indent = 0;
            for step in self.walk() {
                if let Step::Close | Step::Leave(Statement::Branch { .. }) = step {
                    indent -= 2;
                }
                if let Some(line) = self.line(&step, &name) {
                    writeln!(f, "{}{line}", " ".repeat(indent))?;
                }
                if let Step::Open(..) | Step::Enter(Statement::Branch { .. }) = step {
                    indent += 2;
                }
            }
            Ok(())
        })
    }

    fn line<D: Display>(&self, step: &Step<N>, name: &impl Fn(N) -> D) -> Option<String> {
        let label = |label: Label| self.blocks.get(label as usize).map_or("end".into(), |&node| name(node).to_string());
        let test = |labels: &Range<Label>| match labels.len() {
            1 => format!("next == {}", label(labels.start)),
            _ => format!("next in {}..={}", label(labels.start), label(labels.end - 1)),
        };
        Some(match *step {
            Step::Enter(Statement::Block(node)) => name(*node).to_string(),
            Step::Enter(Statement::Goto { select, .. }) => format!("next = {}", label((*select)?)),
            Step::Enter(Statement::Branch { from, .. }) => format!("branch {}", name(*from)),
            Step::Open(Statement::Branch { arms, .. }, index) => format!("to {}:", name(arms[index].0)),
            Step::Open(Statement::Guard { labels, .. }, 0) => format!("if {}", test(labels)),
            Step::Open(Statement::Guard { .. }, _) => "else".into(),
            Step::Open(Statement::Loop { dispatch, .. }, _) => if *dispatch { "dispatch" } else { "do" }.into(),
            Step::Leave(Statement::Loop { headers, repeat, .. }) => match repeat {
                Repeat::Always => "forever".into(),
                Repeat::Selected(labels) => format!("while {}", test(labels)),
                Repeat::Chosen(from) => format!("while {} goes to {}", name(*from), name(headers[0])),
            },
            _ => return None,
        })
    }
}

/// Draws the reachable blocks of `graph` and their edges in Graphviz's language, with a box around each region of
/// `tree`. `name` names the blocks.
pub fn graphviz<G: Graph, D: Display>(graph: &G, tree: &Tree<G::Node>, name: impl Fn(G::Node) -> D) -> impl Display {
    let quoted = |text: String| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    fmt::from_fn(move |f| {
        writeln!(f, "digraph {{\nnode [shape=box]")?;
        for (position, step) in tree.walk().enumerate() {
            match step {
                Step::Enter(&Statement::Block(node)) => {
                    writeln!(f, "n{} [label={}]", graph.index(node), quoted(name(node).to_string()))?;
                }
                Step::Open(..) => {
                    let title = quoted(tree.line(&step, &name).unwrap_or_default());
                    writeln!(f, "subgraph cluster{position} {{ label={title}")?;
                }
                Step::Close => writeln!(f, "}}")?,
                _ => {}
            }
        }
        for &from in tree.blocks() {
            for to in graph.successors(from) {
                writeln!(f, "n{} -> n{}", graph.index(from), graph.index(to))?;
            }
        }
        writeln!(f, "}}")
    })
}
