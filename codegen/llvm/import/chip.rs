//! Asks llc what one chip makes of a call.

use super::Refusal;
use super::instruction::{Printed, Tracer, clause};
use super::lowering::{Lowering, with};
use super::signature::Signature;
use crate::emit::ir::Call;
use crate::llvm::compiler::{Compiler, functions};
use crate::model::Target;
use itertools::Itertools;
use std::ops::Range;

/// What llc makes of the call on one chip.
pub struct Chip<'a> {
    pub target: &'a Target,
    /// What follows `asm`.
    pub assembly: Option<String>,
    /// The step that fails, as `fault` names it, and why.
    pub fault: Option<(&'static str, String)>,
}

impl<'a> Chip<'a> {
    pub fn failing(target: &'a Target, cause: &str) -> Self {
        Self { target, assembly: None, fault: Some(("llc", cause.to_owned())) }
    }

    /// The first chip also narrows each range that LLVM does not state to the values that it compiles.
    pub fn try_on(
        compiler: &Compiler<'a>,
        signature: &Signature,
        lowering: &mut Lowering,
        is_first: bool,
    ) -> Result<Self, Refusal> {
        for param in signature.immediates.iter().filter(|_| is_first) {
            narrow(compiler, signature, lowering, *param)?;
        }
        let (tools, lowest) = (&compiler.target.toolchain, lowering.extreme(signature, false));
        let alone = lowering.ranges.iter().flat_map(|(param, bounds)| {
            let values = bounds.values.clone();
            values
                .clone()
                .take(16)
                .chain([values.end - 1])
                .map(|value| with(&lowest, *param, value))
        });
        let settings = lowering.choices(&lowest).into_iter().chain(alone).unique();
        let highest = lowering.extreme(signature, true);
        let settings =
            settings.filter(|own| *own != highest).chain([highest.clone()]).collect_vec();
        let calls = settings.iter().map(|setting| lowering.call(setting)).collect_vec();
        let assembly = |flags: &[&str], class| {
            let seen = instructions(compiler, flags, &calls, &Tracer { tools, signature, class })?;
            let seen = seen.map(|own| settings.iter().cloned().zip(own).collect_vec());
            Ok::<_, Refusal>(seen.and_then(|seen| clause(signature, lowering, &seen)))
        };
        let (mut class, mut chip) =
            (None, Self { target: compiler.target, assembly: assembly(&[], None)?, fault: None });
        // A wide result may be an accumulator, with a register file of its own.
        if chip.assembly.is_none() && calls[0].results().iter().any(|ty| ty.bits() >= 128) {
            class = tools
                .registers
                .iter()
                .filter(|own| own.many.is_some())
                .nth(1)
                .map(|own| own.class.as_str());
            chip.assembly = class.and_then(|class| assembly(&[], Some(class)).ok()?);
            class = class.filter(|_| chip.assembly.is_some());
        }
        if tools.has_global_isel {
            match assembly(&["-global-isel"], class) {
                Ok(other) => {
                    chip.assembly = chip.assembly.filter(|own| Some(own) == other.as_ref())
                }
                Err(Refusal::Unfit(cause)) => chip.fault = Some(("global_isel", cause)),
                Err(other) => return Err(other),
            }
        }
        Ok(chip)
    }
}

/// Halves a range that LLVM does not state, until all its values compile and reassemble.
fn narrow(
    compiler: &Compiler,
    signature: &Signature,
    lowering: &mut Lowering,
    param: usize,
) -> Result<(), Refusal> {
    let (bounds, lowest) = (&lowering.ranges[&param], lowering.extreme(signature, false));
    if !bounds.checked.is_empty() || bounds.position.is_none() {
        return Ok(());
    }
    let attempt = |values: &Range<i64>| {
        let calls = values.clone().map(|value| lowering.call(&with(&lowest, param, value)));
        reassemble(compiler, &calls.collect_vec())
    };
    let mut values = bounds.values.clone();
    let cause = match attempt(&values) {
        Err(Refusal::Unfit(cause)) => cause,
        outcome => return outcome,
    };
    // 0 may have no meaning. If the next value fails too, the chip lacks the op.
    let mut starts = values.clone().take(2);
    values.start = starts.find(|own| attempt(&(*own..own + 1)).is_ok()).ok_or(cause)?;
    while values.end - values.start > 1 && attempt(&values).is_err() {
        values.end = values.start + (values.end - values.start) / 2;
    }
    lowering.ranges.entry(param).and_modify(|own| own.values = values);
    Ok(())
}

/// The assembly of a function for each call, and then of `more`.
fn compile(
    compiler: &Compiler,
    flags: &[&str],
    calls: &[Call],
    more: Vec<String>,
) -> Result<String, Refusal> {
    let plain = calls.iter().enumerate().map(|(number, call)| call.function(number));
    let module = calls.iter().map(Call::declaration).unique().chain(plain).chain(more).join("\n");
    let output = compiler.llc(flags, &module)?;
    if output.status.success() { Ok(output.stdout) } else { Err(output.first_error().into()) }
}

fn reassemble(compiler: &Compiler, calls: &[Call]) -> Result<(), Refusal> {
    let assembly = compile(compiler, &[], calls, Vec::new())?;
    let has_assembler = compiler.target.toolchain.has_assembler;
    match has_assembler.then(|| compiler.assemble(&assembly)).transpose()? {
        Some(output) if !output.status.success() => {
            Err(format!("llvm-mc refuses its output: {}", output.first_error()).into())
        }
        _ => Ok(()),
    }
}

/// The instruction of each call, if each has one.
fn instructions(
    compiler: &Compiler,
    flags: &[&str],
    calls: &[Call],
    tracer: &Tracer,
) -> Result<Option<Vec<Printed>>, Refusal> {
    let numbered = (calls.len()..).zip(calls);
    let traced = numbered.clone().filter_map(|(number, call)| tracer.function(number, call));
    let assembly = compile(compiler, flags, calls, traced.collect())?;
    let bodies = functions(&assembly);
    Ok(numbered.map(|(number, call)| tracer.find(bodies.get(number)?, call)).collect())
}
