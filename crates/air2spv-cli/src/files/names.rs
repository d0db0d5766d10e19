//! File names for functions, whose own names cannot be trusted.

use std::collections::HashMap;

/// The most bytes of a function's name that a file name keeps. File systems allow 255.
const LONGEST: usize = 200;

/// A stem for each name. They differ even where case is ignored, and each stays inside its folder.
///
/// An ordinary name is kept. Any other keeps its ordinary characters, and gets `~` and its place in the list.
pub(crate) fn stems<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let mut uses = HashMap::<_, u32>::new();
    for name in names.clone() {
        *uses.entry(name.to_ascii_lowercase()).or_default() += 1;
    }
    let stem = |(index, name): (usize, &str)| {
        let folded = name.to_ascii_lowercase();
        if uses[&folded] == 1 && is_ordinary(&folded) {
            return name.into();
        }
        let kept: String = name.chars().take(LONGEST).map(|c| if is_plain(c) { c } else { '_' }).collect();
        format!("{kept}~{index}")
    };
    names.enumerate().map(stem).collect()
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_ordinary(name: &str) -> bool {
    let is_windows_device = matches!(name, "con" | "prn" | "aux" | "nul")
        || name.len() == 4 && (name.starts_with("com") || name.starts_with("lpt")) && name.ends_with(char::is_numeric);
    (1..=LONGEST).contains(&name.len()) && name.chars().all(is_plain) && !is_windows_device
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ordinary_names_are_kept() {
        let long = "x".repeat(10_000);
        let names = ["add_2", "../up", "Same", "same", "NUL", "a\0\u{1b}", "", "same~3", &long];
        let cut = format!("{}~8", &long[..LONGEST]);
        let expected = ["add_2", "___up~1", "Same~2", "same~3", "NUL~4", "a__~5", "~6", "same_3~7", &cut];
        assert_eq!(stems(names.into_iter()), expected);
    }
}
