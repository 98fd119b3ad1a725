//! The retargeter finds the op for each intrinsic and instruction of the catalogue.

use itertools::Itertools;
use lanespec::cc::retarget;
use lanespec::check::{Selection, check};
use lanespec::emit::ir::{Call, IrType};
use lanespec::model::{Catalogue, Instance, Instruction, Piece, Slot, Type};
use lanespec::source::Sources;
use std::sync::LazyLock;

static CATALOGUE: LazyLock<Catalogue> =
    LazyLock::new(|| check(&Sources::built_in(), &Selection::default()).unwrap());

/// An `asm` call with the operands that the instruction is printed with.
fn assembly(instance: &Instance, instruction: &Instruction, setting: &[i64]) -> String {
    let (mut outputs, mut inputs) = (Vec::new(), Vec::new());
    let mut spell = |piece: &Piece| {
        let used = match piece {
            Piece::Text(text) => return text.clone(),
            Piece::Operand(used) => used,
        };
        let types = match (&used.ty, used.slot) {
            (_, Slot::Param(index)) if instance.params[index].immediate().is_some() => {
                return setting[index].to_string();
            }
            (Type::Array(count, element), _) => vec![IrType::from(&**element); *count],
            (ty, _) => vec![IrType::from(ty)],
        };
        let mut registers = types.into_iter().map(|ty| {
            if used.slot == Slot::Result { &mut outputs } else { &mut inputs }.push(ty);
            format!("${}", outputs.len() + inputs.len() - 1)
        });
        let registers = registers.join(", ");
        if matches!(used.ty, Type::Array(..)) { format!("{{{registers}}}") } else { registers }
    };
    let operands =
        instruction.operands.iter().map(|pieces| pieces.iter().map(&mut spell).join("")).join(", ");
    let constraints = outputs.iter().map(|_| "=r").chain(inputs.iter().map(|_| "r")).join(",");
    let (result, inputs) =
        (outputs.iter().join(", "), inputs.iter().map(|ty| format!("{ty} poison")).join(", "));
    let (mnemonic, modifiers) = (&instruction.mnemonic, instruction.modifiers.join(" "));
    format!(
        "call {{ {result} }} asm \"{mnemonic} {operands} {modifiers}\", \"{constraints}\"({inputs})"
    )
}

/// Such as `sext(v1)`, `|v1|` or `-v1`, which inline assembly may not have.
fn has_source_modifier(instruction: &Instruction) -> bool {
    let mut pieces = instruction.operands.iter().flatten();
    pieces.any(|piece| matches!(piece, Piece::Text(text) if text.contains(['(', '|', '-'])))
}

#[test]
fn each_op_with_a_meaning_is_bound_by_its_intrinsics_and_instructions() {
    let (mut calls, mut refusals) = (0, Vec::new());
    for target in CATALOGUE.used_targets().into_iter().filter(|target| target.lanes > 1) {
        let (mut declarations, mut body, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for op in &CATALOGUE.ops {
            let Some(instance) = op.on(&target.name) else { continue };
            let other_wave = instance.is_wave_op() && instance.lanes != target.lanes;
            // The spec gives such an op whole matrices, where the instruction takes descriptors.
            let whole_matrices = instance.params.iter().any(|param| param.carrier().bytes() > 1024);
            if instance.semantics.is_none()
                || instance.spelling.pattern.is_some()
                || other_wave
                || whole_matrices
            {
                continue;
            }
            let cases = &instance.spelling.cases;
            for case in [cases.first(), cases.last()].into_iter().flatten() {
                if let Some(intrinsic) = &case.intrinsic {
                    let call = Call::new(instance, intrinsic, &case.setting);
                    declarations.push(call.declaration());
                    body.push(format!("call {}", call.with(|_| "poison".to_owned())));
                    names.push(&op.name);
                }
                let plain = case.instructions.iter().filter(|own| !has_source_modifier(own));
                body.extend(plain.map(|own| assembly(instance, own, &case.setting)));
            }
        }
        calls += body.len();
        let ir = format!(
            "{}\ndefine void @f() {{\n{}\nret void\n}}",
            declarations.join("\n"),
            body.join("\n")
        );
        match retarget(&CATALOGUE, &target.name, &ir) {
            Ok(host) => refusals.extend(
                names
                    .iter()
                    .filter(|name| !host.contains(&format!("c\"{name}\\00\"")))
                    .map(|name| format!("{name} is not called")),
            ),
            Err(error) => refusals.push(error.to_string()),
        }
    }
    assert!(refusals.is_empty(), "{}", refusals.join("\n"));
    assert!(calls > 5000, "only {calls} calls were tried");
}
