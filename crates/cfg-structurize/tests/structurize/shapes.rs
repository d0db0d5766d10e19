//! What familiar graphs become.

use cfg_structurize::{graphviz, structurize};
use insta::assert_snapshot;

use crate::Lists;

fn lists(successors: &[&[usize]]) -> Lists {
    Lists(successors.iter().map(|list| list.to_vec()).collect())
}

fn text(successors: &[&[usize]]) -> String {
    structurize(&lists(successors)).display(|block| block).to_string()
}

#[test]
fn a_rotated_loop_with_a_choice_needs_no_selector() {
    assert_snapshot!(text(&[&[1, 5], &[2, 3], &[4], &[4], &[1, 5], &[]]));
}

#[test]
fn early_returns_need_no_selector() {
    assert_snapshot!(text(&[&[1, 2], &[], &[3, 4], &[], &[]]));
}

#[test]
fn a_conjunction_with_an_else_needs_one_guard() {
    assert_snapshot!(text(&[&[1, 3], &[2, 3], &[4], &[4], &[]]));
}

#[test]
fn the_ways_out_of_a_loop_are_outside_it() {
    assert_snapshot!(text(&[&[1], &[2, 3], &[1, 4], &[5], &[5], &[]]));
}

#[test]
fn cases_share_an_arm_and_fall_through_a_guard() {
    assert_snapshot!(text(&[&[1, 1, 2, 3], &[2], &[3], &[]]));
}

#[test]
fn an_endless_loop_drops_what_it_never_reaches() {
    assert_snapshot!(text(&[&[1], &[0], &[1]]));
}

#[test]
fn two_entries_make_a_dispatch() {
    assert_snapshot!(text(&[&[1, 2], &[2], &[1, 3], &[]]));
}

#[test]
fn graphviz_boxes_regions_and_quotes_names() {
    let graph = lists(&[&[1], &[1, 2], &[]]);
    assert_snapshot!(graphviz(&graph, &structurize(&graph), |block| ["say \"a\"", "b\\", "c"][block]));
}
