//! Graphs of 100,000 blocks, on a small stack. Anything quadratic would not finish.

use cfg_structurize::{Step, structurize};

use crate::Lists;

const COUNT: usize = 100_000;
const LAST: usize = COUNT - 1;

/// Structures the graph in which the last block returns, and gives the depth of its tree.
fn depth(successors: fn(usize) -> Vec<usize>) -> u32 {
    let work = move || {
        let tree = structurize(&Lists((0..LAST).map(successors).chain([Vec::new()]).collect()));
        assert_eq!(tree.blocks().len(), COUNT);
        assert!(tree.walk().filter(|step| matches!(step, Step::Enter(_))).count() < 8 * COUNT);
        tree.depth()
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap().join().unwrap()
}

#[test]
fn a_chain_has_no_depth() {
    assert_eq!(depth(|block| vec![block + 1]), 0);
}

#[test]
fn early_exits_become_a_row_of_guards() {
    assert!(depth(|block| vec![block + 1, LAST]) < 40);
}

#[test]
fn nested_choices_are_flattened() {
    assert!(depth(|block| if block < COUNT / 2 { vec![block + 1, LAST - block] } else { vec![block + 1] }) < 40);
}

#[test]
fn nested_loops_stay_nested() {
    let nest = |block| if block < COUNT / 2 { vec![block + 1] } else { vec![LAST - block, block + 1] };
    assert_eq!(depth(nest) as usize, COUNT / 2 - 1);
}

#[test]
fn the_innermost_loop_can_leave_to_any_level() {
    let nest = |block| match block {
        _ if block == COUNT / 2 => (0..COUNT).collect(),
        _ if block < COUNT / 2 => vec![block + 1],
        _ => vec![LAST - block, block + 1],
    };
    assert!(depth(nest) as usize >= COUNT / 2);
}

#[test]
fn a_wide_switch_can_fall_through() {
    assert_eq!(depth(|block| if block == 0 { (1..COUNT).collect() } else { vec![block + 1] }), 1);
}

#[test]
fn a_ladder_with_two_entries_is_one_dispatch() {
    assert!(depth(|block| if block == 0 { vec![1, LAST - 1] } else { vec![block + 1, (block - 1).max(1)] }) < 8);
}

#[test]
fn a_tangle_stays_shallow() {
    assert!(depth(|block| vec![block + 1, 1 + (block * block * 31 + block * 7919 + 50_000) % (LAST - 1)]) < 80);
}
