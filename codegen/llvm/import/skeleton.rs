//! What each chip does with a call, and the text of the op.

use super::Refusal;
use super::instruction::{Printed, clause, plain_function, traced_function};
use super::lowering::{Bounds, Lowering, with};
use super::signature::{Signature, param_name};
use crate::emit::ir::{Argument, Call, IrType, Source};
use crate::llvm::compiler::{Compiler, functions};
use crate::model::{FloatType, Layer, Setting, Slot, Target};
use itertools::Itertools;
use std::fmt;
use std::sync::Arc;

/// A chip for which llc compiles the call.
pub struct Chip<'a> {
    target: &'a Target,
    /// What follows `asm`.
    assembly: Option<String>,
    /// Why GlobalISel fails.
    fault: Option<String>,
}

pub struct Skeleton<'a> {
    pub name: &'a str,
    pub version: u32,
    pub gate: Vec<String>,
    pub formats: &'a [Arc<FloatType>],
    pub signature: Signature,
    pub lowering: Lowering,
    pub chips: Vec<Chip<'a>>,
}

impl<'a> Chip<'a> {
    /// The first chip also narrows each range that LLVM does not state to the values that it compiles.
    pub fn try_on(
        compiler: &Compiler<'a>,
        signature: &Signature,
        lowering: &mut Lowering,
        is_first: bool,
    ) -> Result<Self, Refusal> {
        let (tools, lowest) = (&compiler.target.toolchain, lowering.extreme(signature, false));
        if is_first && lowering.ranges.values().any(|own| own.checked.is_empty()) {
            reassemble(compiler, &[lowering.call(&lowest)])?;
            for param in &signature.immediates {
                narrow(compiler, lowering, &lowest, *param)?;
            }
        }
        let alone = lowering.ranges.iter().flat_map(|(param, bounds)| {
            let values = bounds.values.clone();
            values
                .clone()
                .take(16)
                .chain([values.end - 1])
                .map(|value| with(&lowest, *param, value))
        });
        let settings = alone.unique().chain([lowering.extreme(signature, true)]).collect_vec();
        let calls = settings.iter().map(|setting| lowering.call(setting)).collect_vec();
        let assembly = |flags: &[&str], class| {
            let seen = instructions(compiler, flags, &calls, class)?;
            let seen = seen.map(|own| settings.iter().cloned().zip(own).collect_vec());
            Ok::<_, Refusal>(seen.and_then(|seen| clause(signature, &seen)))
        };
        let (mut class, mut chip) =
            (None, Self { target: compiler.target, assembly: assembly(&[], None)?, fault: None });
        // A wide result may be an accumulator, with a register file of its own.
        if chip.assembly.is_none() && calls[0].result.bits() >= 128 {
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
                Err(Refusal::Unfit(cause)) => chip.fault = Some(cause),
                Err(other) => return Err(other),
            }
        }
        Ok(chip)
    }
}

/// Halves a range that LLVM does not state, until all its values compile and reassemble.
fn narrow(
    compiler: &Compiler,
    lowering: &mut Lowering,
    lowest: &Setting,
    param: usize,
) -> Result<(), Refusal> {
    let Bounds { values, checked } = &lowering.ranges[&param];
    let (start, count) = (values.start, values.end - values.start);
    if count == 1 || !checked.is_empty() {
        return Ok(());
    }
    let calls = values.clone().map(|value| lowering.call(&with(lowest, param, value)));
    match reassemble(compiler, &calls.collect_vec()) {
        Err(Refusal::Unfit(_)) => {
            lowering
                .ranges
                .insert(param, Bounds { values: start..start + count / 2, checked: Vec::new() });
            narrow(compiler, lowering, lowest, param)
        }
        outcome => outcome,
    }
}

/// The assembly of a function for each call, and then of `more`.
fn compile(
    compiler: &Compiler,
    flags: &[&str],
    calls: &[Call],
    more: Vec<String>,
) -> Result<String, Refusal> {
    let plain = calls.iter().enumerate().map(|(number, call)| plain_function(number, call));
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
    class: Option<&str>,
) -> Result<Option<Vec<Printed>>, Refusal> {
    let (tools, numbered) = (&compiler.target.toolchain, (calls.len()..).zip(calls));
    let traced =
        numbered.clone().filter_map(|(number, call)| traced_function(number, tools, call, class));
    let assembly = compile(compiler, flags, calls, traced.collect())?;
    let bodies = functions(&assembly);
    let printed = |(number, call): (usize, &Call)| {
        let printed = Printed::find(bodies.get(number)?.as_slice(), tools, call)?;
        Some(class.into_iter().fold(printed, |printed, class| printed.in_class(call, class)))
    };
    Ok(numbered.map(printed).collect())
}

impl Skeleton<'_> {
    fn param(&self, index: usize) -> String {
        let (name, ty) = (param_name(index), &self.signature.params[index]);
        match (self.lowering.ranges.get(&index), ty.to_string().as_str()) {
            (None, _) => format!("  {name}: {ty},\n"),
            (_, "bool") => format!("  imm {name}: bool,\n"),
            (Some(bounds), carrier) => {
                let carrier =
                    if carrier == "i32" { String::new() } else { format!(" as {carrier}") };
                let doubt = if bounds.checked.is_empty() {
                    " // These compile; LLVM states no range."
                } else {
                    ""
                };
                format!("  imm {name}: {:?}{carrier},{doubt}\n", bounds.values)
            }
        }
    }

    /// An IR type as the spec writes it.
    fn written(&self, ty: &IrType) -> String {
        match ty {
            IrType::Int(1) => "bool".to_owned(),
            IrType::Vector(count, element) => format!("<{count} x {}>", self.written(element)),
            IrType::Pointer(space) => format!("ptr(u8, space: {space})"),
            IrType::Float(name, _)
                if let Some(format) =
                    self.formats.iter().find(|own| own.llvm.as_ref() == Some(name)) =>
            {
                format.name.clone()
            }
            _ => ty.to_string(),
        }
    }

    /// A parameter as the intrinsic takes it.
    fn passed(&self, index: usize, ty: &IrType) -> String {
        match IrType::from(&self.signature.params[index]) == *ty {
            true => param_name(index),
            false => format!("{} as {}", param_name(index), self.written(ty)),
        }
    }

    fn intrinsic(&self, call: &Call) -> String {
        let overloads = self.lowering.overloads.iter().map(|(slot, ty)| match slot {
            Slot::Result => ".{out}".to_owned(),
            Slot::Param(index) => format!(".{{{}}}", self.passed(*index, ty)),
        });
        let argument = |own: &Argument| match own.source {
            Source::Param { param, .. } | Source::Immediate { param, .. } => {
                self.passed(param, &own.ty)
            }
            Source::Constant(value) if matches!(own.ty, IrType::Int(1 | 32)) => {
                own.ty.constant(value)
            }
            Source::Constant(value) => format!("constant({value}, {})", own.ty),
        };
        let arguments = call.arguments.iter().map(argument).join(", ");
        let list = if arguments == self.names() { String::new() } else { format!("({arguments})") };
        format!("\"{}{}\"{list}", self.lowering.intrinsic, overloads.format(""))
    }

    fn names(&self) -> String {
        (0..self.signature.params.len()).map(param_name).join(", ")
    }

    /// A clause for each value that some chips have, with a condition unless all do.
    fn by_chip(
        &self,
        word: &'static str,
        of: impl Fn(&Chip) -> Option<String>,
    ) -> Vec<(&'static str, String)> {
        let clause = |value: String| {
            let chips = self.chips.iter().filter(|chip| of(chip).as_ref() == Some(&value));
            let chips = chips.map(|chip| &chip.target.name).collect_vec();
            match chips.len() == self.chips.len() {
                true => (word, value),
                false => (
                    "",
                    format!(
                        "for chip in [{}] if chip == target:\n  {word} {value}",
                        chips.iter().format(", ")
                    ),
                ),
            }
        };
        self.chips.iter().filter_map(&of).unique().map(clause).collect()
    }

    fn clauses(&self, call: &Call) -> Vec<(&'static str, String)> {
        let (builtin, quoted) = (&self.signature.builtin, |text: &String| format!("\"{text}\""));
        let mut clauses = vec![("on", self.chips.iter().map(|chip| &chip.target.name).join(", "))];
        let wave = self.gate.iter().find_map(|feature| feature.strip_prefix("wavefrontsize"));
        clauses.extend(wave.map(|lanes| ("lanes", lanes.to_owned())));
        clauses.extend(
            (!self.gate.is_empty()).then(|| ("gate", self.gate.iter().map(quoted).join(", "))),
        );
        let cast = self.signature.result.as_ref().filter(|own| IrType::from(*own) != call.result);
        let list = cast.map(|ty| format!("(out as {ty}, {})", self.names())).unwrap_or_default();
        clauses.push(("clang", quoted(&builtin.name) + &list));
        clauses.extend(
            builtin.c_types.iter().map(|(ty, name)| ("c_type", format!("{ty}, \"{name}\""))),
        );
        clauses.push(("llvm", self.intrinsic(call)));
        clauses.extend(self.by_chip("asm", |chip| chip.assembly.clone()));
        for (word, layer) in Layer::NAMES {
            let checked = self.lowering.ranges.iter().filter(|own| own.1.checked.contains(&layer));
            clauses
                .extend(checked.map(|own| ("checked", format!("{word}: {}", param_name(*own.0)))));
        }
        clauses.extend(self.by_chip("fault", |chip| {
            let cause = chip.fault.as_ref()?.split(':').next()?.replace(['"', '\\', '{', '}'], "");
            Some(format!("global_isel: \"{cause}\""))
        }));
        clauses
    }
}

impl fmt::Display for Skeleton<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (signature, call) =
            (&self.signature, self.lowering.call(&self.lowering.extreme(&self.signature, false)));
        writeln!(f, "/// `{}`, as LLVM {} declares it.", signature.builtin.name, self.version)?;
        let params = (0..signature.params.len()).map(|index| self.param(index)).join("");
        let params = match signature.immediates.is_empty() && params.len() < 70 {
            true => params.lines().map(|line| line.trim().trim_end_matches(',')).join(", "),
            false => format!("\n{params}"),
        };
        let result = signature.result.as_ref().map(|ty| match IrType::from(ty) == call.result {
            true => format!(" -> {ty}"),
            false => format!(" -> {}", self.written(&call.result)),
        });
        writeln!(f, "op {}({params}){} {{", self.name, result.unwrap_or_default())?;
        let clauses = self.clauses(&call);
        let width = clauses.iter().map(|own| own.0.len()).max().unwrap_or(0);
        for (word, value) in clauses {
            writeln!(f, "  {}", format!("{word:width$} {value}").trim_start())?;
        }
        if self.chips.iter().any(|chip| chip.assembly.is_none()) {
            writeln!(
                f,
                "  // Where there is no `asm`, llc prints no one instruction with just these operands."
            )?;
        }
        writeln!(f, "\n  // Say what it computes with `ret` or `write`, and add an `example`.\n}}")
    }
}
