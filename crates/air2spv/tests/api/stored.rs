//! Files that users keep. Those in `version-1/` never change, and every release must read them.

use air2spv::{Dispatch, Feature, Options, Reflection, Target, compile_tir};
use serde_json::Value;
use test_support::{bytes, run_shader, values};

const TARGET: &str = include_str!("version-1/target.json");
const SUM: &str = include_str!("version-1/sum.tir");
const REFLECTIONS: [&str; 3] = [
    include_str!("version-1/kernel.json"),
    include_str!("version-1/vertex.json"),
    include_str!("version-1/fragment.json"),
];

/// Whether `new` says all that `old` does. It may have more keys.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| keeps(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps(new, old))
        }
        _ => new == old,
    }
}

#[track_caller]
fn assert_keeps(new: &str, old: &str) {
    assert!(keeps(&new.parse().unwrap(), &old.parse().unwrap()), "{old}\nbecame\n{new}");
}

#[test]
fn a_target_file_is_read() {
    let target = Target::from_json(TARGET).unwrap();
    assert!(target.has(Feature::ShaderInt64) && !target.has(Feature::CooperativeMatrix));
    assert_eq!(target.subgroup_sizes(), Some((32, 32)));
    assert_keeps(&target.to_json(), TARGET);
}

#[test]
fn reflection_is_read() {
    for text in REFLECTIONS {
        assert_keeps(&Reflection::from_json(text).unwrap().to_json(), text);
    }
}

#[test]
fn tir_text_keeps_its_meaning() {
    let shader = compile_tir(SUM, &test_support::options().constant("squares", true)).unwrap();
    let buffers = run_shader(&shader, &Dispatch::threads([100, 1, 1], [64, 1, 1]), &[bytes(&[0u32])]);
    assert_eq!(values::<u32>(&buffers[0]), [(0..100).map(|i| i * i).sum::<u32>()]);
}

#[test]
fn a_later_version_is_refused_as_that() {
    let json = r#"{"name": 7, "features": {}, "version": 2}"#;
    let errors = [
        (Target::from_json(json).unwrap_err(), "its version is 2, and this release reads version 1"),
        (Reflection::from_json(json).unwrap_err(), "its version is 2, and this release reads version 1"),
        (compile_tir("tir 2\nnew words", &Options::new()).unwrap_err(), "format 2, and this release reads format 1"),
    ];
    for (error, reason) in errors {
        assert!(error.to_string().contains(reason), "{error}");
    }
}
