use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use strum::IntoEnumIterator;
use tir::interface::Interface;
use tir::text::{ParseErrorKind, parse, parse_functions};
use tir::*;

use crate::module;

const TOUR: &str = include_str!("../programs/every_construct.tir");

#[test]
fn every_construct_prints_in_one_form() {
    let module = parse(TOUR).unwrap();
    verify::verify(&module).unwrap();
    let printed = module.to_string();
    assert_eq!(parse(&printed).unwrap().to_string(), printed);
    let lines = printed.lines().filter(|line| !line.starts_with("interface") && !line.contains("function_constant"));
    insta::assert_snapshot!(lines.collect::<Vec<_>>().join("\n"));
}

#[test]
fn interface_data_and_globals_survive() {
    let first = parse(TOUR).unwrap();
    let second = parse(&first.to_string()).unwrap();
    assert_eq!(first.interface.max_threads, Some(64));
    assert_eq!((first.interface, first.globals), (second.interface, second.globals));
}

#[test]
fn names_and_the_order_of_blocks_do_not_show() {
    let one = "fn @f() {\njump a\na:\n%x = add i32 1, 2\njump b\nb:\n%y = mul %x, %x\nreturn\n}";
    let other = "fn @f() {\njump q\ndead:\nreturn\np:\n%0: i32 = mul %1, %1\nreturn\nq:\n%1: i32 = add 1, 2\njump p\n}";
    assert_eq!(module(one).to_string(), module(other).to_string());
}

#[test]
fn a_library_keeps_its_order_and_its_uncalled_functions() {
    let names: Vec<_> = parse_functions(TOUR).unwrap().values().map(|function| function.name.clone()).collect();
    assert_eq!(names, ["prepare", "main", "step", "unused"]);
}

#[test]
fn floats_have_three_spellings() {
    for (literal, bits) in [
        ("f32 1.5", 0x3fc0_0000),
        ("f32 -0x1.8p1", 0xc040_0000),
        ("f32 0x1p-149", 1),
        ("f32 0x7fa00001", 0x7fa0_0001),
        ("f32 -0.0", 0x8000_0000),
        ("f16 65504", 0x7bff),
        ("bf16 inf", 0x7f80),
    ] {
        let ty = literal.split(' ').next().unwrap();
        let module = module(&format!("fn @f() -> {ty} {{\nreturn {literal}\n}}"));
        let function = &module.functions[module.entry];
        assert_eq!(function.as_const(function[Function::ENTRY].exit.operand().unwrap()), Some(bits), "{literal}");
    }
}

#[test]
fn errors_have_a_line_and_a_column() {
    for (text, message) in [
        ("fn @f() {", "line 1, column 1: expected `tir`"),
        ("tir 1\n", "line 2, column 1: expected a function"),
        (
            "tir 1\nfn @f() {\n  %a = add %b, 1\n  return\n}",
            "line 3, column 16: expected a value, or a type and a constant",
        ),
        ("tir 1\nfn @f() {\n  %a: i8 = add %b, i8 1\n  return\n}", "line 3, column 16: `%b` is not defined"),
        ("tir 1\nfn @f() {\n  %a = add i8 256, 1\n  return\n}", "line 3, column 15: expected a constant of this type"),
        ("tir 1\nfn @f() {\n  math.sine\n}", "line 3, column 3: expected an operation or an exit"),
        ("tir 1\nfn @f() {\n  jump a\na:\n  return\na:\n  return\n}", "line 6, column 1: `a` is defined twice"),
        ("tir 1\nfn @f() {\n  call @g\n  return\n}", "line 3, column 8: `@g` is not defined"),
        ("tir 1\ntype !a = [2 x !a] stride 4", "line 2, column 16: `!a` is not defined"),
    ] {
        assert_eq!(parse(text).unwrap_err().to_string(), message);
    }
    assert_eq!(parse("tir 2\n").unwrap_err().kind, ParseErrorKind::Version(2));
    assert!(matches!(parse("tir 1\ninterface (stage: Nope)").unwrap_err().kind, ParseErrorKind::Data(_)));
}

#[test]
fn a_text_that_is_cut_anywhere_is_read_or_refused() {
    let whole = (0..TOUR.len()).filter_map(|len| parse(&TOUR[..len]).ok()).inspect(|module| drop(module.to_string()));
    assert!(whole.count() < 20);
}

fn operations() -> Vec<Op> {
    let access = Access { place: Place::Address, align: 8, volatile: true, coherent: true };
    let mut ops = vec![Op::Select, Op::Compose, Op::Extract(3), Op::InsertDynamic, Op::PtrAdd(12), Op::Load(access)];
    ops.extend([Op::Store(Access::ELEMENT), Op::Alloca { size: 0, align: 16 }, Op::Copy { align: 4, overlap: true }]);
    ops.extend([Op::Fill { align: 1 }, Op::Fence(Memory::all(), Scope::Device), Op::Group(GroupOp::MatrixMultiply)]);
    ops.extend(
        Binary::iter().map(Op::Binary).chain(Compare::iter().map(Op::Compare)).chain(Cast::iter().map(Op::Cast)),
    );
    ops.extend(IntFn::iter().map(Op::Int).chain(MathFn::iter().map(Op::Math)).chain(NativeFn::iter().map(Op::Native)));
    ops.extend(Packing::iter().flat_map(|format| [Op::Pack(format), Op::Unpack(format)]));
    ops.extend(Atomic::iter().map(|atomic| Op::Atomic(atomic, Access::pointer(4))));
    ops.extend(Scope::iter().map(|scope| Op::Group(GroupOp::Barrier(scope, Memory::empty()))));
    ops.extend(Axis::iter().flat_map(|axis| {
        let places =
            [GroupOp::Position(Position::ThreadsPerGrid(axis)), GroupOp::Invocation(Invocation::WorkgroupId(axis))];
        places.map(Op::Group).into_iter().chain([Op::Host(HostValue::GroupBase(axis))])
    }));
    ops.extend(Reduction::iter().flat_map(|reduction| {
        let simd = GroupOp::Simd(Width::Quad, Simd::Reduce(reduction, Span::Exclusive));
        [simd, GroupOp::Subgroup(Subgroup::Clustered(reduction, 32))].map(Op::Group)
    }));
    ops
}

fn any_type() -> impl Strategy<Value = Type> {
    let floats = prop::sample::select(vec![Scalar::Half, Scalar::BFloat, Scalar::Float, Scalar::Double]);
    let scalar = prop_oneof![(1..=64u32).prop_map(Scalar::int), floats];
    (scalar, 1..5u32).prop_map(|(scalar, lanes)| Type::lanes_of(scalar, lanes))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Each instruction takes the one before it and a constant. Types need not fit, as the text form does not care.
    #[test]
    fn instructions_and_names_round_trip(
        name in prop::collection::vec(any::<char>(), 0..6),
        chain in prop::collection::vec((prop::sample::select(operations()), any_type(), any::<u64>(), any::<u8>()), 1..30),
    ) {
        let mut function = Function::new(String::from_iter(name), &[Type::I32], Type::Void);
        let mut last = function.params()[0];
        for (op, ty, bits, fast) in chain {
            let mut b = Builder::new(&mut function, Function::ENTRY);
            let constant = b.constant(ty, bits);
            last = b.verbatim(op, ty, &[last, constant]);
            function[last].fast = FastMath::from_bits_truncate(fast);
        }
        let contents = |function: &Function| {
            let data = function.instructions().map(|value| &function[value]);
            let rows: Vec<_> = data.map(|data| (data.op, data.ty, data.fast, function[data.args[1]].clone())).collect();
            (function.name.clone(), rows)
        };
        let text = Module::new(Interface::default(), function.clone()).to_string();
        let read = parse(&text).unwrap();
        prop_assert_eq!(contents(&read.functions[read.entry]), contents(&function));
        prop_assert_eq!(read.to_string(), text);
    }
}
