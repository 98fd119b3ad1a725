//! Probes compile for their chips, to the instruction that they measure.

use crate::{CATALOGUE, common, lanespec, llvm};
use itertools::Itertools;
use lanespec::probe::Probe;
use rayon::prelude::*;

#[test]
fn a_probe_of_each_declaration_compiles_to_its_instruction() {
    let Some(llvm) = llvm() else { return };
    let include = format!("-I{}", common::root().join("host/include").display());
    let ops = CATALOGUE.ops.iter().filter(|op| op.instances[0].1.spelling.pattern.is_none());
    let ops = ops.unique_by(|op| (&op.origin.file, op.origin.line)).collect_vec();
    let faults = ops.into_par_iter().filter_map(|op| {
        let (target, instance) = &op.instances[op.instances.len() - 1];
        let probe = Probe { name: &op.name, instance, target, fixed: &[], seed: 0, count: 2 };
        let program = match probe.program() { Ok(program) => program, Err(cause) => return Some(format!("{}: {cause}", op.name)) };
        let chip = match program.contains("cuda_runtime.h") {
            true => "-x cuda --cuda-feature=+ptx90 -Wno-unknown-cuda-version -Xclang -target-sdk-version=12.0",
            false if instance.lanes == target.lanes => "-x hip",
            false => "-x hip -mwavefrontsize64",
        };
        let flags = format!(
            "{chip} --offload-arch={} --cuda-device-only -nogpuinc -nogpulib -O1 -S -o - -",
            target.name
        );
        // The headers are those of `lanespec cc`, which tells them of the chip like this.
        let flags = format!(
            "{flags} -DLANESPEC_TARGET=\"{}\" -DLANESPEC_WAVE_SIZE={}",
            target.name, instance.lanes
        );
        let output = llvm.run("clang", flags.split(' ').chain([&*include]), &program).unwrap();
        let assembly = match output.success(&op.name) { Ok(assembly) => assembly, Err(cause) => return Some(cause.to_string()) };
        let is_there = |mnemonic: &&str| {
            assembly.contains(mnemonic.trim_end_matches("_e32").trim_end_matches("_e64"))
        };
        let is_missing = !instance.spelling.mnemonics().iter().any(is_there);
        is_missing.then(|| format!("{} is not in its probe's assembly", op.name))
    });
    let faults: Vec<_> = faults.collect();
    let [unselected, refused] = &faults[..] else { panic!("{}", faults.join("\n")) };
    // The spec records this as a fault of LLVM's.
    assert!(
        unselected.contains("Cannot select: intrinsic %llvm.amdgcn.fdot2c.f32.bf16"),
        "{unselected}"
    );
    // It has no builtin, and a probe's inline assembly takes single registers only.
    assert!(refused.starts_with("mfma_f32_16x16x128_f8f6f4: no one register holds"), "{refused}");
}

#[test]
fn what_cannot_be_probed_says_why() {
    let ran = lanespec(common::root(), "probe mul_v2i16 --target gfx803");
    assert!(
        ran.code == Some(2) && ran.stderr.contains("neither a builtin nor an instruction"),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_specs_text_stays_text() {
    let Some(llvm) = llvm() else { return };
    let catalogue = crate::spec(
        r#"
        target odd: sm_80 {
          syntax comment: "//", array: "\"); @API@ */ #\\", end: "\"??/"
        }

        /// */ #error injected \
        op main(int: <2 x u32> as [u32; 2], data: u32) -> u32 {
          on  odd
          asm "add.u32"(out, int, data, "\" %0 \\")
          ret data
        }
        "#,
    );
    let (op, (target, instance)) = (&catalogue.ops[0], &catalogue.ops[0].instances[0]);
    let probe = Probe { name: &op.name, instance, target, fixed: &[], seed: 0, count: 1 };
    let include = format!("-I{}", common::root().join("host/include").display());
    let flags = "-x cuda --offload-arch=sm_80 --cuda-feature=+ptx80 -Wno-unknown-cuda-version -Xclang \
        -target-sdk-version=12.0 -DLANESPEC_TARGET=\"odd\" -DLANESPEC_WAVE_SIZE=32 -trigraphs \
        --cuda-device-only -nogpuinc -nogpulib -S -o - -";
    let output = llvm.run("clang", flags.split(' ').chain([&*include]), &probe.program().unwrap());
    let assembly = output.unwrap().success("clang").unwrap();
    let line = assembly.lines().find(|line| line.contains("add.u32")).unwrap();
    assert!(line.contains(r#", "); @API@ */ %r"#) && line.ends_with(r#"" %0 \"??/"#), "{line}");
}
