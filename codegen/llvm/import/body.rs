//! Reads the unoptimised IR of a function that calls a builtin once.
//!
//! Promise: a body is accepted only if it makes one call, and otherwise just moves and casts values.

use crate::emit::ir::{Argument, Call, IrType, Source};
use regex::Regex;
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

/// What a builtin becomes.
#[derive(Clone)]
pub struct Body {
    pub call: Call,
    /// The pointer parameters through which Clang stores results of the call.
    pub written: BTreeSet<usize>,
    /// Whether a `bitcast` changes a pointer's address space, which IR does not allow.
    pub is_invalid: bool,
}

/// What a value of the body is, but for casts.
#[derive(Clone, Copy)]
enum Origin {
    Param(usize),
    /// The address of the element at this position of what a parameter points at.
    Address(usize, usize),
    /// The element there.
    Element(usize, usize),
    /// The call's result, or a part of it.
    Result,
    /// Where the function puts the builtin's result.
    Destination,
}

const TYPE: &str = r"\{[^}]*\}|<\d+ x \w+>|ptr addrspace\(\d+\)|\w+";

static CALL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"({TYPE}) @([\w.]+)\((.*)\)(?: #\d+)?(?:, !.*)?$")));
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^({TYPE}) (?:.* )?(\S+)$")));
static OPERAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"[@%][\w.]+"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

impl Body {
    /// The parameters are in the globals `p0`, `p1`, ..., and the result goes to `out`.
    pub fn read(lines: &[&str]) -> Result<Self, String> {
        let (mut origins, mut written) = (HashMap::<&str, Origin>::new(), BTreeSet::new());
        let (mut found, is_invalid) = (None, lines.iter().any(|own| own.contains("bitcast ptr")));
        let lines = lines.iter().take_while(|line| !line.starts_with("ret "));
        for line in lines.filter(|line| !line.ends_with(':')) {
            let (value, rest) = line.split_once(" = ").unwrap_or(("", line));
            let mut operands = OPERAND.find_iter(rest).map(|own| match own.as_str() {
                "@out" => Some(Origin::Destination),
                name if let Some(index) = name.strip_prefix("@p") => {
                    index.parse().ok().map(Origin::Param)
                }
                name => origins.get(name).copied(),
            });
            let (first, second) = (operands.next().flatten(), operands.next().flatten());
            let origin = match (rest.split(' ').next().unwrap_or(rest), first) {
                ("call", _) if found.is_some() => return Err("it becomes several calls".into()),
                ("call", _) => {
                    found = Some(parse_call(rest, &origins)?);
                    Origin::Result
                }
                ("load", Some(origin)) if rest.contains('@') => origin,
                ("load", Some(Origin::Param(param))) => Origin::Element(param, 0),
                ("load", Some(Origin::Address(param, at))) => Origin::Element(param, at),
                ("getelementptr", Some(Origin::Destination)) => Origin::Destination,
                ("getelementptr", Some(Origin::Param(param)))
                    if let Some(Ok(at)) = rest.rsplit(' ').next().map(str::parse) =>
                {
                    Origin::Address(param, at)
                }
                ("store", Some(Origin::Result)) if second.is_some() => {
                    if let Some(Origin::Param(param) | Origin::Address(param, _)) = second {
                        written.insert(param);
                    }
                    continue;
                }
                ("load" | "store" | "getelementptr", _) => {
                    return Err("Clang emits a plain access of memory for it".into());
                }
                (opcode, Some(origin)) if is_cast(opcode, rest) => origin,
                (other, _) => {
                    return Err(format!(
                        "Clang emits `{other}` for it, not just one intrinsic call"
                    ));
                }
            };
            origins.insert(value, origin);
        }
        Ok(Self { call: found.ok_or("it becomes no call")?, written, is_invalid })
    }
}

/// Whether an instruction only gives a value another type, or takes it apart or puts it together.
fn is_cast(opcode: &str, text: &str) -> bool {
    match opcode {
        "bitcast" | "addrspacecast" | "trunc" | "zext" | "sext" => true,
        "extractvalue" | "insertelement" => true,
        "icmp" => {
            text.starts_with("icmp ne") && [" 0", " false"].iter().any(|own| text.ends_with(own))
        }
        "shufflevector" => text.rsplit_once('<').is_some_and(|(_, mask)| {
            let mut taken = mask.trim_end_matches('>').split(", ").enumerate();
            taken.all(|(at, own)| own == format!("i32 {at}"))
        }),
        _ => false,
    }
}

fn parse_call(text: &str, origins: &HashMap<&str, Origin>) -> Result<Call, String> {
    if text.contains(" asm ") {
        return Err("it becomes inline assembly".into());
    }
    let parts = CALL.captures(text).ok_or_else(|| format!("it becomes `{text}`"))?;
    let argument = |text: &str| {
        let parts = ARGUMENT.captures(text)?;
        let source = match (&parts[2], origins.get(&parts[2]).copied()) {
            (_, Some(Origin::Param(param))) => Source::Param { param, element: None },
            (_, Some(Origin::Element(param, at))) => Source::Param { param, element: Some(at) },
            ("poison", _) if !parts[1].starts_with(['<', '{', 'p']) => Source::Poison,
            ("true", _) => Source::Constant(1),
            ("false", _) => Source::Constant(0),
            (number, _) => Source::Constant(number.parse().ok()?),
        };
        Some(Argument { ty: parse_type(&parts[1])?, source })
    };
    let unfit = |part: &str| format!("its intrinsic has `{part}`, which an op cannot state");
    let arguments = parts[3].split(", ").filter(|own| !own.is_empty());
    Ok(Call {
        name: parts[2].to_owned(),
        result: parse_type(&parts[1]).ok_or_else(|| unfit(&parts[1]))?,
        arguments: arguments
            .map(|own| argument(own).ok_or_else(|| unfit(own)))
            .collect::<Result<_, _>>()?,
    })
}

fn parse_type(text: &str) -> Option<IrType> {
    if let Some(fields) = text.strip_prefix("{ ") {
        let fields = fields.strip_suffix(" }")?.split(", ").map(parse_type);
        return fields.collect::<Option<_>>().map(IrType::of_results);
    }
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
