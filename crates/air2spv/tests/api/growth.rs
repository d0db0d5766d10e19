//! Code that grows in a pass meets the limit on instructions there, before memory runs out.

use air2spv::{ErrorCode, Limits, Options, compile};

const DECLARATIONS: &str = "
    declare void @llvm.memcpy.p1.p1.i64(ptr addrspace(1), ptr addrspace(1), i64, i1)
    declare i64 @air.mul_hi.s.i64(i64, i64)
    declare <64 x float> @air.simdgroup_matrix_8x8_multiply_accumulate.v64f32.v64f32.v64f32.v64f32(<64 x float>, <64 x float>, <64 x float>)";

/// The text once for each number `N` below `count`, with `M` as the next.
fn lines(count: usize, text: &str) -> String {
    (0..count).map(|n| text.replace('N', &n.to_string()).replace('M', &(n + 1).to_string()) + "\n").collect()
}

/// Checks that the body compiles, and that a limit which it is under as written refuses it with these words.
#[track_caller]
fn outgrows(limit: u64, body: &str, words: &str) {
    let text = test_support::kernel_text(&["ptr addrspace(1) %out"], &format!("{body}\nret void"), DECLARATIONS);
    let within = |limits| compile(text.as_bytes(), "test", &Options::new().limits(limits)).map(drop);
    assert_eq!(within(Limits::new()), Ok(()));
    let error = within(Limits::new().instructions(limit)).unwrap_err();
    assert!(error.code() == ErrorCode::Limit && error.to_string().contains(words), "{error}");
}

#[test]
fn many_variables_on_many_edges() {
    let body = [
        lines(60, "%aM = alloca i32\nstore i32 M, ptr %aM"),
        "%v0 = load i32, ptr addrspace(1) %out\nbr label %b0\n".into(),
        lines(60, "bN:\nstore i32 %v0, ptr %aM\n%cN = icmp ult i32 %v0, M\nbr i1 %cN, label %bM, label %b60"),
        "b60:\n".into(),
        lines(60, "%xM = load i32, ptr %aM\n%vM = mul i32 %vN, %xM"),
        "store i32 %v60, ptr addrspace(1) %out".into(),
    ];
    outgrows(2000, &body.concat(), "to pass variables between blocks");
}

#[test]
fn operations_that_become_many() {
    let product = "@air.simdgroup_matrix_8x8_multiply_accumulate.v64f32.v64f32.v64f32.v64f32(T %vN, T %vN, T %v0)";
    for (ty, call) in [("i64", "@air.mul_hi.s.i64(T %vN, T %v0)"), ("<64 x float>", product)] {
        let calls = lines(100, &format!("%vM = call T {call}"));
        let body = format!("%v0 = load T, ptr addrspace(1) %out\n{calls}store T %v100, ptr addrspace(1) %out");
        outgrows(1500, &body.replace('T', ty), "instructions after lowering,");
    }
    let copy = "%pM = getelementptr i8, ptr addrspace(1) %out, i32 M\n\
                call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) %pM, ptr addrspace(1) %out, i64 32, i1 false)";
    outgrows(1500, &lines(100, copy), "instructions after lowering,");
}
