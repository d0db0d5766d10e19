//! Runs programs between the passes.

use air_lower_passes::{BufferMode, ConstantId, ConstantValue, Context, Options, Refusal, passes};
use tir::interp::Run;
use tir::target::{Feature, Target};
use tir::{Module, Op};

/// A module with the buffers `@out`, `@a` and `@b` at slots 0 to 2.
pub(crate) fn module(text: &str) -> Module {
    let buffers = "global @out device = buffer 0\nglobal @a device = buffer 1\nglobal @b device = buffer 2";
    tir::text::parse(&format!("tir 1\n{buffers}\n{text}")).unwrap_or_else(|error| panic!("{error}"))
}

/// Four threads, with 8 zeros in `@out`, 10 to 17 in `@a` and 20 to 27 in `@b`.
pub(crate) fn four_threads() -> Run {
    let from = |first: u32| (first..first + 8).collect::<Vec<_>>();
    Run::threads([4, 1, 1], [4, 1, 1]).buffer(0, &[0_u32; 8]).buffer(1, &from(10)).buffer(2, &from(20)).detect_races()
}

/// Each way to hand over buffers, and a target with few features.
pub(crate) fn hosts() -> Vec<Options> {
    let mut bare = Target::portable();
    bare.features.remove(Feature::StorageBuffer8BitAccess);
    bare.features.remove(Feature::StorageBuffer16BitAccess);
    let with = |target, buffers| {
        let mut options = Options::new(target);
        options.buffers = buffers;
        options
    };
    let modes = [BufferMode::Descriptor, BufferMode::DescriptorAndOffset, BufferMode::Address];
    modes.map(|mode| with(Target::desktop(), mode)).into_iter().chain([with(bare, BufferMode::Descriptor)]).collect()
}

/// Checks the first words of `@out` at the source and after every pass.
#[track_caller]
pub(crate) fn check_with(source: &Module, options: &Options, run: &Run, expected: &[u32]) {
    let mut module = source.clone();
    let check = |module: &Module, when: &str| {
        let outcome = run.run(module).unwrap_or_else(|trap| panic!("{when}: {trap}\n{module}"));
        assert_eq!(&outcome.buffer::<u32>(0)[..expected.len()], expected, "{when}, {:?}\n{module}", options.buffers);
    };
    check(&module, "source");
    for pass in passes() {
        pass.run(&mut module, &Context::new(&[], options)).unwrap_or_else(|refusal| panic!("{}: {refusal}", pass.name));
        check(&module, pass.name);
    }
}

/// [`check_with`] on four threads and every host.
#[track_caller]
pub(crate) fn check(text: &str, expected: &[u32]) {
    for options in hosts() {
        check_with(&module(text), &options, &four_threads(), expected);
    }
}

/// The module after the pass named `last`.
pub(crate) fn try_through(mut module: Module, last: &str, context: &Context) -> Result<Module, Refusal> {
    for pass in passes() {
        pass.run(&mut module, context)?;
        if pass.name == last {
            return Ok(module);
        }
    }
    panic!("there is no pass `{last}`")
}

/// [`try_through`] for the desktop target.
pub(crate) fn bound(text: &str, last: &str, constants: &[(ConstantId, ConstantValue)]) -> Result<Module, Refusal> {
    try_through(module(text), last, &Context::new(constants, &Options::new(Target::desktop())))
}

/// [`bound`] without constants, for a program that is not refused.
pub(crate) fn through(text: &str, last: &str) -> Module {
    bound(text, last, &[]).unwrap_or_else(|refusal| panic!("{refusal}"))
}

/// How many instructions of the entry function `matches` accepts.
pub(crate) fn count(module: &Module, matches: impl Fn(Op) -> bool) -> usize {
    let entry = &module.functions[module.entry];
    entry.instructions().filter(|&value| matches(entry[value].op)).count()
}
