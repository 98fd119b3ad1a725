//! Asks Clang which intrinsic a builtin becomes, and which values its immediates may have.

use super::Refusal;
use super::signature::Signature;
use crate::emit::ir::{Argument, Call, IrType, Source};
use crate::llvm::compiler::{Compiler, functions};
use crate::llvm::tables::{Intrinsics, TableType};
use crate::model::{Layer, ScalarType, Setting, Slot, Type};
use itertools::Itertools;
use regex::Regex;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

/// An immediate of which LLVM states no range is tried with the values below this.
const TRIED: i64 = 16;

pub struct Lowering {
    /// Without the suffixes of its overloads.
    pub intrinsic: String,
    pub overloads: Vec<(Slot, IrType)>,
    call: Call,
    /// By parameter position.
    pub ranges: BTreeMap<usize, Bounds>,
}

pub struct Bounds {
    pub values: Range<i64>,
    /// Who states them. With nobody, they are only what was tried.
    pub checked: Vec<Layer>,
}

impl Lowering {
    pub fn find(
        compiler: &Compiler,
        signature: &Signature,
        table: &Intrinsics,
    ) -> Result<Self, Refusal> {
        let all_at = |value| {
            (0..signature.params.len())
                .map(|at| if signature.immediates.contains(&at) { value } else { 0 })
                .collect_vec()
        };
        let starts = [0, 1, 4].map(all_at).into_iter().dedup().collect_vec();
        let mut tried = lower(compiler, signature, &starts)?;
        let chosen = tried.iter().position(Result::is_ok).unwrap_or(0);
        let (start, call) = (&starts[chosen], tried.swap_remove(chosen)?);
        let stems = table
            .iter()
            .filter(|(stem, _)| format!("{}.", call.name).starts_with(&format!("{stem}.")));
        let (intrinsic, entry) = stems.max_by_key(|(stem, _)| stem.len()).ok_or_else(|| {
            format!("it becomes a call of `{}`, which is no intrinsic", call.name)
        })?;
        let mut lowering = Self {
            intrinsic: intrinsic.clone(),
            overloads: Vec::new(),
            call,
            ranges: BTreeMap::new(),
        };
        for &param in &signature.immediates {
            lowering.follow(compiler, signature, start, param)?;
        }
        for (at, argument) in lowering.call.arguments.iter().enumerate() {
            if argument.param().is_some() && entry.immediates.contains(&at) {
                return Err("the intrinsic needs a constant that Clang's table does not ask for"
                    .to_owned()
                    .into());
            }
            if let (Source::Immediate { param, .. }, Some(range)) =
                (argument.source, entry.ranges.get(&at))
                && let Some(bounds) = lowering.ranges.get_mut(&param)
            {
                bounds.checked.retain(|_| bounds.values == *range);
                bounds.checked.push(Layer::Verifier);
                bounds.values = range.clone();
            }
        }
        let call = &lowering.call;
        let slots = call.results().into_iter().map(|ty| (Some(Slot::Result), ty));
        let slots =
            slots.chain(call.arguments.iter().map(|own| (own.param().map(Slot::Param), &own.ty)));
        for ((slot, ty), table_type) in slots.zip(entry.results.iter().chain(&entry.params)) {
            if let TableType::Any(_) = table_type {
                let slot =
                    slot.ok_or_else(|| "a constant decides the intrinsic's overload".to_owned())?;
                lowering.overloads.push((slot, ty.clone()));
            }
        }
        Ok(lowering)
    }

    /// Varies one immediate, to see where it goes and how far Clang lets it.
    fn follow(
        &mut self,
        compiler: &Compiler,
        signature: &Signature,
        start: &Setting,
        param: usize,
    ) -> Result<(), Refusal> {
        let (most, large) = match signature.params[param] {
            Type::Scalar(ScalarType::Int(int)) => {
                (TRIED, Some(int.max().min(i32::MAX.into()) as i64))
            }
            _ => (2, None),
        };
        let values = (start[param]..most).chain(large).collect_vec();
        let settings = values.iter().map(|value| with(start, param, *value)).collect_vec();
        let calls = lower(compiler, signature, &settings)?;
        let is_alike = |call: &&Call| {
            (&call.name, call.arguments.len()) == (&self.call.name, self.call.arguments.len())
        };
        let alike = calls
            .iter()
            .take(values.len() - large.iter().len())
            .map_while(|own| own.as_ref().ok().filter(is_alike))
            .collect_vec();
        let passes = |at: &usize| {
            alike
                .iter()
                .zip(&values)
                .all(|(call, value)| call.arguments[*at].source == Source::Constant(*value))
        };
        let is_free = |at: &usize| matches!(self.call.arguments[*at].source, Source::Constant(_));
        let at = (0..self.call.arguments.len()).filter(is_free).find(passes);
        let Some(at) =
            at.filter(|_| calls.get(1).is_none_or(|next| next.is_err() || alike.len() > 1))
        else {
            return Err(
                format!("argument {} does not reach the intrinsic as it is", param + 1).into()
            );
        };
        self.call.arguments[at].source = Source::Immediate { param, value: start[param] };
        let stated = calls.iter().find_map(|own| valid_range(own.as_ref().err()?));
        let checked = stated.iter().map(|_| Layer::Clang).collect();
        let values = stated.unwrap_or(start[param]..start[param] + alike.len() as i64);
        self.ranges.insert(param, Bounds { values, checked });
        Ok(())
    }

    pub fn call(&self, setting: &[i64]) -> Call {
        let mut call = self.call.clone();
        for argument in &mut call.arguments {
            if let Source::Immediate { param, value } = &mut argument.source {
                *value = setting[*param];
            }
        }
        call
    }

    /// Each immediate at the start of its range, or at the end.
    pub fn extreme(&self, signature: &Signature, is_highest: bool) -> Setting {
        let value = |own: &Bounds| if is_highest { own.values.end - 1 } else { own.values.start };
        (0..signature.params.len()).map(|at| self.ranges.get(&at).map_or(0, value)).collect()
    }
}

pub fn with(setting: &[i64], param: usize, value: i64) -> Setting {
    let mut setting = setting.to_vec();
    setting[param] = value;
    setting
}

fn valid_range(error: &str) -> Option<Range<i64>> {
    let ends = error.split_once("valid range [")?.1.split_once(']')?.0.split_once(", ")?;
    Some(ends.0.parse().ok()?..ends.1.parse::<i64>().ok()? + 1)
}

/// The call that each setting becomes, or why it becomes none.
fn lower(
    compiler: &Compiler,
    signature: &Signature,
    settings: &[Setting],
) -> Result<Vec<Result<Call, String>>, Refusal> {
    let (source, first_line) = signature.callers(settings);
    let output = compiler.clang(
        &["-x", "c", "-Wno-everything", "-emit-llvm", "-disable-llvm-verifier", "-o", "-"],
        &source,
    )?;
    if output.status.success() {
        let bodies = functions(&output.stdout);
        return Ok((0..settings.len())
            .map(|number| only_call(bodies.get(number).map_or(&[], |own| own)))
            .collect());
    }
    let error = |number: usize| {
        let place = format!("<stdin>:{}:", first_line + number);
        let mut lines = output.stderr.lines().filter(|line| line.starts_with(&place));
        lines.find_map(|line| {
            Some(format!("Clang refuses a call: {}", line.split_once("error: ")?.1))
        })
    };
    let errors = (0..settings.len()).map(error).collect_vec();
    let rest = settings
        .iter()
        .zip(&errors)
        .filter(|own| own.1.is_none())
        .map(|own| own.0.clone())
        .collect_vec();
    if rest.len() == settings.len() {
        return Err(format!("Clang fails on a call: {}", output.first_error()).into());
    }
    let mut calls =
        if rest.is_empty() { Vec::new() } else { lower(compiler, signature, &rest)? }.into_iter();
    Ok(errors.into_iter().filter_map(|error| error.map(Err).or_else(|| calls.next())).collect())
}

const TYPE: &str = r"<\d+ x \w+>|ptr addrspace\(\d+\)|\w+";

static CALL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"({TYPE}) @([\w.]+)\((.*)\)(?: #\d+)?(?:, !.*)?$")));
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^({TYPE}) (?:.* )?(\S+)$")));
static OPERAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"@p\d+|%[\w.]+"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Reads an unoptimised body that only loads and casts its operands, calls, and stores the result.
fn only_call(body: &[&str]) -> Result<Call, String> {
    let (mut origins, mut found) = (HashMap::<&str, Slot>::new(), None);
    for line in
        body.iter().take_while(|line| !line.starts_with("ret ")).filter(|line| !line.ends_with(':'))
    {
        let (value, rest) = line.split_once(" = ").unwrap_or(("", line));
        let origin = OPERAND.find(rest).and_then(|own| match own.as_str().strip_prefix("@p") {
            Some(index) => index.parse().ok().map(Slot::Param),
            None => origins.get(own.as_str()).copied(),
        });
        match (rest.split(' ').next().unwrap_or(rest), origin) {
            ("call", _) if found.is_some() => return Err("it becomes several calls".to_owned()),
            ("call", _) if rest.contains(" asm ") => {
                return Err("it becomes inline assembly".to_owned());
            }
            ("call", _) if rest.contains('{') => {
                return Err("its intrinsic has several results, which Clang takes apart".to_owned());
            }
            ("call", _) => {
                found = Some(parse_call(rest, &origins).ok_or_else(|| {
                    format!("it becomes `{rest}`, whose types or arguments an op cannot have")
                })?);
                origins.insert(value, Slot::Result);
            }
            ("store", Some(Slot::Result)) if rest.contains("@out") => {}
            ("load", Some(slot)) if rest.contains("@p") => origins.extend([(value, slot)]),
            ("bitcast" | "addrspacecast" | "trunc" | "zext" | "sext", Some(slot)) => {
                origins.extend([(value, slot)])
            }
            ("load" | "store" | "getelementptr", _) => {
                return Err("Clang reads or writes memory for it".to_owned());
            }
            (other, _) => {
                return Err(format!("Clang emits `{other}` for it, not just one intrinsic call"));
            }
        }
    }
    found.ok_or_else(|| "it becomes no call".to_owned())
}

fn parse_call(text: &str, origins: &HashMap<&str, Slot>) -> Option<Call> {
    let parts = CALL.captures(text)?;
    let argument = |text: &str| {
        let parts = ARGUMENT.captures(text)?;
        let source = match (&parts[2], origins.get(&parts[2])) {
            (_, Some(Slot::Param(param))) => Source::Param { param: *param, element: None },
            ("true", _) => Source::Constant(1),
            ("false", _) => Source::Constant(0),
            (number, _) => Source::Constant(number.parse().ok()?),
        };
        Some(Argument { ty: parse_type(&parts[1])?, source })
    };
    let arguments =
        parts[3].split(", ").filter(|own| !own.is_empty()).map(argument).collect::<Option<_>>()?;
    Some(Call { name: parts[2].to_owned(), result: parse_type(&parts[1])?, arguments })
}

fn parse_type(text: &str) -> Option<IrType> {
    if let Some((count, element)) = text.trim_matches(['<', '>']).split_once(" x ") {
        return Some(IrType::Vector(count.parse().ok()?, Box::new(parse_type(element)?)));
    }
    let float = |bits| Some(IrType::Float(text.to_owned(), bits));
    match text {
        "void" => Some(IrType::Void),
        "ptr" => Some(IrType::Pointer(0)),
        "half" | "bfloat" => float(16),
        "float" => float(32),
        "double" => float(64),
        _ => match text.strip_prefix("ptr addrspace(") {
            Some(space) => space.trim_end_matches(')').parse().ok().map(IrType::Pointer),
            None => text.strip_prefix('i')?.parse().ok().map(IrType::Int),
        },
    }
}
