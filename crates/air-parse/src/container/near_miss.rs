//! Says what a file is, once it has turned out not to be AIR.

use crate::NearMiss;

const MAGIC_NUMBERS: &[(&[u8], NearMiss)] = &[
    (b"\x03\x02\x23\x07", NearMiss::SpirV),
    (b"\x07\x23\x02\x03", NearMiss::SpirV),
    (b"; SPIR-V", NearMiss::SpirV),
    (b"version https://git-lfs", NearMiss::LfsPointer),
    (b"PK\x03\x04", NearMiss::Packed("zip")),
    (b"\x1f\x8b", NearMiss::Packed("gzip")),
    (b"BZh", NearMiss::Packed("bzip2")),
    (b"\xfd7zXZ", NearMiss::Packed("xz")),
    (b"\x28\xb5\x2f\xfd", NearMiss::Packed("Zstandard")),
    (b"!<arch>\n", NearMiss::Packed("static archive")),
];

const PHRASES: &[(&str, NearMiss)] = &[
    ("OpMemoryModel ", NearMiss::SpirV),
    ("<!DOCTYPE html", NearMiss::WebPage),
    ("<!doctype html", NearMiss::WebPage),
    ("<html", NearMiss::WebPage),
    ("<metal_", NearMiss::MetalSource),
    ("namespace metal", NearMiss::MetalSource),
    ("kernel void", NearMiss::MetalSource),
    ("[[kernel]]", NearMiss::MetalSource),
    ("[[buffer(", NearMiss::MetalSource),
    ("[[stage_in]]", NearMiss::MetalSource),
    ("[[position]]", NearMiss::MetalSource),
];

pub(super) fn identify(file: &[u8]) -> NearMiss {
    if file.trim_ascii().is_empty() {
        return NearMiss::Empty;
    }
    let is_text = !file.contains(&0);
    let by_magic = MAGIC_NUMBERS.iter().find(|(magic, _)| file.starts_with(magic)).map(|(_, kind)| kind);
    let has = |phrase: &str| is_text && memchr::memmem::find(file, phrase.as_bytes()).is_some();
    let by_phrase = || PHRASES.iter().find(|(phrase, _)| has(phrase)).map(|(_, kind)| kind);
    by_magic.or_else(by_phrase).cloned().unwrap_or(NearMiss::Unknown)
}
