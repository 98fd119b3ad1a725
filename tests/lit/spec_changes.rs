//! A wrong spec makes its tests fail, and the failure names the op.

use crate::{changed, common, installed, run};

#[track_caller]
fn assert_caught(op: &str, old: &str, new: &str, folders: &[&str]) {
    let Some(llvm) = installed(22) else { return };
    let spec = changed(old, new);
    let line = 1 + spec.lines().position(|line| line.starts_with(&format!("op {op}("))).unwrap();
    let outcome = run(&spec, &["test", "--only", op], &llvm.root);
    for folder in folders {
        outcome.assert(1, &[&format!("FAILED {op} (small.lane:{line}) in {folder}/")]);
    }
}

const CLANG: [&str; 2] = ["clang/test/CodeGenHIP", "clang/test/CodeGenOpenCL"];
const AMDGPU: &str = "llvm/test/CodeGen/AMDGPU";
const MC: &str = "llvm/test/MC/AMDGPU";

#[test]
fn an_operand_type() {
    assert_caught(
        "small_mfma",
        "mfma_a(16, 32) as i64",
        "mfma_a(16, 32) as <2 x i32>",
        &[CLANG[0], CLANG[1], AMDGPU],
    );
}

#[test]
fn the_order_in_which_operands_reach_the_intrinsic() {
    assert_caught(
        "small_mfma",
        "\"(a, b, c, cbsz",
        "\"(b, a, c, cbsz",
        &[CLANG[0], CLANG[1], AMDGPU],
    );
}

#[test]
fn the_order_in_which_immediates_reach_the_intrinsic() {
    assert_caught("small_mfma", "cbsz, abid, blgp)", "blgp, abid, cbsz)", &[CLANG[1], AMDGPU]);
}

#[test]
fn the_order_in_which_operands_reach_the_instruction() {
    assert_caught("small_mfma", "(acc(out), a, b,", "(acc(out), b, a,", &[AMDGPU]);
}

#[test]
fn the_order_of_the_result_and_the_accumulator() {
    assert_caught("small_mfma", "(acc(out), a, b, acc(c))", "(acc(c), a, b, acc(out))", &[AMDGPU]);
}

#[test]
fn a_modifier() {
    assert_caught("small_mfma", r#"flag("abid", abid)"#, r#"flag("abid", abid / 2)"#, &[AMDGPU]);
    assert_caught("small_mfma", r#", flag("blgp", blgp)"#, "", &[AMDGPU]);
    assert_caught("small_pattern", "src1_sel:WORD_1", "src1_sel:WORD_0", &[AMDGPU]);
}

#[test]
fn a_mnemonic() {
    assert_caught(
        "small_mfma",
        "v_mfma_f32_16x16x32_fp8_bf8",
        "v_mfma_f32_16x16x32_fp8_fp8",
        &[AMDGPU],
    );
    assert_caught("small_store", ".m8n8k4.f64", ".m8n8k4.f32", &["llvm/test/CodeGen/NVPTX"]);
}

#[test]
fn a_range() {
    assert_caught("small_mfma", "cbsz: 0..8", "cbsz: 0..7", &[MC]);
    assert_caught("small_mfma", "blgp: 0..8", "blgp: 0..9", &[MC]);
}

#[test]
fn a_gate_or_a_target() {
    assert_caught("small_mfma", "fp8-insts", "mai-insts", &[CLANG[1]]);
    assert_caught("small_pattern", "on  gfx803", "on gfx803, gfx1100", &[AMDGPU]);
    assert_caught("small_store", r#""ptx70""#, r#""ptx71""#, &["clang/test/CodeGenCUDA"]);
}

#[test]
fn the_order_of_operands_that_cuda_passes_by_pointer() {
    let Some(llvm) = installed(22) else { return };
    let spec = std::fs::read_to_string(common::root().join("spec/nvptx/wmma.lane")).unwrap();
    let swapped = spec.replace("\"(a, b, c)", "\"(b, a, c)");
    assert_ne!(spec, swapped);
    let outcome = run(&swapped, &["test", "--only", "hmma_m16n16k16_mma_f32f32"], &llvm.root);
    outcome.assert(1, &["in clang/test/CodeGenCUDA/", "in llvm/test/CodeGen/NVPTX/"]);
}
