//! The parts of an intrinsic's name.

/// What starts the functions that Apple's driver links in, such as `___metal_ilogb_float`.
const RUNTIME: &str = "___metal_";

/// What a name says besides which row it is.
#[derive(Clone, Copy, Default)]
pub(super) struct Name {
    /// It is of Metal's `fast` namespace.
    pub(super) fast: bool,
    /// It spans a quad, not a simdgroup.
    pub(super) quad: bool,
    /// Whether the stem ends in `.s` or in `.u`.
    pub(super) signed: Option<bool>,
    /// The same for what follows the first type. Only conversions have that, for their source.
    pub(super) source_signed: Option<bool>,
    /// The width of the integers that the first type points to.
    pub(super) pointee_bits: Option<u32>,
}

impl Name {
    /// Splits off the stem: what comes before the first type. AIR's names have only types and kinds after that.
    pub(super) fn split(name: &str) -> Option<(&str, Self)> {
        if let Some(rest) = name.strip_prefix(RUNTIME) {
            let stem = &name[..RUNTIME.len() + rest.find('_').unwrap_or(rest.len())];
            return Some((stem, Self::default()));
        }
        let length: usize = name.split('.').take_while(|part| !is_type(part)).map(|part| part.len() + 1).sum();
        let (stem, rest) = name.split_at(length.checked_sub(1)?);
        let rest = || rest.split('.').skip(1);
        if stem.starts_with("air.") && !rest().all(|part| is_type(part) || matches!(part, "s" | "u" | "f")) {
            return None;
        }
        let name = Self {
            fast: stem.starts_with("air.fast_"),
            quad: stem.starts_with("air.quad_"),
            signed: stem.rsplit('.').next().and_then(sign),
            source_signed: rest().find_map(sign),
            pointee_bits: rest().next().and_then(|ty| ty.strip_prefix('p')?.split_once('i')?.1.parse().ok()),
        };
        Some((stem, name))
    }
}

fn sign(part: &str) -> Option<bool> {
    matches!(part, "s" | "u").then(|| part == "s")
}

/// Whether a part is a mangled type, such as `i32`, `v4f16` or `p1i8`.
fn is_type(part: &str) -> bool {
    fn after_number(text: &str) -> Option<&str> {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        (rest.len() < text.len()).then_some(rest)
    }
    let scalar = part.strip_prefix('v').and_then(after_number).unwrap_or(part);
    let width = scalar.strip_prefix("bf").or_else(|| scalar.strip_prefix(['i', 'u', 'f']));
    width.and_then(after_number) == Some("") || scalar.strip_prefix('p').and_then(after_number).is_some()
}

/// The names that a pattern with `{a,b}` in it stands for.
pub(super) fn spellings(pattern: &str) -> Vec<String> {
    let parts = pattern.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    let Some((before, (choices, after))) = parts else { return vec![pattern.into()] };
    let endings = spellings(after);
    choices.split(',').flat_map(|choice| endings.iter().map(move |ending| [before, choice, ending].concat())).collect()
}
