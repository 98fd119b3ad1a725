//! The text of an imported op.

use super::chip::Chip;
use super::instruction::array_length;
use super::lowering::Lowering;
use super::signature::{Signature, param_name};
use crate::emit::ir::{Argument, Call, IrType, Source};
use crate::model::{FloatType, Layer, ScalarType, Slot, Type};
use itertools::Itertools;
use std::fmt;
use std::sync::Arc;

pub struct Skeleton<'a> {
    pub name: &'a str,
    pub version: u32,
    pub gate: Vec<String>,
    pub formats: &'a [Arc<FloatType>],
    pub signature: Signature,
    pub lowering: Lowering,
    pub chips: Vec<Chip<'a>>,
}

/// An expression that gives one of these texts for each choice of an intrinsic.
pub fn chosen(signature: &Signature, lowering: &Lowering, texts: &[String]) -> String {
    if let Ok(only) = texts.iter().all_equal_value() {
        return only.clone();
    }
    let (mut terms, mut stride) = (Vec::new(), 1);
    for (param, values) in lowering.selectors().rev().filter(|own| own.1.end - own.1.start > 1) {
        let value = match (&signature.params[param], param_name(param), values.start) {
            (Type::Scalar(ScalarType::Bool), name, _) => format!("code({name})"),
            (_, name, 0) => name,
            (_, name, start) => format!("({name} - {start})"),
        };
        terms.insert(0, if stride == 1 { value } else { format!("{stride} * {value}") });
        stride *= values.end - values.start;
    }
    let lines = texts.iter().map(|text| format!("    {text},\n"));
    format!("[\n{}  ][{}]", lines.format(""), terms.join(" + "))
}

impl Skeleton<'_> {
    fn param(&self, call: &Call, index: usize) -> String {
        let (name, ty) = (param_name(index), &self.signature.params[index]);
        if let Some((length, own)) =
            array_length(call, index).zip(call.params().find(|own| own.0 == index))
        {
            return format!("  {name}: [{}; {length}],\n", self.written(own.1));
        }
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
            IrType::Struct(fields) => format!("[{}; {}]", self.written(&fields[0]), fields.len()),
            IrType::Pointer(0) => "ptr(u8)".to_owned(),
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

    /// The op's result, and whether the intrinsic returns something else. That is the intrinsic's
    /// own, unless an op cannot return that.
    fn result(&self, call: &Call) -> Option<(String, bool)> {
        let (declared, results) = (self.signature.result.as_ref()?, call.results());
        Some(match (declared, &call.result) {
            (_, ty) if self.signature.destination.is_some() => {
                let length = results.len();
                (format!("[{}; {length}]", self.written(results.first().unwrap_or(&ty))), false)
            }
            (Type::Pointer(_), _) => (format!("u{}", declared.bits()), true),
            (_, ty) if IrType::from(declared) == *ty => (declared.to_string(), false),
            _ if !results.iter().all_equal() => (declared.to_string(), true),
            (_, ty) => (self.written(ty), false),
        })
    }

    fn builtin(&self, call: &Call) -> String {
        let signature = &self.signature;
        let param = |index: usize| match array_length(call, index) {
            Some(_) => format!("ref({}, {})", param_name(index), signature.params[index].scalar()),
            None => param_name(index),
        };
        let pointer =
            signature.result.iter().map(|ty| format!("ref(out, {})", ty.scalar())).join("");
        let arguments = signature.arguments((0..signature.params.len()).map(param), pointer);
        let returned = signature.result.as_ref().filter(|_| signature.destination.is_none());
        let cast =
            returned.filter(|ty| self.result(call).is_some_and(|own| own.0 != ty.to_string()));
        let list = self.list(cast.map(|ty| format!("out as {ty}")).into_iter().chain([arguments]));
        format!("\"{}\"{list}", signature.builtin.name)
    }

    /// Arguments in brackets, unless they are just the parameters.
    fn list(&self, arguments: impl Iterator<Item = String>) -> String {
        let arguments = arguments.filter(|own| !own.is_empty()).join(", ");
        let usual = (0..self.signature.params.len()).map(param_name).join(", ");
        if arguments == usual { String::new() } else { format!("({arguments})") }
    }

    /// A parameter as the intrinsic takes it.
    fn passed(&self, index: usize, ty: &IrType) -> String {
        match IrType::from(&self.signature.params[index]) == *ty {
            true => param_name(index),
            false => format!("{} as {}", param_name(index), self.written(ty)),
        }
    }

    fn intrinsic(&self, call: &Call) -> String {
        let is_cast = self.result(call).is_some_and(|own| own.1);
        let returned = |ty: &IrType| format!("out as {}", self.written(ty));
        let overloads = self.lowering.overloads.iter().map(|(slot, ty)| match slot {
            Slot::Result if is_cast => format!(".{{{}}}", returned(ty)),
            Slot::Result => ".{out}".to_owned(),
            Slot::Param(index) => format!(".{{{}}}", self.passed(*index, ty)),
        });
        let overloads = overloads.collect::<String>();
        let argument = |own: &Argument| match own.source {
            Source::Param { param, element: Some(0) } => param_name(param),
            Source::Param { element: Some(_), .. } => String::new(),
            Source::Param { param, .. } | Source::Immediate { param, .. } => {
                self.passed(param, &own.ty)
            }
            Source::Constant(value) if matches!(own.ty, IrType::Int(1 | 32)) => {
                own.ty.constant(value)
            }
            Source::Constant(value) => format!("constant({value}, {})", own.ty),
            Source::Poison => format!("poison({})", self.written(&own.ty)),
        };
        let results = call.results().into_iter().filter(|_| is_cast).map(returned);
        let list = self.list(results.chain(call.arguments.iter().map(argument)));
        let names = self.lowering.intrinsics.iter().map(|name| format!("\"{name}{overloads}\""));
        chosen(&self.signature, &self.lowering, &names.collect_vec()) + &list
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
        // An option that ends in a number, and is no version, gives the size of a wave.
        let tools = &self.chips[0].target.toolchain;
        let mut options = self.gate.iter().filter(|own| tools.options.contains(own));
        let wave = options.find(|own| tools.tables.version(own).is_none());
        let wave = wave.map(|own| own.trim_start_matches(|c: char| !c.is_ascii_digit()));
        let wave = wave.filter(|own| own.parse::<usize>().is_ok());
        clauses.extend(wave.map(|lanes| ("lanes", lanes.to_owned())));
        clauses.extend(
            (!self.gate.is_empty()).then(|| ("gate", self.gate.iter().map(quoted).join(", "))),
        );
        clauses.push(("clang", self.builtin(call)));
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
        clauses.extend(self.lowering.faults.iter().map(|own| ("fault", (*own).to_owned())));
        clauses.extend(self.by_chip("fault", |chip| {
            let (step, cause) = chip.fault.as_ref()?;
            let cause = cause.split(':').next()?.replace(['"', '\\', '{', '}'], "");
            Some(format!("{step}: \"{cause}\""))
        }));
        clauses
    }
}

impl fmt::Display for Skeleton<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (signature, call) =
            (&self.signature, self.lowering.call(&self.lowering.extreme(&self.signature, false)));
        writeln!(f, "/// `{}`, as LLVM {} declares it.", signature.builtin.name, self.version)?;
        let params = (0..signature.params.len()).map(|index| self.param(&call, index)).join("");
        let params = match signature.immediates.is_empty() && params.len() < 70 {
            true => params.lines().map(|line| line.trim().trim_end_matches(',')).join(", "),
            false => format!("\n{params}"),
        };
        let result = self.result(&call).map(|own| format!(" -> {}", own.0));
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
