//! Every form of a file gives the same module, and what is no AIR is told for what it is.

use air_parse::forge::{self, Item};
use air_parse::{Contents, Error, Format, Limits, NearMiss, Options};
use proptest::prelude::*;
use tir::interface::Stage;

use crate::support::{TOUR, TOUR_BITCODE, error, kernel, parse};

const KERNEL: u8 = 2;
const MACH_O: &[u8] = b"\xcf\xfa\xed\xfe\x0c\0\0\x01 load commands, and the letters MTLB in a name ";

fn open(file: &[u8]) -> Contents {
    air_parse::open(file, &Limits::default()).unwrap()
}

/// The bitcode without the wrapper that LLVM gives it for an Apple system.
fn bare() -> &'static [u8] {
    &TOUR_BITCODE[20..][..u32::from_le_bytes(*TOUR_BITCODE[12..].first_chunk().unwrap()) as usize]
}

fn library() -> Vec<u8> {
    forge::metallib(&[(b"tour", KERNEL, TOUR_BITCODE)])
}

fn universal(magic: u32, slices: &[&[u8]]) -> Vec<u8> {
    let (mut header, mut start) = (vec![magic, slices.len() as u32], 8 + 20 * slices.len() as u32);
    for slice in slices {
        header.extend([0x0100_0017, 0, start, slice.len() as u32, 0]);
        start += slice.len() as u32;
    }
    header.into_iter().flat_map(u32::to_be_bytes).chain(slices.concat()).collect()
}

fn replaced(file: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = file.windows(old.len()).position(|window| window == old).unwrap();
    [&file[..at], new, &file[at + old.len()..]].concat()
}

#[test]
fn every_form_gives_the_same_module() {
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{TOUR}").encode_utf16().flat_map(order).collect();
    let forms: [(&str, Vec<u8>); 19] = [
        ("bitcode with typed pointers", TOUR_BITCODE.into()),
        ("bitcode with opaque pointers", include_bytes!("../data/tour-22.bc").into()),
        ("bitcode without abbreviations", forge::write(&forge::read(TOUR_BITCODE).unwrap())),
        ("bitcode without a wrapper", bare().into()),
        ("bitcode with padding", [bare(), &[0; 37]].concat()),
        ("a wrapper with bytes after it", [TOUR_BITCODE, b"anything"].concat()),
        ("text with opaque pointers and debug records", include_bytes!("../data/tour-22.ll").into()),
        ("CRLF", TOUR.replace('\n', "\r\n").into()),
        ("a byte-order mark", format!("\u{feff}{TOUR}").into()),
        ("UTF-16, little-endian", utf16(u16::to_le_bytes)),
        ("UTF-16, big-endian", utf16(u16::to_be_bytes)),
        ("tabs, and no final newline", TOUR.replace("  ", "\t").replace(" = ", "\t=\t").trim_end().into()),
        ("a comment on every line", TOUR.replace('\n', " ; }\"\n").into()),
        ("a metallib", library()),
        ("a metallib with bytes after it", [&library()[..], &[0xff; 99]].concat()),
        ("a metallib that gives no sizes", replaced(&library(), b"MDSZ", b"NONE")),
        ("a Mach-O binary", [MACH_O, &library(), b"more"].concat()),
        ("a universal binary", universal(0xcafe_babe, &[&[MACH_O, &library()].concat()])),
        ("a universal metallib", universal(0xcbfe_babe, &[&library()])),
    ];
    let expected = parse(TOUR).to_string();
    for (form, file) in forms {
        assert_eq!(parse(file).to_string(), expected, "{form}");
    }
}

#[test]
fn bitcode_may_leave_pointees_to_the_types_of_its_pointers() {
    let mut blocks = Vec::new();
    let as_in_llvm_3_5 = |mut item: Item| {
        match (&mut item, blocks.last()) {
            (Item::Enter(id), _) => {
                *id = if *id == 13 { 99 } else { *id };
                blocks.push(*id);
            }
            (Item::End, _) => drop(blocks.pop()),
            (Item::Record(code @ 43, address, _), Some(12)) => (*code, *address) = (30, address[2..].into()),
            (Item::Record(20, load, _), Some(12)) => drop(load.remove(load.len() - 3)),
            (Item::Record(code @ 44, ..), Some(12)) => *code = 24,
            (Item::Record(34, call, _), Some(12)) => {
                call[1] &= !(1 << 15);
                call.remove(2 + (call[1] >> 17 & 1) as usize);
            }
            _ => {}
        }
        item
    };
    let items: Vec<_> = forge::read(TOUR_BITCODE).unwrap().into_iter().map(as_in_llvm_3_5).collect();
    assert_eq!(parse(forge::write(&items)).to_string(), parse(TOUR).to_string());
}

#[test]
fn a_metallib_is_listed_without_reading_its_modules() {
    let file =
        forge::metallib(&[(b"vertex\xff", 0, b"junk"), (b"callable", 4, b"junk"), (b"alias", KERNEL, TOUR_BITCODE)]);
    let Contents { format, libraries, entries, .. } = open(&file);
    assert_eq!((format, libraries[0].platform.as_deref()), (Format::Metallib, Some("macOS 14.0")));
    let listed: Vec<_> = entries.iter().map(|entry| (&*entry.name, entry.stage)).collect();
    assert_eq!(listed, [("vertex\u{fffd}", Stage::Vertex), ("callable", Stage::Visible), ("alias", Stage::Kernel)]);
    let parse =
        |index: usize| air_parse::parse(&file[entries[index].range.clone()], &entries[index].name, &Options::default());
    assert!(matches!(parse(0), Err(Error::Bitcode { .. })));
    assert_eq!(parse(2).unwrap().interface.name, "alias");
}

#[test]
fn a_filter_finds_the_same_entries_whatever_sizes_the_table_states() {
    let file = forge::metallib(&[(b"first", KERNEL, b"a"), (b"second", KERNEL, b"bc"), (b"third", KERNEL, b"def")]);
    let size_at = file.windows(4).position(|tag| tag == b"NAME").unwrap() - 4;
    let stated = file[size_at];
    for size in [stated, stated - 4, stated + 1, 0, 255] {
        let mut file = file.clone();
        file[size_at] = size;
        let found = air_parse::open_filtered(&file, &Limits::default(), &|name| name == b"second").unwrap().entries;
        assert_eq!(found.iter().map(|entry| &file[entry.range.clone()]).collect::<Vec<_>>(), [b"bc"], "{size}");
    }
}

#[test]
fn a_library_may_be_empty() {
    let contents = open(&forge::metallib(&[]));
    assert_eq!((contents.libraries.len(), contents.entries.len()), (1, 0));
}

#[test]
fn identical_libraries_count_once() {
    let other = forge::metallib(&[(b"other", KERNEL, TOUR_BITCODE)]);
    let contents =
        open(&universal(0xcafe_babe, &[&[MACH_O, &library(), &other].concat(), &[MACH_O, &library()].concat()]));
    let listed: Vec<_> = contents.entries.iter().map(|entry| (&*entry.name, entry.library)).collect();
    assert_eq!(listed, [("tour", 0), ("other", 1)]);
}

#[test]
fn one_module_may_have_several_entry_points() {
    let text = "define void @a() { ret void }\ndefine void @\"b c\"() { ret void }\n\
                !air.kernel = !{!0, !1}\n!0 = !{ptr @a, !2, !2}\n!1 = !{ptr @\"b\\20c\", !2, !2}\n!2 = !{}";
    let names: Vec<_> = open(text.as_bytes()).entries.into_iter().map(|entry| entry.name).collect();
    assert_eq!(names, ["a", "b c"]);
    let parse = |name| air_parse::parse(text.as_bytes(), name, &Options::default());
    let functions: Vec<_> = parse("b c").unwrap().functions.values().map(|function| function.name.clone()).collect();
    assert!(functions.contains(&"b c".into()) && !functions.contains(&"a".into()));
    assert_eq!(parse("c").unwrap_err(), Error::NoSuchEntry("c".into()));
}

#[test]
fn debug_information_becomes_locations_on_request() {
    let places = |file: &[u8], locations| {
        let mut options = Options::default();
        options.locations = locations;
        let module = air_parse::parse(file, "tour", &options).unwrap();
        let places = module.origins.iter().filter_map(|origin| origin.location);
        places.map(|(file, line, column)| format!("{}:{line}:{column}", module.symbol(file))).collect::<Vec<_>>()
    };
    for file in
        [TOUR.as_bytes(), TOUR_BITCODE, include_bytes!("../data/tour-22.bc"), include_bytes!("../data/tour-22.ll")]
    {
        assert_eq!(places(file, true), ["tour.metal:11:12", "tour.metal:31:5"]);
        assert_eq!(places(file, false), [""; 0]);
    }
}

#[test]
fn near_misses_say_what_they_are() {
    let triple = |item| match item {
        Item::Record(2, text, _) if text.starts_with(&b"air64".map(u64::from)) => {
            Item::Record(2, b"nvptx".map(u64::from).into(), vec![])
        }
        other => other,
    };
    let for_another_target =
        forge::write(&forge::read(TOUR_BITCODE).unwrap().into_iter().map(triple).collect::<Vec<_>>());
    let cases: [(&[u8], NearMiss); 12] = [
        (b"", NearMiss::Empty),
        (b"#include <metal_stdlib>\n#define N 4\nusing namespace metal;", NearMiss::MetalSource),
        (b"\x03\x02\x23\x07\0\x06\x01\0", NearMiss::SpirV),
        (&for_another_target, NearMiss::OtherTarget("nvptx".into())),
        (b"target triple = \"x86_64-linux\"", NearMiss::OtherTarget("x86_64-linux".into())),
        (b"\xcf\xfa\xed\xfe\x13\0\0\x01 machine code", NearMiss::GpuBinary),
        (&forge::metallib(&[(b"stripped", KERNEL, b"")]), NearMiss::GpuBinary),
        (MACH_O, NearMiss::NoLibrary),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", NearMiss::LfsPointer),
        (b"PK\x03\x04", NearMiss::Packed("zip")),
        (b"<!DOCTYPE html><title>Not found</title>", NearMiss::WebPage),
        (b"\xca\xfe\xba\xbe\0\0\0\x41 a Java class", NearMiss::Unknown),
    ];
    for (file, kind) in cases {
        let error = error(file);
        assert_eq!(error.help().is_some(), kind != NearMiss::Unknown, "{error}");
        assert_eq!(error, Error::NotAir(kind));
    }
}

#[test]
fn a_cut_off_file_says_so() {
    for file in [library(), bare().into(), TOUR_BITCODE.into(), universal(0xcafe_babe, &[&library()])] {
        for length in [60, 100, file.len() / 2] {
            assert!(matches!(error(&file[..length]), Error::Truncated { .. }), "{length} of {}", file.len());
        }
    }
}

#[test]
fn a_binary_that_ends_inside_its_second_library_is_cut_off() {
    assert!(matches!(error([MACH_O, &library(), &library()[..500]].concat()), Error::Truncated { .. }));
}

#[test]
fn an_error_in_text_has_its_line_and_column() {
    let cases = [
        ("  %x = frob i32 1", "line 2, column 8: expected an instruction, found `frob`"),
        ("  %é = add i32 %i %i", "line 2, column 19: expected `,`, found `%i`"),
        ("  %x = add i32 %i, %nothing", "line 2, column 20: `%nothing` is not defined"),
        ("  call void @nothing()", "line 2, column 13: `@nothing` is not defined"),
        ("  %i = add i32 1, 1", "line 2, column 3: `i` is defined twice"),
        ("  %x = add i32 %i, 1.5", "line 2, column 20: expected a value of this type, found `1.5`"),
        ("\n    %x = add i64 %i, 1", "line 3, column 5: the operands of an operator differ in type"),
    ];
    for (body, message) in cases {
        assert_eq!(error(kernel(body, "")).to_string(), message);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..ProptestConfig::with_cases(1500) })]

    #[test]
    fn whatever_parses_verifies(record: prop::sample::Index, operand: prop::sample::Index, step in -3_i64..4) {
        let mut items = forge::read(TOUR_BITCODE).unwrap();
        if let Item::Record(_, operands, _) = record.get_mut(&mut items) && !operands.is_empty() {
            let operand = operand.get_mut(operands);
            *operand = operand.wrapping_add_signed(step);
        }
        if let Ok(module) = air_parse::parse_first(forge::write(&items)) {
            prop_assert_eq!(tir::verify::verify(&module).map_err(|error| error.to_string()), Ok(()));
        }
    }
}
